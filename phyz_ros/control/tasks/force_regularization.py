"""A small cost on every contact's wrench, which decides how the contacts share a load."""

from collections.abc import Callable

from phyz_ros.compiled import bind, row
from phyz_ros.control.problem import Problem, add_row
from phyz_ros.control.tasks.task import Goal, Task, wanted
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import ForceRegularizationParams
from phyz_ros.params.schema import Params


def _force_regularization_task(problem: Problem, goal: Goal) -> None:
    contacts, scale = problem.constraint.contacts, goal.scale / problem.mass
    closed, weight = 0, problem.tree.gravity[0] * -problem.mass
    for e in range(contacts.count):
        closed += contacts.rows[e] > 0
    share = weight / closed if problem.tree.first_joint else row()
    for e in range(contacts.count):
        wrench = wanted(goal, problem.lead, 0, 6 * e) if goal.stop else share
        for k in range(contacts.rows[e]):
            add_row(problem, problem.maps.forces[contacts.start[e] + k], wrench[k], scale)


class ForceRegularizationTask(Task):
    """Its reference is six entries a contact, a world-aligned wrench.

    By default that is an equal share of a floating robot's weight, and zero on a fixed base.
    """

    def __init__(
        self, name: str, params: ForceRegularizationParams, _robot: Robot, whole: Params
    ) -> None:
        super().__init__(name, params, dim=6 * len(whole.contacts), rows=6 * len(whole.contacts))

    def bind(self, problem: Problem) -> Callable[[], None]:
        return bind(_force_regularization_task, problem, self.goal)
