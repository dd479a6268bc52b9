"""`Rise`: the references that carry the robot from the pose it was started in to its stance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.jet import Jet
from phyz_ros.model.configured import stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.motion.easing import ease
from phyz_ros.params.control import ComParams, FrameParams, PostureParams
from phyz_ros.params.schema import Params
from phyz_ros.safety.gains import joint_scales

_SHORTEST = 0.5  # s


@dataclass(frozen=True)
class _Path:
    """A straight line and, for a frame, a turn about one world axis from a first rotation."""

    start: Array
    change: Array
    rotation: Array | None = None
    turn: Array | None = None

    def at(self, progress: Array) -> Jet:
        data = np.outer(progress, self.change)
        data[0] += self.start
        if self.rotation is None or self.turn is None:
            return Jet(data)
        angular = np.outer(progress, self.turn)
        angular[0] = pin.log3(pin.exp3(angular[0]) @ self.rotation)
        return Jet(np.hstack([data, angular]))


class Rise:
    """Moves every motion task along a minimum-jerk path, with the feet where they are.

    `duration` is zero for a robot that already stands, and for one with a fixed base or with no
    closed contact: those hold the pose that they have.
    """

    def __init__(self, robot: Robot, params: Params, t: float, q: Array, closed: Array) -> None:
        self._robot, self._began = robot, t
        self._paths: dict[str, _Path] = {}
        self.duration = 0.0
        if not robot.floating_base or not closed.any():
            return
        stance = stance_configuration(robot, params)
        change = pin.difference(robot.model, q, stance)[6:]
        driven = [name not in params.robot.passive_joints for name in robot.joint_names]
        distance = np.max(np.abs(change * driven) / joint_scales(robot.model), initial=0.0)
        if distance <= params.safety.stance_tolerance:
            return
        self.duration = max(distance / params.safety.rise_speed, _SHORTEST)
        self._now, self._goal = robot.model.createData(), robot.model.createData()
        pin.centerOfMass(robot.model, self._now, q)
        pin.centerOfMass(robot.model, self._goal, stance)
        stance[:7] = pin.SE3ToXYZQUAT(self._footing(params, closed) * pin.XYZQUATToSE3(stance[:7]))
        pin.centerOfMass(robot.model, self._goal, stance)
        for name, task in params.tasks.items():
            if isinstance(task, ComParams):
                com = self._now.com[0].copy()
                self._paths[name] = _Path(com, self._goal.com[0] - com)
            elif isinstance(task, PostureParams):
                own = [robot.joint_index(joint) for joint in task.joints or robot.joint_names]
                self._paths[name] = _Path(robot.positions(q)[own], change[own])
            elif isinstance(task, FrameParams):
                now, goal = self._poses(task.frame or robot.root_link, task.offset)
                turn = pin.log3(goal.rotation @ now.rotation.T)
                line = now.translation.copy(), goal.translation - now.translation
                self._paths[name] = _Path(*line, now.rotation.copy(), turn)

    def references(self, t: float) -> Iterator[tuple[str, Jet]]:
        """Each task's name and reference at `t`."""
        progress = ease(t, self._began, self.duration)
        return ((name, path.at(progress)) for name, path in self._paths.items())

    def done(self, t: float) -> bool:
        """Whether the references have reached the stance by `t`."""
        return t - self._began >= self.duration

    def _poses(self, frame: str, offset: list[float]) -> tuple[pin.SE3, pin.SE3]:
        """A frame's pose as measured, and in the stance."""
        joint, placement = self._robot.frame(frame, offset)
        return self._now.oMi[joint] * placement, self._goal.oMi[joint] * placement

    def _footing(self, params: Params, closed: Array) -> pin.SE3:
        """The yaw and shift that best lay the stance's feet on the closed ones."""
        contacts = zip(params.contacts.items(), closed, strict=True)
        feet = [self._poses(c.frame or name, c.offset) for (name, c), down in contacts if down]
        now, goal = (np.array([pair[k].translation for pair in feet]) for k in (0, 1))
        spread = (now - now.mean(axis=0)).T @ (goal - goal.mean(axis=0))
        spread += 1e-6 * self._now.oMi[1].rotation  # on one foot, keep the base's heading
        yaw = np.arctan2(spread[1, 0] - spread[0, 1], spread[0, 0] + spread[1, 1])
        rotation = pin.exp3(np.array([0.0, 0.0, yaw]))
        return pin.SE3(rotation, now.mean(axis=0) - rotation @ goal.mean(axis=0))
