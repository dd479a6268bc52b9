"""Finding the legs of a robot from its tree and its shapes. Names play no part."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import ModelError
from phyz_ros.model.robot import Robot
from phyz_ros.sim.shapes import Shape, Shapes, links_on, transformed

AXES = {
    sign + name: way * np.eye(3)[index]
    for index, name in ((2, "z"), (1, "y"), (0, "x"))
    for sign, way in (("", 1), ("-", -1))
}


class Anatomy:
    """A robot with every joint at zero and its base at the origin, measured in the world."""

    def __init__(self, robot: Robot, geometry: Shapes) -> None:
        self.robot, self.model, self.geometry = robot, robot.model, geometry
        q = pin.neutral(self.model)
        self._data = robot.model.createData()
        self.com = np.array(pin.centerOfMass(self.model, self._data, q))
        pin.computeJointJacobians(self.model, self._data, q)

    def pose(self, joint: int) -> pin.SE3:
        """Of a joint, by Pinocchio's number."""
        return self._data.oMi[joint].copy()

    def origin(self, joint: int) -> Array:
        """Of a joint."""
        return np.array(self._data.oMi[joint].translation)

    def axis(self, joint: int) -> Array:
        """What a joint turns about; zero if it slides."""
        return np.array(self._data.J.reshape(6, -1)[3:, self.model.joints[joint].idx_v])

    def frames(self, joint: int) -> dict[str, pin.SE3]:
        """The links of a joint's body."""
        return {f.name: self.pose(joint) * f.placement for f in links_on(self.model, joint)}

    def shapes(self, joint: int, kind: str = "collision") -> list[Shape]:
        """The shapes of a joint's body and of all beyond it."""
        return [
            Shape(name, transformed(pose, shape.vertices), shape.radius)
            for body in self.model.subtrees[joint]
            for name, pose in self.frames(body).items()
            for shape in self.geometry.of(name, kind)
        ]

    def extent(self, joint: int, direction: Array) -> float:
        """How far a body, with all beyond it, reaches along `direction` past the centre of mass."""
        reaches = [pose.translation @ direction for pose in self.frames(joint).values()]
        reaches += [(s.vertices @ direction).max() + s.radius for s in self.shapes(joint)]
        return float(max([self.origin(joint) @ direction, *reaches]) - self.com @ direction)


@dataclass(frozen=True)
class Leg:
    """The joints that only this leg has, by Pinocchio's numbers, from the hip to the foot."""

    joints: tuple[int, ...]
    link: str = ""  # the foot's link, if the user named it

    @property
    def foot(self) -> int:
        """The joint that carries the foot."""
        return self.joints[-1]


def named_legs(robot: Robot, links: list[str]) -> list[Leg]:
    """The legs that end in these links."""
    chains = _own_joints(robot.model, [robot.frame(link)[0] for link in links])
    for link, chain in zip(links, chains, strict=True):
        if not chain:
            raise ModelError(f"--feet: no joint of its own moves {link!r}, so it is not a foot")
    return [Leg(chain, link) for chain, link in zip(chains, links, strict=True)]


def find_legs(body: Anatomy, up: Array = AXES["z"]) -> list[Leg]:
    """The limbs that reach farthest down, if two or more do so alike. A toe is part of its foot."""
    model = body.model
    tips = [j for j in range(2, model.njoints) if not len(model.children[j])]
    depths = {tip: body.extent(tip, -up) for tip in tips}
    low = [tip for tip in tips if 0 < 0.8 * max(depths.values()) < depths[tip]]
    chains = _own_joints(model, low)
    if len(chains) < 2 or min(map(len, chains)) < 2:
        return []
    hips = min((body.origin(chain[0]) - body.com) @ up for chain in chains)
    trunk = (model.inertias[1].lever - body.com) @ up
    if trunk < (hips - min(depths[tip] for tip in low)) / 2:  # arms, hanging beside a pedestal
        return []
    return [Leg(chain[:-1] if _ends_in_a_toe(body, chain, up) else chain) for chain in chains]


def _own_joints(model: pin.Model, ends: list[int]) -> list[tuple[int, ...]]:
    paths = [list(model.supports[end])[2:] for end in ends]
    users = Counter(joint for path in paths for joint in path)
    return [tuple(joint for joint in path if users[joint] == 1) for path in paths]


def _ends_in_a_toe(body: Anatomy, chain: tuple[int, ...], up: Array) -> bool:
    """A seventh joint that sits more ahead of the one before it than below it."""
    step = body.origin(chain[-1]) - body.origin(chain[-2])
    return len(chain) > 6 and bool(np.linalg.norm(step) > 1.5 * abs(step @ up) + 0.01)


def leg_length(body: Anatomy, leg: Leg, foot: Array) -> float:
    """The length of the path from the hip through every joint to the point `foot`."""
    path = np.array([*map(body.origin, leg.joints), foot])
    return float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())


def why_no_legs(body: Anatomy) -> str:
    """The message for a robot on which `find_legs` finds none."""
    for name, up in AXES.items():
        legs = find_legs(body, up)
        spans = [body.origin(leg.joints[0]) - body.origin(leg.foot) for leg in legs]
        if legs and all(span @ up > 0.9 * np.linalg.norm(span) for span in spans):
            return (
                f"the robot's up is the {name} axis of its root link, where z is expected: "
                f"pass --up={name}"
            )
    return (
        "found no legs: no two limbs reach the ground. Name the feet with --feet LINK,LINK, "
        "or pass --fixed-base for a robot that is bolted down"
    )
