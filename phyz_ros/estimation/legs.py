"""`Legs`: where the feet and the IMU are on the base, and how they move on it."""

import numpy as np
import pinocchio as pin

from phyz_ros.compiled import Blocks, Row, Rows, Struct, Vector, inline, kernel, zeros
from phyz_ros.dynamics.contacts import ContactSet, contact_velocity, place_contacts
from phyz_ros.dynamics.tree import Tree, move, place
from phyz_ros.estimation.estimate import Estimate, write_joints
from phyz_ros.model.configured import build_contacts
from phyz_ros.model.contact import Contact
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import angular, cross, linear, turn


class Legs(Struct):
    """All in the base's frame. There is an entry for each contact, and a last one for the IMU."""

    tree: Tree
    mounts: ContactSet
    q: Vector  # with the base at the origin, and still
    v: Vector
    axes: Blocks
    point: Rows
    velocity: Rows
    spin: Rows
    radius: Vector

    def __init__(self, robot: Robot, params: Params) -> None:
        imu = params.inputs.imu_frame if params.estimation.base == "imu" else ""
        mounts = [*build_contacts(params), Contact.weld(imu or robot.root_link)]
        count = len(mounts)
        self.tree = Tree(robot)
        self.mounts = ContactSet(self.tree, mounts)
        self.q, self.v = np.array(pin.neutral(robot.model)), zeros(robot.nv)
        self.axes, self.point = zeros(count, 3, 8), self.mounts.point
        self.velocity, self.spin = zeros(count, 8), zeros(count, 8)
        self.radius = np.array([contact.radius for contact in params.contacts.values()])


@kernel
def measure_legs(legs: Legs, estimate: Estimate) -> None:
    """Forward kinematics at the measured joints."""
    tree, mounts = legs.tree, legs.mounts
    write_joints(estimate, legs.q, legs.v)
    place(tree, legs.q)
    move(tree, legs.v)
    place_contacts(tree, mounts)
    for e in range(mounts.count):
        motion = contact_velocity(tree, mounts, e)
        legs.velocity[e], legs.spin[e] = linear(motion), angular(motion)
        for k in range(3):
            legs.axes[e, k] = turn(tree.pose[mounts.link[e]], mounts.placement[e, k])


@inline
def rolling(legs: Legs, estimate: Estimate, e: int, base_spin: Row) -> Row:
    """The world velocity of the centre of a ball foot that rolls. `base_spin` is in world axes."""
    spin = base_spin + turn(estimate.axes, legs.spin[e])
    return cross(spin, estimate.normal[e]) * legs.radius[e]
