"""`Trajectory`: timed points from outside, and the curve through them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.compiled import (
    Blocks,
    Indices,
    Row,
    Struct,
    Tensor,
    Vector,
    indices,
    inline,
    kernel,
    row,
    zeros,
)
from phyz_ros.motion.rotations import compose, exp, inverse, log, normalized, quaternion
from phyz_ros.motion.support import length
from phyz_ros.params.motion import MAX_POINTS
from phyz_ros.spatial import dot3, vector, vector_at

SCALAR, ANGLE, POINT, ROTATION = range(4)  # what a part is. An angle wraps
_BRAKING = 0.05  # s: the time constant with which a stale reference comes to rest


class Trajectory(NamedTuple):
    """One row a point, at `times` in seconds from now.

    A position is x, y, z and perhaps a quaternion xyzw, whose derivatives are angular velocity and
    acceleration in world axes; or one number for each of `names`, which are joints or contacts.
    """

    times: ArrayLike
    positions: ArrayLike
    velocities: ArrayLike | None = None
    accelerations: ArrayLike | None = None
    names: Sequence[str] = ()


class Curve(Struct):
    """A value is made of parts, each a row: a joint, a point or a quaternion."""

    kind: Indices
    column: Indices  # where each part starts in a point, or -1 if the last message left it out
    times: Vector
    points: Tensor  # by time, derivative and column
    first: int  # 0 if the curve starts from where the reference was; the message's points follow
    stop: int
    orders: int  # that the message gave
    segment: int
    horizon: float  # of extrapolation
    streamed: Blocks  # for each part, the last lone position and the slope that led to it
    streamed_at: float
    sample: Blocks  # each part's jet

    def __init__(self, kinds: Sequence[int], width: int) -> None:
        super().__init__(kind=indices(kinds), column=indices([-1] * len(kinds)))
        self.times, self.points = zeros(MAX_POINTS + 1), zeros(MAX_POINTS + 1, 3, width)
        self.streamed, self.sample = zeros(len(kinds), 2, 8), zeros(len(kinds), 3, 8)


@kernel
def minus(kind: int, a: Row, b: Row) -> Row:
    """The shortest way from b to a, as a 3-vector."""
    if kind == ROTATION:
        return log(compose(a, inverse(b)))
    if kind == ANGLE:
        return vector(a[0] - b[0] - 2 * np.pi * np.rint((a[0] - b[0]) / (2 * np.pi)), 0.0, 0.0)
    return a - b


@kernel
def plus(kind: int, a: Row, way: Row) -> Row:
    return compose(exp(way), a) if kind == ROTATION else a + way


@kernel
def _read(c: Curve, i: int, order: int, part: int) -> Row:
    values, k = c.points[i, order], c.column[part]
    if c.kind[part] < POINT:
        return vector(values[k], 0.0, 0.0)
    if c.kind[part] == POINT or order:
        return vector_at(values, k)
    return normalized(quaternion(values[k], values[k + 1], values[k + 2], values[k + 3]))


@kernel
def write(c: Curve, i: int, order: int, part: int, value: Row) -> None:
    for k in range(1 if c.kind[part] < POINT else 3):
        c.points[i, order, c.column[part] + k] = value[k]
    if c.kind[part] == ROTATION and not order:
        c.points[i, 0, c.column[part] + 3] = value[6]


@inline
def first_position(c: Curve, part: int) -> Row:
    return _read(c, 1, 0, part)


@inline
def _calmer(a: Row, b: Row) -> Row:
    """A velocity between two slopes that a lone jump or a turning point leaves at zero."""
    if dot3(a, b) <= 0.0:
        return row()
    return (a * length(b) + b * length(a)) * (1.0 / (length(a) + length(b)))


@kernel
def infer_velocities(c: Curve, part: int) -> None:
    """Of points that have none: from their neighbours or, for a lone one, from earlier messages."""
    kind, before = c.kind[part], row()
    if c.stop == 2:
        position, gap = _read(c, 1, 0, part), c.times[1] - c.streamed_at
        if 0.0 < gap <= c.horizon:
            before = minus(kind, position, c.streamed[part, 0]) * (1.0 / gap)
        write(c, 1, 1, part, _calmer(before, c.streamed[part, 1]))
        c.streamed[part, 0], c.streamed[part, 1] = position, before
        return
    for i in range(1, c.stop - 1):
        way = minus(kind, _read(c, i + 1, 0, part), _read(c, i, 0, part))
        after = way * (1.0 / (c.times[i + 1] - c.times[i]))
        write(c, i, 1, part, _calmer(before, after))
        before = after


@kernel
def _interpolate(c: Curve, i: int, part: int, t: float) -> None:
    """Hermite's quintic from point i to the next, or without accelerations his cubic."""
    span, start = c.times[i + 1] - c.times[i], _read(c, i, 0, part)
    gap = minus(c.kind[part], _read(c, i + 1, 0, part), start)
    v, w = _read(c, i, 1, part) * span, _read(c, i + 1, 1, part) * span
    a, b = _read(c, i, 2, part) * span**2, _read(c, i + 1, 2, part) * span**2
    if c.orders < 3:
        a, b = gap * 6.0 - v * 4.0 - w * 2.0, w * 4.0 + v * 2.0 - gap * 6.0
    way, velocity, acceleration = quintic(gap, v, w, a, b, (t - c.times[i]) / span)
    c.sample[part, 0] = plus(c.kind[part], start, way)
    c.sample[part, 1], c.sample[part, 2] = velocity * (1.0 / span), acceleration * (1.0 / span**2)


