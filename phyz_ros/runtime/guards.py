"""The trips that watch the robot's state and the loop while the controller is in charge."""

import math

from phyz_ros.arrays import Array
from phyz_ros.compiled import Struct, Vector, inline, kernel, zeros
from phyz_ros.control.problem import Problem
from phyz_ros.control.signals import State
from phyz_ros.dynamics.contacts import ContactSet, contact_velocity
from phyz_ros.dynamics.tree import Tree
from phyz_ros.estimation.measurements import Measurements
from phyz_ros.model.configured import JointLimits
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.runtime.output import Shaper, shape
from phyz_ros.spatial import angular, dot3

CLEAR, GAP, LATE, TILT, OVERSPEED, OVERTRAVEL, SLIP, UNSOLVED = range(8)
_FORGIVEN = 0.1  # of a missed deadline or an unsolved QP, by each good cycle
_SLIP_MEMORY = 0.5  # s
_CREEP = 0.1  # m/s: slower than this, a contact's speed is noise or a ball foot rolling
_ROCKING = 3.0  # rad/s: soles may turn this fast as they tip under a push
_SOLE_LEVER = 0.3  # m of travel for each radian that they turn faster than that
_NO_LIMIT = 1e3  # rad/s, for a joint without a velocity limit


class Guards(Struct):
    """A check returns `CLEAR`, or a trip for `explain`, and leaves `subject` and `value`."""

    measured: Measurements
    state: State
    tree: Tree
    contacts: ContactSet
    fastest: Vector
    lower: Vector
    upper: Vector
    margin: Vector  # the travel past those that trips
    excess: Vector  # how much more is allowed while a joint returns to a limit narrowed live
    slip: Vector  # each closed contact's recent travel
    floating: bool
    period: float
    max_gap: float
    deadline: float
    max_missed: float
    least_upright: float  # the cosine of the largest tilt
    max_slip: float
    max_unsolved: float
    cycles: int
    missed: float
    unsolved: float
    subject: int
    value: float

    def __init__(
        self, measured: Measurements, problem: Problem, robot: Robot, scale: Array
    ) -> None:
        names = "fastest", "lower", "upper", "margin", "excess"
        bounds = {name: zeros(len(robot.joint_names)) for name in names}
        super().__init__(**bounds, state=problem.state, slip=zeros(len(measured.touching)))
        self.tree, self.contacts = problem.tree, problem.constraint.contacts
        self.measured, self.floating = measured, robot.floating_base
        self._joints, self._scale = robot.joint_names, scale

    def retune(self, limits: JointLimits, max_gap: float, params: Params) -> None:
        """Take new limits and parameters."""
        safety, scale, self._contacts = params.safety, self._scale, list(params.contacts)
        self.fastest[:] = limits.velocity.clip(max=_NO_LIMIT) + safety.overspeed * scale
        self.excess[(limits.lower > self.lower) | (limits.upper < self.upper)] = math.inf
        self.lower[:], self.upper[:] = limits.lower, limits.upper
        self.margin[:] = safety.overtravel * scale
        self.period, self.max_gap = 1 / params.rate, max_gap
        self.deadline, self.max_missed = safety.deadline, safety.max_missed
        self.least_upright = math.cos(min(safety.max_tilt, math.pi))
        self.max_slip, self.max_unsolved = safety.max_slip, safety.hold_time * params.rate

    def start(self) -> None:
        """Forget the last run."""
        self.cycles = self.missed = self.unsolved = self.slip[:] = self.excess[:] = 0

    def explain(self, trip: int) -> str:
        """The reason for a trip, with the parameter that governs it."""
        value = self.value
        if trip in (OVERSPEED, OVERTRAVEL):
            joint = f"joint {self._joints[self.subject]!r}"
            if trip == OVERSPEED:
                return f"{joint} is too fast, at {value:.3g} (safety.overspeed)"
            return f"{joint} is past its limit, at {value:.3g} (safety.overtravel)"
        if trip == TILT and math.isnan(value):
            return "the estimate of the base's orientation is not a number"
        if trip == SLIP:
            return (
                f"contact {self._contacts[self.subject]!r} is closed but moved {100 * value:.0f} "
                "cm: is it slipping, or in the air? (safety.max_slip)"
            )
        return {
            GAP: f"no cycle ran for {1e3 * value:.0f} ms (inputs.joint_timeout)",
            LATE: f"missed deadlines, the last cycle after {1e3 * value:.0f} ms (safety.deadline)",
            TILT: f"the base is tilted by {math.degrees(value):.0f} degrees (safety.max_tilt)",
            UNSOLVED: f"the QP was unsolved {value:.0f} times (safety.hold_time)",
        }[trip]


