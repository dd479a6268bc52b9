"""The QP in coordinates where its cost is a squared distance.

With H = E^T E = (T T^T)^-1 and tau = best + T z, the QP is to minimise |z|^2 + |s|^2 subject to
lower <= B z + soft s <= upper. Its rows are the torques, the cones and the joints' accelerations,
each scaled to unit length. Only the last are soft, so that joint limits never make it infeasible.
"""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Matrix,
    Struct,
    Vector,
    inline,
    kernel,
    lanes,
    row,
    total,
    zeros,
)
from phyz_ros.control.limits import Limits, acceleration_bounds
from phyz_ros.control.problem import Problem
from phyz_ros.dynamics.dense import inner, inverse_factor, product, transposed_product, workspace


class Whitened(Struct):
    """The whitened QP. The affine maps have their value at the unconstrained optimum last."""

    count: int  # of the torques
    first_joint_row: int
    regularization: float
    hessian: Matrix
    cholesky: Matrix
    factor: Matrix  # T^T
    torque: Matrix  # (tau, 1) from (z, 1)
    forces: Matrix
    motion: Matrix
    linear: Vector  # 1 for each entry of z, then 0

    B: Matrix
    soft: Vector
    scale: Vector
    lower: Vector
    upper: Vector

    def __init__(self, problem: Problem) -> None:
        count, cones = problem.count, len(problem.stance.cone)
        super().__init__(count=count, first_joint_row=count + cones)
        for name in "hessian", "cholesky", "factor", "torque":
            setattr(self, name, workspace(count + 1, count + 1))
        self.forces = workspace(problem.constraint.contacts.size, count + 1)
        self.motion = workspace(problem.tree.size, count + 1)
        self.B = workspace(2 * count + cones, count + 1)
        self.linear = 1.0 * (np.arange(self.B.shape[1]) < count)
        self.soft, self.scale, self.lower, self.upper = (zeros(2 * count + cones) for _ in range(4))


@kernel
def _factor_cost(qp: Whitened, problem: Problem, limits: Limits) -> bool:
    n, H, R, T = qp.count, qp.hessian, qp.factor, qp.torque
    transposed_product(H, problem.cost, problem.cost, n + 1, problem.cost_rows, n + 1, 1.0, False)
    for k in range(n):
        effort = limits.effort[problem.actuated[k] - problem.tree.first_joint]
        H[k, k] += qp.regularization / (effort * effort) + 1e-13 * H[k, k]
    regular = inverse_factor(R, qp.cholesky, H, n, 0.0) > 0.0
    gradient = qp.cholesky[n]
    for k in range(n):
        gradient[k] = inner(R[k], H[n], k + 1)
    for i in range(n):
        best = 0.0
        for k in range(i, n):
            T[i, k] = R[k, i]
            best -= R[k, i] * gradient[k]
        T[i, n] = best
    T[n, n] = 1.0
    return regular and abs(H[n, n]) < np.inf


@inline
def _set_row(
    qp: Whitened, r: int, affine: Vector, lower: float, upper: float, soft: float
) -> float:
    """Row r bounds `affine`. Returns zero if its numbers are finite."""
    squares, value = row(), affine[qp.count]
    for j in range(0, qp.count, LANES):
        part = affine[lanes(j)] * qp.linear[lanes(j)]
        squares = squares + part * part
    length = np.sqrt(total(squares) + soft * soft + 1e-18)
    scale = 1.0 / length
    for j in range(0, qp.count + 1, LANES):
        qp.B[r, lanes(j)] = affine[lanes(j)] * qp.linear[lanes(j)] * scale
    qp.scale[r], qp.soft[r] = scale, soft * scale
    qp.lower[r], qp.upper[r] = (lower - value) * scale, (upper - value) * scale
    return (value - value) + (length - length)


@kernel
def _cone_rows(qp: Whitened, problem: Problem) -> float:
    stance, contacts, spoilt = problem.stance, problem.constraint.contacts, 0.0
    for e in range(contacts.count):
        for k in range(stance.first[e], stance.first[e + 1]):
            for j in range(0, qp.count + 1, LANES):
                value = row()
                for c in range(contacts.rows[e]):
                    value = value + qp.forces[contacts.start[e] + c, lanes(j)] * stance.cone[k, c]
                qp.B[qp.count + k, lanes(j)] = value
        for k in range(stance.first[e], stance.first[e + 1]):
            lower, upper = (
                (stance.least[e], stance.most[e]) if k == stance.first[e] else (0.0, np.inf)
            )
            if not contacts.rows[e]:
                lower, upper = -np.inf, np.inf
            spoilt += _set_row(qp, qp.count + k, qp.B[qp.count + k], lower, upper, 0.0)
    return spoilt


@kernel
def whiten(qp: Whitened, problem: Problem, limits: Limits) -> bool:
    """Build the QP from the cost that the tasks have added. Returns whether it is finite."""
    if not _factor_cost(qp, problem, limits):
        return False
    width, maps = qp.count + 1, problem.maps
    product(
        qp.forces,
        maps.forces,
        qp.torque,
        problem.constraint.contacts.size,
        width,
        width,
        1.0,
        False,
    )
    product(qp.motion, maps.motion, qp.torque, problem.tree.size, width, width, 1.0, False)
    spoilt = _cone_rows(qp, problem)
    for k in range(qp.count):
        i = problem.actuated[k]
        j = i - problem.tree.first_joint
        spoilt += _set_row(qp, k, qp.torque[k], -limits.effort[j], limits.effort[j], 0.0)
        lower, upper = acceleration_bounds(limits, j, problem.positions[j], problem.v[i])
        spoilt += _set_row(qp, qp.first_joint_row + k, qp.motion[i], lower, upper, limits.softness)
    return spoilt == 0.0
