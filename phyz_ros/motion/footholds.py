"""Where and when to step, from the capture point.

The planned ZMP rests at the centre of the stance feet during a swing, and moves in a line during a
transfer. The only capture point that does not run away from that plan is

    xi = ZMP + integral of exp(-omega s) ZMP'(t + s) ds

What the stance feet cannot correct of an error in it grows as exp(omega t), and moves the foothold.
"""

import numpy as np

from phyz_ros.compiled import Row, inline, kernel, row
from phyz_ros.motion.feet import ALTERNATING, centre_without
from phyz_ros.motion.gait import Gait, groups, settling_time, stance_time, step_time, swings
from phyz_ros.motion.support import at_most, length, level, nearest, yawed
from phyz_ros.spatial import dot3, vector

_PREVIEW = 5  # steps
_EASY_SHIFT = 0.28  # of the reach: a longer shift of the foothold hastens the step
_EASY_CROSSING = 0.11  # of the reach: so does a foothold that a neighbour blocks by more
_QUICKEST_SWING = 0.53  # times 1 / omega
_SWING_EFFORT = 3.1  # the most that a hastened swing's length / time^2 may be, in g
_HIP_WIDTH = 0.45  # of a biped's stance: where its reach is measured from


@inline
def ramp_weight(omega: float, duration: float) -> float:
    """How much of a move of the ZMP over this time shows in the capture point as it starts."""
    x = max(omega * duration, 1e-6)
    return float((1.0 - np.exp(-x)) / x)


@inline
def landing_heading(g: Gait, until_touchdown: float) -> float:
    """The heading that the body will have halfway through the landing feet's stance."""
    return float(g.heading + g.twist[0, 2] * (until_touchdown + 0.5 * stance_time(g)))


@kernel
def preview(g: Gait, centre: Row, until_touchdown: float) -> Row:
    """Plan the `nominal` footholds. Gives the capture point at touchdown, from the ZMP `centre`."""
    feet, period = g.feet, step_time(g)
    heading, half_turn = landing_heading(g, until_touchdown), 0.5 * g.twist[0, 2] * period
    cosine, sine, c, s = np.cos(heading), np.sin(heading), np.cos(half_turn), np.sin(half_turn)
    advance = yawed(level(g.twist[0] + g.trim[0]) * period, c, -s)
    room = feet.home[0, 1] - feet.home[1, 1] - feet.gap
    spread = 0.5 * max(abs(g.twist[0, 1]) * period - 0.5 * room, 0.0)
    weight, decay = ramp_weight(g.omega, g.transfer_times[g.order]), np.exp(-g.omega * period)
    anchor, group, offset = g.anchor[0] * 1.0, g.group, row()
    for f in range(feet.count):
        g.future[f] = feet.place[f]
    for step in range(_PREVIEW):
        anchor = anchor + yawed(advance, cosine, sine)
        for f in range(feet.count):
            if feet.group[g.order, f] == group:
                home = feet.home[f] + vector(0.0, spread * (1 - 2 * (f & 1)), 0.0)
                g.future[f] = anchor + yawed(home, cosine, sine)
                if step == 0:
                    g.nominal[f], g.anchor[1] = g.future[f], anchor
        if g.last:
            middle = centre_without(feet, g.future, g.order, -1)
            return level(middle - centre) * ramp_weight(g.omega, 0.5 * settling_time(g))
        group = (group + 1) % groups(g)
        following = centre_without(feet, g.future, g.order, group)
        offset, centre, weight = offset + (following - centre) * weight, following, weight * decay
        ahead = yawed(yawed(vector(cosine, sine, 0.0), c, s), c, s)
        cosine, sine = ahead[0], ahead[1]
    return level(offset)


@kernel
def _shift(g: Gait, centre: Row, offset: Row, time: float) -> Row:
    """The capture point's error at a touchdown after `time`."""
    growth = np.exp(g.omega * time)
    error = g.com[2] - centre - offset * (1.0 / growth)
    held = nearest(g.feet.support, centre + error) - centre
    return (error - held) * growth + held * np.exp((1.0 - g.gain) * g.omega * time)


@kernel
def _kept_apart(g: Gait, f: int, foothold: Row) -> Row:
    """The nearest foothold that stays on its own side of each neighbour."""
    feet, forward = g.feet, vector(np.cos(g.heading), np.sin(g.heading), 0.0)
    for other in range(feet.count):
        if other == f ^ 1 or abs(other - f) == 2:
            away = (
                yawed(forward, 0.0, 1.0 - 2 * (f & 1))
                if other == f ^ 1
                else forward * (0.5 * (f - other))
            )
            foothold = foothold + away * max(
                feet.gap - dot3(foothold - feet.place[other], away), 0.0
            )
    return foothold


@kernel
def _is_awkward(g: Gait, shift: Row) -> bool:
    awkward = length(shift) > _EASY_SHIFT * g.reach
    for f in range(g.feet.count):
        if swings(g, f):
            foothold = g.nominal[f] + shift
            awkward |= length(_kept_apart(g, f, foothold) - foothold) > _EASY_CROSSING * g.reach
    return awkward


@kernel
def hasten(g: Gait, centre: Row, offset: Row) -> None:
    """Cut the swing short for as long as that mends an awkward step."""
    tick, ahead = 0.02 / g.omega, 1.0 - g.progress
    least = _QUICKEST_SWING * ahead / g.omega
    for f in range(g.feet.count):
        if g.airborne[f]:
            travel = length(level(g.target[f] - g.start[f]))
            least = max(least, ahead * np.sqrt(travel / (_SWING_EFFORT * 9.81)))
    g.remaining = ahead * g.swing_times[g.order]
    shift = _shift(g, centre, offset, g.remaining)
    while g.remaining - tick > least and _is_awkward(g, shift):
        sooner = _shift(g, centre, offset, g.remaining - tick)
        if not length(sooner) < length(shift):
            break
        shift, g.remaining = sooner, g.remaining - tick


@kernel
def place(g: Gait, centre: Row, offset: Row, zmp: Row) -> None:
    """Set the swinging feet's `target`: on the ground's plane, within reach and apart."""
    feet, time, flat = g.feet, max(g.remaining, 0.0), level(centre)
    shift = _shift(g, flat, offset, time) if g.order == ALTERNATING else row()
    growth = np.exp(g.omega * time)
    diverging = g.com[2] - zmp
    converging = (level(g.com[0]) - zmp) * 2.0 - diverging
    body = zmp + (diverging * growth + converging * (1.0 / growth)) * 0.5
    cosine, sine = np.cos(g.heading), np.sin(g.heading)
    reach = g.reach + 0.4 * length(level(g.twist[0])) * stance_time(g)
    for f in range(feet.count):
        if swings(g, f):
            hip = body + yawed(feet.home[f], cosine, sine) * (
                _HIP_WIDTH if feet.count == 2 else 1.0
            )
            foothold = _kept_apart(g, f, hip + at_most(g.nominal[f] + shift - hip, reach))
            g.target[f] = foothold + vector(
                0.0, 0.0, centre[2] + dot3(g.ground[0], foothold - flat)
            )
