"""The forward pass, which writes a tape of states, and the one backward pass over that tape.

With costate w on v', and l the adjoint of the impulse solve (zero without one),
y = dt M^-1 (w + J^T l) is the gradient in the step's torques, and `pullback` gives the rest.
"""

from collections.abc import Sequence

from phyz_ros.compiled import (
    IndexTable,
    Indices,
    Matrix,
    Struct,
    Vector,
    inline,
    kernel,
    row,
    zeros,
)
from phyz_ros.diff.rollout.coulomb import DIVERGED, SINGULAR, SOLVED, solve_adjoint
from phyz_ros.diff.rollout.ground import (
    Ground,
    at_vertex,
    penalty,
    place_vertices,
    push,
    rising_speed,
)
from phyz_ros.diff.rollout.impulses import (
    Impulses,
    aim,
    assemble,
    begin,
    collide,
    eased_gap,
    in_world,
    put_contact,
)
from phyz_ros.diff.rollout.pullback import (
    Pullback,
    pull_integrator,
    pull_joints,
    pull_links,
    pull_vertex,
)
from phyz_ros.dynamics.articulated import accelerate, unload
from phyz_ros.dynamics.dense import is_finite
from phyz_ros.dynamics.integrator import integrate
from phyz_ros.dynamics.stepping import sweep
from phyz_ros.dynamics.tree import Tree
from phyz_ros.spatial import dot3

STIFFNESS, DAMPING, FRICTION, RESTITUTION, COMPLIANCE = range(5)


class RolloutWork(Struct):
    """All that a step reads and writes, in either direction."""

    dt: float
    step: int  # where a pass stopped
    tree: Tree
    ground: Ground
    impulses: Impulses
    back: Pullback
    a: Vector
    pushed: Vector  # dt w
    adjoint: Vector  # l
    by_law: Vector  # the gradient in STIFFNESS to COMPLIANCE
    by_sunk: Vector

    def __init__(self, tree: Tree, frames: Sequence[str], sizes: Sequence[int]) -> None:
        super().__init__(tree=tree, ground=Ground(tree, frames, sizes))
        self.impulses, self.back = Impulses(tree, self.ground), Pullback(tree, self.ground)
        self.a, self.pushed, self.by_law = zeros(tree.size), zeros(tree.size), zeros(5)
        self.adjoint = zeros(3 * len(self.impulses.vertex))
        self.by_sunk = zeros(sum(sizes))


class Tape(Struct):
    """The states, and each step's controls, touching vertices and impulses."""

    q: Matrix
    v: Matrix
    controls: Matrix
    count: Indices
    vertex: IndexTable
    impulse: Matrix


@inline
def _enter(work: RolloutWork, tape: Tape, k: int) -> None:
    work.step = k
    sweep(work.tree, tape.q[k], tape.v[k])
    place_vertices(work.tree, work.ground)
    if work.ground.rigid:
        work.impulses.allowance = work.impulses.recovery ** float(k)


@kernel
def _step_rigidly(work: RolloutWork, tape: Tape, k: int) -> int:
    impulses, p = work.impulses, work.impulses.problem
    if k == 0:
        begin(work.ground, impulses)
    status = collide(work.tree, work.ground, impulses, tape.controls[k], work.a)
    tape.count[k] = p.count
    for c in range(p.count):
        tape.vertex[k, c] = impulses.vertex[c]
    for i in range(3 * p.count):
        tape.impulse[k, i] = p.impulse[i]
    return status


def roll_forward(work: RolloutWork, tape: Tape) -> int:
    """Fill the tape from its first state. Returns a status."""
    tree, ground = work.tree, work.ground
    for k in range(len(tape.controls)):
        _enter(work, tape, k)
        unload(tree)
        for e in range(0 if ground.rigid else ground.count):
            if ground.gap[e] < 0:
                push(tree, ground, e, ground.axes[2] * penalty(tree, ground, e))
        accelerate(tree, tape.controls[k], work.a)
        if not is_finite(work.a):
            return DIVERGED
        status = _step_rigidly(work, tape, k) if ground.rigid else SOLVED
        if status != SOLVED:
            return status
        for i in range(tree.size):
            tape.v[k + 1, i] = tape.v[k, i] + work.dt * work.a[i]
        integrate(tree, tape.q[k], tape.v[k + 1], work.dt, tape.q[k + 1])
        if not is_finite(tape.q[k + 1]):
            return DIVERGED
    return SOLVED


@kernel
def _respond(work: RolloutWork, contacts: int, y: Vector) -> None:
    """y = dt M^-1 (w + J^T l), with the first `contacts` of l."""
    tree, ground = work.tree, work.ground
    for i in range(tree.size + 1):
        tree.load[i] = 0.0
    for c in range(contacts):
        push(tree, ground, work.impulses.vertex[c], in_world(ground, work.adjoint, c) * work.dt)
    accelerate(tree, work.pushed, y)