@inline
def _trip(g: Guards, trip: int, subject: int, value: float) -> int:
    g.subject, g.value = subject, value
    return trip


@kernel
def _check_timing(g: Guards) -> int:
    dt = g.measured.dt
    g.cycles += 1
    if g.cycles == 1:
        return CLEAR
    if dt > g.max_gap:
        return _trip(g, GAP, 0, dt)
    g.missed = g.missed + 1 if dt > g.period + g.deadline else max(g.missed - _FORGIVEN, 0.0)
    return _trip(g, LATE, 0, dt) if g.missed >= g.max_missed else CLEAR


def check_state(g: Guards) -> int:
    """Before the QP: the loop's timing, the base's tilt and each joint's speed and travel.

    It also gives the controller the cycle's time.
    """
    m = g.measured
    g.state.t = m.t
    for j in range(len(m.position)):
        if not abs(m.velocity[j]) <= g.fastest[j]:
            return _trip(g, OVERSPEED, j, m.velocity[j])
        past = max(g.lower[j] - m.position[j], m.position[j] - g.upper[j], 0.0)
        g.excess[j] = min(g.excess[j], past)
        if not past <= g.margin[j] + g.excess[j]:
            return _trip(g, OVERTRAVEL, j, m.position[j])
    if g.floating:
        upright = max(1 - 2 * (g.state.q[3] ** 2 + g.state.q[4] ** 2), -1.0)
        if not upright >= g.least_upright:
            return _trip(g, TILT, 0, math.acos(upright))
    return _check_timing(g)


@kernel
def _dangling(g: Guards) -> float:
    """The spin of two or more closed soles that all turn fast, as a speed. In the air they do.

    One alone shows nothing: it slaps down as fast at the end of a hurried step.
    """
    soles, slowest = 0, math.inf
    for k in range(len(g.slip)):
        if g.state.closed[k] and g.contacts.declared[k] == 6:
            spin = angular(contact_velocity(g.tree, g.contacts, k))
            soles, slowest = soles + 1, min(slowest, math.sqrt(dot3(spin, spin)))
    return _SOLE_LEVER * max(slowest - _ROCKING, 0.0) if soles > 1 else 0.0


def finish(g: Guards, shaper: Shaper, solved: bool) -> int:
    """After the QP: its failures and the contacts' slip. If both are clear, write the command."""
    g.unsolved = max(g.unsolved - _FORGIVEN, 0.0) if solved else g.unsolved + 1
    if g.unsolved > g.max_unsolved:
        return _trip(g, UNSOLVED, 0, g.unsolved)
    dt, dangling = g.measured.dt, _dangling(g)
    kept = _SLIP_MEMORY / (_SLIP_MEMORY + dt)
    for k in range(len(g.slip)):
        velocity = contact_velocity(g.tree, g.contacts, k)
        speed = max(math.sqrt(dot3(velocity, velocity)) - _CREEP, 0.0) + dangling
        g.slip[k] = kept * g.slip[k] + dt * speed
        if g.slip[k] < 1e-9 or not g.state.closed[k]:
            g.slip[k] = 0.0
        if g.slip[k] > g.max_slip:
            return _trip(g, SLIP, k, g.slip[k])
    shape(shaper, solved)
    return CLEAR
