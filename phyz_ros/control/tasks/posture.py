"""The positions of the joints."""

from collections.abc import Callable

import numpy as np

from phyz_ros.compiled import LANES, Indices, Struct, bind, indices, splat
from phyz_ros.control.problem import Problem, add_row
from phyz_ros.control.tasks.task import Goal, Task, feedback, wanted
from phyz_ros.dynamics.tree import CONTINUOUS
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import PostureParams
from phyz_ros.params.schema import Params


class Joints(Struct):
    """The joints that a posture covers."""

    index: Indices


def _posture_task(problem: Problem, goal: Goal, joints: Joints) -> None:
    """Each joint's acceleration follows the feedback law. A continuous one takes the short way."""
    tree, count = problem.tree, len(joints.index)
    if not (goal.holding or goal.stop):
        for k in range(count):
            goal.reference[0, k] = problem.positions[joints.index[k]]
        goal.holding = True
    for j in range(0, count, LANES):
        target = wanted(goal, problem.lead, 0, j)
        at_rest = feedback(goal, problem.lead, j, splat(0.0), splat(0.0))
        for k in range(min(LANES, count - j)):
            joint = joints.index[j + k]
            i, error = tree.first_joint + joint, target[k] - problem.positions[joint]
            if tree.kind[i] == CONTINUOUS:
                error = np.arctan2(np.sin(error), np.cos(error))
            acceleration = at_rest[k] + goal.kp * error - goal.kd * problem.v[i]
            add_row(problem, problem.maps.motion[i], acceleration, goal.scale)


class PostureTask(Task):
    """Its reference has one position for each of `joints`."""

    def __init__(self, name: str, params: PostureParams, robot: Robot, _all: Params) -> None:
        self.joints = indices(
            [robot.joint_index(joint) for joint in params.joints or robot.joint_names]
        )
        super().__init__(name, params, dim=len(self.joints), rows=len(self.joints))

    def bind(self, problem: Problem) -> Callable[[], None]:
        return bind(_posture_task, problem, self.goal, Joints(index=self.joints))
