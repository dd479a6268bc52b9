"""The force at one contact."""

from collections.abc import Callable

import numpy as np

from phyz_ros.compiled import Struct, bind, row
from phyz_ros.control.problem import Problem, add_row
from phyz_ros.control.tasks.task import Goal, Task, axis_mask, wanted
from phyz_ros.errors import ParameterError, unknown
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import ForceParams
from phyz_ros.params.schema import Params
from phyz_ros.spatial import dot3, join


class Pressed(Struct):
    """The contact whose force is tracked."""

    contact: int


def _force_task(problem: Problem, goal: Goal, pressed: Pressed) -> None:
    """The force is the reference, plus kp times the error of the measured normal force."""
    contacts, e = problem.constraint.contacts, pressed.contact
    goal.error[0] = 0.0
    if not contacts.rows[e] or (problem.tree.first_joint and not goal.stop):
        return
    force, normal = wanted(goal, problem.lead, 0, 0), problem.stance.normal[e]
    shortfall = dot3(force, normal) - problem.state.normal_force[e]
    if abs(shortfall) < np.inf:
        goal.error[0] = join(normal * shortfall, row())
    force = force + goal.error[0] * goal.kp
    for k in range(3):
        scale = goal.axes[0, k] * goal.scale / problem.mass
        add_row(problem, problem.maps.forces[contacts.start[e] + k], force[k], scale)


class ForceTask(Task):
    """Its reference is the force on the robot in world axes, in N.

    Without one, a fixed base asks for zero force. A floating one must stand, and asks nothing.
    """

    def __init__(self, name: str, params: ForceParams, _robot: Robot, whole: Params) -> None:
        super().__init__(name, params, dim=3, rows=3, axes=axis_mask(params.axes))
        if params.contact not in whole.contacts:
            raise ParameterError(
                f"tasks.{name}.contact: {unknown('contact', params.contact, whole.contacts)}"
            )
        self._pressed = Pressed(contact=list(whole.contacts).index(params.contact))

    def bind(self, problem: Problem) -> Callable[[], None]:
        return bind(_force_task, problem, self.goal, self._pressed)
