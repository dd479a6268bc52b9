"""`Estimate`: what the estimators write, and the base's state straight from odometry."""

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.compiled import Indices, Row, Rows, Struct, Vector, indices, inline, kernel, zeros
from phyz_ros.estimation.measurements import Measurements
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import cross, dot3, half_angle, resolve, set_axes, turn, vector, vector_at


class Estimate(Struct):
    """The arrays `q`, `v`, `closed` and `normal_force` are the controller's own inputs."""

    measured: Measurements
    q: Vector
    v: Vector
    closed: Vector  # the contacts that the controller is to hold
    normal_force: Vector
    stance: Vector  # the contacts that the base's estimators may trust to be still
    normal: Rows  # of each contact's surface
    axes: Rows  # of the base
    q_index: Indices
    continuous: Indices
    base_dofs: int
    longest_gap: float  # after a longer one, estimators start afresh

    def __init__(self, measured: Measurements, robot: Robot, **shared: Array) -> None:
        count = len(measured.touching)
        super().__init__(**shared, stance=np.ones(count), normal=zeros(count, 8), axes=zeros(3, 8))
        self.measured, self.base_dofs = measured, robot.base_dofs
        self.q_index, self.continuous = indices(robot.q_index), indices(robot.continuous)

    def retune(self, params: Params) -> None:
        """Take new normals and timeouts."""
        self.longest_gap = 2 * max(params.inputs.joint_timeout, 3 / params.rate)
        for e, contact in enumerate(params.contacts.values()):
            self.normal[e] = vector(*contact.normal) / np.linalg.norm(contact.normal)


@inline
def store(values: Vector, start: int, a: Row) -> None:
    """Write a 3-vector into `values[start:start + 3]`."""
    values[start], values[start + 1], values[start + 2] = a[0], a[1], a[2]


@inline
def take_elapsed(estimate: Estimate) -> float:
    """The time since the last estimate. It is infinite for the first."""
    elapsed, estimate.measured.elapsed = estimate.measured.elapsed, 0.0
    return elapsed


@kernel
def write_joints(estimate: Estimate, q: Vector, v: Vector) -> None:
    """The measured joints, into their places in `q` and `v`."""
    m = estimate.measured
    for j in range(len(m.position)):
        v[estimate.base_dofs + j] = m.velocity[j]
        k = estimate.q_index[j]
        if estimate.continuous[j]:
            q[k], q[k + 1] = np.cos(m.position[j]), np.sin(m.position[j])
        else:
            q[k] = m.position[j]


@inline
def centre_base(estimate: Estimate) -> None:
    """Put the base upright at the origin."""
    for k in range(7):
        estimate.q[k] = 1.0 * (k == 6)


@inline
def write_twist(estimate: Estimate, velocity: Row, spin: Row) -> None:
    """The base's entries of v, from its velocity and spin in world axes."""
    store(estimate.v, 0, resolve(estimate.axes, velocity))
    store(estimate.v, 3, resolve(estimate.axes, spin))


@kernel
def rotate_base(estimate: Estimate, rotation: Row) -> None:
    """Turn the base by a rotation vector in world axes, and bring `axes` up to date."""
    q = estimate.q
    sine, cosine = half_angle(dot3(rotation, rotation))
    half, axis = rotation * sine, vector_at(q, 3)
    turned = half * q[6] + axis * cosine + cross(half, axis)
    w = q[6] * cosine - dot3(half, axis)
    scale = 1.0 / np.sqrt(dot3(turned, turned) + w * w)
    store(q, 3, turned * scale)
    q[6] = w * scale
    set_axes(estimate.axes, q[3], q[4], q[5], q[6])


def from_odometry(estimate: Estimate) -> None:
    """The last odometry, carried forward by its own twist. A fixed base needs only the joints."""
    m, q = estimate.measured, estimate.q
    write_joints(estimate, q, estimate.v)
    if not estimate.base_dofs:
        return
    for k in range(6):
        q[k], estimate.v[k] = m.pose[k], m.twist[k]
    q[6] = m.pose[6]
    if m.odometry_age > 0:
        set_axes(estimate.axes, q[3], q[4], q[5], q[6])
        store(q, 0, vector_at(q, 0) + turn(estimate.axes, m.twist) * m.odometry_age)
        rotate_base(estimate, turn(estimate.axes, vector_at(m.twist, 3)) * m.odometry_age)
