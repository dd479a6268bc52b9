"""The QP in the form that OSQP factorises fastest.

Its variables are the deviations of the torques and of the contact forces from the unconstrained
optimum, each in units of its own stiffness, and the slacks of a few spare rows that take
whichever joint limits bind. The torque and cone rows are then sparse.
"""

import numpy as np

from phyz_ros.compiled import LANES, Struct, Vector, inline, kernel, lanes, row, total, zeros
from phyz_ros.control.active_set import ActiveSet
from phyz_ros.control.osqp_binding import Osqp
from phyz_ros.control.problem import Problem
from phyz_ros.control.whitening import Whitened
from phyz_ros.dynamics.dense import inner


class SparseForm(Struct):
    """Rows: the torques, the cones, the forces' definitions, the spare rows."""

    osqp: Osqp
    spare: int
    torque_unit: Vector

    def __init__(self, problem: Problem, qp: Whitened, max_iterations: int) -> None:
        n, contacts, stance = qp.count, problem.constraint.contacts, problem.stance
        m, hard, spare = contacts.size, qp.first_joint_row, max(n // 8, 1)
        super().__init__(spare=spare, torque_unit=zeros(qp.B.shape[1]))
        P = np.diag(np.arange(n + m + spare) >= n + m)
        P[:n, :n] = True
        A = np.zeros((hard + m + spare, n + m + spare), dtype=bool)
        A[:n, :n], A[hard:, :n], A[hard:, n:] = np.eye(n), True, np.eye(m + spare)
        for e, (start, rows) in enumerate(zip(contacts.start, contacts.declared, strict=True)):
            A[n + stance.first[e] : n + stance.first[e + 1], n + start : n + start + rows] = True
        self.osqp = Osqp(P, A, max_iter=max_iterations)
        self.osqp.P[n + m :, n + m : n + m + spare] = np.eye(spare)


@inline
def _torque_columns(form: SparseForm, n: int, to: Vector, source: Vector, scale: float) -> None:
    """This also zeroes up to seven entries after the torques' columns."""
    for j in range(0, n, LANES):
        to[lanes(j)] = source[lanes(j)] * form.torque_unit[lanes(j)] * scale


@kernel
def _load_torques(form: SparseForm, qp: Whitened, start: ActiveSet) -> None:
    n, osqp, unit = qp.count, form.osqp, form.torque_unit
    for k in range(n):
        unit[k] = 1.0 / np.sqrt(qp.hessian[k, k])
    for k in range(n):
        _torque_columns(form, n, osqp.P[k], qp.hessian[k], unit[k])
        osqp.A[k, k] = qp.scale[k] * unit[k]
        osqp.x[k] = inner(qp.torque[k], start.z, n) / unit[k]
    for r in range(qp.first_joint_row):
        osqp.lower[r], osqp.upper[r], osqp.y[r] = qp.lower[r], qp.upper[r], -start.multiplier[r]


@kernel
def _load_forces(form: SparseForm, problem: Problem, qp: Whitened, start: ActiveSet) -> None:
    n, osqp, contacts, stance = qp.count, form.osqp, problem.constraint.contacts, problem.stance
    for e in range(contacts.count):
        for c in range(contacts.declared[e]):
            k = contacts.start[e] + c
            squares, r = row(), qp.first_joint_row + k
            for j in range(0, n, LANES):
                part = qp.forces[k, lanes(j)] * qp.linear[lanes(j)]
                squares = squares + part * part
            unit, dual = np.sqrt(total(squares) + 1e-18), 0.0
            for i in range(stance.first[e], stance.first[e + 1]):
                entry = stance.cone[i, c] * qp.scale[n + i] * unit
                osqp.A[n + i, n + k] = entry
                dual += entry * osqp.y[n + i]
            _torque_columns(form, n, osqp.A[r], problem.maps.forces[k], 1.0 / unit)
            osqp.A[r, n + k], osqp.y[r] = -1.0, dual
            osqp.x[n + k] = inner(qp.forces[k], start.z, n) / unit


@kernel
def load_sparse(form: SparseForm, problem: Problem, qp: Whitened, start: ActiveSet) -> bool:
    """Write the QP and its starting point, unless more joint limits bind than rows are spare."""
    n, osqp, m = qp.count, form.osqp, problem.constraint.contacts.size
    _load_torques(form, qp, start)
    _load_forces(form, problem, qp, start)
    used = 0
    for k in range(n):
        source, r, slack = qp.first_joint_row + k, qp.first_joint_row + m + used, n + m + used
        if start.multiplier[source] != 0.0:
            if used == form.spare:
                return False
            affine, multiplier = problem.maps.motion[problem.actuated[k]], start.multiplier[source]
            _torque_columns(form, n, osqp.A[r], affine, qp.scale[source])
            osqp.A[r, slack], osqp.x[slack] = qp.soft[source], qp.soft[source] * multiplier
            osqp.lower[r], osqp.upper[r], osqp.y[r] = (
                qp.lower[source],
                qp.upper[source],
                -multiplier,
            )
            used += 1
    for k in range(used, form.spare):
        r, slack = qp.first_joint_row + m + k, n + m + k
        for j in range(0, n, LANES):
            osqp.A[r, lanes(j)] = 0.0
        osqp.A[r, slack] = osqp.x[slack] = osqp.y[r] = 0.0
        osqp.lower[r], osqp.upper[r] = -np.inf, np.inf
    return True
