"""The position and orientation of a frame, and of a contact while it is open."""

from collections.abc import Callable

import numpy as np

from phyz_ros.compiled import Matrix, Row, Rows, Struct, bind, inline, lanes, row, zeros
from phyz_ros.control.problem import Problem, add_spatial_rows
from phyz_ros.control.tasks.task import Goal, Task, axis_mask, feedback, tempered, wanted
from phyz_ros.dynamics.tree import point_acceleration
from phyz_ros.model.robot import Robot
from phyz_ros.params.control import FrameParams
from phyz_ros.params.schema import Params
from phyz_ros.spatial import (
    angular,
    cross,
    dot3,
    join,
    locate,
    motion_at,
    resolve,
    rotation_between,
    set_rotation,
    turn,
    vector,
)


class Frame(Struct):
    """Where the frame is mounted, its axes now, and the axes that are wanted."""

    link: int
    placement: Matrix
    contact: int  # that must be open for the task to count, or -1
    axes: Rows
    target: Rows


@inline
def _rotation_error(frame: Frame, controlled: Row) -> Row:
    """The least turn to the target or, with one axis free, to the target turned about that."""
    if dot3(controlled, controlled) == 2.0:
        free = vector(1.0, 1.0, 1.0) - controlled
        tilted = turn(frame.axes, resolve(frame.target, free))
        axis = cross(tilted, free)
        sine = np.sqrt(dot3(axis, axis))
        if sine > 1e-12:
            return axis * (np.arctan2(sine, dot3(tilted, free)) / sine)
    return rotation_between(frame.axes, frame.target)


@inline
def _pose_error(problem: Problem, goal: Goal, frame: Frame, position: Row) -> Row:
    for k in range(3):
        frame.axes[k] = turn(problem.tree.pose[frame.link], frame.placement[k])
        if not goal.holding:
            frame.target[k] = frame.axes[k]
            if not goal.start <= k < goal.stop:
                goal.reference[0, k] = position[k]
    goal.holding = True
    now, ahead = goal.reference[0, lanes(0)], wanted(goal, problem.lead, 0, 0)
    if goal.stop == 6:
        set_rotation(frame.target, angular(now))
    return join(ahead - position, _rotation_error(frame, angular(goal.axes[0])) + ahead - now)


def _frame_task(problem: Problem, goal: Goal, frame: Frame) -> None:
    """The point's classical acceleration and the link's angular one follow the feedback law."""
    tree, link = problem.tree, frame.link
    if frame.contact >= 0 and (problem.constraint.contacts.rows[frame.contact] or not goal.stop):
        goal.holding, goal.error[0] = False, row()
        return
    point = locate(tree.pose[link], frame.placement[3])
    goal.error[0] = _pose_error(problem, goal, frame, tree.origin[0] + point) * goal.axes[0]
    velocity = motion_at(tree.velocity[link], point)
    drift = point_acceleration(velocity, motion_at(tree.drift[link], point))
    for i in range(tree.size):
        problem.task_map[i, lanes(0)] = 0.0
    while link != tree.size:
        problem.task_map[link, lanes(0)] = motion_at(tree.axis[link], point)
        link = tree.parent[link]
    acceleration = feedback(goal, problem.lead, 0, tempered(goal, tree.origin[0] + point), velocity)
    scale = goal.scale * goal.give_way ** (0.5 * problem.peril) if problem.peril else goal.scale
    add_spatial_rows(problem, problem.task_map, acceleration - drift, goal.axes[0] * scale)


class FrameTask(Task):
    """Its reference is a world position followed by a rotation vector, or the first alone.

    The derivatives of the rotation vector's entries are angular velocity and acceleration in world
    axes. A task with no position axes also takes the rotation vector alone.
    """

    def __init__(
        self, name: str, params: FrameParams, robot: Robot, _all: Params, contact: int = -1
    ) -> None:
        axes = axis_mask(params.position_axes, params.orientation_axes)
        super().__init__(name, params, dim=6, rows=6, axes=axes)
        self.starts[3] = 0 if params.position_axes else 3
        self._mount, self._contact = (params.frame or robot.root_link, params.offset), contact

    def bind(self, problem: Problem) -> Callable[[], None]:
        link, placement = problem.tree.mount(*self._mount)
        frame = Frame(link=link, placement=placement, contact=self._contact)
        frame.axes, frame.target = zeros(3, 8), zeros(3, 8)
        return bind(_frame_task, problem, self.goal, frame)


def contact_frame(name: str, params: Params) -> FrameParams:
    """A contact as the frame of a task."""
    contact = params.contacts[name]
    turns = "xyz" if contact.type == "flat" else ""
    return FrameParams(
        type="frame", frame=contact.frame or name, offset=contact.offset, orientation_axes=turns
    )


def swing_task(name: str, robot: Robot, params: Params) -> FrameTask:
    """The task that moves a contact while it is open and has a reference."""
    frame = contact_frame(name, params)
    return FrameTask(name, frame, robot, params, list(params.contacts).index(name))
