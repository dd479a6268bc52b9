"""The solid parts of each body: what must not touch the ground, and what belongs to a foot."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.sim.posing import contact_mounts
from phyz_ros.sim.shapes import Shapes, links_on, transformed

_SPIRAL = np.arange(120) + 0.5
_HEIGHT, _TURN = 1 - _SPIRAL / 60, np.pi * (1 + 5**0.5) * _SPIRAL
_DIRECTIONS = np.vstack(  # evenly over the sphere, and the six along the axes
    [
        np.c_[np.sqrt(1 - _HEIGHT**2)[:, None] * np.c_[np.cos(_TURN), np.sin(_TURN)], _HEIGHT],
        np.eye(3),
        -np.eye(3),
    ]
)


@dataclass(frozen=True)
class Hull:
    """A convex part of the body that Pinocchio's `joint` carries, in that joint's frame."""

    joint: int
    link: str
    vertices: Array
    foot: bool  # part of a foot, which meets the ground through its contact's spheres instead


def hulls(robot: Robot, params: Params, shapes: Shapes, stance: Array) -> Iterator[Hull]:
    """Every moving body's collision shapes. A body that has none gets rods along its skeleton.

    A sole's whole body is foot. So is whatever lies close around a contact in the stance: the tip
    of a shank, or an ankle.
    """
    model, data = robot.model, robot.model.createData()
    pin.forwardKinematics(model, data, stance)
    rod = 0.01 * max(np.linalg.norm(pose.translation) for pose in data.oMi)
    zones, soles = [], set()
    for (joint, placement), contact in zip(
        contact_mounts(robot, params), params.contacts.values(), strict=True
    ):
        if contact.size is None:
            extent = max(3 * contact.radius, 0.4 * float(np.linalg.norm(placement.translation)))
        else:
            extent = 0.5 * float(np.linalg.norm(contact.size))
            soles.update(model.subtrees[joint])
        zones.append(((data.oMi[joint] * placement).translation, extent))
    for joint in range(1, model.njoints):
        for link, points in _solids(model, joint, shapes, rod):
            in_world = transformed(data.oMi[joint], points)
            near = np.full(len(points), joint in soles)
            for centre, extent in zones:
                near |= np.linalg.norm(in_world - centre, axis=1) < extent
            if near.any():
                yield Hull(joint, link, _outline(points), foot=True)
            if not near.all():
                yield Hull(joint, link, _outline(points[~near]), foot=False)


def _solids(model: pin.Model, joint: int, shapes: Shapes, rod: float) -> list[tuple[str, Array]]:
    links = links_on(model, joint)
    solids = [
        (link.name, transformed(link.placement, _swollen(shape.vertices, shape.radius)))
        for link in links
        for shape in shapes.of(link.name)
    ]
    if solids:
        return solids
    ends = [model.jointPlacements[child].translation for child in model.children[joint]]
    ends.append(model.inertias[joint].lever)
    if model.joints[joint].nv == 1:  # the origin of a base may be anywhere, even on the ground
        ends.append(np.zeros(3))
    return [(links[0].name if links else model.names[joint], _swollen(np.array(ends), rod))]


def _swollen(points: Array, radius: float) -> Array:
    return (points[:, None] + radius * _DIRECTIONS).reshape(-1, 3) if radius else points


def _outline(points: Array) -> Array:
    """The extreme points of a set, thickened a little so that even a flat one has a volume."""
    extreme: Array = points[np.argmax(_DIRECTIONS @ points.T, axis=1)] + 2e-4 * _DIRECTIONS
    return extreme
