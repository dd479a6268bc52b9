"""Odometry, IMU samples, contact states and wrenches: each is checked whole, then stored."""

import math

import numpy as np

from phyz_ros.compiled import Indices, Rows, Struct, Vector, inline, kernel, zeros
from phyz_ros.params.schema import Params
from phyz_ros.runtime.channels import (
    GOOD,
    JUMPED,
    NO_GRAVITY,
    NO_ROTATION,
    NOT_FINITE,
    Channels,
    hear,
    plausible,
)
from phyz_ros.spatial import dot3, resolve, set_axes, vector_at

_GRAVITY = 9.81


class SensorInputs(Struct):
    """What storing those messages needs."""

    channels: Channels
    base: int  # the base's channel; those of the contacts follow it
    world_twist: bool
    max_jump: float
    axes: Rows

    def __init__(self, channels: Channels, params: Params) -> None:
        super().__init__(channels=channels, base=len(channels.measured.position), axes=zeros(3, 8))
        self.world_twist = params.inputs.twist_frame == "world"


@kernel
def _length(values: Vector, count: int) -> float:
    """The Euclidean length, or NaN unless there are `count` plausible numbers."""
    if len(values) != count:
        return math.nan
    squares = 0.0
    for k in range(count):
        squares += values[k] * values[k]
    return np.sqrt(squares) if plausible(np.sqrt(squares)) else math.nan


@inline
def _rotation_defect(length: float) -> int:
    return NOT_FINITE if math.isnan(length) else GOOD if abs(length - 1) < 0.5 else NO_ROTATION


@inline
def _jumps(s: SensorInputs, t: float, position: Vector, quaternion: Vector, length: float) -> bool:
    """Whether a pose is farther from the last than the twist explains. So is any until a cycle."""
    c, m = s.channels, s.channels.measured
    if c.defect[s.base] == JUMPED:
        return True
    age = abs(t - c.heard[s.base])
    if not age <= c.timeout[s.base]:
        return False
    shift = vector_at(position, 0) - vector_at(m.pose, 0)
    linear, angular = vector_at(m.twist, 0), vector_at(m.twist, 3)
    overlap = dot3(vector_at(quaternion, 0), vector_at(m.pose, 3)) + quaternion[3] * m.pose[6]
    angle = 2 * np.sqrt(max(2 - 2 * abs(overlap) / length, 0.0))
    moved = np.sqrt(dot3(shift, shift)) - age * np.sqrt(dot3(linear, linear))
    return max(moved, angle - age * np.sqrt(dot3(angular, angular))) > s.max_jump


def store_odometry(
    s: SensorInputs, t: float, position: Vector, quaternion: Vector, linear: Vector, angular: Vector
) -> None:
    """Keep the pose with a unit quaternion, and the twist in the base's axes."""
    c, m, length = s.channels, s.channels.measured, _length(quaternion, 4)
    defect = _rotation_defect(length)
    if math.isnan(_length(position, 3) + _length(linear, 3) + _length(angular, 3)):
        defect = NOT_FINITE
    if defect != GOOD:
        hear(c, s.base, t, defect)
        return
    hear(c, s.base, t, JUMPED if _jumps(s, t, position, quaternion, length) else GOOD)
    along, about = vector_at(linear, 0), vector_at(angular, 0)
    if s.world_twist:
        set_axes(s.axes, quaternion[0], quaternion[1], quaternion[2], quaternion[3])
        along, about = resolve(s.axes, along), resolve(s.axes, about)
    for k in range(3):
        m.pose[k], m.twist[k], m.twist[3 + k] = position[k], along[k], about[k]
    for k in range(4):
        m.pose[3 + k] = quaternion[k] / length


def store_imu(s: SensorInputs, t: float, quaternion: Vector, gyro: Vector, accel: Vector) -> None:
    """Average the samples between two cycles. An empty quaternion means that there is none."""
    c, m = s.channels, s.channels.measured
    length, felt = _length(quaternion, 4), _length(accel, 3)
    defect = _rotation_defect(length) if len(quaternion) else GOOD
    if math.isnan(_length(gyro, 3) + felt):
        defect = NOT_FINITE
    elif not t - c.heard[s.base] <= c.timeout[s.base] and abs(felt / _GRAVITY - 1) > 0.5:
        defect = NO_GRAVITY  # the first sample must show which way is up
    if not hear(c, s.base, t, defect):
        return
    c.imu_samples += 1
    share = 1 / c.imu_samples
    for k in range(3):
        m.gyro[k] = (1 - share) * m.gyro[k] + share * gyro[k]
        m.accel[k] = (1 - share) * m.accel[k] + share * accel[k]
    for k in range(4):
        m.attitude[k] = quaternion[k] / length if len(quaternion) else math.nan


def store_contacts(
    s: SensorInputs, t: float, contacts: Indices, closed: Vector, force: Vector
) -> None:
    """Store a message whose k-th name is contact `contacts[k]`."""
    m, count = s.channels.measured, len(contacts)
    for k in range(count):
        e, finite = contacts[k], len(closed) == count and plausible(closed[k])
        if e >= 0 and hear(s.channels, s.base + 1 + e, t, GOOD if finite else NOT_FINITE):
            m.touching[e] = 1.0 * (closed[k] > 0.5)
            m.normal_force[e] = (
                force[k] if len(force) == count and plausible(force[k]) else math.nan
            )


def store_wrench(s: SensorInputs, t: float, contacts: Indices, force: Vector) -> None:
    """Store the force at contact `contacts[0]`."""
    e, defect = contacts[0], NOT_FINITE if math.isnan(_length(force, 3)) else GOOD
    if e >= 0 and hear(s.channels, s.base + 1 + e, t, defect):
        for k in range(3):
            s.channels.measured.force[e, k] = force[k]
