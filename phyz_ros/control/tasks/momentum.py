"""Angular momentum about the centre of mass."""

from collections.abc import Callable

from phyz_ros.compiled import bind
from phyz_ros.control.problem import Problem, add_spatial_rows
from phyz_ros.control.tasks.task import Goal, Task, axis_mask, wanted
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import MomentumParams
from phyz_ros.params.schema import Params
from phyz_ros.spatial import linear


def _momentum_task(problem: Problem, goal: Goal) -> None:
    """The momentum changes at the reference's rate, plus kp times its error."""
    goal.error[0] = (linear(wanted(goal, problem.lead, 0, 0)) - problem.centre[1]) * goal.axes[0]
    rate = linear(wanted(goal, problem.lead, 1, 0)) + goal.error[0] * goal.kp
    scales = goal.axes[0] * (goal.scale / problem.mass)
    add_spatial_rows(problem, problem.momentum_map, rate - problem.centre[2], scales)


class MomentumTask(Task):
    """Its reference is an angular momentum in world axes, in kg m^2/s: by default zero."""

    def __init__(self, name: str, params: MomentumParams, _robot: Robot, _all: Params) -> None:
        super().__init__(name, params, dim=3, rows=3, axes=axis_mask("", params.axes))

    def bind(self, problem: Problem) -> Callable[[], None]:
        return bind(_momentum_task, problem, self.goal)
