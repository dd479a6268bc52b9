"""A task's reference follows a curve from outside, smoothly and within bounds.

While the curve is near and no faster than a robot can be, its derivatives pass straight through.
Whatever is left, such as a jump, is closed at the approach speed by a third-order filter.
"""

import numpy as np

from phyz_ros.compiled import Blocks, Indices, Matrix, Row, Struct, Vector, inline, kernel, row
from phyz_ros.control.problem import Problem
from phyz_ros.control.tasks.task import Goal
from phyz_ros.motion.feet import ALTERNATING, Feet, centre_without, locate_feet, outline
from phyz_ros.motion.goals import Mount, frame_pose
from phyz_ros.motion.rotations import compose, exp, inverse, log, quaternion, rotate
from phyz_ros.motion.support import at_most, length, level, nearest
from phyz_ros.motion.trajectory import (
    POINT,
    ROTATION,
    Curve,
    evaluate,
    first_position,
    infer_velocities,
    minus,
    plus,
    write,
)
from phyz_ros.spatial import angular, linear, vector, vector_at

COM, FRAME, POSTURE, FORCE = range(4)
_INSIDE = 0.9  # of the feet's polygon, where the centre of mass may be asked to go
_LOWEST = 0.7  # of its height in the stance


class Follower(Struct):
    """Arrays have an entry for each part of the curve."""

    problem: Problem
    goal: Goal
    role: int
    mount: Mount  # of a frame
    contact: int  # of a swing task, or -1
    pressed: int  # the contact of a force task
    joints: Indices  # of a posture
    curve: Curve
    rate: float  # the filter's triple pole, 1/s
    approach: Vector
    fastest: Vector
    leash: Vector
    max_tilt: float

    started: bool
    loaded: bool  # a message has come since the last cycle
    time: float
    measured: Blocks
    state: Blocks  # position, velocity, acceleration, and the filter's share of that
    jet: Matrix  # the same, as the task takes it


@kernel
def _measure(f: Follower) -> None:
    """Where each part is, and where the task wants it to be. A force's bound is from zero."""
    problem, goal, measured = f.problem, f.goal, f.measured
    asked, wanted = goal.holding or goal.stop > 0, goal.reference[0]
    if f.role == FRAME:
        position, rotation = frame_pose(problem, f.mount)
        measured[0, 0], measured[0, 1] = position, position + linear(goal.error[0])
        measured[1, 0], measured[1, 1] = rotation, plus(ROTATION, rotation, angular(goal.error[0]))
    elif f.role == POSTURE:
        for part in range(len(f.joints)):
            now = problem.positions[f.joints[part]]
            measured[part, 0] = vector(now, 0.0, 0.0)
            measured[part, 1] = vector(wanted[part] if asked else now, 0.0, 0.0)
    elif f.role == COM:
        measured[0, 0] = vector_at(problem.solution.com, 0)
        measured[0, 1] = vector_at(wanted if asked else problem.solution.com, 0)
    else:
        standing = problem.tree.first_joint > 0 and not asked  # on whatever the contact carries
        measured[0, 1] = vector_at(
            problem.solution.contact_forces[f.pressed] if standing else wanted, 0
        )


@inline
def _counted(f: Follower, part: int, way: Row) -> Row:
    """Along the axes that the task controls."""
    if f.role == POSTURE:
        return way
    return way * (angular(f.goal.axes[0]) if part else linear(f.goal.axes[0]))


@kernel
def _load(f: Follower) -> None:
    """Lead in to a first point that is some time away, unless that is faster than an approach."""
    c, now = f.curve, f.problem.state.t
    ahead = c.times[1] - now
    c.first = int(ahead <= c.horizon)
    for part in range(len(c.kind)):
        if c.column[part] >= 0:
            if c.orders == 1:
                infer_velocities(c, part)
            way = minus(c.kind[part], first_position(c, part), f.state[part, 0])
            c.first |= length(_counted(f, part, way)) > ahead * f.approach[part]
            for order in range(3):
                write(c, 0, order, part, f.state[part, order])
    c.streamed_at = c.times[1] if c.stop == 2 and c.orders == 1 else -np.inf
    c.times[0], c.segment, f.loaded = now, c.first, False


