"""The last stage of a cycle: the bounds on the torque, and the targets for a driver's own PD."""

import math

from phyz_ros.arrays import Array
from phyz_ros.compiled import Matrix, Struct, Vector, inline, kernel, zeros
from phyz_ros.control.signals import Solution
from phyz_ros.estimation.measurements import Measurements
from phyz_ros.model.configured import JointLimits
from phyz_ros.params.schema import Params


class Output:
    """One command, in the order of `joint_names`. Its arrays are the caller's to keep."""

    __slots__ = ("_rows",)

    def __init__(self, rows: Array) -> None:
        self._rows = rows

    @property
    def torque(self) -> Array:
        """Finite and within the limits, N m or N."""
        return self._rows[0]

    @property
    def position(self) -> Array:
        """Position targets, for `output.mode: joint_state`."""
        return self._rows[1]

    @property
    def velocity(self) -> Array:
        """Velocity targets, for `output.mode: joint_state`."""
        return self._rows[2]


class Shaper(Struct):
    """Turns the QP's solution into the command. `rows` is the last: torque, position, velocity."""

    measured: Measurements
    solution: Solution
    applied: Vector  # the controller's note of what was sent
    rows: Matrix
    effort: Vector
    lower: Vector
    upper: Vector
    scale: Vector
    carry: Vector  # what is left of the torque step that new parameters would have made
    retuned: bool
    taking_over: bool  # the next command is the first after a silence
    period: float
    rise_time: float
    retune_time: float
    leak_time: float
    position_offset: float
    velocity_offset: float

    def __init__(
        self, measured: Measurements, solution: Solution, applied: Array, scale: Array
    ) -> None:
        count = len(scale)
        vectors = {name: zeros(count) for name in ("effort", "lower", "upper", "carry")}
        super().__init__(**vectors, measured=measured, solution=solution, rows=zeros(3, count))
        self.applied, self.scale = applied, scale

    def retune(self, limits: JointLimits, params: Params) -> None:
        """Take new limits and parameters, and fade their effect on the torque in."""
        self.effort[:], self.lower[:], self.upper[:] = limits.effort, limits.lower, limits.upper
        self.period, self.leak_time = 1 / params.rate, params.output.leak_time
        self.rise_time, self.retune_time = params.safety.torque_rise_time, params.safety.retune_time
        self.position_offset = params.output.max_position_offset
        self.velocity_offset = params.output.max_velocity_offset
        self.retuned = True

    def start(self, sending: bool) -> None:
        """Begin from the measured state, and from the last command if `sending` already."""
        self.rows[1], self.rows[2] = self.measured.position, self.measured.velocity
        self.carry[:], self.retuned, self.taking_over = 0.0, False, not sending


@inline
def _within(value: float, centre: float, reach: float) -> float:
    """`value`, at most `reach` from `centre`. NaN gives `centre`."""
    return centre if math.isnan(value) else min(max(value, centre - reach), centre + reach)


@inline
def _inherited(s: Shaper, j: int) -> float:
    """The torque to start from: the measured effort, so that a standing robot does not sag.

    Only its part between zero and the QP's torque counts, so a wrong reading cannot kick.
    """
    half = 0.5 * s.solution.torque[j]
    return (
        0.0 if math.isnan(s.measured.effort[j]) else _within(s.measured.effort[j], half, abs(half))
    )


@kernel
def _integrate_targets(s: Shaper, dt: float, solved: bool) -> None:
    """Follow the QP's acceleration, leaking back to the measured state and staying near it."""
    m, acceleration, kept = s.measured, s.solution.acceleration, s.leak_time / (s.leak_time + dt)
    for j in range(len(s.effort)):
        position, velocity = m.position[j], m.velocity[j]
        change = dt * acceleration[len(acceleration) - len(s.effort) + j] if solved else 0.0
        speed = velocity + kept * (s.rows[2, j] - velocity) + change
        speed = _within(speed, velocity, s.velocity_offset * s.scale[j])
        target = position + kept * (s.rows[1, j] - position) + dt * speed
        target = min(max(target, s.lower[j]), s.upper[j])
        s.rows[1, j] = _within(target, position, s.position_offset * s.scale[j])
        s.rows[2, j] = speed


@kernel
def shape(s: Shaper, solved: bool) -> None:
    """Write the command: the QP's torque, bounded in rate and then in size. Unsolved, hold it."""
    dt = max(s.measured.dt, s.period)
    kept = s.retune_time / (s.retune_time + dt)
    for j in range(len(s.effort)):
        torque = last = _inherited(s, j) if s.taking_over else s.rows[0, j]
        if solved:
            s.carry[j] = last - s.solution.torque[j] if s.retuned else kept * s.carry[j]
            if abs(s.carry[j]) < 1e-12:
                s.carry[j] = 0.0  # it would decay into denormal numbers, which are slow
            torque = _within(
                s.solution.torque[j] + s.carry[j], last, s.effort[j] * dt / s.rise_time
            )
        s.rows[0, j] = s.applied[j] = _within(torque, 0.0, s.effort[j])
    s.retuned &= not solved
    s.taking_over = False
    _integrate_targets(s, dt, solved)
