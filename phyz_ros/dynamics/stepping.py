"""The kernels behind `Step`. Each returns False if a shape is wrong or a number is not finite."""

from collections.abc import Sequence

from phyz_ros.compiled import Blocks, Matrix, Struct, Tensor, Vector, inline, kernel, zeros
from phyz_ros.dynamics.articulated import MassFactor, accelerate, articulate, unload
from phyz_ros.dynamics.constraint import (
    Constraint,
    compute_delassus,
    contact_part,
    hold,
    measure_error,
    solve_forces,
)
from phyz_ros.dynamics.contacts import close_declared, close_held
from phyz_ros.dynamics.dense import copy, is_finite
from phyz_ros.dynamics.derivatives import Derivatives, differentiate
from phyz_ros.dynamics.integrator import chain_step, integrate
from phyz_ros.dynamics.tree import Tree, move, place
from phyz_ros.model.contact import Contact


class StepWork(Struct):
    """All that one step and its Jacobians read and write."""

    dt: float
    tree: Tree
    held: Constraint  # the closed contacts, packed, with a weld for points that fix a link
    declared: Constraint  # the contacts as they were given
    welded: bool  # whether the two differ by such a weld
    derivatives: Derivatives
    a: Vector
    v_next: Vector
    spare: Vector
    lie: Blocks

    def __init__(self, tree: Tree, contacts: Sequence[Contact], dt: float) -> None:
        super().__init__(dt=dt, tree=tree, lie=zeros(3, 6, 8))
        self.held, self.declared = Constraint(tree, contacts), Constraint(tree, contacts)
        self.derivatives = Derivatives(tree, MassFactor(tree), self.held.contacts.size)
        self.a, self.v_next, self.spare = (zeros(tree.size) for _ in range(3))


@kernel
def sweep(tree: Tree, q: Vector, v: Vector) -> None:
    """Everything that depends on the state alone."""
    place(tree, q)
    articulate(tree)
    move(tree, v)


@kernel
def advance_velocity(work: StepWork, closed: Vector, v: Vector, tau: Vector) -> None:
    """a with the closed contacts held, and v' = v + dt a, after `sweep`."""
    work.welded = close_held(work.held.contacts, closed)
    hold(work.tree, work.held, tau, work.a)
    for i in range(work.tree.size):
        work.v_next[i] = v[i] + work.dt * work.a[i]


@kernel
def linearize(work: StepWork, AB: Matrix) -> bool:
    """[A B], after `advance_velocity`."""
    differentiate(work.tree, work.held, work.derivatives)
    da = work.derivatives.projection.motion
    return chain_step(work.tree, da, work.v_next, work.dt, work.lie, AB)


@kernel
def _advance(work: StepWork, closed: Vector, q: Vector, v: Vector, tau: Vector) -> bool:
    tree = work.tree
    if len(q) != tree.nq or len(v) != tree.size or len(tau) != tree.size or not is_finite(q):
        return False
    sweep(tree, q, v)
    advance_velocity(work, closed, v, tau)
    return is_finite(work.v_next)


@kernel
def next_state(
    work: StepWork,
    closed: Vector,
    q: Vector,
    v: Vector,
    tau: Vector,
    q_next: Vector,
    v_next: Vector,
) -> bool:
    """One step. The results may be q and v themselves."""
    if len(q_next) != len(q) or len(v_next) != len(v) or not _advance(work, closed, q, v, tau):
        return False
    integrate(work.tree, q, work.v_next, work.dt, q_next)
    copy(v_next, work.v_next)
    return is_finite(q_next)


@kernel
def step_jacobians(
    work: StepWork, closed: Vector, q: Vector, v: Vector, tau: Vector, AB: Matrix
) -> bool:
    """[A B] of one step."""
    n = work.tree.size
    return AB.shape == (2 * n, 3 * n) and _advance(work, closed, q, v, tau) and linearize(work, AB)


@inline
def _share_forces(work: StepWork, closed: Vector, tau: Vector) -> None:
    """The least forces on the declared contacts that do what the held ones' did."""
    tree, declared = work.tree, work.declared
    close_declared(declared.contacts, closed)
    compute_delassus(tree, declared)
    measure_error(tree, declared, declared.force)
    unload(tree)
    accelerate(tree, tau, work.spare)
    measure_error(tree, declared, declared.error)
    for k in range(declared.contacts.size):
        declared.error[k] -= declared.force[k]
    solve_forces(declared)


@kernel
def forward_dynamics(
    work: StepWork, closed: Vector, q: Vector, v: Vector, tau: Vector, a: Vector, forces: Matrix
) -> bool:
    """The acceleration, and one world-aligned wrench a contact."""
    if len(a) != len(v) or not _advance(work, closed, q, v, tau):
        return False
    copy(a, work.a)
    if work.welded:
        _share_forces(work, closed, tau)
    solved = work.declared if work.welded else work.held
    for e in range(len(forces)):
        wrench = contact_part(solved.contacts, e, solved.force)
        for k in range(6):
            forces[e, k] = wrench[k]
    return True


def next_states(
    work: StepWork,
    closed: Vector,
    q: Matrix,
    v: Matrix,
    tau: Matrix,
    q_next: Matrix,
    v_next: Matrix,
    start: int,
    stop: int,
) -> int:
    """`next_state` over a batch."""
    for k in range(start, stop):
        if not next_state(work, closed, q[k], v[k], tau[k], q_next[k], v_next[k]):
            return k
    return -1


def step_jacobians_batch(
    work: StepWork,
    closed: Vector,
    q: Matrix,
    v: Matrix,
    tau: Matrix,
    AB: Tensor,
    start: int,
    stop: int,
) -> int:
    """`step_jacobians` over a batch."""
    for k in range(start, stop):
        if not step_jacobians(work, closed, q[k], v[k], tau[k], AB[k]):
            return k
    return -1


def forward_dynamics_batch(
    work: StepWork,
    closed: Vector,
    q: Matrix,
    v: Matrix,
    tau: Matrix,
    a: Matrix,
    forces: Tensor,
    start: int,
    stop: int,
) -> int:
    """`forward_dynamics` over a batch."""
    for k in range(start, stop):
        if not forward_dynamics(work, closed, q[k], v[k], tau[k], a[k], forces[k]):
            return k
    return -1
