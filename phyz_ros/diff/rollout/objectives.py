"""Objectives of a rollout, and their gradients in the tangent space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot


class Trajectory(NamedTuple):
    """The steps + 1 states of a rollout, the first included, and its controls. Read-only."""

    q: Array
    v: Array
    controls: Array


@dataclass(frozen=True)
class FinalStateObjective:
    """`value(q, v)` of the last state, and `gradient(q, v)`, which returns (in q, in v).

    The gradient in q is either plain, with nq entries, or in the tangent space, with nv.
    None stands for zeros.
    """

    value: Callable[[Array, Array], float]
    gradient: Callable[[Array, Array], tuple[ArrayLike | None, ArrayLike | None]]


@dataclass(frozen=True)
class RunningObjective:
    """`value(q, v, controls)` of a whole `Trajectory`, and `gradient`, which returns all three.

    Each part of the gradient has a row for each row of its argument, as in `FinalStateObjective`.
    """

    value: Callable[[Array, Array, Array], float]
    gradient: Callable[[Array, Array, Array], tuple[ArrayLike | None, ...]]


Objective = FinalStateObjective | RunningObjective


def _arguments(objective: Objective, path: Trajectory) -> tuple[Any, ...]:
    if not isinstance(objective, Objective):
        raise InputError("an objective must be a FinalStateObjective or a RunningObjective")
    return path if isinstance(objective, RunningObjective) else (path.q[-1], path.v[-1])


def _call(objective: Objective, name: str, arguments: tuple[Any, ...]) -> Any:
    function = getattr(objective, name)
    if not callable(function):
        raise InputError(f"the objective's {name} must be a function, not {function!r}")
    return function(*arguments)


def total_value(objectives: Sequence[Objective], path: Trajectory) -> float:
    """The sum of the objectives."""
    value = 0.0
    for objective in objectives:
        own = _call(objective, "value", _arguments(objective, path))
        value += float(finite_array("the objective's value", own, ()))
    return value


def total_gradient(robot: Robot, objectives: Sequence[Objective], path: Trajectory) -> list[Array]:
    """The sum's own gradient in q, v and the controls. With no running cost, in the last state."""
    running = any(isinstance(objective, RunningObjective) for objective in objectives)
    states = len(path.q) if running else 1
    sums = [np.zeros((rows, robot.nv)) for rows in (states, states, states - 1)]
    for objective in objectives:
        arguments = _arguments(objective, path)
        parts = _call(objective, "gradient", arguments)
        if not isinstance(parts, Sequence) or len(parts) != len(arguments):
            names = ", ".join(Trajectory._fields[: len(arguments)])
            raise InputError(f"the objective's gradient must return a tuple: in ({names})")
        for name, total, part, at in zip(Trajectory._fields, sums, parts, arguments, strict=False):
            if part is not None:
                given = finite_array(f"the gradient in {name}", part)
                if given.shape not in (at.shape, (*at.shape[:-1], robot.nv)):
                    raise InputError(
                        f"the gradient in {name} must have shape {at.shape}, not {given.shape}"
                    )
                rows = total if at.ndim == 2 else total[-1]
                rows += given if given.shape[-1] == robot.nv else _to_tangent(robot, at, given)
    return sums


def _to_tangent(robot: Robot, q: Array, plain: Array) -> Array:
    """The gradient in d of f(q (+) d), from that of f in the entries of q."""
    first, second = robot.q_index, robot.q_index + robot.continuous
    circle = q[..., first] * plain[..., second] - q[..., second] * plain[..., first]
    joints = np.where(robot.continuous, circle, plain[..., first])
    if not robot.floating_base:
        return joints
    axis, w, force, turn = q[..., 3:6], q[..., 6:7], plain[..., :3], plain[..., 3:6]
    linear = force + 2 * np.cross(axis, np.cross(axis, force) - w * force)
    angular = (w * turn - np.cross(axis, turn) - plain[..., 6:7] * axis) / 2
    return np.concatenate([linear, angular, joints], axis=-1)
