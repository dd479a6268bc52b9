"""Inverses of a Delassus matrix, which redundant contacts or straight knees make singular."""

from typing import Any

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Matrix,
    Struct,
    Vector,
    kernel,
    lanes,
    select,
    splat,
    surely,
    zeros,
)
from phyz_ros.dynamics.dense import (
    inverse_factor,
    product,
    trace,
    transpose,
    transposed_product,
    workspace,
)

# A pivot below this share of its diagonal entry is rounding error: its row is redundant.
RANK_TOLERANCE = 1e-10


class Inversion(Struct):
    """A symmetric positive semi-definite `matrix`, its `inverse`, and room to compute that."""

    matrix: Matrix
    inverse: Matrix
    factor: Matrix
    cholesky: Matrix
    first: Matrix
    second: Matrix
    scale: Vector

    def __init__(self, size: int) -> None:
        names = "matrix", "inverse", "factor", "cholesky", "first", "second"
        super().__init__(scale=zeros(size), **{name: workspace(size, size) for name in names})


@kernel
def invert(s: Inversion, inverse: Matrix, A: Matrix, n: int, floor: Any) -> Any:
    """The inverse of a positive definite A. Returns what `inverse_factor` does."""
    least = inverse_factor(s.factor, s.cholesky, A, n, floor)
    transposed_product(inverse, s.factor, s.factor, n, n, n, 1.0, False)
    return least


@kernel
def _rank_factor(s: Inversion, Lt: Matrix, rest: Matrix, n: int, floor: Any) -> int:
    """W = L L^T by Cholesky with diagonal pivoting. Returns the number of columns of L.

    That is the rank of W. A trace cannot stop there, and gets zeros in the columns past it.
    """
    for i in range(n):
        s.scale[i] = 1.0 / (s.matrix[i, i] + floor)
        for j in range(0, n, LANES):
            rest[i, lanes(j)] = s.matrix[i, lanes(j)]
    for k in range(n):
        best, chosen, pivot = RANK_TOLERANCE, -1.0, 1.0
        for i in range(n):
            ratio = rest[i, i] * s.scale[i]
            better = ratio > best
            best, chosen = select(better, ratio, best), select(better, 1.0 * i, chosen)
            pivot = select(better, rest[i, i], pivot)
        if surely(chosen < 0.0):
            return k
        scale = 1.0 / np.sqrt(pivot)
        for j in range(0, n, LANES):
            column = splat(0.0)
            for i in range(n):
                column = column + rest[i, lanes(j)] * select(chosen == 1.0 * i, 1.0, 0.0)
            Lt[k, lanes(j)] = column * scale
        for i in range(n):
            for j in range(0, n, LANES):
                rest[i, lanes(j)] = rest[i, lanes(j)] - Lt[k, lanes(j)] * Lt[k, i]
    return n


@kernel
def pseudo_invert(s: Inversion, n: int) -> bool:
    """The Moore-Penrose inverse, W^+ = L (L^T L)^-2 L^T. Returns whether W may be singular."""
    floor = 1e-6 * trace(s.matrix, n) / max(n, 1) + 1e-30
    if surely(invert(s, s.inverse, s.matrix, n, floor) > 1e-6):
        return False
    Lt, L, gram = s.first, s.second, s.inverse
    rank = _rank_factor(s, Lt, s.second, n, floor)
    transpose(L, Lt, rank, n)
    transposed_product(gram, L, L, rank, n, rank, 1.0, False)
    for k in range(rank):
        gram[k, k] = select(gram[k, k] > 0.0, gram[k, k], 1.0)
    invert(s, gram, gram, rank, 0.0)
    product(s.second, gram, Lt, rank, rank, n, 1.0, False)
    transposed_product(s.inverse, s.second, s.second, n, rank, n, 1.0, False)
    return True


@kernel
def damped_invert(s: Inversion, n: int, least: float) -> float:
    """W^-1 while W's eigenvalues are above `least`, fading smoothly to zero along those below.

    Returns 1 / trace(W^-1), which is within a factor n below the least eigenvalue. With d the
    amount by which that falls short of `least`, G = (W + d)^-1 W (W + d)^-1 vanishes on the null
    space, and the Newton step 2 G - G W G takes the damping back out of the other directions.
    """
    W, G = s.matrix, s.inverse
    regular = invert(s, G, W, n, 0.0) > 0.0
    eigenvalue = 1.0 / trace(G, n) if regular else 0.0
    if eigenvalue >= least:
        return eigenvalue
    for i in range(n):
        for j in range(0, n, LANES):
            s.first[i, lanes(j)] = W[i, lanes(j)]
        s.first[i, i] += least - eigenvalue
    invert(s, s.first, s.first, n, 0.0)
    product(s.second, W, s.first, n, n, n, 1.0, False)
    product(s.cholesky, s.first, s.second, n, n, n, 1.0, False)
    product(s.second, W, s.cholesky, n, n, n, -1.0, False)
    for i in range(n):
        s.second[i, i] += 2.0
    product(G, s.cholesky, s.second, n, n, n, 1.0, False)
    return eigenvalue
