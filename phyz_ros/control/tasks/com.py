"""The position of the centre of mass."""

from collections.abc import Callable

from phyz_ros.compiled import bind, lanes, row
from phyz_ros.control.problem import Problem, add_spatial_rows
from phyz_ros.control.tasks.peril import judge_peril
from phyz_ros.control.tasks.task import Goal, Task, axis_mask, feedback, tempered, wanted
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import ComParams
from phyz_ros.params.schema import Params
from phyz_ros.spatial import join


def _com_task(problem: Problem, goal: Goal) -> None:
    """The rate of linear momentum is mass times the wanted acceleration."""
    com, mass = join(problem.tree.origin[0] + problem.centre[0], row()), problem.mass
    if not (goal.holding or goal.stop):
        goal.reference[0, lanes(0)], goal.holding = com, True
    goal.error[0] = (wanted(goal, problem.lead, 0, 0) - com) * goal.axes[0]
    velocity = problem.centre[1] / mass
    judge_peril(problem, (velocity - wanted(goal, problem.lead, 1, 0)) * goal.axes[0])
    acceleration = feedback(goal, problem.lead, 0, tempered(goal, com), velocity)
    rate = acceleration * mass - problem.centre[2]
    add_spatial_rows(problem, problem.momentum_map, rate, goal.axes[0] * (goal.scale / mass))


class ComTask(Task):
    """Its reference is a position in the world."""

    def __init__(self, name: str, params: ComParams, _robot: Robot, _all: Params) -> None:
        super().__init__(name, params, dim=3, rows=3, axes=axis_mask(params.axes))

    def bind(self, problem: Problem) -> Callable[[], None]:
        return bind(_com_task, problem, self.goal)
