"""The configuration manifold: q (+) d, and the derivatives of a step through it."""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Blocks,
    Matrix,
    Row,
    Rows,
    Vector,
    inline,
    kernel,
    lanes,
    row,
    select,
    total,
)
from phyz_ros.dynamics.tree import CONTINUOUS, Tree
from phyz_ros.spatial import (
    apply,
    cross,
    dot3,
    first_six,
    half_angle,
    motion_cross,
    unit,
    vector_at,
)


@inline
def _integrate_base(q: Vector, v: Vector, dt: float, result: Vector) -> None:
    """The SE(3) exponential of the body twist dt v, applied on the right."""
    shift, rotation = vector_at(v, 0) * dt, vector_at(v, 3) * dt
    squared = dot3(rotation, rotation)
    sine, cosine = half_angle(squared)
    small = squared < 1e-3
    series = 1 / 6 - squared * (1 / 120 - squared / 5040)
    cubic = select(small, series, (1.0 - 2.0 * sine * cosine) / select(small, 1.0, squared))
    bent = cross(rotation, shift)
    shift = shift + bent * (2.0 * sine * sine) + cross(rotation, bent) * cubic

    axis = vector_at(q, 3)
    scale = 1.0 / np.sqrt(dot3(axis, axis) + q[6] * q[6])
    axis, w = axis * scale, q[6] * scale
    half = rotation * sine
    position = vector_at(q, 0) + shift + cross(axis, cross(axis, shift) + shift * w) * 2.0
    turned = half * w + axis * cosine + cross(axis, half)
    for k in range(3):
        result[k], result[3 + k] = position[k], turned[k]
    result[6] = w * cosine - dot3(axis, half)


@kernel
def integrate(tree: Tree, q: Vector, v: Vector, dt: float, result: Vector) -> None:
    """result = q (+) dt v. The result may be q itself."""
    if tree.first_joint:
        _integrate_base(q, v, dt, result)
    for i in range(tree.first_joint, tree.size):
        k, step = tree.q_index[i], dt * v[i]
        if tree.kind[i] == CONTINUOUS:
            x, y, cos, sin = q[k], q[k + 1], np.cos(step), np.sin(step)
            length = np.sqrt(x * x + y * y)
            result[k], result[k + 1] = (x * cos - y * sin) / length, (y * cos + x * sin) / length
        else:
            result[k] = q[k] + step


@kernel
def exponential_derivatives(twist: Row, carry: Rows, jacobian: Rows, scratch: Rows) -> None:
    """The derivatives of q (+) twist on SE(3), in q and in the twist.

    They are the series of exp(-ad) and of its mean from 0 to 1. Unlike the closed forms, these do
    not cancel at the small angles of a time step. Large angles are halved, then doubled back.
    """
    angle = np.sqrt(twist[3] ** 2 + twist[4] ** 2 + twist[5] ** 2)
    halvings = 0
    while angle > 0.5 and halvings < 64:
        twist, angle = twist * 0.5, angle * 0.5
        halvings += 1
    for k in range(6):
        scratch[k] = carry[k] = jacobian[k] = unit(k)
    order, size = 1, 1.0
    while size > 1e-17 and order < 20:
        for k in range(6):
            term = motion_cross(scratch[k], twist) * (1.0 / order)
            scratch[k], carry[k] = term, carry[k] + term
            jacobian[k] = jacobian[k] + term * (1.0 / (order + 1))
        size = size * angle / order
        order += 1
    for _ in range(halvings):
        for k in range(6):
            jacobian[k] = (jacobian[k] + apply(carry, jacobian[k])) * 0.5
            scratch[k] = apply(carry, carry[k])
        for k in range(6):
            carry[k] = scratch[k]


@inline
def _chain_vectors(da: Matrix, n: int, dt: float, AB: Matrix) -> bool:
    """dv' = dv + dt da and dq' = dq + dt dv', as if q were a vector. Returns whether it is finite.

    x - x is zero unless x is not finite. A row's last lanes overlap those before them.
    """
    width = 3 * n
    poison, spoilt = row(), 0.0
    for i in range(n):
        if width >= LANES:
            for start in range(0, width, LANES):
                j = min(start, width - LANES)
                change = da[i, lanes(j)] * dt
                AB[n + i, lanes(j)], AB[i, lanes(j)] = change, change * dt
                poison = poison + (change - change)
        else:
            for j in range(width):
                AB[n + i, j], AB[i, j] = da[i, j] * dt, da[i, j] * dt * dt
                spoilt += da[i, j] - da[i, j]
        AB[n + i, n + i] += 1.0
        AB[i, n + i] += dt
        AB[i, i] += 1.0
    return total(poison) + spoilt == 0.0


@inline
def _chain_base(v_next: Vector, n: int, dt: float, lie: Blocks, AB: Matrix) -> bool:
    """The base's rows, on SE(3): dq' = carry dq + dt jacobian dv'. Returns whether it is finite."""
    carry, jacobian = lie[0], lie[1]
    exponential_derivatives(first_six(v_next) * dt, carry, jacobian, lie[2])
    width = 3 * n
    poison = row()
    for i in range(6):
        for start in range(0, width, LANES):
            j = min(start, width - LANES)
            change = row()
            for k in range(6):
                change = change + AB[n + k, lanes(j)] * jacobian[k, i]
            AB[i, lanes(j)] = change * dt
            poison = poison + (change - change)
        for k in range(6):
            AB[i, k] += carry[k, i]
    return total(poison) == 0.0


@kernel
def chain_step(tree: Tree, da: Matrix, v_next: Vector, dt: float, lie: Blocks, AB: Matrix) -> bool:
    """[A B] of v' = v + dt a, q' = q (+) dt v', from da = [da/dq, da/dv, da/dtau].

    Returns whether it is finite. `lie` is room for three 6x6 matrices.
    """
    finite = _chain_vectors(da, tree.size, dt, AB)
    if tree.first_joint:
        finite &= _chain_base(v_next, tree.size, dt, lie, AB)
    return finite
