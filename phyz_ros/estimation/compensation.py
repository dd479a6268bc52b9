"""Delay and disturbance compensation, both on the step Jacobians of the cycle before.

`predict` runs before the QP and gives it the state that its torque will meet. `observe` runs once
the command is out: it linearises at the present state and the torque that acts now, and turns
the error of the last prediction into the disturbance estimate.
"""

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.compiled import LANES, Struct, Vector, inline, kernel, padded, zeros
from phyz_ros.dynamics.dense import copy
from phyz_ros.dynamics.integrator import integrate
from phyz_ros.dynamics.stepping import StepWork, sweep
from phyz_ros.estimation.disturbance import Disturbance, learn, speed_of
from phyz_ros.estimation.in_flight import InFlight, mean_torque, send
from phyz_ros.estimation.linear_model import LinearModel, acceleration_near, fit
from phyz_ros.params.schema import Params

_TRACKING_RATE = 100.0  # at which predicted states are drawn to measured ones, 1/s
_LONGEST_GAP = 0.05  # between cycles that a prediction bridges, s
_LARGEST_JUMP = 0.1  # of a position from its prediction, rad or m
_IMPACT = 0.15  # an RMS speed this far from its prediction is no steady force's doing, m/s
_SETTLING = 0.03  # after an impact or a change of contacts, for which nothing is learnt, s
_SLIDING = 0.05  # joint speed at which dry friction is three quarters of its full value


class Compensation(Struct):
    """The estimators' state. `applied` is the torque that was sent, `external` what else acts."""

    delay: float
    predicting: bool
    model: LinearModel
    flight: InFlight
    disturbance: Disturbance
    dry: Vector
    viscous: Vector

    applied: Vector
    external: Vector
    elapsed: float
    continuous: bool  # this cycle follows on from the last
    quiet: float  # time since the last impact or change of contacts
    held: Vector
    measured: Vector  # v, then q
    repeated: bool  # the same to the bit as the last measurement, so no news of the robot
    q: Vector  # the present state: as measured, or filtered if it is carried far ahead
    v: Vector
    tracked: Vector  # the velocity that the disturbance observer expects
    correction: Vector
    mean: Vector
    a: Vector
    dq: Vector

    def __init__(self, step: StepWork, params: Params) -> None:
        n, delay = step.tree.size, params.actuation.delay
        super().__init__(delay=delay, model=LinearModel(step), flight=InFlight(n, delay, step.dt))
        self.disturbance, self.q = Disturbance(step.tree), zeros(step.tree.nq)
        for name in "dry", "viscous", "applied", "external", "v", "tracked", "a", "dq":
            setattr(self, name, zeros(n))
        self.mean, self.correction = zeros(padded(n)), zeros(n + LANES)
        self.predicting = params.compensation.delay and delay > 0
        self.measured = zeros(n + step.tree.nq)
        self.held = zeros(step.held.contacts.count)

    def tune(self, params: Params, effort: Array, friction: tuple[Array, Array]) -> None:
        """Take the values that may change while running."""
        own, d = params.compensation, self.disturbance
        joints = slice(-len(effort), None)
        # An estimate that reacts faster than the loop's delay chases its own echo.
        d.gain = min(own.disturbance_gain, 0.8 / (self.delay + 2 / params.rate)) * own.disturbance
        d.most_fast, d.most_slow = own.max_fast, own.max_slow
        d.most_torque[joints] = own.max_torque_share * effort
        self.dry[joints], self.viscous[joints] = friction
        if not d.gain:
            d.reset()

    def reset(self) -> None:
        """Forget the past."""
        self.disturbance.reset()
        self.model.ready = False
        self.flight.count = 0
        self.applied[:] = 0.0


@inline
def _friction(c: Compensation, i: int, speed: float) -> float:
    return float((c.dry[i] * np.tanh(speed / _SLIDING) if c.dry[i] else 0.0) + c.viscous[i] * speed)


@kernel
def _expect(c: Compensation, age: float, span: float, disturbance: Vector) -> None:
    """The acceleration at the model's offsets in q and v, under the commands of that age."""
    model, n = c.model, len(c.v)
    mean_torque(c.flight, age, span, c.mean)
    for i in range(n):
        friction = _friction(c, i, model.v[i] + model.offset[n + i])
        model.offset[2 * n + i] = c.mean[i] - model.tau[i] + disturbance[i] - friction
    acceleration_near(model, c.a)


@kernel
def _expect_last_step(c: Compensation) -> None:
    for i in range(2 * len(c.v)):
        c.model.offset[i] = 0.0
    _expect(c, c.delay, c.elapsed, c.disturbance.raw)