@kernel
def _solve_adjoint(work: RolloutWork, tape: Tape, k: int, y: Vector) -> bool:
    """Rebuild step k's problem around its impulses, find l, and correct y for it."""
    tree, ground, impulses, p = work.tree, work.ground, work.impulses, work.impulses.problem
    for c in range(p.count):
        e = impulses.vertex[c] = tape.vertex[k, c]
        put_contact(ground, work.adjoint, c, at_vertex(ground, e, tree.acceleration) / work.dt)
    assemble(tree, ground, impulses)
    for i in range(tree.size):
        impulses.free[i] = tree.velocity[i] + work.back.B[i] * work.dt
    aim(tree, ground, impulses)
    for i in range(3 * p.count):  # those velocities already have W times the impulses in them
        p.impulse[i] = tape.impulse[k, i]
        p.b[i] += impulses.compliance * p.impulse[i]
        for j in range(3 * p.count):
            p.b[i] -= p.A[i, j] * tape.impulse[k, j]
    regular, friction = solve_adjoint(p, work.adjoint)
    work.by_law[FRICTION] += friction
    _respond(work, p.count, y)
    return regular


@kernel
def _pull_impulses(work: RolloutWork, k: int) -> None:
    """Each contact's impulse, and l . (A x + b): the gradient through its speed and its gap."""
    tree, ground, impulses, p = work.tree, work.ground, work.impulses, work.impulses.problem
    dt, bounce = work.dt, impulses.restitution
    for c in range(p.count):
        e = impulses.vertex[c]
        adjoint = in_world(ground, work.adjoint, c)
        impulse = in_world(ground, p.impulse, c)
        normal = 0.0 if p.held[c] else work.adjoint[3 * c + 2]
        dgap = normal * (1.0 + bounce) / dt
        dV = adjoint - ground.axes[2] * (normal * bounce)
        pull_vertex(tree, ground, work.back, e, impulse / dt, dV, adjoint * dt, dgap)
        last_gap = eased_gap(ground, impulses, e) - dt * rising_speed(tree, ground, e)
        work.by_law[RESTITUTION] += normal * last_gap / dt
        work.by_law[COMPLIANCE] += dot3(adjoint, impulse)
        work.by_sunk[e] += dgap * impulses.allowance
    for e in range(ground.count if k == 0 else 0):
        if impulses.sunk[e] > 0:
            pull_vertex(tree, ground, work.back, e, row(), row(), row(), -work.by_sunk[e])


@kernel
def _pull_penalties(work: RolloutWork) -> None:
    """The gradient of Y . f at each vertex that the ground pushes, with f = -k gap - c zdot."""
    tree, ground, normal = work.tree, work.ground, work.ground.axes[2]
    for e in range(ground.count):
        force = penalty(tree, ground, e)
        if force > 0:
            gain = dot3(at_vertex(ground, e, tree.acceleration), normal)
            dV = normal * (-ground.damping * gain)
            dgap = -ground.stiffness * gain
            pull_vertex(tree, ground, work.back, e, normal * force, dV, row(), dgap)
            work.by_law[STIFFNESS] -= gain * ground.gap[e]
            work.by_law[DAMPING] -= gain * rising_speed(tree, ground, e)


def roll_backward(work: RolloutWork, tape: Tape, dq: Matrix, dv: Matrix, du: Matrix) -> int:
    """Carry the costates from the last state to the first, and write the controls' gradient.

    `dq` and `dv` are the objective's own gradient in each state before the last, or have no rows.
    """
    tree, back, p = work.tree, work.back, work.impulses.problem
    for k in range(len(tape.controls) - 1, -1, -1):
        _enter(work, tape, k)
        pull_integrator(tree, back, tape.v[k + 1], work.dt)
        for i in range(tree.size):
            a = (tape.v[k + 1, i] - tape.v[k, i]) / work.dt
            back.B[i] = back.B[tree.parent[i]] + tree.axis[i] * a
            work.pushed[i] = work.dt * back.v[i]
        _respond(work, 0, du[k])
        p.count = tape.count[k]
        if p.count and not _solve_adjoint(work, tape, k, du[k]):
            return SINGULAR
        pull_links(tree, back)
        if work.ground.rigid:
            _pull_impulses(work, k)
        else:
            _pull_penalties(work)
        pull_joints(tree, back)
        for i in range(tree.size if len(dq) else 0):
            back.q[i] += dq[k, i]
            back.v[i] += dv[k, i]
        if not (is_finite(back.q) and is_finite(back.v)):
            return DIVERGED
    return SOLVED
