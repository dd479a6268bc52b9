"""The other algorithms for the Delassus matrix, on the same sweeps and helpers as PV-OSIMr.

Each is a kernel `(work, q, W)` for the whole map from q to W. All work in one frame, and the
recursive ones share the inverse inertia of the root link. No contact may be on the world.
"""

from collections.abc import Callable

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Blocks,
    IndexTable,
    Indices,
    Matrix,
    Row,
    Struct,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
    row,
    zeros,
)
from phyz_ros.diff.tracing import Tape, traceable
from phyz_ros.dynamics.articulated import articulate, dots
from phyz_ros.dynamics.contacts import ContactSet, contact_jacobian, own_rows, place_contacts
from phyz_ros.dynamics.dense import (
    clear,
    inverse_factor,
    product,
    transpose,
    transposed_product,
    workspace,
)
from phyz_ros.dynamics.pv_osimr import Forks, at_point, collapse, multiply, put_block, pv_osimr
from phyz_ros.dynamics.tree import Tree, accumulate, place
from phyz_ros.model.contact import Contact
from phyz_ros.model.robot import Robot
from phyz_ros.spatial import Square, add_outer, apply, dot, load, set_column, store, unit


class Work(Struct):
    """What any of the algorithms needs."""

    tree: Tree
    contacts: ContactSet
    forks: Forks
    root: int  # the slot of the base link, or of the world
    path: IndexTable  # [e]: the slots from the root down to contact e's link
    depth: IndexTable  # [e, f]: where on their paths the two part
    peer: Indices  # the first contact on the same link
    supports: Matrix  # [i, r]: row r is on slot i or below it
    first: Indices  # the span of those rows
    last: Indices
    is_above: Matrix
    omega: Blocks  # a link's inverse inertia
    reach: Blocks  # E, for each contact at each depth
    response: Blocks  # Z, likewise
    composite: Blocks
    scratch: Blocks
    K: Matrix
    G: Vector
    axes: Matrix
    M: Matrix
    upper: Matrix
    factor: Matrix
    Jt: Matrix
    Y: Matrix
    lower: Matrix  # of W

    def __init__(self, robot: Robot, contacts: list[Contact]) -> None:
        self.tree = tree = Tree(robot)
        self.contacts = held = ContactSet(tree, contacts)
        self.forks, n, m, links = Forks(tree, held), tree.size, held.size, held.link.tolist()
        self.root = 5 if robot.floating_base else n
        paths = [[self.root, *tree.path(link)[::-1][robot.base_dofs :]] for link in links]
        longest = max(map(len, paths))
        self.path = indices([path + [n] * (longest - len(path)) for path in paths])
        self.depth = indices([[len(set(a) & set(b)) - 1 for b in paths] for a in paths])
        self.peer = indices([links.index(link) for link in links])
        self.supports, self.is_above = workspace(n, m), workspace(n, n)
        for link, start, rows in zip(links, held.start, held.rows, strict=True):
            self.supports[tree.path(link), start : start + rows] = 1.0
        for i in range(n):
            self.is_above[i, tree.path(i)] = 1.0
        self.first = indices(self.supports.argmax(axis=1))
        self.last = indices((self.supports * (1 + np.arange(self.supports.shape[1]))).max(axis=1))
        self.omega, self.composite = zeros(n + 1, 6, 8), zeros(n + 1, 6, 8)
        self.reach, self.response = (zeros(len(links) * longest, 6, 8) for _ in range(2))
        self.scratch, self.G = zeros(2, 6, 8), zeros(m + LANES)
        self.K, self.axes, self.lower = workspace(6, m), workspace(6, n), workspace(m, m)
        self.M, self.upper, self.factor = (workspace(n, n) for _ in range(3))
        self.Jt, self.Y = workspace(n, m), workspace(n, m)


@kernel
def _articulated_sweeps(w: Work, q: Vector) -> None:
    place(w.tree, q)
    articulate(w.tree)
    place_contacts(w.tree, w.contacts)


@kernel
def _invert_root(w: Work) -> None:
    identity = unit(0), unit(1), unit(2), unit(3), unit(4), unit(5)
    store(w.omega[w.root], collapse(w.tree, identity, w.root, w.tree.size)[1])


