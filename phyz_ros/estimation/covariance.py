"""The covariance of an inertial filter's error, with its time step and its scalar update."""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Matrix,
    Row,
    Rows,
    Struct,
    Vector,
    inline,
    kernel,
    lanes,
    padded,
    row,
    zeros,
)

# Where the errors of position, velocity, rotation, the two biases and the feet start.
P, V, TURN, GYRO_BIAS, ACCEL_BIAS, FEET = range(0, 18, 3)


class Covariance(Struct):
    """`correction` gathers the estimate of the error, until the filter moves it into its state."""

    size: int
    matrix: Matrix
    row: Vector  # of the next measurement, H
    gain: Vector
    correction: Vector

    def __init__(self, size: int) -> None:
        self.size, self.matrix = size, zeros(size, padded(size))
        self.row, self.gain, self.correction = (zeros(padded(size)) for _ in range(3))


@kernel
def restart_entry(c: Covariance, i: int, variance: float) -> None:
    """Make one error independent of all others."""
    for j in range(c.size):
        c.matrix[i, j] = c.matrix[j, i] = 0.0
    c.matrix[i, i] = variance


@inline
def _turned(A: Matrix, first: int, j: int, axes: Rows, k: int) -> Row:
    """Row k of the rotation with these axes, times the three rows of A from `first`."""
    return (
        A[first, lanes(j)] * axes[0, k]
        + A[first + 1, lanes(j)] * axes[1, k]
        + A[first + 2, lanes(j)] * axes[2, k]
    )


@kernel
def _transition(c: Covariance, axes: Rows, felt: Row, dt: float) -> None:
    """A = F A, for p' = v, v' = turn x felt - R b_a and turn' = -R b_g."""
    A = c.matrix
    for j in range(0, c.size, LANES):
        for k in range(3):
            after, before = (k + 1) % 3, (k + 2) % 3
            first, second = A[TURN + after, lanes(j)], A[TURN + before, lanes(j)]
            tilt = first * felt[before] - second * felt[after]
            rate = tilt - _turned(A, ACCEL_BIAS, j, axes, k)
            A[P + k, lanes(j)] = A[P + k, lanes(j)] + A[V + k, lanes(j)] * dt
            A[V + k, lanes(j)] = A[V + k, lanes(j)] + rate * dt
        for k in range(3):
            A[TURN + k, lanes(j)] = A[TURN + k, lanes(j)] - _turned(A, GYRO_BIAS, j, axes, k) * dt


@kernel
def propagate(c: Covariance, axes: Rows, felt: Row, walk: Vector, dt: float) -> None:
    """C = F C F^T + diag(walk) dt, for an IMU with these axes that feels this acceleration."""
    A = c.matrix
    _transition(c, axes, felt, dt)
    for i in range(GYRO_BIAS):  # transpose: the other rows and columns are still symmetric
        for j in range(i + 1, c.size):
            A[i, j], A[j, i] = A[j, i], A[i, j]
    _transition(c, axes, felt, dt)
    for i in range(GYRO_BIAS):  # any asymmetry from rounding would grow without bound
        for j in range(i + 1, c.size):
            A[j, i] = A[i, j]
    for i in range(c.size):
        A[i, i] += walk[i] * dt


@kernel
def observe(c: Covariance, residual: float, variance: float) -> None:
    """Take in `residual = row . error + noise`, and clear `row`."""
    A, gain = c.matrix, c.gain
    for j in range(0, c.size, LANES):
        gain[lanes(j)] = row()
    for i in range(c.size):
        if c.row[i] != 0:
            for j in range(0, c.size, LANES):
                gain[lanes(j)] = gain[lanes(j)] + A[i, lanes(j)] * c.row[i]
    for i in range(c.size):
        if c.row[i] != 0:
            variance += c.row[i] * gain[i]
            residual -= c.row[i] * c.correction[i]
            c.row[i] = 0.0
    scale = 1.0 / np.sqrt(variance)
    for j in range(0, c.size, LANES):
        gain[lanes(j)] = gain[lanes(j)] * scale
    for j in range(0, c.size, LANES):
        part = gain[lanes(j)]
        c.correction[lanes(j)] = c.correction[lanes(j)] + part * (residual * scale)
        for i in range(c.size):
            A[i, lanes(j)] = A[i, lanes(j)] - part * gain[i]
