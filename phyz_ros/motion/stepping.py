"""The gait's state machine: when to start, lift, land and stop."""

import numpy as np

from phyz_ros.compiled import Row, inline, kernel, row
from phyz_ros.motion.balance import balance, is_stretched, stance_centre
from phyz_ros.motion.feet import ALTERNATING, centre_without, locate_feet, outline
from phyz_ros.motion.footholds import landing_heading
from phyz_ros.motion.gait import (
    SETTLING,
    STANDING,
    SWING,
    TRANSFER,
    Gait,
    groups,
    settling_time,
    step_time,
    swings,
)
from phyz_ros.motion.goals import give
from phyz_ros.motion.pendulum import capture_point
from phyz_ros.motion.support import at_most, fit_slope, length, level, nearest, yawed
from phyz_ros.motion.swing import move_feet, rest_foot
from phyz_ros.spatial import dot3, join, vector, vector_at

_QUICKEST_TRANSFER = 0.012  # times 1 / omega
_PUSHED = 0.018  # of the height: a capture point this far out of the support starts a step
_HURRIED = 0.002  # likewise, it ends a transfer
_STRAYED = 0.1  # of the height: this far from its reference, the centre of mass has been pushed
_SAFE = 0.85  # of the support, within which its capture point must then be
_PATIENCE = 0.5  # of the swing: how long to wait for a late foot
_EARLIEST = 0.7  # of the swing: a touch before this is a scuff
_QUIET = 0.15  # of the height: a step that strays less can end the walk
_TRIM_GAIN = 0.2  # a step
_MOST_TRIM = 0.15  # of height times omega
_DEFERENCE = 1.0  # s: a planner that lifted a foot this recently is left to keep the balance
_PLANTED = 0.2  # m/s
_STEEPEST = 0.6  # gradient of the ground


@inline
def _wanted(g: Gait) -> Row:
    """The command within its limits, or zero if it is stale."""
    fresh = g.feet.problem.state.t - g.commanded <= g.timeout
    command, most = g.command[0], g.fastest[0]
    x, y = min(max(command[0], -most[0]), most[0]), min(max(command[1], -most[1]), most[1])
    twist = vector(x, y, min(max(command[2], -most[2]), most[2]))
    return twist if fresh and length(twist) > 1e-3 else row()


@inline
def _escape(g: Gait) -> float:
    """How far the capture point is outside the last outline, as a share of the robot's height."""
    return length(nearest(g.feet.support, g.com[2]) - g.com[2]) / g.feet.height


@kernel
def _transfer(g: Gait, phase: int, departure: Row, duration: float) -> None:
    g.phase, g.departure[0], g.duration, g.remaining = phase, departure, duration, duration
    g.last = g.quiet >= groups(g) - 1 and length(g.twist[0]) + length(_wanted(g)) == 0.0


@kernel
def _begin(g: Gait, pushed: bool) -> None:
    """Start from where the feet are. A biped leads with the foot on the side it goes to."""
    feet = g.feet
    centre = centre_without(feet, feet.place, ALTERNATING, -1)
    if g.phase == STANDING:
        forward = feet.problem.tree.pose[5, 0]
        g.heading = np.arctan2(forward[1], forward[0])
        g.ground[0] = g.ground[1] = fit_slope(feet.support)
        g.height[0] = g.com[0, 2] - centre[2] - dot3(g.ground[0], g.com[0] - centre)
        g.height[1], g.twist[0], g.trim[0] = 0.0, row(), row()
    g.anchor[0] = g.anchor[2] = level(centre)
    g.quiet, g.moved = 0, True
    g.order, wanted = ALTERNATING if pushed else g.chosen_order, _wanted(g)
    if pushed:
        away = yawed(g.com[2] - centre, np.cos(g.heading), -np.sin(g.heading))
        g.group = int(away[1] * (1.0 if feet.count == 2 else away[0]) < 0.0)
        _transfer(g, TRANSFER, centre, _QUICKEST_TRANSFER / g.omega)
    else:
        g.group = int(feet.count == 2 and wanted[1] + wanted[2] < 0.0)
        duration = g.transfer_times[g.order]
        _transfer(g, TRANSFER, centre, max(duration, settling_time(g)))


