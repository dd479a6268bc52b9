"""Spatial algebra on rows.

A motion is (linear, angular) and a force is (force, moment), in lanes 0 to 5. A 3-vector is held
twice, as (x, y, z, x, y, z), so that it meets either half of a spatial vector where that lies.
A 6x6 matrix is six rows that hold its columns.
"""

from typing import Any, TypeAlias

import numpy as np

from phyz_ros.compiled import Matrix, Row, Rows, Vector, inline, row, select, total

Square: TypeAlias = tuple[Row, ...]  # a 6x6 matrix as a value, which can stay in registers


@inline
def vector(x: Any, y: Any, z: Any) -> Row:
    """A 3-vector."""
    return row(x, y, z, x, y, z)


@inline
def vector_at(values: Vector, start: int) -> Row:
    """The 3-vector `values[start:start + 3]`."""
    return vector(values[start], values[start + 1], values[start + 2])


@inline
def first_six(values: Vector | Row) -> Row:
    """The spatial vector `values[:6]`."""
    return row(values[0], values[1], values[2], values[3], values[4], values[5])


@inline
def unit(k: int) -> Row:
    """Spatial basis vector k."""
    return row(
        1.0 * (k == 0),
        1.0 * (k == 1),
        1.0 * (k == 2),
        1.0 * (k == 3),
        1.0 * (k == 4),
        1.0 * (k == 5),
    )


@inline
def linear(a: Row) -> Row:
    """The first half of a spatial vector, as a 3-vector."""
    return row(a[0], a[1], a[2], a[0], a[1], a[2], a[6], a[7])


@inline
def angular(a: Row) -> Row:
    """The second half of a spatial vector, as a 3-vector."""
    return row(a[3], a[4], a[5], a[3], a[4], a[5], a[6], a[7])


@inline
def join(first: Row, second: Row) -> Row:
    """The spatial vector with the first half of `first` and the second half of `second`."""
    return row(first[0], first[1], first[2], second[3], second[4], second[5], first[6], first[7])


@inline
def _cycle(a: Row) -> Row:
    return row(a[1], a[2], a[0], a[4], a[5], a[3], a[6], a[7])


@inline
def cross(a: Row, b: Row) -> Row:
    """The cross product of each half."""
    return _cycle(a * _cycle(b) - _cycle(a) * b)


@inline
def dot(a: Row, b: Row) -> Any:
    """The power of a force on a motion."""
    return total(a * b)


@inline
def dot3(a: Row, b: Row) -> Any:
    """The dot product of two 3-vectors."""
    product = a * b
    return product[0] + product[1] + product[2]


@inline
def motion_cross(v: Row, m: Row) -> Row:
    """v x m: the rate of a motion m that is carried along at velocity v."""
    return cross(angular(v), m) + join(cross(v, angular(m)), row())


@inline
def force_cross(v: Row, f: Row) -> Row:
    """v x* f: the rate of a force f that is carried along at velocity v."""
    return cross(angular(v), f) + join(row(), linear(cross(v, f)))


@inline
def motion_at(m: Row, point: Row) -> Row:
    """A motion about the origin, seen at `point`."""
    return m + join(cross(angular(m), point), row())


@inline
def force_from(f: Row, point: Row) -> Row:
    """A force that acts at `point`, seen at the origin."""
    return f + join(row(), cross(point, linear(f)))


@inline
def load(A: Rows) -> Square:
    """A 6x6 matrix, out of memory."""
    return A[0], A[1], A[2], A[3], A[4], A[5]


@inline
def store(A: Rows, value: Square) -> None:
    """A = value."""
    A[0], A[1], A[2], A[3], A[4], A[5] = value


@inline
def add(A: Rows | Square, B: Rows | Square) -> Square:
    """A + B."""
    return A[0] + B[0], A[1] + B[1], A[2] + B[2], A[3] + B[3], A[4] + B[4], A[5] + B[5]


