"""The articulated-body sweeps: inertias, forward dynamics, and solving with the mass matrix."""

from itertools import accumulate

from phyz_ros.compiled import (
    LANES,
    Indices,
    Matrix,
    Row,
    Struct,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
)
from phyz_ros.dynamics.dense import PANEL, workspace
from phyz_ros.dynamics.tree import Tree
from phyz_ros.spatial import add, add_outer, apply, dot, load, set_column, store


@kernel
def articulate(tree: Tree) -> None:
    """Leaves to root, from H = I: U = H S, D = S . U + armature, H[parent] += H - U U^T / D."""
    H = tree.articulated
    for i in range(tree.size + 1):
        store(H[i], load(tree.inertia[i]))
    for k in range(tree.size - 1, -1, -1):
        i = tree.order[k]
        parent = tree.parent[i]
        U = apply(H[i], tree.axis[i])
        compliance = 1.0 / (dot(tree.axis[i], U) + tree.armature[i])
        gain = U * compliance
        store(H[parent], add_outer(add(H[parent], H[i]), -gain, U))
        tree.compliance[i], tree.gain[i] = compliance, gain


@kernel
def unload(tree: Tree) -> None:
    """Start each link's load from its bias force. Subtract outside forces from it after this."""
    for i in range(tree.size + 1):
        tree.load[i] = tree.bias[i]


@kernel
def accelerate(tree: Tree, tau: Vector, a: Vector) -> None:
    """The joint accelerations a, and the links' A, under tau and the loads p, which it uses up.

    Leaves to root: u = tau - S . p, and p[parent] += p + U u / D.
    Root to leaves: a = (u - U . A[parent]) / D, and A = A[parent] + S a.
    """
    for k in range(tree.size - 1, -1, -1):
        i = tree.order[k]
        a[i] = tau[i] - dot(tree.axis[i], tree.load[i])
        tree.load[tree.parent[i]] = tree.load[tree.parent[i]] + tree.load[i] + tree.gain[i] * a[i]
    for k in range(tree.size):
        i = tree.order[k]
        carried = tree.acceleration[tree.parent[i]]
        a[i] = a[i] * tree.compliance[i] - dot(tree.gain[i], carried)
        tree.acceleration[i] = carried + tree.axis[i] * a[i]


class MassFactor(Struct):
    """M = L^T D L. L is unit lower triangular, and L[i, j] = gain[i] . S[j] for j above i."""

    axes: Matrix  # S[j] in column j
    L: Matrix
    ancestors: Indices  # of slot i: from ancestor_start[i] to ancestor_start[i + 1]
    ancestor_start: Indices
    descendants: Indices
    descendant_start: Indices

    def __init__(self, tree: Tree) -> None:
        n = tree.size
        above = [tree.path(i)[:0:-1] for i in range(n)]
        below: list[list[int]] = [[] for _ in range(n)]
        for i in reversed(range(n)):
            for j in above[i]:
                below[j].append(i)
        self.axes, self.L = workspace(6, n), workspace(n, n)
        self.ancestors, self.ancestor_start = _joined(above)
        self.descendants, self.descendant_start = _joined(below)


def _joined(lists: list[list[int]]) -> tuple[Indices, Indices]:
    starts = accumulate(map(len, lists), initial=0)
    return indices([item for items in lists for item in items]), indices(list(starts))


@inline
def dots(columns: Matrix, j: int, x: Row) -> Row:
    """x . each of the eight spatial vectors in `columns` from column j."""
    first = columns[0, lanes(j)] * x[0] + columns[1, lanes(j)] * x[1] + columns[2, lanes(j)] * x[2]
    return first + angular_dots(columns, j, x)


@inline
def angular_dots(columns: Matrix, j: int, x: Row) -> Row:
    """Like `dots`, for an x whose first half is zero."""
    return columns[3, lanes(j)] * x[3] + columns[4, lanes(j)] * x[4] + columns[5, lanes(j)] * x[5]


@kernel
def factorize(tree: Tree, mass: MassFactor) -> None:
    """Read the factor of M off the articulated inertias."""
    for i in range(tree.size):
        set_column(mass.axes, i, tree.axis[i])
    for i in range(tree.size):
        for j in range(0, i, LANES):
            mass.L[i, lanes(j)] = dots(mass.axes, j, tree.gain[i])


@kernel
def solve_mass(tree: Tree, mass: MassFactor, X: Matrix, width: int) -> None:
    """X = M^-1 X = L^-1 D^-1 L^-T X, for the first `width` columns of a workspace."""
    for i in range(tree.size - 1, -1, -1):
        for j in range(0, width, PANEL):
            left, right = X[i, lanes(j)], X[i, lanes(j + LANES)]
            for entry in range(mass.descendant_start[i], mass.descendant_start[i + 1]):
                k = mass.descendants[entry]
                left = left - X[k, lanes(j)] * mass.L[k, i]
                right = right - X[k, lanes(j + LANES)] * mass.L[k, i]
            X[i, lanes(j)], X[i, lanes(j + LANES)] = left, right
    for i in range(tree.size):
        for j in range(0, width, PANEL):
            left = X[i, lanes(j)] * tree.compliance[i]
            right = X[i, lanes(j + LANES)] * tree.compliance[i]
            for entry in range(mass.ancestor_start[i], mass.ancestor_start[i + 1]):
                k = mass.ancestors[entry]
                left = left - X[k, lanes(j)] * mass.L[i, k]
                right = right - X[k, lanes(j + LANES)] * mass.L[i, k]
            X[i, lanes(j)], X[i, lanes(j + LANES)] = left, right
