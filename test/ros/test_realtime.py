"""Real-time set-up, in a process of its own since it changes every thread."""

import subprocess
import sys

PROGRAM = """
import gc, os, threading
from phyz_ros.ros.realtime import enter_real_time

other = threading.Thread(target=threading.Event().wait, daemon=True)
other.start()
core = min(os.sched_getaffinity(0))
assert enter_real_time(0, [core], lock_memory=False) == ""
assert os.sched_getaffinity(other.native_id) == {core}
assert not gc.isenabled() and gc.get_freeze_count() > 1000
refused = enter_real_time(2, [4095], lock_memory=False)
assert (os.sched_getscheduler(other.native_id) == os.SCHED_FIFO) != ("SCHED_FIFO" in refused)
print(refused)
"""


def test_every_thread_is_set_up_and_what_is_refused_is_one_line():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (line,) = done.stdout.splitlines()
    assert "cores [4095]" in line
