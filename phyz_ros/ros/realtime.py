"""Real-time set-up of this process, as far as the system permits it."""

import contextlib
import ctypes
import gc
import os
import resource
from collections.abc import Callable, Sequence
from typing import Any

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
    if cpus and not _on_every_thread(os.sched_setaffinity, cpus):
        refused.append(f"cores {list(cpus)} (it may use {sorted(os.sched_getaffinity(0))})")
    if lock_memory and not _lock_memory():
        refused.append("locked memory (set `ulimit -l unlimited`)")
    return f"running without {' and '.join(refused)}: cycles may be late" if refused else ""


def leave_real_time() -> None:
    """Go back to ordinary scheduling, as a compilation must."""
    _schedule(os.SCHED_OTHER, 0)
    gc.unfreeze()
    gc.enable()


def lower_this_thread() -> None:
    """Let the other threads preempt this one, which at an equal priority they never would."""
    priority = os.sched_getparam(0).sched_priority
    if priority > 1:
        os.sched_setparam(0, os.sched_param(priority - 1))


def _on_every_thread(setter: Callable[..., None], *settings: Any) -> bool:
    try:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                setter(int(thread), *settings)
    except OSError:
        return False
    return True


def _schedule(policy: int, priority: int) -> bool:
    return _on_every_thread(os.sched_setscheduler, policy, os.sched_param(priority))


def _lock_memory() -> bool:
    """Under a finite limit, a process that has locked its future pages can fail to allocate."""
    libc = ctypes.CDLL(None)
    unlimited = resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY
    future = _FUTURE if unlimited else 0
    return bool(libc.mlockall(_CURRENT | future | _ON_FAULT) == 0)
