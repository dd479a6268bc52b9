"""Weighted least squares over the stretches, and how far its result can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear, minimize

from phyz_ros.arrays import Array
from phyz_ros.offline.identify.prediction import Predictor
from phyz_ros.offline.identify.stretches import Stretch
from phyz_ros.offline.identify.unknowns import Unknowns

# A model's own errors repeat from one stretch to the next, so more than these add no certainty.
_INDEPENDENT = 25
_TAILS = 8.0  # degrees of freedom of a stretch's Student distribution: a push or a slip is rare
_LEAST_NOISE = 1e-4, 1e-4  # of torques, as a share of their limits, and of velocities
_MOST_STEPS = 20
_MOST_DAMPING = 64.0  # times the prior, and far below the precision of a determined value
_SETTLED = 0.3  # the last step, in standard errors


class Fit(NamedTuple):
    """The values of `Unknowns`, and their covariance."""

    values: Array
    covariance: Array
    unbounded: Array  # to first order, the values if masses and friction could be negative
    settled: bool


def _weights(stretches: Sequence[Stretch], errors: Array, slopes: Array) -> tuple[Array, float]:
    """For each error, from the likeliest noise; and that of velocities over that of torques."""
    sizes = np.array([len(stretch.modes) for stretch in stretches])
    sensitivity = np.sum(slopes**2, axis=1)

    def spreads(logs: Array) -> tuple[Array, Array]:
        variance = np.exp(2 * logs[0]) * sensitivity + np.exp(2 * logs[1])
        return variance, np.add.reduceat(errors**2 / variance, np.cumsum(sizes) - sizes)

    def unlikeliness(logs: Array) -> float:
        variance, squares = spreads(logs)
        return float(np.log(variance).sum() + (_TAILS + sizes) @ np.log1p(squares / _TAILS))

    bounds = [(np.log(least), 5.0) for least in _LEAST_NOISE]
    logs = minimize(unlikeliness, [-4, -4], method="Powell", bounds=bounds).x
    variance, squares = spreads(logs)
    robust = np.repeat(np.minimum((_TAILS + sizes) / (_TAILS + squares), 1.0), sizes)
    share = min(_INDEPENDENT / len(stretches), 1.0)
    return np.sqrt(robust / variance * share), float(np.exp(logs[1] - logs[0]))


def _torque_errors(
    stretches: Sequence[Stretch], errors: Array, slopes: Array, ratio: float
) -> Array:
    """The likeliest error of each stretch's torques, as a share of their limits."""
    edges = np.cumsum([len(stretch.modes) for stretch in stretches])[:-1]
    found = []
    for error, G in zip(np.split(errors, edges), np.split(slopes, edges), strict=True):
        found.append(G.T @ np.linalg.solve(G @ G.T + ratio**2 * np.eye(len(G)), error))
    return np.array(found)


def _bounded_step(triangle: Array, aim: Array, room: Array, damping: float) -> Array:
    count = len(aim)
    A, b = np.vstack([triangle, np.sqrt(damping) * np.eye(count)]), np.r_[aim, np.zeros(count)]
    return np.array(lsq_linear(A, b, (room, np.inf), "bvls", max_iter=10 * count).x)


def fit(
    predictor: Predictor, unknowns: Unknowns, stretches: Sequence[Stretch], friction: bool
) -> Fit:
    """Bounded Gauss-Newton steps, with the noise estimated anew before each.

    The errors are nearly linear in the values, so a few are enough. A weak prior keeps x near zero.
    Plain least squares would add inertia just to quieten the noise of the torques. As in total
    least squares, the Jacobian is therefore taken with their likeliest errors removed.
    """

    def errors_at(x: Array) -> Array:
        return np.concatenate(predictor.errors(stretches, unknowns.values(x)))

    x = np.maximum(unknowns.lower, 0.0)
    prior = np.ones(len(unknowns.given))
    free = np.ones(len(x), dtype=bool)
    free[unknowns.dry] = free[unknowns.viscous] = friction
    errors = errors_at(x)
    step = np.zeros(len(x))
    length = np.inf
    damping = 0.0
    by_torque = predictor.jacobian(stretches, x, np.zeros((len(stretches), 1)))[1]
    for _ in range(_MOST_STEPS):
        prior[unknowns.slow] = 1 / unknowns.slow_spread(unknowns.values(x))
        weights, ratio = _weights(stretches, errors, by_torque)
        offsets = -_torque_errors(stretches, errors, by_torque, ratio)
        J, by_torque = predictor.jacobian(stretches, x, offsets)
        weights = np.r_[weights, prior]
        J = weights[:, None] * np.vstack([J, np.eye(len(x))])[:, free]
        residual = weights * np.r_[errors, x]
        room = (unknowns.lower - x)[free]
        orthogonal, triangle = np.linalg.qr(J)
        aim = -residual @ orthogonal
        step[free] = _bounded_step(triangle, aim, room, damping)
        last, length = length, float(np.linalg.norm(triangle @ step[free]))
        if length > 0.7 * last:  # it is wandering where the data says nothing
            damping = min(max(4 * damping, 1.0), _MOST_DAMPING)
        for share in 0.5 ** np.arange(8):
            trial = np.maximum(x + share * step, unknowns.lower)
            reached = errors_at(trial)
            if np.linalg.norm(weights * np.r_[reached, trial]) < 1.2 * np.linalg.norm(residual):
                aim = aim - triangle @ (trial - x)[free]
                x, errors = trial, reached
                break
        else:
            break
        if length < _SETTLED:
            break
    values = unknowns.values(x)
    root = unknowns.derivatives(x)[0][:, free] @ np.linalg.inv(triangle)
    return Fit(values, root @ root.T, values + root @ aim, length < _SETTLED)
