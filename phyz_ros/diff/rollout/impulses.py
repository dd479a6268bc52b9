"""The rigid ground: which vertices touch it in a step, and their problem, from PV-OSIMr.

A vertex with gap d and rising speed s must leave the step with a speed of at least
e s - (1 + e) d / dt (Paoli and Schatzman, 2002): its next gap is at least -e times its last one.
An impact so takes two steps, and is continuous in the moment at which it comes.
"""

from phyz_ros.compiled import (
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
from phyz_ros.diff.rollout.coulomb import CROWDED, SOLVED, UNCONVERGED, Coulomb, solve
from phyz_ros.diff.rollout.ground import Ground, at_vertex, push, rising_speed, wrench_of
from phyz_ros.dynamics.articulated import accelerate, unload
from phyz_ros.dynamics.contacts import place_contacts
from phyz_ros.dynamics.dense import workspace
from phyz_ros.dynamics.pv_osimr import Forks, pv_osimr
from phyz_ros.dynamics.tree import Tree
from phyz_ros.spatial import dot, dot3, first_six

MOST_TOUCHING = 64
_MOST_ROUNDS = 100


class Impulses(Struct):
    """The vertices in the problem are `vertex[: problem.count]`."""

    dt: float
    restitution: float
    compliance: float  # R, on the diagonal of the Delassus matrix
    recovery: float  # the share of `sunk` that is left after a step
    allowance: float  # and at this step
    sunk: Vector  # how far below the plane each vertex started
    held: Indices  # for each mesh
    problem: Coulomb
    vertex: Indices
    admitted: Indices  # for each vertex
    free: Rows  # each link's velocity after a step without impulses
    forks: Forks
    W: Matrix  # between the meshes' frames
    wrench: Rows  # of each row's unit impulse, at its mesh's frame

    def __init__(self, tree: Tree, ground: Ground) -> None:
        capacity, rows = min(ground.count, MOST_TOUCHING), ground.frames.size
        super().__init__(problem=Coulomb(capacity), forks=Forks(tree, ground.frames))
        self.sunk, self.held = zeros(ground.count), indices([0] * ground.frames.count)
        self.vertex, self.admitted = indices([0] * capacity), indices([0] * ground.count)
        self.free, self.wrench = zeros(tree.size + 1, 8), zeros(3 * capacity, 8)
        self.W = workspace(rows, rows)


@inline
def eased_gap(ground: Ground, impulses: Impulses, e: int) -> float:
    """A vertex that starts below the plane has a floor of its own, which rises to the plane."""
    gap: float = ground.gap[e] + impulses.sunk[e] * impulses.allowance
    return gap


@inline
def _least_speed(tree: Tree, ground: Ground, impulses: Impulses, e: int) -> float:
    bounce, gap = impulses.restitution, eased_gap(ground, impulses, e)
    return bounce * rising_speed(tree, ground, e) - (1.0 + bounce) * gap / impulses.dt


@inline
def in_world(ground: Ground, values: Vector, c: int) -> Row:
    """Contact c's three entries as a 3-vector."""
    tangential = ground.axes[0] * values[3 * c] + ground.axes[1] * values[3 * c + 1]
    return tangential + ground.axes[2] * values[3 * c + 2]


@inline
def put_contact(ground: Ground, values: Vector, c: int, x: Row) -> None:
    """The reverse of `in_world`."""
    for k in range(3):
        values[3 * c + k] = dot3(ground.axes[k], x)


@kernel
def assemble(tree: Tree, ground: Ground, impulses: Impulses) -> None:
    """A = W + R. PV-OSIMr gives W between the frames, whatever their number of vertices."""
    frames, p, W = ground.frames, impulses.problem, impulses.W
    for mesh in range(frames.count):
        frames.rows[mesh] = 0
    place_contacts(tree, frames)
    for c in range(p.count):
        e = impulses.vertex[c]
        frames.rows[ground.mesh[e]] = 6
        p.held[c] = impulses.held[ground.mesh[e]]
        arm = ground.point[e] - frames.point[ground.mesh[e]]
        for k in range(3):
            impulses.wrench[3 * c + k] = wrench_of(ground.axes[k], arm)
    pv_osimr(tree, frames, impulses.forks, W)
    for i in range(3 * p.count):
        start = 6 * ground.mesh[impulses.vertex[i // 3]]
        wrench = impulses.wrench[i]
        for c in range(i // 3 + 1):
            column = 6 * ground.mesh[impulses.vertex[c]]
            x = row()
            for k in range(6):
                x = x + W[start + k, lanes(column)] * wrench[k]
            motion = first_six(x)
            for j in range(3 * c, 3 * c + 3):
                p.A[i, j] = p.A[j, i] = dot(motion, impulses.wrench[j])
        p.A[i, i] += impulses.compliance


@kernel
def aim(tree: Tree, ground: Ground, impulses: Impulses) -> None:
    """b: each contact's velocity under `impulses.free`, less the least that it may have."""
    p = impulses.problem
    for c in range(p.count):
        e = impulses.vertex[c]
        put_contact(ground, p.b, c, at_vertex(ground, e, impulses.free))
        if not p.held[c]:
            p.b[3 * c + 2] -= _least_speed(tree, ground, impulses, e)


@kernel
def _release(impulses: Impulses) -> None:
    """Take the open contacts out of the problem."""
    p, kept = impulses.problem, 0
    for c in range(p.count):
        if p.slope[c, 2, 2] == 0:
            impulses.admitted[impulses.vertex[c]] = 0
        else:
            impulses.vertex[kept] = impulses.vertex[c]
            for k in range(3):
                p.impulse[3 * kept + k] = p.impulse[3 * c + k]
            kept += 1
    p.count = kept


@kernel
def _admit(tree: Tree, ground: Ground, impulses: Impulses) -> int:
    """Count the vertices that the accelerations would take too low, and add those that fit."""
    p, wanting = impulses.problem, 0
    for e in range(ground.count):
        if impulses.admitted[e]:
            continue
        gain = impulses.dt * dot3(at_vertex(ground, e, tree.acceleration), ground.axes[2])
        low = rising_speed(tree, ground, e) + gain < _least_speed(tree, ground, impulses, e)
        if low or impulses.held[ground.mesh[e]]:
            wanting += 1
            if p.count < len(impulses.vertex):
                impulses.vertex[p.count], impulses.admitted[e] = e, 1
                put_contact(ground, p.impulse, p.count, row())
                p.count += 1
    return wanting


@kernel
def begin(ground: Ground, impulses: Impulses) -> None:
    """Forget the last rollout, with the vertices placed at the start of this one."""
    impulses.problem.count = 0
    for e in range(ground.count):
        impulses.admitted[e] = 0
        impulses.sunk[e] = max(0.0, -ground.gap[e])


@kernel
def collide(tree: Tree, ground: Ground, impulses: Impulses, tau: Vector, a: Vector) -> int:
    """Correct the free accelerations for the impulses, starting from the last step's."""
    p = impulses.problem
    for i in range(tree.size):
        impulses.free[i] = tree.velocity[i] + tree.acceleration[i] * impulses.dt
    _admit(tree, ground, impulses)
    if p.count == 0:
        return SOLVED
    for _ in range(_MOST_ROUNDS):
        assemble(tree, ground, impulses)
        aim(tree, ground, impulses)
        status = solve(p)
        if status != SOLVED:
            return status
        _release(impulses)
        unload(tree)
        for c in range(p.count):
            push(tree, ground, impulses.vertex[c], in_world(ground, p.impulse, c) / impulses.dt)
        accelerate(tree, tau, a)
        touching = p.count
        if _admit(tree, ground, impulses) == 0:
            return SOLVED
        if p.count == touching:
            return CROWDED
    return UNCONVERGED
