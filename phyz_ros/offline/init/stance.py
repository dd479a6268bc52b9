"""A balanced stance with bent knees, within the joints' ranges and torque limits."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import ModelError
from phyz_ros.model.configured import JointLimits
from phyz_ros.offline.init.feet import Foot
from phyz_ros.offline.init.legs import Anatomy
from phyz_ros.sim.posing import Mount, centre_of_mass, reach, world_poses

# The distance from hip to foot as a share of a straight leg's, in order of preference.
_EXTENSIONS_ON_SOLES = (0.93, 0.95, 0.97, 0.985, 0.9, 0.85)
_EXTENSIONS_ON_BALLS = (0.75, 0.8, 0.85, 0.9, 0.7, 0.6)
_COMFORTABLE = 0.4  # of a leg joint's torque limit: standing on half the feet doubles it


@dataclass(frozen=True)
class Stance:
    """Joint positions, with the base's height and the torques that hold them still."""

    positions: Array
    height: float
    torque: Array


@dataclass(frozen=True)
class _Knee:
    index: int  # in joint_names
    hip: Array
    axis: Array
    thigh: float
    shank: float
    straight: float  # the knee's position when the leg is longest
    way: int  # the sign of bending


def inner_bounds(limits: JointLimits) -> tuple[Array, Array]:
    """The joints' ranges less a margin, so that none stands against its stop."""
    margin = np.minimum(0.05 * (limits.upper - limits.lower), 0.15)
    return limits.lower + margin, limits.upper - margin


def find_stance(
    body: Anatomy,
    feet: list[Foot],
    limits: JointLimits,
    start: Array,
    posed: bool,
    height: float | None,
) -> Stance:
    """Stand with level feet and the centre of mass over their middle.

    With `posed`, the joint positions `start` are a stance that is only levelled and balanced.
    Otherwise the knees are bent as far as the torque limits comfortably allow.
    """
    robot, bounds = body.robot, inner_bounds(limits)
    start = np.clip(start, *bounds)
    radii = np.array([foot.radius for foot in feet])
    if posed:
        poses = world_poses(robot, robot.configuration(start), _mounts(body, feet))
        places = np.array([pose.translation for pose in poses])
        attempts = [(start, places, float(np.mean(radii - places[:, 2])))]
    else:
        places = np.array([foot.centre for foot in feet])
        knees = [_find_knee(body, foot, limits, places.mean(axis=0), len(feet)) for foot in feet]
        extensions = _EXTENSIONS_ON_BALLS if feet[0].size is None else _EXTENSIONS_ON_SOLES
        attempts = [_bent(start, places, radii, knees, share) for share in extensions]
    in_legs = [joint - 2 for foot in feet for joint in foot.leg.joints]
    found = []
    for seed, under, natural in attempts:
        stance = _balance(body, feet, np.clip(seed, *bounds), under, height or natural, bounds)
        if stance:
            load = np.abs(stance.torque[in_legs]) / np.maximum(limits.effort[in_legs], 1e-9)
            found.append((max(load.max(), _COMFORTABLE), stance))
    if found:
        return min(found, key=lambda pair: pair[0])[1]
    seed, under, natural = attempts[0]
    everywhere = np.full_like(seed, -np.inf), np.full_like(seed, np.inf)
    unlimited = _balance(body, feet, seed, under, height or natural, everywhere)
    raise ModelError(_why_no_stance(robot.joint_names, unlimited, limits))


def _why_no_stance(names: list[str], unlimited: Stance | None, limits: JointLimits) -> str:
    """From the stance that the robot would take if its joints had no limits."""
    needs, mends = [], []
    lowest, highest = inner_bounds(limits)
    for index, at in enumerate([] if unlimited is None else unlimited.positions):
        if lowest[index] == highest[index] and abs(at - lowest[index]) > 0.01:
            return (
                f"the robot cannot stand with joints.{names[index]}.stance at {lowest[index]:g}: "
                f"try {at:.2f}, or another --height"
            )
        if lowest[index] < highest[index] and not lowest[index] <= at <= highest[index]:
            side, room = ("lower", -0.4) if at < lowest[index] else ("upper", 0.4)
            span = f"{limits.lower[index]:.3g} to {limits.upper[index]:.3g}"
            needs.append(f"{names[index]!r} at {at:.2f}, and its range is {span}")
            mends.append(f"--set joints.{names[index]}.{side}_limit={at + room:.1f}")
    if not needs:
        return (
            "the legs cannot put the feet level under the centre of mass: try another --height, "
            "name the feet with --feet, or give a stance with --srdf"
        )
    return (
        f"standing needs joint {'; '.join(needs)}. If the URDF's limits are wrong, pass "
        f"{' '.join(mends)}; if not, give a stance with --height or --srdf"
    )


