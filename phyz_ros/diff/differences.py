"""The step Jacobians by central differences, in the tangent space."""

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import bind, zeros
from phyz_ros.diff.states import at_each_state
from phyz_ros.dynamics.integrator import chain_step
from phyz_ros.dynamics.step import Step, StepJacobians
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot


def finite_diff_jacobians(
    step: Step,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    active: ArrayLike | None = None,
    eps: float = 1e-6,
) -> StepJacobians:
    """Central differences over the whole step. `eps` is relative for entries of v and tau."""

    def evaluate(q: Array, v: Array, tau: Array, closed: Array) -> Array:
        states, sizes = _neighbours(step.robot.model, q, v, tau, eps)
        q_next, v_next = step(*states, closed)
        dq = _difference(step.robot, q_next[::2], q_next[1::2])
        return np.hstack([dq, v_next[1::2] - v_next[::2]]).T / (2 * sizes)

    return at_each_state(evaluate, step, q, v, tau, active)


def semi_implicit_step_jacobians(
    step: Step,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    active: ArrayLike | None = None,
    eps: float = 1e-6,
) -> StepJacobians:
    """The exact chain rule through the integrator, on central differences of the dynamics."""

    def evaluate(q: Array, v: Array, tau: Array, closed: Array) -> Array:
        states, sizes = _neighbours(step.robot.model, q, v, tau, eps)
        a = step.dynamics(*states, closed).acceleration
        da = np.ascontiguousarray((a[1::2] - a[::2]).T / (2 * sizes))
        _, v_next = step(q, v, tau, closed)
        AB = np.empty((2 * len(v), 3 * len(v)))
        bind(chain_step, step.tree)(da, v_next, step.dt, zeros(3, 6, 8), AB)
        return AB

    return at_each_state(evaluate, step, q, v, tau, active)


def _difference(robot: Robot, start: Array, end: Array) -> Array:
    """end (-) start, row by row. Pinocchio's loses half its digits on a continuous joint."""
    moves = np.array([pin.difference(robot.model, a, b) for a, b in zip(start, end, strict=True)])
    k = robot.q_index[robot.continuous]
    turns = (end[:, k] + 1j * end[:, k + 1]) / (start[:, k] + 1j * start[:, k + 1])
    moves[:, robot.base_dofs + np.flatnonzero(robot.continuous)] = np.angle(turns)
    return moves


def _neighbours(
    model: pin.Model, q: Array, v: Array, tau: Array, eps: float
) -> tuple[tuple[Array, Array, Array], Array]:
    """A batch that moves each coordinate in turn back, then forth; and by how much."""
    if not finite_array("eps", eps, ()) >= 1e-12:
        raise InputError(f"eps must be at least 1e-12, or rounding swamps it, and is {eps}")
    n = len(v)
    sizes = eps * np.maximum(np.abs(np.concatenate([np.zeros(n), v, tau])), 1.0)
    moves, own = np.zeros((6 * n, 3 * n)), np.arange(3 * n)
    moves[2 * own, own], moves[2 * own + 1, own] = -sizes, sizes
    configurations = np.tile(q, (6 * n, 1))
    configurations[: 2 * n] = [pin.integrate(model, q, move) for move in moves[: 2 * n, :n]]
    return (configurations, v + moves[:, n : 2 * n], tau + moves[:, 2 * n :]), sizes
