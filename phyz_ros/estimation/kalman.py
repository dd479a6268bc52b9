"""The base's state from an IMU and the legs: an error-state Kalman filter.

The state is the IMU's position p, velocity v and rotation R, its two biases, and the position d
of each foot, all in the world. The IMU drives it:

    p' = v      v' = R (accel - b_a) + g      R' = R [gyro - b_g]x      d' = the ball's rolling

and each stance foot measures d = p + R (its place seen from the IMU). The error of R is a rotation
vector in world axes. Nothing is assumed of the ground's height or slope.
"""

import math

import numpy as np

from phyz_ros.compiled import Row, Rows, Struct, Vector, inline, kernel, row, zeros
from phyz_ros.estimation.covariance import (
    ACCEL_BIAS,
    FEET,
    GYRO_BIAS,
    TURN,
    Covariance,
    P,
    V,
    observe,
    propagate,
    restart_entry,
)
from phyz_ros.estimation.estimate import (
    Estimate,
    centre_base,
    rotate_base,
    store,
    take_elapsed,
    write_joints,
    write_twist,
)
from phyz_ros.estimation.legs import Legs, measure_legs, rolling
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import (
    cross,
    dot3,
    linear,
    rotation_between,
    set_axes,
    turn,
    vector,
    vector_at,
)

_FIRST_ERRORS = 0.0, 0.05, 0.03, 0.005, 0.1  # standard deviations at the start, from P on
_SLIP_TIME = 0.002  # s: a foot seen to move at speed u walks at u^2 times this, m^2/s
_FASTEST = 1e3  # m/s: past this the filter has been fed garbage, and starts afresh


class KalmanFilter(Struct):
    """`x` is the state. Its `TURN` entries stay zero: the rotation is kept as the base's, in q."""

    estimate: Estimate
    legs: Legs
    covariance: Covariance
    x: Vector
    walk: Vector  # the growth of each entry's variance, per second
    anchored: Vector
    mounting: Rows  # the IMU's axes on the base at the last cycle
    axes: Rows  # the IMU's in the world
    reported: Rows  # the same, by the IMU's own filter
    kinematics_variance: float
    tilt_variance: float

    def __init__(self, estimate: Estimate, robot: Robot, params: Params) -> None:
        size = FEET + 3 * len(params.contacts)
        self.estimate, self.legs, self.covariance = estimate, Legs(robot, params), Covariance(size)
        self.x, self.walk, self.anchored = zeros(size), zeros(size), zeros(len(params.contacts))
        self.mounting, self.axes, self.reported = (zeros(3, 8) for _ in range(3))

    def retune(self, params: Params) -> None:
        """Take new noise levels."""
        n = params.estimation
        walks = [0.0, n.accel_noise, n.gyro_noise, n.gyro_drift, n.accel_drift]
        self.walk[:] = np.repeat(walks + [n.foot_drift] * len(self.anchored), 3) ** 2
        self.kinematics_variance, self.tilt_variance = n.kinematics_noise**2, n.tilt_noise**2


@kernel
def _rotate(f: KalmanFilter, rotation: Row) -> None:
    """Turn the base, and the IMU with it."""
    rotate_base(f.estimate, rotation)
    for k in range(3):
        f.axes[k] = turn(f.estimate.axes, f.mounting[k])


@inline
def _arm(f: KalmanFilter, e: int) -> Row:
    """From the IMU to a foot, in world axes."""
    return turn(f.estimate.axes, f.legs.point[e] - f.legs.point[len(f.anchored)])


@inline
def _reported_up(f: KalmanFilter) -> Row:
    """The vertical that the IMU reports, in the filter's world axes."""
    a = f.estimate.measured.attitude
    set_axes(f.reported, a[0], a[1], a[2], a[3])
    return turn(f.axes, vector(f.reported[0, 2], f.reported[1, 2], f.reported[2, 2]))


@inline
def _righting(up: Row) -> Row:
    """The least rotation that takes `up` to the world's z axis."""
    if up[0] == 0 and up[1] == 0:  # upside down, any level axis will do
        return vector(np.pi if up[2] < 0 else 0.0, 0.0, 0.0)
    sine = np.hypot(up[0], up[1]) + 1e-300
    return vector(up[1], -up[0], 0.0) * (np.arctan2(sine, up[2]) / sine)