@inline
def _add_rank_one(w: Work, i: int, G: Vector, compliance: float) -> None:
    """W += G G^T / D, on the lower triangle of the rows that slot i supports."""
    for r in range(w.first[i], w.last[i]):
        scaled = G[r] * compliance
        for j in range(w.first[i], r + 1, LANES):
            w.lower[r, lanes(j)] = w.lower[r, lanes(j)] + G[lanes(j)] * scaled


@kernel
def _mirror(w: Work, W: Matrix) -> None:
    for i in range(len(W)):
        for j in range(i + 1):
            W[i, j] = W[j, i] = w.lower[i, j]


def by_pv_osimr(w: Work, q: Vector, W: Matrix) -> None:
    """The product's algorithm."""
    _articulated_sweeps(w, q)
    pv_osimr(w.tree, w.contacts, w.forks, W)


def by_pv_osim(w: Work, q: Vector, W: Matrix) -> None:
    """Carry all rows K up: G = K S, L += G G^T / D, K -= G U^T / D. W = L + K Omega[root] K^T."""
    tree, contacts, K = w.tree, w.contacts, w.K
    _articulated_sweeps(w, q)
    _invert_root(w)
    clear(w.lower, len(W))
    for e in range(contacts.count):
        own = at_point(contacts.point[e])
        for k in range(6):
            K[k, lanes(contacts.start[e])] = own_rows(contacts, e, own[k])
    for step in range(tree.size - 1, tree.first_joint - 1, -1):
        i = tree.order[step]
        for j in range(w.first[i], w.last[i], LANES):
            G = w.G[lanes(j)] = dots(K, j, tree.axis[i]) * w.supports[i, lanes(j)]
            for k in range(6):
                K[k, lanes(j)] = K[k, lanes(j)] - G * tree.gain[i, k]
        _add_rank_one(w, i, w.G, tree.compliance[i])
    for r in range(len(W) if tree.first_joint else 0):
        response = apply(w.omega[w.root], (K[0, r], K[1, r], K[2, r], K[3, r], K[4, r], K[5, r]))
        for j in range(0, r + 1, LANES):
            w.lower[r, lanes(j)] = w.lower[r, lanes(j)] + dots(K, j, response)
    _mirror(w, W)


@inline
def _put(w: Work, W: Matrix, e: int, f: int, A: Blocks, B: Square) -> None:
    start, rows = w.contacts.start, w.contacts.rows
    put_block(W, start[e], start[f], rows[e], rows[f], A, B)


def by_efpa(w: Work, q: Vector, W: Matrix) -> None:
    """Each contact's E up its path, then Z = F Z + S S^T E^T / D down it. W_ef = Z(c) E(c)^T."""
    tree, longest = w.tree, w.path.shape[1]
    _articulated_sweeps(w, q)
    _invert_root(w)
    for e in range(w.contacts.count):
        E, at = at_point(w.contacts.point[e]), e * longest
        for d in range(w.depth[e, e], 0, -1):
            i = w.path[e, d]
            store(w.reach[at + d], E)
            E = add_outer(E, -apply(E, tree.axis[i]), tree.gain[i])
        store(w.reach[at], E)
        multiply(w.response[at], E, w.omega[w.root])
        Z = load(w.response[at])
        for d in range(1, w.depth[e, e] + 1):
            i = w.path[e, d]
            own = apply(w.reach[at + d], tree.axis[i]) * tree.compliance[i]
            Z = add_outer(Z, own - apply(Z, tree.gain[i]), tree.axis[i])
            store(w.response[at + d], Z)
        for f in range(e + 1):
            d = w.depth[e, f]
            _put(w, W, e, f, w.response[at + d], load(w.reach[f * longest + d]))


@inline
def _carry_down(w: Work, X: Square, e: int, depth: int) -> Square:
    """X F^T for each joint of contact e's path below this depth."""
    for d in range(depth + 1, w.depth[e, e] + 1):
        i = w.path[e, d]
        X = add_outer(X, -apply(X, w.tree.gain[i]), w.tree.axis[i])
    return X


@inline
def _across(X: Square, r: int) -> Row:
    return row(X[0][r], X[1][r], X[2][r], X[3][r], X[4][r], X[5][r])


