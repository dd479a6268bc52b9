"""`Feet`: which contacts the robot walks on, how they are laid out, and where they are now."""

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.compiled import (
    IndexTable,
    Indices,
    Row,
    Rows,
    Struct,
    Vector,
    indices,
    inline,
    kernel,
    row,
    zeros,
)
from phyz_ros.control.problem import Problem
from phyz_ros.model.configured import build_contacts, joint_limits, stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.motion.rotations import quaternion
from phyz_ros.motion.support import Support, level, wrap
from phyz_ros.params.schema import Params
from phyz_ros.spatial import turn, vector, vector_at

ALTERNATING, ONE_BY_ONE = range(2)  # the orders in which feet swing


class Feet(Struct):
    """The contacts that stand on level ground in the stance, in pairs from the rear.

    Foot 2k is on the left and foot 2k + 1 on the right.
    """

    problem: Problem
    count: int
    contact: Indices
    group: IndexTable  # in each order, the turn on which a foot swings
    height: float  # of the centre of mass over them in the stance
    leg: float  # from a hip down to its foot in the stance
    longest_leg: float
    gap: float  # the least distance between neighbours
    home: Rows  # from their centre, in the stance
    flat: Rows  # the orientation of each in the stance
    radius: Vector
    place: Rows  # where each meets the ground, or would
    share: Vector  # 0 if it bears nothing, to 1
    support: Support

    def __init__(self, problem: Problem, robot: Robot, params: Params) -> None:
        feet, poses, height = _survey(robot, params)
        contacts, count = list(params.contacts.values()), len(feet)
        places = np.array([pose.translation for pose in poses])
        radii = np.array([contact.radius for contact in contacts])
        super().__init__(problem=problem, count=count, contact=indices(feet), height=height)
        rank, right = np.divmod(np.arange(count), 2)
        self.group = np.array([(rank + right) % 2, rank + right * (count // 2)], dtype=np.int64)
        self.home, self.flat, self.place = (zeros(count, 8) for _ in range(3))
        self.radius, self.share, self.support = radii[feet], np.ones(count), Support(4 * count)
        for f, e in enumerate(feet):
            self.home[f] = level(places[e] - places[feet].mean(axis=0))
            self.flat[f] = quaternion(*pin.Quaternion(poses[e].rotation).coeffs())
        width = np.min(self.home[::2, 1] - self.home[1::2, 1])
        sole = max(min(contacts[e].size or [2 * radii[e]]) for e in feet)
        self.gap = min(sole + 0.12 * height, 0.95 * width)
        self.leg, self.longest_leg = _leg_lengths(robot, params, feet[0], feet[1])


def _leg_lengths(robot: Robot, params: Params, foot: int, other: int) -> tuple[float, float]:
    """In the stance, and with the one joint that lengthens the leg most, the knee, at its best."""
    contacts, limits = build_contacts(params), joint_limits(robot, params)
    own, shared = (robot.model.supports[robot.frame(contacts[e].frame)[0]] for e in (foot, other))
    chain, stance = [j for j in own if j not in shared], stance_configuration(robot, params)
    joint, placement = robot.frame(contacts[foot].frame, contacts[foot].offset)

    def span(positions: Array) -> Array:
        poses = robot.joint_poses(robot.configuration(positions, stance[:7]))
        return np.array((poses[joint] * placement).translation - poses[chain[0]].translation)

    bent, lengths = robot.positions(stance), [0.0]
    for j in (robot.joint_index(robot.model.names[j]) for j in chain):
        for position in np.linspace(max(limits.lower[j], -np.pi), min(limits.upper[j], np.pi), 40):
            lengths.append(float(np.linalg.norm(span(np.r_[bent[:j], position, bent[j + 1 :]]))))
    drop = -float(span(bent)[2])
    return drop, drop + max(max(lengths) - float(np.linalg.norm(span(bent))), 0.0)


def _survey(robot: Robot, params: Params) -> tuple[list[int], list[pin.SE3], float]:
    """In the stance: the feet in pairs, if they make pairs; each contact's pose; and the height."""
    stance = stance_configuration(robot, params)
    joints, poses, links, grounded = robot.joint_poses(stance), [], set(), []
    height = float(pin.centerOfMass(robot.model, robot.model.createData(), stance)[2])
    for e, (name, contact) in enumerate(params.contacts.items()):
        joint, placement = robot.frame(contact.frame or name, contact.offset)
        poses.append(joints[joint] * placement)
        low = poses[e].translation[2] - contact.radius < 0.1 * height
        if low and contact.normal[2] > 0.7 * np.linalg.norm(contact.normal):
            grounded.append(e)
            links.add(joint)
    grounded.sort(key=lambda e: poses[e].translation[0])
    middle = sum(poses[e].translation[1] / len(grounded) for e in grounded)
    left = [e for e in grounded if poses[e].translation[1] > middle + 1e-3]
    right = [e for e in grounded if poses[e].translation[1] < middle - 1e-3]
    if not 2 * len(left) == 2 * len(right) == len(grounded) == len(links):
        return [], poses, height
    return [e for pair in zip(left, right, strict=True) for e in pair], poses, height


def has_feet(robot: Robot, params: Params) -> bool:
    """Whether `Feet` can be made."""
    return robot.floating_base and bool(_survey(robot, params)[0])


def why_no_gait(robot: Robot, params: Params) -> str:
    """What keeps this robot from walking, or nothing."""
    if params.gait.type == "none":
        return "gait.type is none"
    if not has_feet(robot, params):
        return "it needs a floating base, and one contact a foot, as many on the left as the right"
    if [task.axes for task in params.tasks.values() if task.type == "com"] != ["xyz"]:
        return "it needs one task of type com, on the axes xyz"
    return ""


@kernel
def locate_feet(feet: Feet) -> None:
    """As the last cycle saw them."""
    for f in range(feet.count):
        centre = vector_at(feet.problem.solution.contact_positions[feet.contact[f]], 0)
        feet.place[f] = centre - vector(0.0, 0.0, feet.radius[f])


@inline
def centre_without(feet: Feet, places: Rows, order: int, group: int) -> Row:
    """The mean place of the feet that are not in this group."""
    centre, count = row(), 0
    for f in range(feet.count):
        if feet.group[order, f] != group:
            centre, count = centre + places[f], count + 1
    return centre * (1.0 / count)


@kernel
def outline(feet: Feet, centre: Row, sole: float) -> None:
    """The polygon of this share of each sole. A foot that unloads draws in towards `centre`."""
    problem, support = feet.problem, feet.support
    contacts, support.count = problem.constraint.contacts, 0
    for f in range(feet.count):
        e = feet.contact[f]
        pose, half = problem.tree.pose[contacts.link[e]], problem.stance.half_size[e]
        x = turn(pose, contacts.placement[e, 0]) * (sole * half[0])
        y = turn(pose, contacts.placement[e, 1]) * (sole * half[1])
        for k in range(0 if feet.share[f] == 0.0 else 4 if half[0] else 1):
            corner = feet.place[f] + x * (1 - 2 * (k & 1)) + y * (1 - (k & 2))
            support.points[support.count] = centre + (corner - centre) * feet.share[f]
            support.count += 1
    wrap(support)
