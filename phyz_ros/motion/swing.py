"""The path of a foot through the air."""

import numpy as np

from phyz_ros.compiled import Row, Rows, inline, kernel, row
from phyz_ros.motion.footholds import landing_heading
from phyz_ros.motion.gait import Gait, swings
from phyz_ros.motion.rotations import compose, exp, inverse, log, orientation
from phyz_ros.motion.trajectory import quintic
from phyz_ros.spatial import angular, join, vector

_DESCENT = 0.06  # of height times omega
_ARRIVAL = 0.05  # of the swing: its last part is straight down
_SEEKING = 0.6  # g: how fast a late foot gathers speed
_TRAILING = 0.55  # of the body's velocity


@inline
def tilt(gradient: Row) -> Row:
    """The rotation vector that lays level ground on a gentle slope."""
    return vector(gradient[1], -gradient[0], 0.0)


@inline
def _descent(g: Gait) -> float:
    """The speed at which a foot meets the ground, or goes on to seek it."""
    return float(_DESCENT * g.feet.height * g.omega)


@kernel
def steer(jet: Rows, end: Row, time: float, dt: float) -> None:
    """Move a jet on by dt, along the quintic that comes to rest at `end` after `time`."""
    if time < 2.0 * dt:
        jet[0], jet[1], jet[2] = end, row(), row()
        return
    way, v, a = quintic(end - jet[0], jet[1] * time, row(), jet[2] * time**2, row(), dt / time)
    jet[0], jet[1], jet[2] = jet[0] + way, v * (1.0 / time), a * (1.0 / time**2)


@kernel
def rest_foot(g: Gait, f: int) -> None:
    """Start a foot's path where it is."""
    problem, e = g.feet.problem, g.feet.contact[f]
    contacts = problem.constraint.contacts
    if contacts.declared[e] == 6:
        g.lifted[f] = orientation(problem.tree.pose[contacts.link[e]], contacts.placement[e])
    g.path[f, 0], g.path[f, 1], g.path[f, 2] = join(g.feet.place[f], row()), row(), row()


@kernel
def _rise(g: Gait) -> Row:
    """The height over the path and two derivatives: a quartic arch that ends in a descent."""
    if g.remaining <= 0.0:
        late = -g.remaining
        gained = _SEEKING * 9.81 * late
        depth = (_descent(g) + 0.5 * gained) * late
        if depth > 2.0 * g.clearance:
            return row(-2.0 * g.clearance, 0.0, 0.0)
        return row(-depth, -_descent(g) - gained, -_SEEKING * 9.81)
    s, rate = g.progress, (1.0 - g.progress) / g.remaining
    arch, sink = (
        16.0 * g.clearance * np.sqrt(g.duration / g.swing_times[g.order]),
        _descent(g) / rate,
    )
    a, b = arch + sink, -2.0 * arch - sink
    return row(
        s * s * (a + s * (b + s * arch)),
        s * (2.0 * a + s * (3.0 * b + s * 4.0 * arch)) * rate,
        (2.0 * a + s * (6.0 * b + s * 12.0 * arch)) * rate * rate,
    )


@kernel
def move_feet(g: Gait, dt: float) -> None:
    """Write each foot's jet. One that should stand reaches down, in case it has lost the ground."""
    feet = g.feet
    for f in range(feet.count):
        sole = feet.problem.constraint.contacts.declared[feet.contact[f]] == 6
        if g.airborne[f] and swings(g, f):
            turn = row()
            if sole:
                yaw = exp(vector(0.0, 0.0, landing_heading(g, max(g.remaining, 0.0))))
                flat = compose(exp(tilt(g.ground[0])), compose(yaw, feet.flat[f]))
                turn = log(compose(flat, inverse(g.lifted[f])))
            time = g.remaining + dt - _ARRIVAL * g.duration
            steer(g.path[f], join(g.target[f], turn), time, dt)
            rise = _rise(g)
        else:
            rest_foot(g, f)
            rise = row(0.0, (-2.0 if feet.share[f] else 2.0) * _descent(g), 0.0)
            if not feet.share[f]:
                g.path[f, 1] = row(g.com[1, 0], g.com[1, 1]) * _TRAILING
        for k in range(3):
            g.jets[f, k] = g.path[f, k] + row(
                0.0, 0.0, rise[k] + (feet.radius[f] if k == 0 else 0.0)
            )
        if sole:
            g.jets[f, 0] = join(g.jets[f, 0], log(compose(exp(angular(g.path[f, 0])), g.lifted[f])))
