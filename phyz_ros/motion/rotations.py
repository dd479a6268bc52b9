"""Unit quaternions as rows: the vector part is a 3-vector, and lane 6 is the scalar part."""

import numpy as np

from phyz_ros.compiled import Matrix, Row, Rows, inline, kernel, row
from phyz_ros.spatial import cross, dot3, half_angle, turn, vector


@inline
def quaternion(x: float, y: float, z: float, w: float) -> Row:
    return row(x, y, z, x, y, z, w)


@inline
def _axis(q: Row) -> Row:
    return vector(q[0], q[1], q[2])


@inline
def normalized(q: Row) -> Row:
    return q * (1.0 / np.sqrt(dot3(q, q) + q[6] * q[6]))


@inline
def inverse(q: Row) -> Row:
    return quaternion(-q[0], -q[1], -q[2], q[6])


@kernel
def compose(second: Row, first: Row) -> Row:
    """The rotation `first` and then `second`, both about world axes."""
    a, b = _axis(second), _axis(first)
    v = a * first[6] + b * second[6] + cross(a, b)
    return quaternion(v[0], v[1], v[2], second[6] * first[6] - dot3(a, b))


@kernel
def rotate(q: Row, a: Row) -> Row:
    """A 3-vector, turned."""
    twice = cross(_axis(q), a) * 2.0
    return a + twice * q[6] + cross(_axis(q), twice)


@kernel
def exp(rotation: Row) -> Row:
    """From a rotation vector."""
    sine, cosine = half_angle(dot3(rotation, rotation))
    return quaternion(rotation[0] * sine, rotation[1] * sine, rotation[2] * sine, cosine)


@kernel
def log(q: Row) -> Row:
    """The shortest rotation vector. `q` may have any length."""
    size = np.sqrt(dot3(q, q)) + 1e-300
    return _axis(q) * (np.copysign(2.0, q[6]) * np.arctan2(size, abs(q[6])) / size)


@kernel
def orientation(pose: Rows, placement: Matrix) -> Row:
    """Of a frame at `placement` on a link. Each branch is well conditioned where it is taken."""
    x, y, z = turn(pose, placement[0]), turn(pose, placement[1]), turn(pose, placement[2])
    if z[2] < 0.0 and x[0] > y[1]:
        q = quaternion(1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2], y[2] - z[1])
    elif z[2] < 0.0:
        q = quaternion(x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1], z[0] - x[2])
    elif x[0] < -y[1]:
        q = quaternion(z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2], x[1] - y[0])
    else:
        q = quaternion(y[2] - z[1], z[0] - x[2], x[1] - y[0], 1.0 + x[0] + y[1] + z[2])
    return normalized(q)
