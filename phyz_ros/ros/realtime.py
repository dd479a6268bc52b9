"""Real-time set-up of this process, as far as the system permits it."""

import contextlib
import ctypes
import gc
import os
import resource
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

_CURRENT, _FUTURE, _ON_FAULT = 1, 2, 4  # flags of mlockall


def enter_real_time(priority: int, cpus: Sequence[int], lock_memory: bool) -> str:
    """Set every thread up, DDS's included. Returns one line on what was refused, or nothing.

    Garbage collection is turned off, and what exists by now is exempt from it. A later
    `gc.collect()` is therefore brief, and the loop makes it when it has time.
    """
    threadpool_limits(1)
    gc.collect()
    gc.freeze()
    gc.disable()
    refused = []
    if priority and not _schedule(os.SCHED_FIFO, priority):
        refused.append(f"SCHED_FIFO priority {priority} (raise `ulimit -r`)")
    if cpus and not _pin(cpus):
        refused.append(f"cores {list(cpus)} (it may use {sorted(os.sched_getaffinity(0))})")
    if lock_memory and not _lock_memory():
        refused.append("locked memory (set `ulimit -l unlimited`)")
    return f"running without {' and '.join(refused)}: cycles may be late" if refused else ""


def leave_real_time() -> None:
    """Go back to ordinary scheduling, as a compilation must."""
    _schedule(os.SCHED_OTHER, 0)
    gc.unfreeze()
    gc.enable()


def _threads() -> list[int]:
    return [int(name) for name in os.listdir("/proc/self/task")]


def _schedule(policy: int, priority: int) -> bool:
    try:
        for thread in _threads():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setscheduler(thread, policy, os.sched_param(priority))
    except OSError:
        return False
    return True


def _pin(cpus: Sequence[int]) -> bool:
    try:
        for thread in _threads():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(thread, cpus)
    except OSError:
        return False
    return True


def _lock_memory() -> bool:
    """Under a finite limit, a process that has locked its future pages can fail to allocate."""
    libc = ctypes.CDLL(None)
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    future = _FUTURE if unlimited else 0
    return bool(libc.mlockall(_CURRENT | future | _ON_FAULT) == 0)