@kernel
def _filter(c: Compensation, q: Vector, v: Vector) -> None:
    """A long prediction multiplies noise, so it starts from a state that is filtered the more."""
    model, tree = c.model, c.model.step.tree
    share = min(c.elapsed * max(_TRACKING_RATE, 2.0 / c.delay), 1.0)
    _expect_last_step(c)
    for i in range(len(v)):
        c.v[i] = model.v[i] + c.elapsed * c.a[i]
    integrate(tree, model.q, c.v, c.elapsed, c.q)
    if tree.first_joint and c.q[3] * q[3] + c.q[4] * q[4] + c.q[5] * q[5] + c.q[6] * q[6] < 0:
        for k in range(3, 7):
            c.q[k] = -c.q[k]
    for k in range(len(q)):
        c.continuous &= abs(q[k] - c.q[k]) < _LARGEST_JUMP
        c.q[k] += share * (q[k] - c.q[k])
    for i in range(len(v)):
        c.v[i] += share * (v[i] - c.v[i])


@kernel
def _carry(c: Compensation, q: Vector, v: Vector) -> None:
    """Two steps of half the delay, each under the mean of the commands that act during it."""
    model, n = c.model, len(v)
    h = 0.5 * c.delay
    dt = min(model.step.dt, h)
    copy(v, c.v)
    for i in range(n):
        c.dq[i] = 0.0
    for half in range(2):
        for i in range(n):
            model.offset[i] = c.elapsed * c.v[i] + c.dq[i] + 0.5 * (h - dt) * v[i]
            model.offset[n + i] = v[i] - model.v[i]
        _expect(c, (1 - half) * h, h, c.disturbance.used)
        for i in range(n):
            c.dq[i] += h * v[i] + 0.5 * h * (h + dt) * c.a[i]
            v[i] += h * c.a[i]
    integrate(model.step.tree, c.q, c.dq, 1.0, q)


@inline
def _remember(c: Compensation, q: Vector, v: Vector) -> None:
    c.repeated = True
    for k in range(len(c.measured)):
        value = v[k] if k < len(v) else q[k - len(v)]
        c.repeated &= value == c.measured[k]
        c.measured[k] = value


@kernel
def predict(
    c: Compensation, elapsed: float, q: Vector, v: Vector, q_ahead: Vector, v_ahead: Vector
) -> None:
    """From a measured state, the one that the next command will meet, and `external` then."""
    c.elapsed, c.flight.duration[c.flight.newest] = elapsed, elapsed
    _remember(c, q, v)
    c.continuous = c.model.ready and elapsed < max(_LONGEST_GAP, 2.5 * c.model.step.dt)
    if c.predicting and c.continuous:
        _filter(c, q, v)  # which may find a jump
    if c.predicting and c.continuous:
        _carry(c, q_ahead, v_ahead)
    else:
        copy(c.q, q)
        copy(c.v, v)
        copy(q_ahead, q)
        copy(v_ahead, v)
    for i in range(len(v)):
        c.external[i] = c.disturbance.used[i] - _friction(c, i, v_ahead[i])


@kernel
def _track(c: Compensation, closed: Vector) -> bool:
    """Correct the observer's velocity. Returns whether a steady force can explain the error."""
    v = c.measured
    c.quiet = c.quiet + c.elapsed if c.continuous else 0.0
    for e in range(len(closed)):
        if closed[e] != c.held[e]:
            c.quiet = 0.0
        c.held[e] = closed[e]
    if c.quiet > _SETTLING:
        _expect_last_step(c)
        for i in range(len(c.v)):
            c.correction[i] = v[i] - (c.tracked[i] + c.elapsed * c.a[i])
        if not speed_of(c.disturbance, c.model.step.tree, c.correction) < _IMPACT:
            c.quiet = 0.0
    share = min(c.elapsed * _TRACKING_RATE, 1.0) if c.quiet > _SETTLING else 1.0
    for i in range(len(c.v)):
        c.tracked[i] = v[i] - (1.0 - share) * c.correction[i] if share < 1.0 else v[i]
        c.correction[i] *= share
    return c.quiet > _SETTLING and not c.repeated


def observe(c: Compensation, closed: Vector) -> None:
    """After `applied` has gone out."""
    model, step = c.model, c.model.step
    steady = c.disturbance.gain > 0 and _track(c, closed)
    send(c.flight, c.applied, step.dt)
    mean_torque(c.flight, c.delay, step.dt, c.mean)
    copy(model.q, c.q)
    copy(model.v, c.v)
    copy(model.tau, c.mean)
    if c.predicting and c.continuous:
        sweep(step.tree, c.q, c.v)
    fit(model, closed)
    if steady and model.ready:
        learn(c.disturbance, model, c.correction, c.elapsed)
