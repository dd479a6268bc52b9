"""What a robot's drivers publish, and the errors that real sensors add to it."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from phyz_ros.arrays import Array
from phyz_ros.params.simulation import REALISTIC, SimulationParams


class JointStates(NamedTuple):
    """In the order of `names`. The effort is the motors' torque over the last step."""

    names: tuple[str, ...]
    position: Array
    velocity: Array
    effort: Array


class ContactStates(NamedTuple):
    """A switch and a normal force for each contact."""

    names: tuple[str, ...]
    closed: NDArray[np.bool_]
    force: Array


class Wrench(NamedTuple):
    """What the ground does to a contact, in the axes of its frame and about its point."""

    contact: str
    force: Array
    torque: Array


class Odometry(NamedTuple):
    """The base's pose (quaternion xyzw) in the world, and its twist in its own frame."""

    position: Array
    quaternion: Array
    linear: Array
    angular: Array


class Imu(NamedTuple):
    """In the IMU's frame. At rest the acceleration points up. The quaternion is xyzw."""

    quaternion: Array | None
    angular_velocity: Array
    linear_acceleration: Array


class Measurement(NamedTuple):
    """The messages of one instant, None where one is lost or the robot has no such sensor.

    Each holds the arguments of the `Pipeline` method that takes it.
    """

    t: float
    joint_states: JointStates | None
    contact_states: ContactStates | None
    wrenches: tuple[Wrench, ...]
    odometry: Odometry | None
    imu: Imu | None


class Noise:
    """Turns exact measurements into those of `simulation.noise`, the same for the same seed."""

    def __init__(self, world: SimulationParams) -> None:
        self._random = np.random.default_rng(world.seed)
        self._level = {name: world.level(name) for name in REALISTIC}
        self.gyro_bias = self._add(np.zeros(3), "gyro_bias")
        self.accelerometer_bias = self._add(np.zeros(3), "accelerometer_bias")

    def __call__(self, exact: Measurement) -> Measurement:
        if not any(self._level.values()):
            return exact
        t, joints, contacts, wrenches, odometry, imu = exact
        return Measurement(
            t,
            self._joints(joints) if joints and self._arrives() else None,
            self._contacts(contacts) if contacts and self._arrives() else None,
            tuple(self._wrench(wrench) for wrench in wrenches if self._arrives()),
            self._odometry(odometry) if odometry and self._arrives() else None,
            self._imu(imu) if imu and self._arrives() else None,
        )

    def _arrives(self) -> bool:
        return self._random.random() >= self._level["dropout"]

    def _add(self, value: Array, name: str, scale: float = 1.0) -> Array:
        return value + self._random.normal(0.0, scale * self._level[name], len(value))

    def _turned(self, quaternion: Array) -> Array:
        error = pin.Quaternion(pin.exp3(self._add(np.zeros(3), "orientation")))
        return np.array((pin.Quaternion(quaternion) * error).coeffs())

    def _joints(self, exact: JointStates) -> JointStates:
        step = self._level["encoder_step"]
        return JointStates(
            exact.names,
            step * np.rint(exact.position / step) if step else exact.position,
            self._add(exact.velocity, "joint_velocity"),
            self._add(exact.effort, "joint_effort"),
        )

    def _contacts(self, exact: ContactStates) -> ContactStates:
        return ContactStates(exact.names, exact.closed, self._add(exact.force, "force"))

    def _wrench(self, exact: Wrench) -> Wrench:
        force, torque = self._add(exact.force, "force"), self._add(exact.torque, "force", 0.1)
        return Wrench(exact.contact, force, torque)

    def _odometry(self, exact: Odometry) -> Odometry:
        return Odometry(
            self._add(exact.position, "odometry_position"),
            self._turned(exact.quaternion),
            self._add(exact.linear, "odometry_velocity"),
            self._add(exact.angular, "gyro"),
        )

    def _imu(self, exact: Imu) -> Imu:
        return Imu(
            None if exact.quaternion is None else self._turned(exact.quaternion),
            self._add(exact.angular_velocity + self.gyro_bias, "gyro"),
            self._add(exact.linear_acceleration + self.accelerometer_bias, "accelerometer"),
        )
