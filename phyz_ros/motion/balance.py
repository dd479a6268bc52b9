"""The references of the body while it walks: the centre of mass, and the frames that go with it."""

import numpy as np

from phyz_ros.compiled import Row, Rows, Struct, inline, kernel, row, zeros
from phyz_ros.control.tasks.task import Goal
from phyz_ros.motion.feet import centre_without, outline
from phyz_ros.motion.footholds import hasten, place, preview, ramp_weight
from phyz_ros.motion.gait import SETTLING, STANDING, SWING, TRANSFER, Gait
from phyz_ros.motion.goals import Mount, frame_pose, give
from phyz_ros.motion.pendulum import acceleration
from phyz_ros.motion.rotations import compose, exp, inverse, log, rotate
from phyz_ros.motion.support import at_most, length, level, nearest, yawed
from phyz_ros.motion.swing import tilt
from phyz_ros.spatial import angular, cross, dot3, join, linear, vector

_SOLE_USED = 0.72  # of its length and width: the rest is for errors of the model
_COMMITTED = 0.15  # of the swing: in its last part the foothold no longer moves
_FORESIGHT = 1.05  # times 1 / omega, for the height
_USABLE = 0.55  # of what a leg can lengthen from the stance
_HEIGHT_RATE = 3.3  # times omega
_FASTEST_DROP = 0.7  # g
_GRIP = 0.85  # of the friction
_STRETCHED = 0.87  # of what a leg can lengthen from the stance
_STRETCH_TIME = 0.15  # times 1 / omega


@inline
def stance_centre(g: Gait) -> Row:
    """The planned ZMP once the transfer is over."""
    return centre_without(g.feet, g.feet.place, g.order, -1 if g.phase == SETTLING else g.group)


@kernel
def is_stretched(g: Gait, f: int) -> bool:
    """Whether the body is leaving a leg behind that is nearly straight."""
    feet = g.feet
    hip = g.com[0] + yawed(feet.home[f], np.cos(g.heading), np.sin(g.heading))
    leg = hip + vector(0.0, 0.0, feet.leg - feet.height) - feet.place[f]
    soon = length(leg + g.com[1] * (_STRETCH_TIME / g.omega))
    return soon > max(length(leg), feet.leg + _STRETCHED * (feet.longest_leg - feet.leg))


@kernel
def _highest(g: Gait) -> float:
    """The height from which every leg will still reach its place, a little later."""
    feet, cosine, sine, farthest = g.feet, np.cos(g.heading), np.sin(g.heading), 0.0
    body = g.com[0] + g.com[1] * (_FORESIGHT / g.omega)
    for f in range(feet.count):
        foot = g.target[f] if g.airborne[f] else feet.place[f]
        if g.airborne[f] or feet.share[f]:
            farthest = max(farthest, length(level(foot - body - yawed(feet.home[f], cosine, sine))))
    longest = feet.leg + _USABLE * (feet.longest_leg - feet.leg)
    return float(feet.height - feet.leg + np.sqrt(max(longest**2 - farthest**2, 0.5 * feet.leg**2)))


@kernel
def _hold_height(g: Gait, zmp: Row, horizontal: Row, dt: float) -> None:
    """Give the task its reference. Horizontally that is where the robot is, so it has no spring."""
    wanted = g.feet.height if g.phase == SETTLING else g.walking_height
    wanted, rate = min(wanted, _highest(g)), _HEIGHT_RATE * g.omega
    rising = rate * (rate * (wanted - g.height[0]) - 2.0 * g.height[1])
    rising = min(max(rising, -_FASTEST_DROP * 9.81), 0.2 * 9.81)
    g.height[1] += rising * dt
    g.height[0] += g.height[1] * dt
    blend = min(dt * g.omega, 1.0)
    g.ground[1] = g.ground[1] + (g.ground[0] - g.ground[1]) * blend
    if g.feet.count > 2:
        g.lean[0] = g.lean[0] + (tilt(g.ground[1]) - g.lean[0]) * blend
    position, velocity, slope = g.com[0], g.com[1], g.ground[1]
    g.rest[0] = vector(position[0], position[1], zmp[2] + dot3(slope, position - zmp) + g.height[0])
    give(
        g.com_goal,
        3,
        g.feet.problem.lead,
        join(g.rest[0], row()),
        row(velocity[0], velocity[1], dot3(slope, velocity) + g.height[1]),
        row(horizontal[0], horizontal[1], dot3(slope, horizontal) + rising),
    )


@kernel
def balance(g: Gait, dt: float) -> None:
    """Steer the capture point to its plan with the ZMP, and with the footholds."""
    centre, time = stance_centre(g), max(g.remaining, 0.0)
    outline(g.feet, centre, _SOLE_USED)
    planned = centre + (g.departure[0] - centre) * (0.0 if g.phase == SWING else time / g.duration)
    capture, offset = level(planned + (centre - planned) * ramp_weight(g.omega, time)), row()
    if g.phase != SETTLING:
        time += g.swing_times[g.order] if g.phase == TRANSFER else 0.0
        offset = preview(g, centre, time)
        if g.phase == SWING:
            if g.remaining > _COMMITTED * g.duration and g.progress > 0.0:
                before = g.remaining
                hasten(g, level(centre), offset)
                g.duration += g.remaining - before
            time = max(g.remaining, 0.0)
        capture = capture + offset * np.exp(-g.omega * time)
    zmp = nearest(g.feet.support, level(planned) + (g.com[2] - capture) * g.gain)
    if g.phase == SWING and (g.remaining > _COMMITTED * g.duration or g.progress == 0.0):
        place(g, centre, offset, zmp)
    horizontal = acceleration(level(g.com[0]), zmp, g.omega)
    _hold_height(g, planned, at_most(horizontal, _GRIP * g.friction * 9.81), dt)


class Carried(Struct):
    """A frame task keeps its pose on the walking body."""

    mount: Mount
    goal: Goal
    scale: float  # the goal's, while the robot stands
    taken: bool
    pose: Rows  # position and orientation, in the body's axes

    def __init__(self, mount: Mount, goal: Goal) -> None:
        super().__init__(mount=mount, goal=goal, pose=zeros(2, 8))


def carry(g: Gait, c: Carried) -> None:
    """Move a frame's reference with the centre of mass, the heading and the slope."""
    problem, body = g.feet.problem, compose(exp(g.lean[0]), exp(vector(0.0, 0.0, g.heading)))
    if not c.taken:
        position, rotation = frame_pose(problem, c.mount)
        c.pose[0] = rotate(inverse(body), position + linear(c.goal.error[0]) - g.rest[0])
        c.pose[1] = compose(inverse(body), compose(exp(angular(c.goal.error[0])), rotation))
    c.taken = g.phase != STANDING
    c.goal.scale = c.scale * g.frame_scale if c.taken else c.scale
    arm, spin = rotate(body, c.pose[0]), vector(0.0, 0.0, g.twist[0, 2])
    pose = join(g.rest[0] + arm, log(compose(body, c.pose[1])))
    com = g.com_goal.reference
    rate = join(vector(com[1, 0], com[1, 1], com[1, 2]) + cross(spin, arm), spin)
    give(c.goal, 6, problem.lead, pose, rate, row(com[2, 0], com[2, 1], com[2, 2]))


def guide_foot(g: Gait, goal: Goal, f: int) -> None:
    """Hand a foot's jet to its swing task."""
    problem, jet = g.feet.problem, g.jets[f]
    dim = problem.constraint.contacts.declared[g.feet.contact[f]]
    give(goal, 0 if g.phase == STANDING else dim, problem.lead, jet[0], jet[1], jet[2])
