"""Small dense linear algebra, sixteen columns at a time.

Matrices come from `workspace`, which pads both extents. A routine may fill the padding of its
result with anything, and never lets padding reach the entries that count.
"""

from typing import Any

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Matrix,
    Row,
    Vector,
    inline,
    kernel,
    lanes,
    row,
    select,
    splat,
    total,
    zeros,
)

PANEL = 2 * LANES


def workspace(rows: int, columns: int) -> Matrix:
    """A padded matrix of zeros. A row of lanes may start at any of its `columns`."""
    return zeros(rows + -rows % 4, columns + -columns % PANEL + LANES)


@inline
def one_hot(lane: int) -> Row:
    """One in `lane`, if that is 0 to 7, and zero elsewhere."""
    return row(
        1.0 * (lane == 0), 1.0 * (lane == 1), 1.0 * (lane == 2), 1.0 * (lane == 3),
        1.0 * (lane == 4), 1.0 * (lane == 5), 1.0 * (lane == 6), 1.0 * (lane == 7),
    )  # fmt: skip


@kernel
def is_finite(values: Vector) -> bool:
    """Whether no entry is NaN or infinite."""
    finite = True
    for k in range(len(values)):
        finite &= abs(values[k]) < np.inf
    return finite


@inline
def copy(to: Vector, source: Vector) -> None:
    """to[:] = source, as far as both reach."""
    for k in range(min(len(to), len(source))):
        to[k] = source[k]


@kernel
def clear(A: Matrix, rows: int) -> None:
    """A[:rows] = 0."""
    for i in range(rows):
        for j in range(0, A.shape[1], LANES):
            A[i, lanes(j)] = 0.0


@inline
def inner(a: Vector, b: Vector, width: int) -> Any:
    """a . b, for vectors whose padding multiplies to zero."""
    sums = splat(0.0)
    for j in range(0, width, LANES):
        sums = sums + a[lanes(j)] * b[lanes(j)]
    return total(sums)


@inline
def _put(C: Vector, j: int, left: Row, right: Row, sign: float, add: bool) -> None:
    C[lanes(j)] = left * sign + (C[lanes(j)] if add else splat(0.0))
    C[lanes(j + LANES)] = right * sign + (C[lanes(j + LANES)] if add else splat(0.0))


@inline
def _product(
    C: Matrix, A: Matrix, B: Matrix, shape: tuple[int, int, int], sign: float, add: bool, flip: bool
) -> None:
    """Each tile of C, four rows by a panel, is summed in eight registers."""
    rows, depth, width = shape
    for i in range(0, rows, 4):
        for j in range(0, width, PANEL):
            l0 = l1 = l2 = l3 = r0 = r1 = r2 = r3 = splat(0.0)
            for k in range(depth):
                left, right = B[k, lanes(j)], B[k, lanes(j + LANES)]
                if flip:
                    a0, a1, a2, a3 = A[k, i], A[k, i + 1], A[k, i + 2], A[k, i + 3]
                else:
                    a0, a1, a2, a3 = A[i, k], A[i + 1, k], A[i + 2, k], A[i + 3, k]
                l0, l1, l2, l3 = l0 + left * a0, l1 + left * a1, l2 + left * a2, l3 + left * a3
                r0, r1, r2, r3 = r0 + right * a0, r1 + right * a1, r2 + right * a2, r3 + right * a3
            _put(C[i], j, l0, r0, sign, add)
            _put(C[i + 1], j, l1, r1, sign, add)
            _put(C[i + 2], j, l2, r2, sign, add)
            _put(C[i + 3], j, l3, r3, sign, add)


@kernel
def product(
    C: Matrix, A: Matrix, B: Matrix, rows: int, depth: int, width: int, sign: float, add: bool
) -> None:
    """C = sign A B, or with `add` C += sign A B, for A of rows x depth and B of depth x width."""
    _product(C, A, B, (rows, depth, width), sign, add, False)


@kernel
def transposed_product(
    C: Matrix, A: Matrix, B: Matrix, rows: int, depth: int, width: int, sign: float, add: bool
) -> None:
    """Like `product`, with A^T in place of A."""
    _product(C, A, B, (rows, depth, width), sign, add, True)


@inline
def _eliminate(X: Matrix, U: Matrix, k: int, j: int, left: Row, right: Row) -> None:
    """X[k] = (left, right) - sum of U[i, k] X[i] over i < k, on the panel at column j."""
    for i in range(k):
        left, right = left - X[i, lanes(j)] * U[i, k], right - X[i, lanes(j + LANES)] * U[i, k]
    X[k, lanes(j)], X[k, lanes(j + LANES)] = left, right


@kernel
def inverse_factor(R: Matrix, U: Matrix, A: Matrix, n: int, floor: Any) -> Any:
    """Lower triangular R with A^-1 = R^T R, through the Cholesky factor A = U^T U.

    Returns the least ratio of a pivot to `floor` plus its entry of A's diagonal. Unless that is
    well above rounding error, A is singular and R is meaningless.
    """
    least = 1.0
    for k in range(n):
        own = k - k % PANEL
        for j in range(own, n, PANEL):
            _eliminate(U, U, k, j, A[k, lanes(j)], A[k, lanes(j + LANES)])
        for j in range(0, own + 1, PANEL):
            _eliminate(R, U, k, j, one_hot(k - j), one_hot(k - j - LANES))
        ratio = U[k, k] / (A[k, k] + floor)
        least = select(ratio < least, ratio, least)
        scale = 1.0 / np.sqrt(U[k, k])
        for j in range(own, n, LANES):
            U[k, lanes(j)] = U[k, lanes(j)] * scale
        for j in range(0, k + 1, LANES):
            R[k, lanes(j)] = R[k, lanes(j)] * scale
    return least


@kernel
def transpose(T: Matrix, A: Matrix, rows: int, columns: int) -> None:
    """T = A^T, for A of rows x columns."""
    for i in range(rows):
        for j in range(columns):
            T[j, i] = A[i, j]


@kernel
def trace(A: Matrix, n: int) -> Any:
    """The sum of the first n entries of the diagonal."""
    result = 0.0
    for k in range(n):
        result = result + A[k, k]
    return result