def aim(f: Follower) -> None:
    """Sample the curve. A reference starts from the task's, leashed, or at a closed contact."""
    c, now = f.curve, f.problem.state.t
    _measure(f)
    held = f.contact >= 0 and f.problem.constraint.contacts.rows[f.contact] > 0
    if held or not f.started:
        for part in range(len(c.kind)):
            measured, wanted = f.measured[part, 0], f.measured[part, 1]
            if c.kind[part] == POINT:
                wanted = measured + at_most(_counted(f, part, wanted - measured), f.leash[part])
            f.state[part, 0] = c.sample[part, 0] = wanted
            f.state[part, 1], f.state[part, 2], f.state[part, 3] = row(), row(), row()
        f.started, f.time = True, now
    if f.loaded:
        _load(f)
    evaluate(c, now)
    if f.role == FRAME and f.mount.link == 5 and f.problem.tree.first_joint:
        _limit_tilt(f)


@kernel
def _limit_tilt(f: Follower) -> None:
    q, sample = f.problem.q, f.curve.sample[1]
    base = compose(
        sample[0], compose(inverse(f.measured[1, 0]), quaternion(q[3], q[4], q[5], q[6]))
    )
    up = rotate(base, vector(0.0, 0.0, 1.0))
    excess = np.arctan2(length(level(up)), up[2]) - f.max_tilt
    if excess > 0.0:
        axis = vector(up[1] + 1e-12, -up[0], 0.0)
        sample[0] = compose(exp(axis * (excess / length(axis))), sample[0])
        sample[1], sample[2] = row(), row()


def keep_over_feet(f: Follower, feet: Feet, stepped: bool) -> None:
    """Confine the centre of mass to the polygon of all feet, and to heights that the legs allow.

    Once the robot has `stepped`, a place outside is taken for one from before, and not approached.
    """
    locate_feet(feet)
    outline(feet, row(), 1.0)
    centre, sample = centre_without(feet, feet.place, ALTERNATING, -1), f.curve.sample[0]
    home = centre + vector(0.0, 0.0, feet.height)
    sample[0] = home + _counted(f, 0, sample[0] - home)
    # From far away, the nearest point would race along an edge as the feet tremble.
    spread = level(centre) + at_most(level(sample[0] - centre) * (1.0 / _INSIDE), feet.height)
    inside = centre + (nearest(feet.support, spread) - centre) * _INSIDE
    outside = length(level(sample[0] - inside)) > 1e-9
    highest = feet.height + 0.5 * (feet.longest_leg - feet.leg)
    height = centre[2] + min(max(sample[0, 2] - centre[2], _LOWEST * feet.height), highest)
    if outside or abs(height - sample[0, 2]) > 1e-9:
        allowed = level(inside) + vector(0.0, 0.0, height)
        sample[0] = f.state[0, 0] if stepped and outside else allowed
        sample[1], sample[2] = row(), row()


@kernel
def _pursue(f: Follower, part: int, dt: float) -> None:
    kind, state, sample = f.curve.kind[part], f.state[part], f.curve.sample[part]
    state[0] = plus(kind, state[0], (state[1] + state[2] * (0.5 * dt)) * dt)
    state[1] = state[1] + state[2] * dt
    measured, leash, gain = f.measured[part, 0], f.leash[part], min(f.rate, 0.2 / (dt + 1e-9)) / 3.0
    ahead = minus(kind, sample[0], measured)
    velocity, acceleration = sample[1] * 1.0, sample[2] * 1.0
    if kind == POINT:
        ahead, velocity = _counted(f, part, ahead), _counted(f, part, velocity)
        acceleration = _counted(f, part, acceleration)
    slack = min(leash / (length(_counted(f, part, ahead)) + 1e-300), 1.0)
    error = minus(kind, plus(kind, measured, ahead * slack), state[0])
    fastest = f.fastest[part]
    tame = length(velocity) <= fastest and length(acceleration) <= fastest * f.rate / 3.0
    if not (tame and slack == 1.0):
        velocity, acceleration = row(), row()
    wanted = velocity + at_most(error * gain, f.approach[part])
    most = gain * (1.5 * f.approach[part] + 3.0 * length(state[1]))
    state[3] = state[3] + (at_most((wanted - state[1]) * (3.0 * gain), most) - state[3]) * (
        9.0 * gain * dt
    )
    state[2] = acceleration + state[3]


def pursue(f: Follower) -> None:
    """Move the reference on towards the sample, and write `jet`."""
    dt, f.time = f.problem.state.t - f.time, f.problem.state.t
    for part in range(len(f.leash)):
        _pursue(f, part, dt)
        kind = f.curve.kind[part]
        for order in range(3):
            value = f.state[part, order] * 1.0
            value = log(value) if kind == ROTATION and not order else value
            if kind < POINT:
                f.jet[order, part] = value[0]
            else:
                for k in range(3):
                    f.jet[order, 3 * part + k] = value[k]
