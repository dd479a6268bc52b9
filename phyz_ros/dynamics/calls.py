"""The slow, forgiving way into a kernel: any array-like, clear errors, and batches on all cores.

A public call first tries its kernel directly, which takes only contiguous float64 arrays and
returns False if their shapes are wrong or its result is not finite. Then it comes here.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import cache
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phyz_ros.arrays import Array, finite_array, mask, real_array
from phyz_ros.compiled import Struct, bind
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot

_LEAST_PART = 64  # states for which a thread is worth waking
_MASKS_KEPT = 1024
_FLOAT, _BOOL = np.dtype(float), np.dtype(bool)


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork keeps no threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="phyz_batch")


def snapshot(robot: Robot) -> Robot:
    """A copy that no later change to the robot's model reaches."""
    kept = copy(robot)
    kept.model = robot.model.copy()
    return kept


class Caller:
    """Runs a kernel `(closed, *extra, *inputs, *outputs) -> bool`, or its batch form.

    That is `(work, closed, *extra, *inputs, *outputs, start, stop)`, and returns the index of the
    first state that failed, or -1.
    """

    def __init__(self, robot: Robot, contacts: int, make_work: Callable[[Robot], Struct]) -> None:
        self.robot = snapshot(robot)  # for the work and the copies that are made later
        self._contacts, self._make_work = contacts, make_work
        self._sizes = {"q": robot.nq, "v": robot.nv, "tau": robot.nv}
        self._idle: list[Struct] = []
        self._all_closed = np.ones(contacts)
        self._masks: dict[bytes, Array] = {}

    def closed(self, active: Any) -> Array:
        """`active=` as ones and zeros. The result is shared: do not write to it."""
        if active is None:
            return self._all_closed
        flags = active if type(active) is np.ndarray else _as_array("active", active)
        if flags.dtype is not _BOOL or flags.ndim != 1:
            return mask("active", flags, self._contacts)
        key = flags.tobytes()
        if key not in self._masks:
            if len(self._masks) > _MASKS_KEPT:
                self._masks.clear()
            self._masks[key] = mask("active", flags, self._contacts)
        return self._masks[key]

    def run(
        self,
        kernels: tuple[Callable[..., bool], Callable[..., int]],
        closed: Array,
        inputs: Mapping[str, ArrayLike],
        shapes: Sequence[tuple[int, ...]],
        out: Sequence[Any] | None,
        *extra: float,
    ) -> Sequence[Array]:
        """Results of these shapes for one state, or with a leading axis for a batch of them."""
        arrays, single = {}, True
        for name, value in inputs.items():
            arrays[name] = array = _floats(name, value)
            single &= array.ndim == 1
        if single:
            results = _results(shapes, out)
            if kernels[0](closed, *extra, *arrays.values(), *results):
                return out or results
            self._check(arrays)
            self._refuse(arrays["q"], "", extra)
        batch = self._check(arrays)
        states = [x if x.ndim == 2 else np.tile(x, (*batch, 1)) for x in arrays.values()]
        results = _results([batch + shape for shape in shapes], out)
        failed = self._share(kernels[1], (closed, *extra, *states, *results), *batch)
        if failed >= 0:
            self._refuse(states[0][failed], f" for state {failed}", extra)
        return out or results

    def _share(self, batch_kernel: Callable[..., int], arguments: Sequence[Any], count: int) -> int:
        """Each core takes the next part when it is free, so that a busy one holds up no other."""
        workers = max(min(len(os.sched_getaffinity(0)), count // _LEAST_PART), 1)
        size = max(count // (4 * workers), _LEAST_PART) if workers > 1 else max(count, 1)
        starts = iter(range(0, count, size))
        works = [self._take_work() for _ in range(workers)]

        def take_parts(run: Callable[..., int]) -> list[int]:
            return [run(*arguments, start, min(start + size, count)) for start in starts]

        mine, *theirs = (bind(batch_kernel, work, nogil=True) for work in works)
        pending = [_threads(os.getpid()).submit(take_parts, run) for run in theirs]
        outcomes = take_parts(mine)
        for other in pending:
            outcomes += [] if other.cancel() else other.result()
        self._idle += works
        return min((index for index in outcomes if index >= 0), default=-1)

    def _take_work(self) -> Struct:
        try:
            return self._idle.pop()
        except IndexError:
            return self._make_work(self.robot)

    def _check(self, arrays: Mapping[str, Array]) -> tuple[int, ...]:
        """The leading axis, if any. An input without it is the same for the whole batch."""
        batch = next((array.shape[:1] for array in arrays.values() if array.ndim == 2), ())
        for name, array in arrays.items():
            size = self._sizes[name]
            if array.shape not in ((size,), (*batch, size)):
                wanted = f"({size},) or ({batch[0] if batch else 'batch'}, {size})"
                raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
            if not np.isfinite(array).all():
                finite_array(name, array)
        return batch

    def _refuse(self, q: Array, where: str, damping: Sequence[float]) -> NoReturn:
        robot = self.robot
        cause = "the input is too large, or a joint moves no inertia"
        if any(damping):
            cause = f"the damping is too small for these redundant contacts (use 0), or {cause}"
        for name, k, circle in zip(robot.joint_names, robot.q_index, robot.continuous, strict=True):
            if circle and not np.abs(q[k : k + 2]).max() > 1e-150:
                cause = f"the (cos, sin) of the continuous joint {name!r}, q[{k}:{k + 2}], is zero"
        if robot.floating_base and not np.abs(q[3:7]).max() > 1e-150:
            cause = "the base quaternion q[3:7] is zero"
        raise InputError(f"the result{where} is not finite: {cause}")


def _as_array(name: str, value: Any) -> NDArray[Any]:
    try:
        return np.asarray(value)
    except (TypeError, ValueError):
        return real_array(name, value)  # which says what is wrong


def _floats(name: str, value: Any) -> Array:
    """`value` as kernels take it, copied only if it must be."""
    array = _as_array(name, value)
    if array.dtype is not _FLOAT:
        return real_array(name, array)
    return array if array.flags.carray else array.copy()


def _results(shapes: Sequence[tuple[int, ...]], out: Sequence[Any] | None) -> list[Array]:
    if out is None:
        return list(map(np.empty, shapes))
    if not isinstance(out, Sequence) or len(out) != len(shapes):
        raise InputError(f"out must be {len(shapes)} arrays")
    for array, shape in zip(out, shapes, strict=True):
        fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == float
        if not (fits and array.flags.carray):
            raise InputError(f"out must be a writable, contiguous float64 array of shape {shape}")
    return [array.view(_FLOAT, np.ndarray) for array in out]