@kernel
def _put_link_pair(w: Work, W: Matrix, a: int, b: int) -> None:
    """The blocks between the contacts on a's link and those on b's."""
    depth, point = w.depth[a, b], w.contacts.point
    X = _carry_down(w, load(w.omega[w.path[a, depth]]), a, depth)
    X = _across(X, 0), _across(X, 1), _across(X, 2), _across(X, 3), _across(X, 4), _across(X, 5)
    store(w.scratch[0], _carry_down(w, X, b, depth))
    for e in range(a, w.contacts.count):
        if w.peer[e] == a:
            multiply(w.scratch[1], at_point(point[e]), w.scratch[0])
            for f in range(b, e + 1 if a == b else w.contacts.count):
                if w.peer[f] == b:
                    _put(w, W, e, f, w.scratch[1], at_point(point[f]))


def by_kjr(w: Work, q: Vector, W: Matrix) -> None:
    """Omega = F Omega F^T + S S^T / D at each supporting link; blocks go down both paths."""
    tree = w.tree
    _articulated_sweeps(w, q)
    _invert_root(w)
    for i in range(tree.first_joint, tree.size):
        if w.last[i]:
            S, above = tree.axis[i], load(w.omega[tree.parent[i]])
            y = apply(above, tree.gain[i])
            y = S * (0.5 * (dot(tree.gain[i], y) + tree.compliance[i])) - y
            store(w.omega[i], add_outer(add_outer(above, S, y), y, S))
    for a in range(w.contacts.count):
        for b in range(a + 1):
            if w.peer[a] == a and w.peer[b] == b:
                _put_link_pair(w, W, a, b)


@kernel
def _joint_space_sweeps(w: Work, q: Vector) -> None:
    """J^T, and the lower triangle of M from the composite inertias."""
    tree = w.tree
    place(tree, q)
    place_contacts(tree, w.contacts)
    contact_jacobian(tree, w.contacts, w.Jt)
    accumulate(tree, w.composite, tree.inertia)
    for i in range(tree.size):
        set_column(w.axes, i, tree.axis[i])
    for i in range(tree.size):
        force = apply(w.composite[i], tree.axis[i])
        for j in range(0, i + 1, LANES):
            w.M[i, lanes(j)] = dots(w.axes, j, force) * w.is_above[i, lanes(j)]
        w.M[i, i] += tree.armature[i]


def by_ltl(w: Work, q: Vector, W: Matrix) -> None:
    """M = L^T D L from the leaves, without fill-in. Y = J L^-1, and W = Y D^-1 Y^T."""
    tree, M, Y = w.tree, w.M, w.Jt
    _joint_space_sweeps(w, q)
    clear(w.lower, len(W))
    for k in range(tree.size - 1, -1, -1):
        compliance, i = 1.0 / M[k, k], tree.parent[k]
        while i != tree.size:
            L = M[k, i] * compliance
            for j in range(0, i + 1, LANES):
                M[i, lanes(j)] = M[i, lanes(j)] - M[k, lanes(j)] * L
            for j in range(w.first[k], w.last[k], LANES):
                Y[i, lanes(j)] = Y[i, lanes(j)] - Y[k, lanes(j)] * L
            i = tree.parent[i]
        _add_rank_one(w, k, Y[k], compliance)
    _mirror(w, W)


def by_dense(w: Work, q: Vector, W: Matrix) -> None:
    """M^-1 = R^T R from a dense Cholesky factor. Y = R J^T, and W = Y^T Y."""
    n, m = w.tree.size, len(W)
    _joint_space_sweeps(w, q)
    transpose(w.upper, w.M, n, n)
    inverse_factor(w.factor, w.M, w.upper, n, 0.0)
    product(w.Y, w.factor, w.Jt, n, n, m, 1.0, False)
    transposed_product(w.lower, w.Y, w.Y, m, n, m, 1.0, False)
    _mirror(w, W)


ALGORITHMS = {
    "PV-OSIMr": by_pv_osimr,
    "PV-OSIM": by_pv_osim,
    "EFPA": by_efpa,
    "KJR": by_kjr,
    "LTL-OSIM": by_ltl,
    "Dense": by_dense,
}


def operations(algorithm: Callable[..., None], robot: Robot, contacts: list[Contact]) -> int:
    """The scalar operations from q to W, each counted once. A change of sign is free."""
    work, tape = traceable(Work(robot, contacts)), Tape()
    W = np.zeros((work.contacts.size,) * 2, dtype=object)
    with np.errstate(all="ignore"):  # padding may hold anything
        algorithm(work, tape.inputs(robot.nq), W)
    counts = tape.count(W.flat)
    return counts.total() - counts["negate"]
