"""Impulses that obey Coulomb's law exactly, and the adjoint of solving for them.

With u = A x + b the velocities that the impulses x leave, each contact satisfies
x = P(x - r u) (Alart and Curnier, 1991). P keeps a positive normal part, and cuts the tangential
part to `friction` times that. The equation is solved by Newton's method, whose matrix
K = 1 - D + r D A, with D = P', is also that of the implicit-function theorem.

Where Newton's method fails, proximal steps lead up to it: each adds s (x - last x) to u.
"""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Indices,
    Matrix,
    Struct,
    Tensor,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
    zeros,
)
from phyz_ros.dynamics.dense import transpose, workspace

SOLVED, UNCONVERGED, SINGULAR, CROWDED, DIVERGED = range(5)
_TOLERANCE = 1e-12  # of the equation, relative to the largest impulse
_LEAST_PIVOT = 1e-13  # the rows of K have entries near one
_PATIENCE = 8  # Newton steps before a shorter proximal step is tried


class Coulomb(Struct):
    """One problem. Contact c has entries 3 c to 3 c + 2: two tangential, then the normal."""

    count: int
    friction: float
    max_iterations: int
    iterations: int
    held: Indices  # 1 for a contact that sticks whatever that takes
    A: Matrix
    b: Vector
    impulse: Vector
    anchor: Vector  # the last proximal step's impulses
    velocity: Vector
    residual: Vector
    rate: Vector  # r
    slope: Tensor  # D
    slip: Vector  # the derivative of P in the coefficient of friction
    K: Matrix
    flipped: Matrix

    def __init__(self, capacity: int) -> None:
        m = 3 * capacity
        super().__init__(held=indices([0] * capacity), rate=zeros(capacity))
        self.A, self.K, self.flipped = (workspace(m, m) for _ in range(3))
        self.slope = zeros(capacity, 3, 3)
        for name in "b", "impulse", "anchor", "velocity", "residual", "slip":
            setattr(self, name, zeros(m + LANES))


