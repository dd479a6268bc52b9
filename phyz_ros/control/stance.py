"""What contacts may carry: friction, centre-of-pressure and yaw cones, and force ramps."""

import numpy as np

from phyz_ros.compiled import (
    Indices,
    Matrix,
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
from phyz_ros.dynamics.contacts import ContactSet
from phyz_ros.dynamics.tree import Tree
from phyz_ros.params.schema import Params
from phyz_ros.spatial import cross, dot3, join, turn, vector

_POINT_ROWS, _SOLE_ROWS = 5, 17


class Stance(Struct):
    """Each contact's wrench f obeys `least <= cone[first] . f <= most`, and `cone[k] . f >= 0`
    on its other rows."""

    weight: float  # of the robot, N
    damping: float
    ramp_time: float
    normal: Rows
    friction: Vector
    min_force: Vector
    half_size: Matrix

    closed: Vector  # as last told
    unchanged_for: float  # s
    load: Vector  # 0 open to 1 fully loaded. In between, the normal force is bounded
    unloading: Vector  # the load at which the ramp down began
    normal_force: Vector  # in the last solution

    first: Indices
    cone: Rows
    least: Vector
    most: Vector

    def __init__(self, params: Params, weight: float) -> None:
        count, contacts = len(params.contacts), params.contacts.values()
        super().__init__(weight=weight, normal=zeros(count, 8), half_size=zeros(count, 2))
        for name in (
            "friction",
            "min_force",
            "closed",
            "load",
            "unloading",
            "normal_force",
            "least",
            "most",
        ):
            setattr(self, name, zeros(count))
        rows = [_SOLE_ROWS if contact.size else _POINT_ROWS for contact in contacts]
        self.first = indices(np.cumsum([0, *rows]))
        self.cone = zeros(self.first[-1], 8)

    def tune(self, params: Params) -> None:
        """Take the values that may change while running."""
        self.damping, self.ramp_time = params.stance.damping, params.stance.ramp_time
        for e, contact in enumerate(params.contacts.values()):
            self.normal[e] = vector(*np.divide(contact.normal, np.linalg.norm(contact.normal)))
            self.friction[e], self.min_force[e] = contact.friction, contact.min_force
            half = np.multiply(contact.size or 0.0, 0.5)
            self.half_size[e] = np.maximum(half - params.stance.sole_margin, half / 2)


@kernel
def ramp(stance: Stance, closed: Vector, elapsed: float) -> None:
    """Move each load towards 1 or 0. The normal force is bounded by weight load / (1 - load).

    A contact that opens is held until it is unloaded, starting from the force that it carried.
    """
    share = 1.0 if elapsed >= stance.ramp_time else elapsed / stance.ramp_time
    stance.unchanged_for += elapsed
    for e in range(len(closed)):
        if closed[e] != stance.closed[e] and elapsed < np.inf:
            stance.unchanged_for = 0.0
        load = stance.load[e]
        if closed[e]:
            load = min(load + share, 1.0)
        else:
            if stance.closed[e]:
                carried = max(stance.normal_force[e], 0.0)
                load = stance.unloading[e] = min(load, carried / (carried + stance.weight))
            load -= share * stance.unloading[e]
            load = load if load > 1e-9 and share < 1.0 else 0.0
        stance.closed[e], stance.load[e] = closed[e], load
        stance.most[e] = stance.weight * load / (1.0 - load)
        stance.least[e] = min(stance.min_force[e], 0.5 * stance.most[e])


@inline
def _tangent(normal: Row, preferred: Row, spare: Row) -> Row:
    """The unit vector across the normal that is nearest `preferred`, unless that lies along it."""
    along = preferred if abs(dot3(preferred, normal)) < 0.9 else spare
    tangent = along - normal * dot3(along, normal)
    return tangent * (1.0 / np.sqrt(dot3(tangent, tangent)))


@inline
def _point_cone(cone: Rows, first: int, x: Row, y: Row, z: Row, mu: float) -> None:
    """|fx| + |fy| <= mu fz, which lies inside the true cone and touches it along both axes."""
    for k in range(4):
        cone[first + k] = join(z * mu + x * (1 - 2 * (k & 1)) + y * (1 - (k & 2)), row())


@inline
def _sole_cone(cone: Rows, first: int, x: Row, y: Row, z: Row, mu: float, half: Vector) -> None:
    """The wrench cone of a rectangle (Caron, Pham and Nakamura, 2015), on an inscribed pyramid."""
    mu, X, Y = mu * np.sqrt(0.5), half[0], half[1]
    for k in range(2):
        sign = 1 - 2 * k
        cone[first + k] = join(z * mu + x * sign, row())
        cone[first + 2 + k] = join(z * mu + y * sign, row())
        cone[first + 4 + k] = join(z * Y, x * sign)
        cone[first + 6 + k] = join(z * X, y * sign)
    for k in range(8):
        a, b, yaw = 1 - 2 * (k & 1), 1 - (k & 2), 1 - (k & 4) // 2
        force = z * (mu * (X + Y)) - x * (a * Y) - y * (b * X)
        cone[first + 8 + k] = join(force, (z + (x * a + y * b) * mu) * yaw)


@kernel
def shape_cones(stance: Stance, tree: Tree, contacts: ContactSet) -> None:
    """A sole's cone turns with it, and a point's with the base, so that heading changes nothing."""
    base = tree.pose[5 if tree.first_joint else tree.size]
    for e in range(contacts.count):
        z, first = stance.normal[e], stance.first[e]
        stance.cone[first] = join(z, row())
        if contacts.declared[e] == 3:
            x = _tangent(z, base[0], base[2])
            _point_cone(stance.cone, first + 1, x, cross(z, x), z, stance.friction[e])
        else:
            pose, axes = tree.pose[contacts.link[e]], contacts.placement[e]
            x = _tangent(z, turn(pose, axes[0]), turn(pose, axes[2]))
            _sole_cone(
                stance.cone, first + 1, x, cross(z, x), z, stance.friction[e], stance.half_size[e]
            )