@kernel
def quintic(gap: Row, v: Row, w: Row, a: Row, b: Row, s: float) -> tuple[Row, Row, Row]:
    """The jet at s of the quintic that goes from (0, v, a) at 0 to (gap, w, b) at 1."""
    c3 = gap * 10.0 - v * 6.0 - w * 4.0 - a * 1.5 + b * 0.5
    c4 = gap * -15.0 + v * 8.0 + w * 7.0 + a * 1.5 - b
    c5 = gap * 6.0 - (v + w) * 3.0 - (a - b) * 0.5
    return (
        (v + (a * 0.5 + (c3 + (c4 + c5 * s) * s) * s) * s) * s,
        v + (a + (c3 * 3.0 + (c4 * 4.0 + c5 * (5.0 * s)) * s) * s) * s,
        a + (c3 * 6.0 + (c4 * 12.0 + c5 * (20.0 * s)) * s) * s,
    )


@kernel
def _extrapolate(c: Curve, i: int, part: int, t: float) -> None:
    """Taylor's polynomial within the horizon. Beyond it the velocity dies away."""
    ahead = min(max(t - c.times[i], -c.horizon), c.horizon)
    v, a, beyond = _read(c, i, 1, part), _read(c, i, 2, part), t - c.times[i] - ahead
    way, v = (v + a * (0.5 * ahead)) * ahead, v + a * ahead
    if beyond:
        left = np.exp(-min(abs(beyond) / _BRAKING, 100.0))
        lag = np.copysign(_BRAKING, beyond)
        way, v, a = way + v * (lag * (1.0 - left)), v * left, v * (-left / lag)
    c.sample[part, 0] = plus(c.kind[part], _read(c, i, 0, part), way)
    c.sample[part, 1], c.sample[part, 2] = v, a


@kernel
def evaluate(c: Curve, t: float) -> None:
    """Write `sample`. A part that was left out stays where it is. Time must not go back."""
    while c.segment + 1 < c.stop and t >= c.times[c.segment + 1]:
        c.segment += 1
    for part in range(len(c.kind)):
        if c.column[part] < 0:
            c.sample[part, 1], c.sample[part, 2] = row(), row()
        elif c.segment + 1 < c.stop and t >= c.times[c.segment]:
            _interpolate(c, c.segment, part, t)
        else:
            _extrapolate(c, c.segment, part, t)
