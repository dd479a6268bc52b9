"""`Step`: one semi-implicit Euler step with contacts held, and its exact Jacobians."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from numpy import empty
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import bind
from phyz_ros.dynamics.calls import Caller, snapshot
from phyz_ros.dynamics.stepping import (
    StepWork,
    forward_dynamics,
    forward_dynamics_batch,
    next_state,
    next_states,
    step_jacobians,
    step_jacobians_batch,
)
from phyz_ros.dynamics.tree import Tree
from phyz_ros.errors import InputError
from phyz_ros.model.contact import Contact
from phyz_ros.model.robot import Robot


def _block(rows: tuple[int, int], columns: tuple[int, int]) -> property:
    def view(jacobians: "StepJacobians") -> Array:
        n = jacobians.matrix.shape[-1] // 3
        return jacobians.matrix[..., rows[0] * n : rows[1] * n, columns[0] * n : columns[1] * n]

    return property(view)


class StepJacobians:
    """The derivatives of (q', v') in (q, v, tau), in the tangent space.

    `matrix` is [A B], of shape (2 nv, 3 nv), with a leading axis for a batch. The rest are views.
    """

    __slots__ = ("matrix",)

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    dqnext_dq = _block((0, 1), (0, 1))
    dqnext_dv = _block((0, 1), (1, 2))
    dqnext_dctrl = _block((0, 1), (2, 3))
    dvnext_dq = _block((1, 2), (0, 1))
    dvnext_dv = _block((1, 2), (1, 2))
    dvnext_dctrl = _block((1, 2), (2, 3))
    A = _block((0, 2), (0, 2))
    B = _block((0, 2), (2, 3))


class Dynamics(NamedTuple):
    """The acceleration, and the world-aligned wrench on the robot at each contact."""

    acceleration: Array
    contact_forces: Array


def _make_work(robot: Robot, contacts: Sequence[Contact], dt: float) -> StepWork:
    return StepWork(Tree(robot), contacts, dt)


class Step:
    """v' = v + dt a and q' = q (+) dt v', where a leaves the closed contacts without acceleration.

    Every method takes one state, or a batch with a leading axis on any of q, v and tau. `tau` has
    nv entries, and `active` is a mask over the contacts: by default all are closed.
    """

    def __init__(self, robot: Robot, dt: float = 1e-3, contacts: Sequence[Contact] = ()) -> None:
        if not finite_array("dt", dt, ()) > 0:
            raise InputError(f"dt must be above zero, and is {dt}")
        self._work = _make_work(robot, contacts, dt)
        self.robot, self.contacts, self.tree = robot, list(contacts), self._work.tree
        self._make_work = partial(_make_work, contacts=tuple(contacts), dt=dt)
        self._caller = Caller(robot, len(contacts), self._make_work)
        self._all_closed = self._caller.closed(None)
        self._nq, self._nv = robot.nq, robot.nv
        self._shape = 2 * robot.nv, 3 * robot.nv

    @property
    def dt(self) -> float:
        """The length of the step, in seconds."""
        return self._work.dt

    def make_work(self) -> StepWork:
        """Fresh memory on which the kernels compute this step."""
        return self._make_work(self._caller.robot)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Step, (snapshot(self._caller.robot), self.dt, self.contacts)

    def __call__(
        self,
        q: ArrayLike,
        v: ArrayLike,
        tau: ArrayLike,
        active: ArrayLike | None = None,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Array, Array]:
        """(q', v')."""
        closed = self._all_closed if active is None else self._caller.closed(active)
        try:
            q_next, v_next = (empty(self._nq), empty(self._nv)) if out is None else out
            if self._next_state(closed, q, v, tau, q_next, v_next):
                return q_next, v_next
        except (TypeError, ValueError):
            pass
        kernels = self._next_state, next_states
        inputs = {"q": q, "v": v, "tau": tau}
        q_next, v_next = self._caller.run(kernels, closed, inputs, [(self._nq,), (self._nv,)], out)
        return q_next, v_next

    def jacobians(
        self,
        q: ArrayLike,
        v: ArrayLike,
        tau: ArrayLike,
        active: ArrayLike | None = None,
        out: StepJacobians | Array | None = None,
    ) -> StepJacobians:
        """The step's exact derivatives. `out` is an earlier result, or its matrix."""
        closed = self._all_closed if active is None else self._caller.closed(active)
        AB: Any = empty(self._shape) if out is None else getattr(out, "matrix", out)
        try:
            if self._jacobians(closed, q, v, tau, AB):
                return StepJacobians(AB)
        except TypeError:
            pass
        kernels = self._jacobians, step_jacobians_batch
        inputs = {"q": q, "v": v, "tau": tau}
        outputs = None if out is None else [AB]
        return StepJacobians(*self._caller.run(kernels, closed, inputs, [self._shape], outputs))

    def dynamics(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike, active: ArrayLike | None = None
    ) -> Dynamics:
        """Constrained forward dynamics. Redundant contacts get the forces of least norm."""
        closed = self._caller.closed(active)
        shapes = (self._nv,), (len(closed), 6)
        try:
            a, forces = empty(shapes[0]), empty(shapes[1])
            if self._dynamics(closed, q, v, tau, a, forces):
                return Dynamics(a, forces)
        except TypeError:
            pass
        kernels = self._dynamics, forward_dynamics_batch
        inputs = {"q": q, "v": v, "tau": tau}
        return Dynamics(*self._caller.run(kernels, closed, inputs, shapes, None))

    @cached_property
    def _next_state(self) -> Callable[..., bool]:
        return bind(next_state, self._work)

    @cached_property
    def _jacobians(self) -> Callable[..., bool]:
        return bind(step_jacobians, self._work)

    @cached_property
    def _dynamics(self) -> Callable[..., bool]:
        return bind(forward_dynamics, self._work)
