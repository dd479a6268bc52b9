"""What all tasks share: a reference, gains, and a kernel that adds rows to the cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Matrix,
    Row,
    Rows,
    Struct,
    Vector,
    bind,
    inline,
    lanes,
    row,
    zeros,
)
from phyz_ros.control.problem import Problem
from phyz_ros.dynamics.dense import copy
from phyz_ros.errors import InputError
from phyz_ros.jet import Jet
from phyz_ros.spatial import angular, dot3, join

ORDERS = 5  # of a reference that are kept: those past its acceleration serve to read it ahead
LARGEST = 1e9  # a reference's numbers are clipped to this, so that their squares stay finite


class Goal(Struct):
    """A task's reference and gains. Entries `start` to `stop` of the reference were given."""

    reference: Matrix  # a jet
    start: int
    stop: int
    guess_jerk: bool  # the reference ends at its acceleration
    lagged: Vector  # that acceleration, a little while ago
    holding: bool  # the other entries have been filled with what was measured
    scale: float  # the root of the weight
    give_way: float  # the factor on the weight in full peril
    kp: float
    kd: float
    axes: Rows  # 1 in each lane of a spatial task that counts
    error: Rows  # of a spatial task, in the last cycle
    max_step: float
    lure: Rows  # the point that the spring last pulled to, and the reference then
    lured: bool


def _store(goal: Goal, jet: Matrix, start: int) -> bool:
    orders, dim = min(len(jet), ORDERS), jet.shape[1]
    for order in range(orders):
        for k in range(dim):
            if not abs(jet[order, k]) < np.inf:
                return False
    for order in range(ORDERS):
        for k in range(goal.reference.shape[1]):
            if start <= k < start + dim:
                given = jet[order, k - start] if order < orders else 0.0
                goal.reference[order, k] = min(max(given, -LARGEST), LARGEST)
            elif order:
                goal.reference[order, k] = 0.0
    if not goal.guess_jerk:
        copy(goal.lagged, goal.reference[2])
    goal.start, goal.stop, goal.guess_jerk = start, start + dim, orders == 3
    return True


def _estimate_jerk(problem: Problem, goal: Goal) -> None:
    """Reading an acceleration ahead needs its rate. A lead filter gives it, at a gain of five."""
    if goal.guess_jerk:
        elapsed = problem.compensation.elapsed
        lag = 0.25 * problem.lead + elapsed
        for k in range(goal.start, goal.stop):
            goal.reference[3, k] = (goal.reference[2, k] - goal.lagged[k]) / lag
            goal.lagged[k] += elapsed * goal.reference[3, k]


@inline
def wanted(goal: Goal, lead: float, order: int, j: int) -> Row:
    """Eight entries of a derivative of the reference, `lead` seconds ahead."""
    value = goal.reference[ORDERS - 1, lanes(j)]
    for k in range(ORDERS - 2, order - 1, -1):
        value = goal.reference[k, lanes(j)] + value * (lead / (k - order + 1))
    return value


@inline
def tempered(goal: Goal, position: Row) -> Row:
    """`goal.error`, shortened so that a reference that jumped pulls from `max_step` ahead.

    What a push, a load or the reference's smooth motion adds to the error is kept.
    """
    error, most = goal.error[0], goal.max_step
    if goal.lured:
        moved = (position + error - goal.lure[1]) * goal.axes[0]
        behind = (goal.lure[0] - position) * goal.axes[0]
        if dot3(moved, moved) < most * most:
            behind = behind + moved
        most = max(most, np.sqrt(dot3(behind, behind)))
    goal.lure[1], size = position + error, np.sqrt(dot3(error, error))
    if size > most:
        error = join(error * (most / size), angular(error))
    goal.lure[0], goal.lured = position + error, True
    return error


@inline
def feedback(goal: Goal, lead: float, j: int, error: Row, velocity: Row) -> Row:
    """The acceleration that a motion task asks for."""
    damping = (wanted(goal, lead, 1, j) - velocity) * goal.kd
    return wanted(goal, lead, 2, j) + damping + error * goal.kp


def axis_mask(linear: str, angular: str = "") -> Rows:
    """`Goal.axes`, from the letters of the axes."""
    return row(*(1.0 * (axis in axes) for axes in (linear, angular) for axis in "xyz"))[None]


class Task(ABC):
    """A subclass is made from (name, its parameters, the robot, all parameters).

    It passes on the size of its reference, and the most rows that it adds.
    """

    def __init__(
        self, name: str, params: Any, dim: int, rows: int, axes: Rows | None = None
    ) -> None:
        self.name, self.params, self.rows = name, params, rows
        self.starts = {dim: 0}  # where a reference of each accepted size goes
        self.goal = Goal(reference=zeros(ORDERS, dim + LANES), lagged=zeros(dim), error=zeros(1, 8))
        self.goal.axes, self.goal.lure = zeros(1, 8) if axes is None else axes, zeros(2, 8)
        self._store = bind(_store, self.goal)

    @abstractmethod
    def bind(self, problem: Problem) -> Callable[[], None]:
        """The compiled call that adds this task's rows to the problem's cost."""

    def steps(self, problem: Problem) -> list[Callable[[], None]]:
        """The compiled calls of one cycle."""
        ahead = [bind(_estimate_jerk, problem, self.goal)] if problem.lead else []
        return [*ahead, self.bind(problem)]

    def tune(self, params: Any) -> None:
        """Take the weight and the gains."""
        self.params, self.goal.scale = params, params.weight**0.5
        self.goal.kp, self.goal.kd = getattr(params, "kp", 0.0), getattr(params, "damping", 0.0)
        self.goal.max_step = getattr(params, "max_step", np.inf)
        self.goal.give_way = getattr(params, "give_way", 1.0)

    def set_reference(self, jet: Jet) -> None:
        """Follow `jet`. Derivatives that it lacks are zero."""
        if not isinstance(jet, Jet):
            raise InputError(
                f"the reference of {self.name!r} must be a Jet, not {type(jet).__name__}"
            )
        start = self.starts.get(jet.dim)
        if start is None:
            sizes = " or ".join(map(str, self.starts))
            raise InputError(f"the reference of {self.name!r} must have dim {sizes}, not {jet.dim}")
        if not self._store(jet.data, start):
            raise InputError(f"the reference of {self.name!r} is not finite")

    def clear_reference(self) -> None:
        """Hold what is measured next."""
        self.goal.reference[:], self.goal.error[:] = 0.0, 0.0
        self.goal.start = self.goal.stop = 0
        self.goal.holding = self.goal.guess_jerk = self.goal.lured = False
