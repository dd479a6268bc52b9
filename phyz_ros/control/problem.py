"""The reduced problem: accelerations and contact forces as affine maps of the torques.

With x = (torques, 1), a = motion x and f = forces x. The Delassus matrix has eliminated the
contact constraint from both. Tasks add rows E to a cost |E x|^2.
"""

from collections.abc import Sequence

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Blocks,
    Indices,
    Matrix,
    Row,
    Rows,
    Struct,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
    row,
    zeros,
)
from phyz_ros.control.signals import INVALID_STATE, SOLVED, Solution, State
from phyz_ros.control.stance import Stance, ramp, shape_cones
from phyz_ros.dynamics.articulated import MassFactor, accelerate, factorize, solve_mass, unload
from phyz_ros.dynamics.constraint import (
    Constraint,
    Projection,
    compute_delassus,
    compute_response,
    project,
)
from phyz_ros.dynamics.contacts import close_declared, contact_acceleration, contact_velocity
from phyz_ros.dynamics.dense import clear, is_finite, transposed_product, workspace
from phyz_ros.dynamics.inverse import damped_invert
from phyz_ros.dynamics.stepping import sweep
from phyz_ros.dynamics.tree import CONTINUOUS, Tree, accumulate
from phyz_ros.estimation.compensation import Compensation, predict
from phyz_ros.spatial import apply, force_from, vector

# W is damped along eigenvalues below this over the robot's mass.
_LEAST_EIGENVALUE = 1e-3
# No robot moves this fast. Beyond it, squares of the state lose all precision.
_FASTEST = 1e4


class Problem(Struct):
    """One cycle's state, dynamics and cost."""

    state: State  # as measured
    q: Vector  # the state that the torque will meet
    v: Vector
    solution: Solution
    tree: Tree
    mass_factor: MassFactor
    constraint: Constraint
    stance: Stance
    compensation: Compensation
    maps: Projection
    period: float
    lead: float  # how far ahead references are read
    time: float
    started: bool
    peril: float  # 0 to 1: how far frame tasks give way to a push
    can_step: bool  # a gait meets pushes, and a trunk that swung would hide them from it

    count: int  # of the torques
    actuated: Indices  # their slots
    free: Vector  # the acceleration with no torque and no contact
    positions: Vector  # one a joint

    mass: float
    composite: Blocks
    centre: Rows  # the centre of mass, the momentum about it, and that momentum's drift
    momentum_map: Matrix  # the momentum per unit velocity of each slot

    cost: Matrix
    cost_rows: int
    task_map: Matrix  # a task's spatial vector per unit acceleration of each slot
    task_rows: Matrix

    def __init__(
        self,
        state: State,
        solution: Solution,
        compensation: Compensation,
        stance: Stance,
        actuated: Sequence[int],
        rows: int,
    ) -> None:
        step, self.compensation = compensation.model.step, compensation
        tree, constraint = step.tree, step.declared
        n, count = tree.size, len(actuated)
        super().__init__(state=state, solution=solution, tree=tree, constraint=constraint)
        self.mass_factor, self.stance, self.period = step.derivatives.mass, stance, step.dt
        self.lead = compensation.delay if compensation.predicting else 0.0
        self.q, self.v = zeros(tree.nq), zeros(n)
        self.maps = Projection(n, constraint.contacts.size, count + 1)
        self.count, self.actuated = count, indices(actuated)
        self.free = zeros(n)
        self.positions = zeros(n - tree.first_joint)
        self.mass, self.composite, self.centre = tree.mass.sum(), zeros(n + 1, 6, 8), zeros(3, 8)
        self.momentum_map, self.task_map = zeros(n, 8), zeros(n, 8)
        self.cost, self.task_rows = workspace(rows, count + 1), workspace(6, count + 1)


@kernel
def _centroidal(problem: Problem) -> None:
    tree, composite = problem.tree, problem.composite
    accumulate(tree, composite, tree.inertia)
    whole = composite[tree.size]
    com = vector(whole[2, 4], whole[0, 5], whole[1, 3]) * (-1.0 / problem.mass)
    momentum, drift = row(), apply(whole, tree.gravity[0])
    for i in range(tree.size):
        momentum, drift = momentum + tree.momentum[i], drift + tree.bias[i]
        problem.momentum_map[i, lanes(0)] = force_from(apply(composite[i], tree.axis[i]), -com)
    problem.centre[0] = com
    problem.centre[1], problem.centre[2] = force_from(momentum, -com), force_from(drift, -com)


@kernel
def _report(problem: Problem) -> None:
    tree, contacts, solution, q = (
        problem.tree,
        problem.constraint.contacts,
        problem.solution,
        problem.q,
    )
    for i in range(tree.first_joint, tree.size):
        k = tree.q_index[i]
        angle = np.arctan2(q[k + 1], q[k]) if tree.kind[i] == CONTINUOUS else q[k]
        problem.positions[i - tree.first_joint] = angle
    for k in range(3):
        solution.com[k] = tree.origin[0, k] + problem.centre[0, k]
        solution.com_velocity[k] = problem.centre[1, k] / problem.mass
    for e in range(contacts.count):
        velocity = contact_velocity(tree, contacts, e)
        for k in range(3):
            solution.contact_positions[e, k] = tree.origin[0, k] + contacts.point[e, k]
            solution.contact_velocities[e, k] = velocity[k]


