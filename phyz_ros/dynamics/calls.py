"""The slow, forgiving way into a kernel: any array-like, clear errors, and batches on all cores.

A public call first tries its kernel directly, which takes only contiguous float64 arrays and
returns False if their shapes are wrong or its result is not finite. Then it comes here.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array, mask
from phyz_ros.compiled import Struct, bind
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot

_LEAST_SHARE = 64  # states for which a thread is worth waking


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a fork keeps no threads."""
    return ThreadPoolExecutor(thread_name_prefix="phyz_batch")


class Caller:
    """Runs batch kernels `(work, closed, *extra, *inputs, *outputs, start, stop)`.

    Such a kernel returns the index of the first state that failed, or -1.
    """

    def __init__(self, robot: Robot, contacts: int, make_work: Callable[[], Struct]) -> None:
        self._robot, self._contacts, self._make_work = robot, contacts, make_work
        self._idle: list[Struct] = []
        self._all_closed = np.ones(contacts)

    def closed(self, active: ArrayLike | None) -> Array:
        """`active=` as ones and zeros."""
        return self._all_closed if active is None else mask("active", active, self._contacts)

    def run(
        self,
        batch_kernel: Callable[..., int],
        inputs: Mapping[str, ArrayLike],
        active: ArrayLike | None,
        shapes: Sequence[tuple[int, ...]],
        out: Sequence[Any] | None,
        *extra: float,
    ) -> list[Array]:
        """Results of these shapes for one state, or with a leading axis for a batch of them."""
        arrays, batch = self._states(inputs)
        closed, count = self.closed(active), len(arrays[0])
        results = _results([batch + shape for shape in shapes], out)
        rows = [result if batch else result[None] for result in results]

        def share(start: int, stop: int) -> int:
            try:
                work = self._idle.pop()
            except IndexError:
                work = self._make_work()
            run = bind(batch_kernel, work, nogil=True)
            failed: int = run(closed, *extra, *arrays, *rows, start, stop)
            self._idle.append(work)
            return failed

        workers = max(min(len(os.sched_getaffinity(0)), count // _LEAST_SHARE), 1)
        edges = [count * k // workers for k in range(workers + 1)]
        others = _threads(os.getpid()).map(share, edges[1:-1], edges[2:])
        for failed in [share(0, edges[1]), *others]:
            if failed >= 0:
                where = f" for state {failed}" if batch else ""
                raise InputError(
                    f"the result{where} is not finite: {self._cause(arrays[0][failed])}"
                )
        return results

    def _states(self, inputs: Mapping[str, ArrayLike]) -> tuple[list[Array], tuple[int, ...]]:
        """Each input with a leading axis. One that had none is the same for the whole batch."""
        arrays = {name: finite_array(name, value) for name, value in inputs.items()}
        batch = next((array.shape[:1] for array in arrays.values() if array.ndim == 2), ())
        stacked = []
        for name, array in arrays.items():
            size = self._robot.nq if name == "q" else self._robot.nv
            if array.shape not in ((size,), (*batch, size)):
                rows = batch[0] if batch else "batch"
                wanted = f"({size},) or ({rows}, {size})"
                raise InputError(f"{name} must have shape {wanted}, not {array.shape}")
            stacked.append(array if array.ndim == 2 else np.tile(array, (*(batch or (1,)), 1)))
        return stacked, batch

    def _cause(self, q: Array) -> str:
        robot = self._robot
        if robot.floating_base and not np.abs(q[3:7]).max() > 1e-150:
            return "the base quaternion q[3:7] is zero"
        for name, k, circle in zip(robot.joint_names, robot.q_index, robot.continuous, strict=True):
            if circle and not np.abs(q[k : k + 2]).max() > 1e-150:
                return f"the (cos, sin) of the continuous joint {name!r}, q[{k}:{k + 2}], is zero"
        return "the input is too large, or a joint moves no inertia (give it an armature)"


def _results(shapes: list[tuple[int, ...]], out: Sequence[Any] | None) -> list[Array]:
    if out is None:
        return [np.empty(shape) for shape in shapes]
    if not isinstance(out, Sequence) or len(out) != len(shapes):
        raise InputError(f"out must be {len(shapes)} arrays")
    for array, shape in zip(out, shapes, strict=True):
        fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == float
        if not (fits and array.flags.carray):
            raise InputError(f"out must be a writable, contiguous float64 array of shape {shape}")
    return [array.view(np.dtype(float), np.ndarray) for array in out]
