"""The base's state from the joints alone: the rigid motion that best keeps the stance feet still.

Each stance foot is anchored where it landed, at the height of level ground. A sole counts as its
four corners. What the stance leaves free, such as a turn about the line through two point feet,
stays as it was.
"""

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
from phyz_ros.model.configured import support_points
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import cross, dot3, turn, vector, vector_at

_FREE = 1e-7  # m^2: what holds a turn that no foot resists
_FIRST_FITS = 30


class LevelGround(Struct):
    """One entry for each support point. Arms start at the base's origin, in world axes."""

    estimate: Estimate
    legs: Legs
    owner: Indices  # its contact
    local: Matrix  # from that contact's point, in its frame
    anchored: Vector
    anchor: Rows
    arm: Rows
    error: Rows  # what the fitted motion should be at the end of each arm

    def __init__(self, estimate: Estimate, robot: Robot, params: Params) -> None:
        points = [support_points(c) - c.offset for c in params.contacts.values()]
        super().__init__(estimate=estimate, legs=Legs(robot, params), local=np.vstack(points))
        self.owner = indices([e for e, own in enumerate(points) for _ in own])
        self.anchored = zeros(len(self.owner))
        self.anchor, self.arm, self.error = (zeros(len(self.owner), 8) for _ in range(3))


@kernel
def _fit(s: LevelGround) -> tuple[Row, Row]:
    """The (u, w) that minimise the sum of |u + w x arm - error|^2 over the stance's points."""
    count, centre, mean = 1e-300, row(), row()
    for i in range(len(s.owner)):
        used = s.estimate.stance[s.owner[i]]
        count += used
        centre = centre + s.arm[i] * used
        mean = mean + s.error[i] * used
    centre, mean = centre / count, mean / count
    x, y, z = vector(1.0, 0.0, 0.0), vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0)
    a, b, c = x * _FREE, y * _FREE, z * _FREE  # the columns of the points' inertia
    moment = row()
    for i in range(len(s.owner)):
        r = (s.arm[i] - centre) * s.estimate.stance[s.owner[i]]
        moment = moment + cross(r, s.error[i])
        square = dot3(r, r)
        a, b, c = a + x * square - r * r[0], b + y * square - r * r[1], c + z * square - r * r[2]
    adjugate = cross(b, c) * moment[0] + cross(c, a) * moment[1] + cross(a, b) * moment[2]
    w = adjugate / dot3(a, cross(b, c))
    return mean - cross(w, centre), w


@inline
def _offset(s: LevelGround, i: int) -> Row:
    return turn(s.legs.axes[s.owner[i]], s.local[i])


@kernel
def _fit_pose(s: LevelGround) -> None:
    """One Gauss-Newton step. A point that is not yet anchored is only pulled to the ground."""
    estimate, base = s.estimate, vector_at(s.estimate.q, 0)
    for i in range(len(s.owner)):
        e = s.owner[i]
        s.arm[i] = turn(estimate.axes, s.legs.point[e] + _offset(s, i))
        held = s.anchor[i] if s.anchored[i] else base + s.arm[i]
        s.anchor[i] = vector(held[0], held[1], s.legs.radius[e])
        s.error[i] = s.anchor[i] - base - s.arm[i]
    shift, rotation = _fit(s)
    store(estimate.q, 0, base + shift)
    rotate_base(estimate, rotation)


@kernel
def _fit_twist(s: LevelGround, spin: Row) -> tuple[Row, Row]:
    """The base's twist in world axes, given a guess at its spin for the balls' rolling."""
    legs = s.legs
    for i in range(len(s.owner)):
        e = s.owner[i]
        own = turn(s.estimate.axes, legs.velocity[e] + cross(legs.spin[e], _offset(s, i)))
        s.error[i] = rolling(legs, s.estimate, e, spin) - own
    return _fit(s)


def from_level_ground(s: LevelGround) -> None:
    """Estimate q and v. The world starts under the base, with x ahead."""
    estimate, q = s.estimate, s.estimate.q
    dt = take_elapsed(estimate)
    write_joints(estimate, q, estimate.v)
    measure_legs(s.legs, estimate)
    if not dt <= estimate.longest_gap:
        for i in range(len(s.owner)):
            s.anchored[i] = 0.0
        centre_base(estimate)
        rotate_base(estimate, row())
        for _ in range(_FIRST_FITS):
            _fit_pose(s)
        q[0] = q[1] = dt = 0.0
    _fit_pose(s)
    velocity, spin = _fit_twist(s, _fit_twist(s, row())[1])
    write_twist(estimate, velocity, spin)
    for i in range(len(s.owner)):
        s.anchored[i] = estimate.stance[s.owner[i]]
        s.anchor[i] = s.anchor[i] + rolling(s.legs, estimate, s.owner[i], spin) * dt
