"""Solving each cycle's QP with OSQP, whose answer is the torque."""

import numpy as np

from phyz_ros.compiled import LANES, Struct, Vector, kernel, lanes, zeros
from phyz_ros.control.active_set import ActiveSet, solve_active_set
from phyz_ros.control.limits import Limits
from phyz_ros.control.osqp_binding import Osqp, self_test, solve_osqp
from phyz_ros.control.problem import Problem
from phyz_ros.control.signals import NOT_CONVERGED, SINGULAR, SOLVED
from phyz_ros.control.sparse_form import SparseForm, load_sparse
from phyz_ros.control.whitening import Whitened, whiten
from phyz_ros.dynamics.dense import inner, is_finite
from phyz_ros.params.control import SolverParams

_SPARSE_ITERATIONS = 5  # from an exact start it needs one
_CHECKING: dict[str, float] = {"max_iter": 25}
_ITERATING: dict[str, float] = {
    "max_iter": 4000,
    "eps_abs": 1e-5,
    "adaptive_rho": 1,
    "adaptive_rho_interval": 10,
    "adaptive_rho_tolerance": 2.0,
}


class Solver(Struct):
    """OSQP on the sparse form while that holds every binding row, else on the whitened one."""

    problem: Problem
    limits: Limits
    qp: Whitened
    from_active_set: bool
    start: ActiveSet
    sparse: SparseForm
    whitened: Osqp
    x: Vector  # (torques, 1)
    interrupted: bool

    def __init__(self, problem: Problem, limits: Limits, params: SolverParams) -> None:
        self_test()
        qp, n = Whitened(problem), problem.count
        super().__init__(problem=problem, limits=limits, qp=qp, start=ActiveSet(qp))
        self.from_active_set = params.warm_start == "active_set"
        self.sparse, self.x = SparseForm(problem, qp, _SPARSE_ITERATIONS), zeros(qp.B.shape[1])
        A = np.zeros((len(qp.lower), 2 * n), dtype=bool)
        A[:, :n], A[qp.first_joint_row :, n:] = True, np.eye(n)
        A[:n, :n] = np.triu(A[:n, :n])
        settings = _CHECKING if self.from_active_set else _ITERATING
        iterations = {"max_iter": params.max_iterations or settings["max_iter"]}
        self.whitened = Osqp(np.eye(2 * n, dtype=bool), A, **settings | iterations)
        self.whitened.P[:, : 2 * n] = np.eye(2 * n)

    def reset(self) -> None:
        """Forget the last solution."""
        self.start.size = 0
        self.whitened.reset()


@kernel
def _run(solver: Solver, osqp: Osqp) -> bool:
    solved = solve_osqp(osqp)
    solver.problem.solution.iterations += osqp.iterations
    solver.interrupted |= osqp.interrupted
    osqp.interrupted = False
    return solved


@kernel
def _solve_sparse(solver: Solver) -> bool:
    qp, form = solver.qp, solver.sparse
    if not (load_sparse(form, solver.problem, qp, solver.start) and _run(solver, form.osqp)):
        return False
    for k in range(qp.count):
        solver.x[k] = qp.torque[k, qp.count] + form.osqp.x[k] * form.torque_unit[k]
    return True


@kernel
def _solve_whitened(solver: Solver) -> bool:
    qp, osqp, start, n = solver.qp, solver.whitened, solver.start, solver.qp.count
    for r in range(len(qp.lower)):
        for j in range(0, n, LANES):
            osqp.A[r, lanes(j)] = qp.B[r, lanes(j)]
        osqp.lower[r], osqp.upper[r] = qp.lower[r], qp.upper[r]
        if solver.from_active_set:
            osqp.y[r] = -start.multiplier[r]
    for k in range(n):
        r = qp.first_joint_row + k
        osqp.A[r, n + k] = qp.soft[r]
        if solver.from_active_set:
            osqp.x[k], osqp.x[n + k] = start.z[k], qp.soft[r] * start.multiplier[r]
    solved = _run(solver, osqp)
    if not (is_finite(osqp.x) and is_finite(osqp.y)):
        for k in range(len(osqp.x)):
            osqp.x[k] = 0.0
        for r in range(len(osqp.y)):
            osqp.y[r] = 0.0
        return False
    for k in range(n):
        torque = qp.torque[k, n]
        for j in range(k, n):
            torque += qp.torque[k, j] * osqp.x[j]
        solver.x[k] = torque
    return solved


@kernel
def _publish(solver: Solver) -> None:
    problem, x, n = solver.problem, solver.x, solver.qp.count
    solution, contacts, stance = problem.solution, problem.constraint.contacts, problem.stance
    for k in range(n):
        j = problem.actuated[k] - problem.tree.first_joint
        x[k] = solution.torque[j] = min(
            max(x[k], -solver.limits.effort[j]), solver.limits.effort[j]
        )
    x[n] = 1.0
    for i in range(problem.tree.size):
        solution.acceleration[i] = inner(problem.maps.motion[i], x, n + 1)
    for e in range(contacts.count):
        wrench, normal = solution.contact_forces[e], stance.normal[e]
        for k in range(6):
            closed = k < contacts.rows[e]
            wrench[k] = (
                inner(problem.maps.forces[contacts.start[e] + k], x, n + 1) if closed else 0.0
            )
        stance.normal_force[e] = (
            wrench[0] * normal[0] + wrench[1] * normal[1] + wrench[2] * normal[2]
        )
    solution.binding = solver.start.size
    if not solver.from_active_set:
        for r in range(len(solver.whitened.y)):
            solution.binding += abs(solver.whitened.y[r]) > 1e-9


@kernel
def _find_torques(solver: Solver) -> int:
    if not whiten(solver.qp, solver.problem, solver.limits):
        return SINGULAR
    if solver.from_active_set:
        status = solve_active_set(solver.qp, solver.start)
        if status != SOLVED or _solve_sparse(solver):
            return status
    return SOLVED if _solve_whitened(solver) else NOT_CONVERGED


def solve(solver: Solver) -> bool:
    """Solve the problem that the tasks have completed. The solution changes only on success."""
    solution = solver.problem.solution
    solution.iterations = 0
    status = _find_torques(solver)
    solution.status = SINGULAR if status == SOLVED and not is_finite(solver.x) else status
    if solution.status == SOLVED:
        _publish(solver)
    return solution.status == SOLVED and not solver.interrupted
