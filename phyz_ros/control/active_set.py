"""A starting point for OSQP: dual active-set steps (Goldfarb and Idnani) on the whitened QP.

The solution is z = sum of multiplier[r] B[r] over the active rows, where a multiplier is positive
at a lower bound and negative at an upper one. The steps begin from the last cycle's active rows.
"""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Indices,
    Matrix,
    Struct,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
    row,
    zeros,
)
from phyz_ros.control.signals import INFEASIBLE, NOT_CONVERGED, SOLVED
from phyz_ros.control.whitening import Whitened
from phyz_ros.dynamics.dense import inner

_VIOLATED = 1e-9
_DEPENDENT = 1e-13  # squared distance of a unit row from the span of the active ones


class ActiveSet(Struct):
    """The active rows, each signed so that it is a lower bound, and their Gram matrix's factor."""

    size: int
    member: Indices
    sign: Vector
    weight: Vector  # |multiplier|
    L: Matrix
    direction: Vector
    z: Vector
    multiplier: Vector  # of every row

    def __init__(self, qp: Whitened) -> None:
        most = 2 * qp.count + 1
        super().__init__(member=indices([0] * most), L=zeros(most, most), z=zeros(qp.B.shape[1]))
        self.sign, self.weight, self.direction = (zeros(most) for _ in range(3))
        self.multiplier = zeros(len(qp.lower))


@inline
def _bound(qp: Whitened, r: int, sign: float) -> float:
    return float(qp.lower[r] if sign > 0 else -qp.upper[r])


@kernel
def _extend(qp: Whitened, s: ActiveSet, r: int, sign: float) -> float:
    """Write row r after the last active one. Returns its squared distance from their span."""
    k, L = s.size, s.L
    pivot = inner(qp.B[r], qp.B[r], qp.count) + qp.soft[r] ** 2
    for i in range(k):
        entry = inner(qp.B[r], qp.B[s.member[i]], qp.count) * sign * s.sign[i]
        for j in range(i):
            entry -= L[k, j] * L[i, j]
        L[k, i] = entry / L[i, i]
        pivot -= L[k, i] ** 2
    s.member[k], s.sign[k], L[k, k] = r, sign, np.sqrt(max(pivot, 1e-30))
    return pivot if k + 1 < len(s.member) else 0.0


@kernel
def _back_substitute(s: ActiveSet, x: Vector, y: Vector) -> None:
    """x = L^-T y."""
    for i in range(s.size - 1, -1, -1):
        entry = y[i]
        for j in range(i + 1, s.size):
            entry -= s.L[j, i] * x[j]
        x[i] = entry / s.L[i, i]


@kernel
def _drop(qp: Whitened, s: ActiveSet, k: int) -> None:
    size, s.size = s.size, k
    for i in range(k + 1, size):
        _extend(qp, s, s.member[i], s.sign[i])
        s.weight[i - 1] = s.weight[i]
        s.size += 1


@kernel
def _settle(qp: Whitened, s: ActiveSet) -> None:
    """Meet the active rows exactly, dropping any that would have to pull."""
    while True:
        for i in range(s.size):
            entry = _bound(qp, s.member[i], s.sign[i])
            for j in range(i):
                entry -= s.L[i, j] * s.weight[j]
            s.weight[i] = entry / s.L[i, i]
        _back_substitute(s, s.weight, s.weight)
        worst, least = -1, 0.0
        for i in range(s.size):
            if s.weight[i] < least:
                worst, least = i, s.weight[i]
        if worst < 0:
            return
        _drop(qp, s, worst)


@kernel
def _most_violated(qp: Whitened, s: ActiveSet) -> tuple[int, float, float]:
    """Write z and the multipliers. Returns the worst inactive row or -1, its sign and excess."""
    for r in range(len(s.multiplier)):
        s.multiplier[r] = 0.0
    for i in range(s.size):
        s.multiplier[s.member[i]] = s.sign[i] * max(s.weight[i], 1e-300)
    for j in range(0, qp.count, LANES):
        z = row()
        for i in range(s.size):
            z = z + qp.B[s.member[i], lanes(j)] * (s.sign[i] * s.weight[i])
        s.z[lanes(j)] = z
    worst, sign, excess = -1, 0.0, _VIOLATED
    for r in range(len(s.multiplier)):
        value = inner(qp.B[r], s.z, qp.count) if s.size else 0.0
        below, above = qp.lower[r] - value, value - qp.upper[r]
        if max(below, above) > excess and s.multiplier[r] == 0.0:
            worst, sign, excess = r, 1.0 if below > above else -1.0, max(below, above)
    return worst, sign, excess


@kernel
def _add(qp: Whitened, s: ActiveSet, r: int, sign: float, excess: float) -> int:
    """Push until row r is met, dropping rows that let go. Returns the steps, or 0 on failure."""
    weight, steps = 0.0, 0
    while True:
        steps += 1
        pivot = _extend(qp, s, r, sign)
        _back_substitute(s, s.direction, s.L[s.size])
        step, blocking = excess / pivot if pivot > _DEPENDENT else np.inf, -1
        for i in range(s.size):
            if s.direction[i] > 1e-9 and s.weight[i] < step * s.direction[i]:
                step, blocking = s.weight[i] / s.direction[i], i
        if not step < np.inf:
            return 0
        for i in range(s.size):
            s.weight[i] -= step * s.direction[i]
        weight, excess = weight + step, excess - step * pivot
        if blocking < 0:
            s.weight[s.size] = weight
            s.size += 1
            return steps
        _drop(qp, s, blocking)


@kernel
def solve_active_set(qp: Whitened, s: ActiveSet) -> int:
    """Run to completion, or to a cap on the steps. Returns a status."""
    size, s.size = s.size, 0
    for i in range(size):
        r, sign = s.member[i], s.sign[i]
        if _bound(qp, r, sign) > -1e20 and _extend(qp, s, r, sign) > 1e-9:
            s.size += 1
    _settle(qp, s)
    steps = 0
    while steps < 3 * len(s.multiplier):
        r, sign, excess = _most_violated(qp, s)
        if r < 0:
            return SOLVED
        taken = _add(qp, s, r, sign, excess)
        if not taken:
            s.size = 0
            return INFEASIBLE
        steps += taken
    s.size = 0
    return NOT_CONVERGED