@kernel
def _may_begin(g: Gait) -> bool:
    """Only on nothing but the feet, with none lifted by the user's plan and one firmly planted.

    Otherwise the robot may hang or slide, and steps would hide that from the guards.
    """
    feet, closed = g.feet, g.feet.problem.state.closed
    others, standing, planted = 0.0, 0.0, False
    for e in range(len(closed)):
        others += closed[e]
    for f in range(feet.count):
        e = feet.contact[f]
        speed = length(vector_at(feet.problem.solution.contact_velocities[e], 0))
        standing, planted = standing + closed[e], planted or (closed[e] > 0.0 and speed < _PLANTED)
        if not g.allowed[e]:
            return False
    return planted and standing == others


@kernel
def _is_pushed(g: Gait) -> bool:
    """Near the edge the QP could save the robot only by flailing, so a step is taken there too."""
    if length(level(g.com_goal.error[0])) < _STRAYED * g.feet.height:
        return _escape(g) > _PUSHED
    centre = level(centre_without(g.feet, g.feet.place, ALTERNATING, -1))
    spread = centre + (g.com[2] - centre) * (1.0 / _SAFE)
    return length(nearest(g.feet.support, spread) - spread) > 0.0


@kernel
def _stand(g: Gait) -> None:
    """On all feet, at rest or coming to it: begin if told to, or if pushed."""
    outline(g.feet, row(), 1.0)
    now = g.feet.problem.state.t
    for f in range(g.feet.count):
        g.steered = g.steered if g.allowed[g.feet.contact[f]] else now
    pushed = g.recovery and now - g.steered > _DEFERENCE and _is_pushed(g)
    if (pushed or length(_wanted(g)) > 0.0) and _may_begin(g):
        _begin(g, pushed)
    elif g.phase == SETTLING:
        slow = length(g.com[1]) < 0.01 * g.feet.height * g.omega
        if g.remaining < -(1.0 if slow else 4.0) * settling_time(g):
            g.phase, g.feet.problem.stance.ramp_time = STANDING, g.contact_ramp
            give(g.com_goal, 3, 0.0, join(g.rest[0], row()), row(), row())
    elif g.moved:
        # A reference from before the robot stepped would now pull it off its feet.
        asked = level(vector_at(g.com_goal.reference[0], 0))
        outside = length(nearest(g.feet.support, asked) - asked) > 0.0
        if g.com_goal.stop and outside and _may_begin(g):
            give(g.com_goal, 3, 0.0, join(g.rest[0], row()), row(), row())


@kernel
def _unload(g: Gait) -> None:
    """Open the group's contacts so that they bear nothing as the transfer ends, then lift them."""
    feet, stance = g.feet, g.feet.problem.stance
    hurry, least = _escape(g) > _HURRIED, _QUICKEST_TRANSFER / g.omega
    for f in range(feet.count):
        hurry |= swings(g, f) and is_stretched(g, f)
    if hurry and g.remaining > least:
        g.duration, g.remaining = g.duration * least / g.remaining, least
    stance.ramp_time = min(g.contact_ramp, g.duration)
    for f in range(feet.count):
        if swings(g, f) and g.remaining <= stance.ramp_time:
            left = max(g.remaining, 1e-9) / max(stance.ramp_time, 1e-9)
            feet.share[f] = min(feet.share[f], left)
    if g.remaining > 0.0:
        return
    if not hurry:
        for f in range(feet.count):
            feet.share[f] = 1.0
        outline(feet, row(), 1.0)
        g.ground[0] = at_most(fit_slope(feet.support), _STEEPEST)
    for f in range(feet.count):
        if swings(g, f):
            rest_foot(g, f)
            g.start[f] = feet.place[f]
            feet.share[f], g.airborne[f], stance.load[feet.contact[f]] = 0.0, 1.0, 0.0
    g.phase, g.progress = SWING, 0.0
    g.duration = g.remaining = g.swing_times[g.order]


@kernel
def _let_trail(g: Gait) -> None:
    """A stance leg that a push has stretched lets go until its turn, unless it is the last."""
    feet, standing = g.feet, 0.0
    for f in range(feet.count):
        standing += feet.share[f]
    for f in range(feet.count):
        if standing > 1.0 and g.order == ALTERNATING and not swings(g, f) and is_stretched(g, f):
            standing -= feet.share[f]
            feet.share[f] = feet.problem.stance.load[feet.contact[f]] = 0.0


