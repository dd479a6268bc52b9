"""Geometry in the horizontal plane: the support polygon, and the ground's slope under it."""

import numpy as np

from phyz_ros.compiled import Row, Rows, Struct, inline, kernel, row, zeros
from phyz_ros.spatial import dot3, vector


class Support(Struct):
    """Fill the first `count` of `points`, and `wrap` them before asking for the `nearest`."""

    points: Rows
    count: int
    hull: Rows  # anticlockwise, with the first corner repeated at the end
    corners: int

    def __init__(self, most: int) -> None:
        super().__init__(points=zeros(most + 1, 8), hull=zeros(most + 2, 8))


@inline
def level(a: Row) -> Row:
    """The horizontal part of a 3-vector."""
    return vector(a[0], a[1], 0.0)


@inline
def length(a: Row) -> float:
    return float(np.sqrt(dot3(a, a)))


@inline
def at_most(a: Row, longest: float) -> Row:
    """A 3-vector, shortened if need be."""
    size = length(a)
    return a * (longest / size) if size > longest else a


@inline
def yawed(a: Row, cosine: float, sine: float) -> Row:
    """A 3-vector, turned about the vertical."""
    return vector(cosine * a[0] - sine * a[1], sine * a[0] + cosine * a[1], a[2])


@inline
def _left(a: Row, b: Row) -> float:
    """Positive if b points to the left of a."""
    return float(a[0] * b[1] - a[1] * b[0])


@kernel
def wrap(s: Support) -> None:
    """The convex hull, by gift wrapping. It may be a segment or a point."""
    here, s.corners = 0, 0
    for i in range(s.count):  # the point farthest from any other is a corner
        if length(level(s.points[i] - s.points[0])) > length(level(s.points[here] - s.points[0])):
            here = i
    for _ in range(s.count):
        s.hull[s.corners] = level(s.points[here])
        best, edge = here, row()
        for i in range(s.count):
            other = level(s.points[i]) - s.hull[s.corners]
            side = _left(edge, other)
            if side < -1e-12 or (side <= 1e-12 and dot3(other, other) > dot3(edge, edge)):
                best, edge = i, other
        here, s.corners = best, s.corners + 1
        if length(level(s.points[here]) - s.hull[0]) < 1e-6:
            break
    s.hull[s.corners] = s.hull[0]


@kernel
def nearest(s: Support, point: Row) -> Row:
    """The point of the polygon that is nearest to a horizontal one."""
    inside, best, least = s.corners > 2, point, np.inf
    for i in range(s.corners):
        edge, arm = s.hull[i + 1] - s.hull[i], point - s.hull[i]
        inside &= _left(edge, arm) >= 0.0
        gap = edge * min(max(dot3(arm, edge) / (dot3(edge, edge) + 1e-300), 0.0), 1.0) - arm
        if dot3(gap, gap) < least:
            best, least = point + gap, dot3(gap, gap)
    return point if inside else best


@kernel
def fit_slope(s: Support) -> Row:
    """The gradient of the least-squares plane through the points: zero across a line of them."""
    mean, by_x, by_y = row(), vector(1e-5, 0.0, 0.0), vector(0.0, 1e-5, 0.0)
    for i in range(s.count):
        mean = mean + s.points[i] * (1.0 / s.count)
    for i in range(s.count):
        arm = s.points[i] - mean
        by_x, by_y = by_x + arm * arm[0], by_y + arm * arm[1]
    x, y = by_x[2] * by_y[1] - by_y[2] * by_x[1], by_y[2] * by_x[0] - by_x[2] * by_y[0]
    return vector(x, y, 0.0) * (1.0 / _left(by_x, by_y))