def _find_knee(body: Anatomy, foot: Foot, limits: JointLimits, middle: Array, count: int) -> _Knee:
    """The knee is the joint that is farthest, across its axis, from both the hip and the foot."""

    def across(joint: int, point: Array) -> Array:
        axis = body.axis(joint)
        return np.cross(axis, np.cross(point - body.origin(joint), axis))

    joints, top = foot.leg.joints, body.origin(foot.leg.joints[0])
    end = foot.centre if foot.size is None else body.origin(foot.leg.foot)
    knee = max(joints, key=lambda j: min(np.linalg.norm(across(j, p)) for p in (top, end)))
    axis = body.axis(knee)
    parallel = [j for j in joints if j < knee and abs(body.axis(j) @ axis) > 0.9]
    hip = body.origin(parallel[0]) if parallel else top
    thigh, shank = -across(knee, hip), across(knee, end)
    index = knee - 2
    lengths = (float(np.linalg.norm(thigh)), float(np.linalg.norm(shank)))
    if min(lengths) < 1e-3:
        raise ModelError(
            f"the leg of {body.model.names[foot.leg.foot]!r} has no knee: give a stance with --srdf"
        )
    straight = float(np.arctan2(axis @ np.cross(shank, thigh), shank @ thigh))
    room = np.minimum([straight - limits.lower[index], limits.upper[index] - straight], 2.0)
    if abs(room[1] - room[0]) > 0.3:
        way = np.sign(room[1] - room[0])
    else:  # it bends either way: forward on a biped, and towards the middle on more legs
        wanted = np.array([1.0, 0.0, 0.0]) if count == 2 else middle - foot.centre
        way = 1 if np.cross(axis, [0, 0, 1]) @ wanted >= 0 else -1
    return _Knee(index, hip + [0, 0, foot.centre[2] - end[2]], axis, *lengths, straight, int(way))


def _bent(
    start: Array, places: Array, radii: Array, knees: list[_Knee], extension: float
) -> tuple[Array, Array, float]:
    """A first guess at the joints, each foot's place under its hip, and the base's height."""
    seed = start.copy()
    under = places.copy()
    heights = []
    for knee, place, radius in zip(knees, under, radii, strict=True):
        span = extension * (knee.thigh + knee.shank)
        cosine = (span**2 - knee.thigh**2 - knee.shank**2) / (2 * knee.thigh * knee.shank)
        seed[knee.index] = knee.straight + knee.way * np.arccos(np.clip(cosine, -1, 1))
        place[:] = knee.hip + knee.axis * (knee.axis @ (place - knee.hip))
        heights.append(span + radius - knee.hip[2])
    return seed, under, float(min(heights))


def _mounts(body: Anatomy, feet: list[Foot]) -> list[Mount]:
    """Each foot's centre, with the axes that the world has when the foot is level."""
    return [
        (foot.leg.foot, body.pose(foot.leg.foot).inverse() * pin.SE3(np.eye(3), foot.centre))
        for foot in feet
    ]


def _balance(
    body: Anatomy,
    feet: list[Foot],
    seed: Array,
    places: Array,
    height: float,
    bounds: tuple[Array, Array],
) -> Stance | None:
    robot, mounts = body.robot, _mounts(body, feet)
    sizes = [3 if foot.size is None else 6 for foot in feet]
    places = np.c_[places[:, :2], [foot.radius - height for foot in feet]]
    q = robot.configuration(seed)
    error = np.inf
    for _ in range(12):
        poses = [pin.SE3(np.eye(3), place) for place in places]
        q, error = reach(robot, q, list(zip(mounts, poses, sizes, strict=True)), bounds)
        shift = (centre_of_mass(robot, q) - places.mean(axis=0)) * [1, 1, 0]
        for axis in _stiff_directions(body, feet):
            shift -= axis * (axis @ shift)
        if np.linalg.norm(shift) < 1e-5:
            break
        places += shift
    if error > 1e-3:
        return None
    return Stance(robot.positions(q), height, _holding_torque(body, q, mounts, sizes))


def _stiff_directions(body: Anatomy, feet: list[Foot]) -> list[Array]:
    """Legs with fewer joints than a foot has constraints cannot shift along the knee's axis."""
    foot = feet[0]
    if len(foot.leg.joints) >= (3 if foot.size is None else 6):
        return []
    return [body.axis(foot.leg.joints[-1 if foot.size is None else -2])]


def _holding_torque(body: Anatomy, q: Array, mounts: list[Mount], sizes: list[int]) -> Array:
    """With the smallest contact forces that carry the weight."""
    model, data = body.model, body.model.createData()
    gravity = pin.computeGeneralizedGravity(model, data, q).copy()
    pin.computeJointJacobians(model, data, q)
    jacobian = np.vstack(
        [
            pin.getFrameJacobian(model, data, *mount, pin.LOCAL_WORLD_ALIGNED)[:size]
            for mount, size in zip(mounts, sizes, strict=True)
        ]
    )
    forces = np.linalg.lstsq(jacobian[:, :6].T, gravity[:6], rcond=None)[0]
    return np.array(gravity - jacobian.T @ forces)[6:]