@kernel
def _land(g: Gait, dt: float) -> None:
    """A foot stands once it is felt on the way down. The next step waits for a late one."""
    feet, waiting = g.feet, False
    ahead = (1.0 - g.progress) * g.remaining / (g.remaining + dt) if g.remaining > 0.0 else 0.0
    g.progress = 1.0 - ahead
    overdue = g.remaining <= (0.0 if g.blind else -_PATIENCE * g.duration)
    for f in range(feet.count):
        if g.airborne[f] and (overdue or (g.progress > _EARLIEST and g.felt[feet.contact[f]])):
            feet.share[f], g.airborne[f] = 1.0, 0.0
        waiting |= g.airborne[f] > 0.0
    if not waiting:
        _go_on(g, _take_stock(g))


@kernel
def _take_stock(g: Gait) -> bool:
    """Plan on from where the feet really landed. Says whether that was about as planned."""
    feet, shift, count = g.feet, row(), g.feet.count // groups(g)
    for f in range(feet.count):
        if swings(g, f):
            shift = shift + level(feet.place[f] - g.nominal[f]) * (1.0 / count)
    g.anchor[0] = g.anchor[1] + shift
    still, small = length(g.twist[0]) == 0.0, length(shift) < _QUIET * feet.height
    g.quiet = g.quiet + 1 if still and small else 0
    ahead = yawed(g.anchor[0] - g.anchor[2], np.cos(g.heading), -np.sin(g.heading))
    trim = g.trim[0] - ahead * (_TRIM_GAIN / step_time(g))
    g.anchor[2] = g.anchor[0]
    g.trim[0] = row() if still else at_most(trim, _MOST_TRIM * feet.height * g.omega)
    for f in range(feet.count):
        small &= feet.share[f] == 1.0
    return small


@kernel
def _go_on(g: Gait, calm: bool) -> None:
    """Stop, or take the next step. A crawl that is pushed trots until it is calm again."""
    departure = stance_centre(g)
    if g.chosen_order != ALTERNATING:
        outline(g.feet, row(), 1.0)
    if g.last and calm:
        _transfer(g, SETTLING, departure, 0.5 * settling_time(g))
    elif g.order != ALTERNATING and _escape(g) > 0.0:
        _begin(g, True)
    elif g.order != g.chosen_order and calm and _escape(g) == 0.0 and length(_wanted(g)) > 0.0:
        _begin(g, False)
    else:
        g.group = (g.group + 1) % groups(g)
        _transfer(g, TRANSFER, departure, g.transfer_times[g.order])


@kernel
def _ramp_twist(g: Gait, dt: float) -> None:
    wanted = row() if g.last else _wanted(g)
    for k in range(3):
        most = max(g.fastest[0, k], abs(g.twist[0, k]), 0.01) * dt / g.ramp_time
        g.twist[0, k] = min(max(wanted[k], g.twist[0, k] - most), g.twist[0, k] + most)
        g.twist[0, 3 + k] = g.twist[0, k]
    g.heading += g.twist[0, 2] * dt
    heading = landing_heading(g, 0.0)
    g.anchor[2] = g.anchor[2] + yawed(level(g.twist[0]), np.cos(heading), np.sin(heading)) * dt


def advance(g: Gait) -> bool:
    """One cycle, before the controller's. Says whether the gait has references for the tasks."""
    feet, problem = g.feet, g.feet.problem
    if not problem.started:
        return False
    g.commanded = min(g.commanded, problem.state.t)  # or one from a later clock would never age
    dt = max(problem.state.t - problem.time, 0.0)
    solution, stood = problem.solution, g.phase == STANDING
    g.com[1] = vector_at(solution.com_velocity, 0)
    g.com[0] = vector_at(solution.com, 0) + g.com[1] * dt
    g.com[2] = level(capture_point(g.com[0], g.com[1], g.omega))
    locate_feet(feet)
    g.remaining -= dt
    if g.phase == TRANSFER:
        _unload(g)
    elif g.phase == SWING:
        _let_trail(g)
        _land(g, dt)
    else:
        _stand(g)
    if g.phase == STANDING:
        for e in range(0 if stood else len(g.planned)):
            g.planned[e] = g.allowed[e]
        return not stood
    _ramp_twist(g, dt)
    balance(g, dt)
    move_feet(g, dt)
    for e in range(len(g.planned)):
        g.planned[e] = 0.0
    for f in range(feet.count):
        e = feet.contact[f]
        g.planned[e] = 1.0 * (feet.share[f] == 1.0)
        problem.state.closed[e] *= g.planned[e]
    return True
