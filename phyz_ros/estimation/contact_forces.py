"""The force at each contact, from its force sensor or from the joint torques."""

import math

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.compiled import Matrix, Struct, Vector, kernel, row, zeros
from phyz_ros.dynamics.contacts import ContactSet, contact_jacobian, place_contacts
from phyz_ros.dynamics.dense import clear, transposed_product, workspace
from phyz_ros.dynamics.inverse import Inversion, invert
from phyz_ros.dynamics.tree import Tree, move, place
from phyz_ros.estimation.estimate import Estimate
from phyz_ros.model.configured import build_contacts
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import apply, dot, dot3, turn, vector_at

# Least squares is damped where the legs cannot feel a force (lever arms under 3 mm) or a moment.
_DAMPING = [1e-5] * 3 + [4e-3] * 3


class ContactForces(Struct):
    """`load` is what contact detection compares with its thresholds, N."""

    estimate: Estimate
    tree: Tree
    contacts: ContactSet
    load: Vector

    sent: Vector  # the last command
    in_flight: Matrix  # the commands that have not yet acted, oldest at `oldest`
    oldest: int
    smoothing: float
    started: bool
    last_v: Vector
    dv: Vector  # the change in v over the cycle
    unexplained: Vector  # the joint torques that the contacts must supply, filtered
    jacobian: Matrix  # J^T
    normal_matrix: Inversion
    damping: Vector
    projected: Vector

    def __init__(self, estimate: Estimate, robot: Robot, params: Params, sent: Array) -> None:
        self.estimate, self.sent, self.tree = estimate, sent, Tree(robot)
        self.contacts = contacts = ContactSet(self.tree, build_contacts(params))
        self.load, self.jacobian = zeros(contacts.count), workspace(robot.nv, contacts.size)
        self.in_flight = zeros(1 + round(params.actuation.delay * params.rate), len(sent))
        self.last_v, self.dv, self.unexplained = (zeros(robot.nv) for _ in range(3))
        self.normal_matrix = Inversion(contacts.size)
        self.damping = np.array([d for rows in contacts.rows for d in _DAMPING[:rows]])
        self.projected = zeros(contacts.size)

    def retune(self, params: Params) -> None:
        """Take a new filter time."""
        self.smoothing = params.estimation.force_filter


def from_wrenches(s: ContactForces) -> None:
    """The load is the force's size, which no error in the sensor's sign or axes can spoil."""
    estimate, contacts = s.estimate, s.contacts
    place(s.tree, estimate.q)
    for e in range(contacts.count):
        felt, force = vector_at(estimate.measured.force[e], 0), row()
        for k in range(3):
            force = force + turn(s.tree.pose[contacts.link[e]], contacts.placement[e, k]) * felt[k]
        s.load[e] = np.sqrt(dot3(felt, felt))
        estimate.normal_force[e] = abs(dot3(force, estimate.normal[e]))


@kernel
def _filter_torques(s: ContactForces) -> None:
    """Low-pass J^T f = M a + h - tau, as impulses over the cycle so that nothing divides by dt.

    tau is the measured effort or, without one, the command that is now acting.
    """
    tree, m, v = s.tree, s.estimate.measured, s.estimate.v
    going = s.started and m.dt <= s.estimate.longest_gap
    dt = m.dt if going else 1.0
    for j in range(len(s.sent)):
        s.in_flight[s.oldest, j] = s.sent[j]
    s.oldest = (s.oldest + 1) % len(s.in_flight)
    for i in range(tree.size):
        s.dv[i] = v[i] - s.last_v[i] if going else 0.0
        s.last_v[i] = v[i]
        tree.acceleration[i] = tree.acceleration[tree.parent[i]] + tree.axis[i] * s.dv[i]
        tree.load[i] = apply(tree.inertia[i], tree.acceleration[i]) + tree.bias[i] * dt
    for i in range(tree.size - 1, tree.first_joint - 1, -1):
        j = i - tree.first_joint
        tree.load[tree.parent[i]] = tree.load[tree.parent[i]] + tree.load[i]
        tau = s.in_flight[s.oldest, j] if math.isnan(m.effort[j]) else m.effort[j]
        impulse = dot(tree.axis[i], tree.load[i]) + tree.armature[i] * s.dv[i] - tau * dt
        smooth = (s.smoothing * s.unexplained[i] + impulse) / (s.smoothing + dt)
        s.unexplained[i] = smooth if going else impulse
    s.started = True


def from_torques(s: ContactForces) -> None:
    """The wrenches that best explain the joint torques: f = (J J^T + damping)^-1 J unexplained.

    The base's rows are left out: they would need its acceleration, which is mostly noise.
    """
    estimate, tree, contacts, system = s.estimate, s.tree, s.contacts, s.normal_matrix
    place(tree, estimate.q)
    move(tree, estimate.v)
    _filter_torques(s)
    place_contacts(tree, contacts)
    contact_jacobian(tree, contacts, s.jacobian)
    clear(s.jacobian, tree.first_joint)
    n, size = tree.size, contacts.size
    transposed_product(system.matrix, s.jacobian, s.jacobian, size, n, size, 1.0, False)
    for k in range(size):
        system.matrix[k, k] += s.damping[k]
        s.projected[k] = 0.0
        for i in range(tree.first_joint, n):
            s.projected[k] += s.jacobian[i, k] * s.unexplained[i]
    invert(system, system.inverse, system.matrix, size, 0.0)
    for e in range(contacts.count):
        load = 0.0
        for k in range(size):
            force = vector_at(system.inverse[k], contacts.start[e])
            load += dot3(force, estimate.normal[e]) * s.projected[k]
        s.load[e] = estimate.normal_force[e] = load
        s.started &= math.isfinite(load)