@inline
def add_outer(A: Rows | Square, x: Row, y: Row) -> Square:
    """A + x y^T."""
    return add(A, (x * y[0], x * y[1], x * y[2], x * y[3], x * y[4], x * y[5]))


@inline
def apply(matrix: Rows | Square, x: Row | tuple[Any, ...]) -> Row:
    """A 6x6 matrix times x."""
    first = matrix[0] * x[0] + matrix[1] * x[1] + matrix[2] * x[2]
    return first + (matrix[3] * x[3] + matrix[4] * x[4] + matrix[5] * x[5])


@inline
def turn(axes: Rows, local: Vector) -> Row:
    """The 3-vector that has components `local` along a frame's axes."""
    return axes[0] * local[0] + axes[1] * local[1] + axes[2] * local[2]


@inline
def resolve(axes: Rows, a: Row) -> Row:
    """The components of a 3-vector along a frame's axes: the inverse of `turn`."""
    return vector(dot3(axes[0], a), dot3(axes[1], a), dot3(axes[2], a))


@inline
def locate(pose: Rows, local: Vector) -> Row:
    """The point at `local` in a pose, whose four rows are its axes and its origin."""
    return pose[3] + turn(pose, local)


@inline
def set_axes(axes: Rows, x: Any, y: Any, z: Any, w: Any) -> None:
    """Write the axes of the rotation with quaternion (x, y, z, w), which may have any length."""
    s = 2.0 / (x * x + y * y + z * z + w * w)
    axes[0] = vector(1.0 - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y))
    axes[1] = vector(s * (x * y - w * z), 1.0 - s * (x * x + z * z), s * (y * z + w * x))
    axes[2] = vector(s * (x * z + w * y), s * (y * z - w * x), 1.0 - s * (x * x + y * y))


@inline
def half_angle(squared: Any) -> tuple[Any, Any]:
    """sin(t / 2) / t and cos(t / 2) from t^2, smooth at zero."""
    small = squared < 1e-6
    angle = np.sqrt(select(small, 1.0, squared))
    sine = select(small, 0.5 - squared * (1 / 48 - squared / 3840), np.sin(0.5 * angle) / angle)
    return sine, select(small, 1.0 - squared * (1 / 8 - squared / 384), np.cos(0.5 * angle))


@inline
def set_rotation(axes: Rows, rotation: Row) -> None:
    """Write the axes of the rotation with this rotation vector."""
    sine, cosine = half_angle(dot3(rotation, rotation))
    set_axes(axes, rotation[0] * sine, rotation[1] * sine, rotation[2] * sine, cosine)


@inline
def rotation_between(start: Rows, end: Rows) -> Row:
    """The rotation vector, in world axes, that takes the axes `start` to the axes `end`.

    For a turn R by t about n, the skew part of R gives n sin t. That vanishes at half a turn, so
    near there n comes from the symmetric part, cos t + (1 - cos t) n n^T, at its nearest axis.
    """
    sine = (cross(start[0], end[0]) + cross(start[1], end[1]) + cross(start[2], end[2])) * 0.5
    cosine = 0.5 * (dot3(start[0], end[0]) + dot3(start[1], end[1]) + dot3(start[2], end[2]) - 1.0)
    angle, axis = np.arctan2(np.sqrt(dot3(sine, sine)), cosine), sine
    if cosine < -0.9:
        k = 0
        for j in range(1, 3):
            k = j if dot3(start[j], end[j]) > dot3(start[k], end[k]) else k
        axis = (end[k] + turn(start, resolve(end, start[k]))) * 0.5 - start[k] * cosine
        angle = np.copysign(angle, dot3(axis, sine))
    return axis * (angle / (np.sqrt(dot3(axis, axis)) + 1e-300))


@inline
def set_column(matrix: Matrix, column: int, x: Row) -> None:
    """Write a spatial vector down a column of a matrix with six rows."""
    for k in range(6):
        matrix[k, column] = x[k]
