"""`Inputs`: the side of the pipeline that takes messages in.

`t` is the time at which the driver received a message, in seconds. Contiguous float64 arrays are
read in place, and anything else is converted first. A message that this configuration does not
read is ignored, and so is a name that the robot does not have.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array
from phyz_ros.compiled import Indices, bind, indices
from phyz_ros.errors import InputError, ParameterError
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.runtime.channels import Channels
from phyz_ros.runtime.joint_inputs import JointInputs, store_joints
from phyz_ros.runtime.sensor_inputs import (
    SensorInputs,
    store_contacts,
    store_imu,
    store_odometry,
    store_wrench,
)

_ABSENT = np.empty(0)


def _matcher(known: Sequence[str]) -> Callable[[Sequence[str]], Indices]:
    """A cached function from a message's names to their places in `known`, or -1."""
    places = {name: place for place, name in enumerate(known)}
    return lru_cache(64)(lambda names: indices([places.get(name, -1) for name in names]))


def _vectors(*fields: Any) -> list[Array]:
    try:
        return [np.array(field, dtype=float).ravel() for field in fields]
    except (TypeError, ValueError) as error:
        raise InputError(f"a measurement is not an array of numbers: {error}") from None


def _ignore(*_message: Any) -> None:
    """Stands for the store of an input that is not read, which is then never compiled."""


class Inputs:
    """Keeps the latest good reading of each input in `channels.measured`."""

    def __init__(self, params: Params, robot: Robot) -> None:
        topics = params.inputs.wrench_topics
        if topics and len(topics) != len(params.contacts):
            raise ParameterError(
                f"inputs.wrench_topics must name one topic a contact, not {len(topics)}"
            )
        self.channels = Channels(params, robot.joint_names)
        self._sensors = SensorInputs(self.channels, params)
        self._joints, self._contacts = _matcher(robot.joint_names), _matcher(list(params.contacts))
        self._store_joints = bind(store_joints, JointInputs(self.channels, robot, params))
        read = params.estimation.base if robot.floating_base else "", params.estimation.contacts

        def store(source: str, function: Callable[..., None]) -> Callable[..., None]:
            return bind(function, self._sensors) if source in read else _ignore

        self._store_odometry = store("odometry", store_odometry)
        self._store_imu = store("imu", store_imu)
        self._store_contacts = store("states", store_contacts)
        self._store_wrench = store("wrenches", store_wrench)

    def _tune_inputs(self, params: Params) -> None:
        self.channels.retune(params)
        self._sensors.max_jump = params.safety.max_jump

    def on_joint_states(
        self,
        t: float,
        names: Sequence[str],
        position: ArrayLike,
        velocity: ArrayLike,
        effort: ArrayLike = _ABSENT,
        stamp: float | None = None,
    ) -> bool:
        """Take one publisher's joint states, and say whether to run a cycle now."""
        head = t, math.nan if stamp is None else stamp, self._joints(tuple(names))
        try:
            return self._store_joints(*head, position, velocity, effort)
        except TypeError:
            return bool(self._store_joints(*head, *_vectors(position, velocity, effort)))

    def on_contact_states(
        self, t: float, names: Sequence[str], closed: ArrayLike, force: ArrayLike = _ABSENT
    ) -> None:
        """Take whether the named contacts are closed, and perhaps their normal forces."""
        contacts = self._contacts(tuple(names))
        try:
            self._store_contacts(t, contacts, np.asarray(closed, dtype=float), force)
        except (TypeError, ValueError):
            self._store_contacts(t, contacts, *_vectors(closed, force))

    def on_wrench(self, t: float, contact: str, force: ArrayLike, torque: ArrayLike) -> None:
        """Take one contact's wrench, in the axes of its frame and of either sign.

        Only the force is used.
        """
        contacts = self._contacts((contact,))
        try:
            self._store_wrench(t, contacts, force)
        except TypeError:
            self._store_wrench(t, contacts, *_vectors(force))

    def on_odometry(
        self,
        t: float,
        position: ArrayLike,
        quaternion: ArrayLike,
        linear: ArrayLike,
        angular: ArrayLike,
    ) -> None:
        """Take the root link's pose (quaternion xyzw) and its twist in `inputs.twist_frame`."""
        try:
            self._store_odometry(t, position, quaternion, linear, angular)
        except TypeError:
            self._store_odometry(t, *_vectors(position, quaternion, linear, angular))

    def on_imu(
        self,
        t: float,
        quaternion: ArrayLike | None,
        angular_velocity: ArrayLike,
        linear_acceleration: ArrayLike,
    ) -> None:
        """Take an IMU sample, in the axes of `inputs.imu_frame`. At rest it accelerates upward."""
        attitude = _ABSENT if quaternion is None else quaternion
        try:
            self._store_imu(t, attitude, angular_velocity, linear_acceleration)
        except TypeError:
            self._store_imu(t, *_vectors(attitude, angular_velocity, linear_acceleration))

    def missing_inputs(self, t: float) -> list[str]:
        """What keeps the controller from starting at `t`, one sentence an input."""
        return self.channels.complaints(t)