@inline
def _set_open_diagonal(constraint: Constraint, value: float) -> None:
    contacts = constraint.contacts
    for e in range(contacts.count):
        if not contacts.rows[e]:
            for k in range(contacts.start[e], contacts.start[e] + contacts.declared[e]):
                constraint.delassus.matrix[k, k] = value


@kernel
def _invert_delassus(problem: Problem) -> None:
    """An open contact stands in with a large diagonal, which no force or damping notices."""
    contacts, W = problem.constraint.contacts, problem.constraint.delassus
    _set_open_diagonal(problem.constraint, 1e6 / problem.mass)
    least = damped_invert(W, contacts.size, _LEAST_EIGENVALUE / problem.mass)
    problem.solution.conditioning = min(least * problem.mass, 1.0)
    _set_open_diagonal(problem.constraint, 0.0)


@kernel
def _eliminate_contacts(problem: Problem) -> None:
    """a = M^-1 (S^T tau + J^T f) + free, with f such that each contact's velocity decays."""
    tree, contacts, maps, count = (
        problem.tree,
        problem.constraint.contacts,
        problem.maps,
        problem.count,
    )
    clear(maps.motion, tree.size)
    clear(maps.error, contacts.size)
    for k in range(count):
        maps.motion[problem.actuated[k], k] = 1.0
    unload(tree)
    accelerate(tree, problem.compensation.external, problem.free)
    factorize(tree, problem.mass_factor)
    solve_mass(tree, problem.mass_factor, maps.motion, count)
    for i in range(tree.size):
        maps.motion[i, count] = problem.free[i]
    for e in range(contacts.count):
        error = contact_acceleration(tree, contacts, e, tree.drift[contacts.link[e]])
        landing = problem.stance.load[e] if problem.stance.closed[e] else 1.0
        error = error + contact_velocity(tree, contacts, e) * (problem.stance.damping * landing)
        for k in range(contacts.rows[e]):
            maps.error[contacts.start[e] + k, count] = error[k]
    compute_response(tree, problem.mass_factor, contacts, maps)
    project(tree, problem.constraint, maps, count + 1)


@kernel
def is_plausible(tree: Tree, state: State) -> bool:
    """Whether a state is finite, slower than any robot, and has a rotation for each quaternion."""
    q, plausible = state.q, is_finite(state.q) and abs(state.t) < np.inf
    for i in range(tree.size):
        plausible &= abs(state.v[i]) < _FASTEST
        if tree.kind[i] == CONTINUOUS:
            plausible &= 0.25 < q[tree.q_index[i]] ** 2 + q[tree.q_index[i] + 1] ** 2 < 4.0
    if tree.first_joint:
        plausible &= 0.25 < q[3] ** 2 + q[4] ** 2 + q[5] ** 2 + q[6] ** 2 < 4.0
    return plausible


def reduce(problem: Problem) -> bool:
    """Start a cycle from `state`, with an empty cost. Returns False if the state is not valid."""
    tree, state, contacts = problem.tree, problem.state, problem.constraint.contacts
    problem.solution.status = SOLVED if is_plausible(tree, state) else INVALID_STATE
    if problem.solution.status != SOLVED:
        return False
    elapsed = state.t - problem.time if state.t > problem.time else problem.period
    ramp(problem.stance, state.closed, elapsed if problem.started else np.inf)
    problem.time, problem.started, problem.cost_rows = state.t, True, 0
    close_declared(contacts, problem.stance.load)
    predict(problem.compensation, elapsed, state.q, state.v, problem.q, problem.v)
    sweep(tree, problem.q, problem.v)
    compute_delassus(tree, problem.constraint)
    _invert_delassus(problem)
    _eliminate_contacts(problem)
    _centroidal(problem)
    shape_cones(problem.stance, tree, contacts)
    _report(problem)
    return True


@kernel
def add_row(problem: Problem, affine: Vector, wanted: float, scale: float) -> None:
    """Add (scale (affine . x - wanted))^2 to the cost. `affine` is a row of `maps`."""
    cost = problem.cost[problem.cost_rows]
    for j in range(0, problem.count + 1, LANES):
        cost[lanes(j)] = affine[lanes(j)] * scale
    cost[problem.count] = (affine[problem.count] - wanted) * scale
    problem.cost_rows += 1


@kernel
def add_spatial_rows(problem: Problem, columns: Matrix, wanted: Row, scales: Row) -> None:
    """Ask that the sum of columns[i] a[i] be `wanted`, along each lane that has a scale."""
    n, width = problem.tree.size, problem.count + 1
    transposed_product(problem.task_rows, columns, problem.maps.motion, 6, n, width, 1.0, False)
    for k in range(6):
        if scales[k]:
            add_row(problem, problem.task_rows[k], wanted[k], scales[k])