@inline
def _project(p: Coulomb, c: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """P, and its derivatives, for a contact that is sticking, open or sliding."""
    D = p.slope[c]
    limit = p.friction * z
    size = np.sqrt(x * x + y * y)
    for i in range(3):
        D[i, 0] = D[i, 1] = D[i, 2] = p.slip[3 * c + i] = 0.0
    if p.held[c] or (z > 0 and size < limit):
        D[0, 0] = D[1, 1] = D[2, 2] = 1.0
        return x, y, z
    if z <= 0:
        return 0.0, 0.0, 0.0
    size += 1e-300
    x, y, cut = x / size, y / size, limit / size
    D[0, 0], D[0, 1], D[0, 2] = cut * y * y, -cut * x * y, p.friction * x
    D[1, 0], D[1, 1], D[1, 2] = -cut * x * y, cut * x * x, p.friction * y
    D[2, 2] = 1.0
    p.slip[3 * c], p.slip[3 * c + 1] = z * x, z * y
    return limit * x, limit * y, z


@kernel
def _evaluate(p: Coulomb, shift: float) -> float:
    """The residual x - P(x - r u). Returns its relative size."""
    m, x, u = 3 * p.count, p.impulse, p.velocity
    for j in range(0, m, LANES):
        sums = p.b[lanes(j)] + (x[lanes(j)] - p.anchor[lanes(j)]) * shift
        for i in range(m):
            sums = sums + p.A[i, lanes(j)] * x[i]
        u[lanes(j)] = sums
    error, scale = 0.0, 1e-300
    for c in range(p.count):
        i, j, k = 3 * c, 3 * c + 1, 3 * c + 2
        r = p.rate[c] = 3.0 / (p.A[i, i] + p.A[j, j] + p.A[k, k] + 3.0 * shift)
        first, second, normal = _project(p, c, x[i] - r * u[i], x[j] - r * u[j], x[k] - r * u[k])
        p.residual[i], p.residual[j], p.residual[k] = x[i] - first, x[j] - second, x[k] - normal
        for entry in range(i, i + 3):
            error += abs(p.residual[entry])
            scale += abs(x[entry]) + r * abs(p.b[entry])
    return error / scale


@kernel
def _linearize(p: Coulomb, shift: float) -> None:
    """K = 1 - D + r D (A + shift), after `_evaluate`."""
    for c in range(p.count):
        D, r, start = p.slope[c], p.rate[c], 3 * c
        for i in range(3):
            for j in range(0, 3 * p.count, LANES):
                mixed = p.A[start, lanes(j)] * D[i, 0] + p.A[start + 1, lanes(j)] * D[i, 1]
                p.K[start + i, lanes(j)] = (mixed + p.A[start + 2, lanes(j)] * D[i, 2]) * r
            for j in range(3):
                p.K[start + i, start + j] += 1.0 * (i == j) - D[i, j] * (1.0 - r * shift)


@kernel
def _eliminate(K: Matrix, x: Vector, m: int) -> bool:
    """x = K^-1 x by Gauss's method with row exchanges, which uses K up. False if K is singular."""
    for k in range(m):
        best, start = k, k - k % LANES
        for i in range(k + 1, m):
            if abs(K[i, k]) > abs(K[best, k]):
                best = i
        if not abs(K[best, k]) > _LEAST_PIVOT:
            return False
        scale = 1.0 / K[best, k]
        x[best], x[k] = x[k], x[best] * scale
        for j in range(start, m, LANES):
            K[best, lanes(j)], K[k, lanes(j)] = K[k, lanes(j)], K[best, lanes(j)] * scale
        for i in range(k + 1, m):
            factor = K[i, k]
            x[i] -= factor * x[k]
            for j in range(start, m, LANES):
                K[i, lanes(j)] = K[i, lanes(j)] - K[k, lanes(j)] * factor
    for k in range(m - 1, 0, -1):
        for i in range(k):
            x[i] -= K[i, k] * x[k]
    return True


@kernel
def _newton(p: Coulomb, shift: float) -> int:
    """At least one step, so that a singular K is noticed even at a solution."""
    error = _evaluate(p, shift)
    for _ in range(_PATIENCE):
        p.iterations += 1
        _linearize(p, shift)
        if not _eliminate(p.K, p.residual, 3 * p.count):
            return SINGULAR if error < _TOLERANCE else UNCONVERGED
        for i in range(3 * p.count):
            p.impulse[i] -= p.residual[i]
        error = _evaluate(p, shift)
        if error < _TOLERANCE:
            return SOLVED
        if p.iterations >= p.max_iterations:
            break
    return UNCONVERGED


@kernel
def solve(p: Coulomb) -> int:
    """The impulses, starting from those that are there. Returns a status."""
    m, typical = 3 * p.count, 0.0
    for i in range(m):
        p.anchor[i] = p.impulse[i]
        typical += p.A[i, i] / m
    p.iterations = 0
    shift, retreat = 0.0, 1e-2 * typical
    while p.iterations < p.max_iterations:
        status = _newton(p, shift)
        if shift == 0 and status != UNCONVERGED:
            return status
        if status == SOLVED:
            for i in range(m):
                p.anchor[i] = p.impulse[i]
            retreat, shift = shift * 0.25, 0.0
        else:
            for i in range(m):
                p.impulse[i] = p.anchor[i]
            shift = shift * 3.0 if shift else retreat
    return UNCONVERGED


@kernel
def solve_adjoint(p: Coulomb, costate: Vector) -> tuple[bool, float]:
    """Turn a gradient in the impulses into that in b, with each contact's regime frozen.

    Returns whether K is regular, and the gradient in the coefficient of friction.
    """
    m, friction = 3 * p.count, 0.0
    for i in range(m):
        p.anchor[i] = p.impulse[i]
    _evaluate(p, 0.0)
    _linearize(p, 0.0)
    transpose(p.flipped, p.K, m, m)
    regular = _eliminate(p.flipped, costate, m)
    for c in range(p.count):
        D = p.slope[c]
        x, y, z = costate[3 * c], costate[3 * c + 1], costate[3 * c + 2]
        friction += p.slip[3 * c] * x + p.slip[3 * c + 1] * y
        for i in range(3):
            costate[3 * c + i] = -p.rate[c] * (D[0, i] * x + D[1, i] * y + D[2, i] * z)
    return regular, friction