@kernel
def _start(f: KalmanFilter) -> None:
    """At rest, upright as the IMU has it, with x ahead and the lowest foot on z = 0."""
    estimate, m, imu = f.estimate, f.estimate.measured, len(f.anchored)
    centre_base(estimate)
    for k in range(3):
        f.mounting[k] = f.legs.axes[imu, k]
    _rotate(f, row())
    up = turn(f.axes, m.accel) if math.isnan(m.attitude[0]) else _reported_up(f)
    _rotate(f, _righting(up))
    for i in range(len(f.x)):
        f.x[i] = 0.0
        restart_entry(f.covariance, i, _FIRST_ERRORS[i // 3] ** 2 if i < FEET else 0.0)
    restart_entry(f.covariance, TURN + 2, 0.0)
    store(f.x, P, turn(estimate.axes, f.legs.point[imu]))
    for e in range(imu):
        height = f.legs.radius[e] - _arm(f, e)[2]
        f.x[P + 2] = max(f.x[P + 2], height) if e else height
        f.anchored[e] = 0.0


@kernel
def _predict(f: KalmanFilter, dt: float) -> None:
    """Integrate the IMU. The base turns as the IMU does, less the IMU's turn on the base."""
    m, mounting = f.estimate.measured, f.legs.axes[len(f.anchored)]
    felt = turn(f.axes, vector_at(m.accel, 0) - vector_at(f.x, ACCEL_BIAS))
    change = (felt + linear(f.legs.tree.gravity[0])) * dt
    store(f.x, P, vector_at(f.x, P) + (vector_at(f.x, V) + change * 0.5) * dt)
    store(f.x, V, vector_at(f.x, V) + change)
    propagate(f.covariance, f.axes, felt, f.walk, dt)
    _rotate(f, turn(f.axes, vector_at(m.gyro, 0) - vector_at(f.x, GYRO_BIAS)) * dt)
    back = turn(f.estimate.axes, rotation_between(mounting, f.mounting))
    for k in range(3):
        f.mounting[k] = mounting[k]
    _rotate(f, back)


@kernel
def _base_twist(f: KalmanFilter) -> tuple[Row, Row]:
    """The velocity and the spin of the base, in world axes."""
    legs, axes, imu = f.legs, f.estimate.axes, len(f.anchored)
    rate = vector_at(f.estimate.measured.gyro, 0) - vector_at(f.x, GYRO_BIAS)
    spin = turn(f.axes, rate) - turn(axes, legs.spin[imu])
    carried = turn(axes, legs.velocity[imu]) + cross(spin, turn(axes, legs.point[imu]))
    return vector_at(f.x, V) - carried, spin


@kernel
def _observe_foot(f: KalmanFilter, e: int, dt: float) -> None:
    """Anchor a foot that has landed, or correct the state by one that has stood."""
    c, axes = f.covariance, f.estimate.axes
    foot = FEET + 3 * e
    arm = _arm(f, e)
    velocity, spin = _base_twist(f)
    rolled = rolling(f.legs, f.estimate, e, spin)
    own = turn(axes, f.legs.velocity[e]) + cross(spin, turn(axes, f.legs.point[e]))
    slip = velocity + own - rolled
    seen = vector_at(f.x, P) + arm
    store(f.x, foot, vector_at(f.x, foot) + rolled * dt if f.anchored[e] else seen)
    for k in range(3):
        if f.anchored[e]:
            c.matrix[foot + k, foot + k] += dot3(slip, slip) * _SLIP_TIME * dt
        else:
            restart_entry(c, foot + k, 1.0)
        after, before = (k + 1) % 3, (k + 2) % 3
        c.row[foot + k], c.row[P + k] = 1.0, -1.0
        c.row[TURN + after], c.row[TURN + before] = -arm[before], arm[after]
        observe(c, seen[k] - f.x[foot + k], f.kinematics_variance)


@kernel
def _correct(f: KalmanFilter, dt: float) -> None:
    """Observe the stance feet and the IMU's own tilt, then move the error into the state."""
    c, estimate = f.covariance, f.estimate
    for e in range(len(f.anchored)):
        if estimate.stance[e]:
            _observe_foot(f, e, dt)
        f.anchored[e] = estimate.stance[e]
    if not math.isnan(estimate.measured.attitude[0]):
        up = _reported_up(f)
        c.row[TURN] = 1.0
        observe(c, up[1], f.tilt_variance)
        c.row[TURN + 1] = 1.0
        observe(c, -up[0], f.tilt_variance)
    _rotate(f, vector_at(c.correction, TURN))
    for i in range(len(f.x)):
        f.x[i] += 0.0 if TURN <= i < GYRO_BIAS else c.correction[i]
        c.correction[i] = 0.0


def from_imu(f: KalmanFilter) -> None:
    """Estimate q and v."""
    estimate = f.estimate
    dt = take_elapsed(estimate)
    write_joints(estimate, estimate.q, estimate.v)
    measure_legs(f.legs, estimate)
    speed = vector_at(f.x, V)
    if dt <= estimate.longest_gap and dot3(speed, speed) < _FASTEST**2:
        _predict(f, dt)
    else:
        _start(f)
    _correct(f, dt)
    velocity, spin = _base_twist(f)
    store(estimate.q, 0, vector_at(f.x, P) - turn(estimate.axes, f.legs.point[len(f.anchored)]))
    write_twist(estimate, velocity, spin)
