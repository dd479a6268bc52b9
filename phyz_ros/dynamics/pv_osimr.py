"""PV-OSIMr (Sathya, Decre and Swevers, 2024): the Delassus matrix J M^-1 J^T in O(n + m^2).

The tree is cut at its forks, the links where two contacts' paths to the root meet. Each run of
joints, from a contact or a fork up to the next fork, collapses to a propagator T and an inverse
inertia C. A fork's inverse inertia is Omega = C + T Omega[fork above] T^T. With E the product of
the propagators from a contact up to a fork, the block of two contacts that meet there is
E Omega E^T.
"""

from itertools import combinations

import numpy as np

from phyz_ros.compiled import (
    Blocks,
    IndexTable,
    Indices,
    Matrix,
    Row,
    Rows,
    Struct,
    indices,
    inline,
    kernel,
    row,
    zeros,
)
from phyz_ros.dynamics.contacts import ContactSet
from phyz_ros.dynamics.tree import Tree
from phyz_ros.spatial import Square, add_outer, apply, load, motion_at, store, unit

_NONE = -1


class Forks(Struct):
    """The forks, root first, and a stage for each contact at each fork above it, lowest first."""

    link: Indices
    top: Indices  # the slot at which a fork's run ends
    above: Indices  # the fork there, if any
    propagator: Blocks  # T
    omega: Blocks
    contact_top: Indices
    own: Blocks  # a contact's C
    first_stage: Indices
    stage_fork: Indices
    meeting: IndexTable  # [e, f]: e's stage at the fork where it meets f, if they do
    reach: Blocks  # a stage's E
    response: Blocks  # a stage's E Omega

    def __init__(self, tree: Tree, contacts: ContactSet) -> None:
        paths = [tree.path(link) for link in contacts.link.tolist()]
        slots = [set(path) for path in paths]
        pairs = combinations(range(len(paths)), 2)
        meets = {(e, f): max(slots[e] & slots[f], default=_NONE) for e, f in pairs}
        fork = {link: k for k, link in enumerate(sorted(set(meets.values()) - {_NONE}))}

        def top(path: list[int]) -> int:
            return next((slot for slot in path if slot in fork), tree.size)

        self.link = indices(list(fork))
        self.top = indices([top(tree.path(link)[1:]) for link in fork])
        self.above = indices([fork.get(slot, _NONE) for slot in self.top.tolist()])
        self.contact_top = indices([top(path) for path in paths])
        # A contact under no fork has one stage all the same, to hold its E.
        stages = [[slot for slot in path if slot in fork] or [tree.size] for path in paths]
        self.first_stage = indices(np.cumsum([0, *map(len, stages)]))
        self.stage_fork = indices([fork.get(slot, _NONE) for own in stages for slot in own])
        self.meeting = indices(np.full((len(paths), len(paths)), _NONE))
        for (e, f), link in meets.items():
            if link != _NONE:
                self.meeting[e, f] = self.first_stage[e] + stages[e].index(link)
                self.meeting[f, e] = self.first_stage[f] + stages[f].index(link)
        self.propagator, self.omega = zeros(len(fork), 6, 8), zeros(len(fork), 6, 8)
        self.own = zeros(len(paths), 6, 8)
        self.reach, self.response = (zeros(len(self.stage_fork), 6, 8) for _ in range(2))


@inline
def collapse(tree: Tree, T: Square, link: int, top: int) -> tuple[Square, Square]:
    """Carry T up a run of joints: G = T S, C += G G^T / D, T -= G U^T / D, from C = 0."""
    C: Square = (row(), row(), row(), row(), row(), row())
    while link != top:
        G = apply(T, tree.axis[link])
        T = add_outer(T, -G, tree.gain[link])
        C = add_outer(C, G * tree.compliance[link], G)
        link = tree.parent[link]
    return T, C


@inline
def multiply(AB: Rows, A: Square, B: Rows) -> None:
    """AB = A B."""
    for k in range(6):
        AB[k] = apply(A, B[k])


@inline
def outer_row(A: Rows, B: Square, r: int) -> Row:
    """Row r of A B^T."""
    return apply(B, (A[0, r], A[1, r], A[2, r], A[3, r], A[4, r], A[5, r]))


@inline
def at_point(p: Row) -> Square:
    """The matrix that takes a motion about the origin to the same motion at p."""
    x, y, z = motion_at(unit(3), p), motion_at(unit(4), p), motion_at(unit(5), p)
    return unit(0), unit(1), unit(2), x, y, z


@inline
def _sweep_forks(tree: Tree, forks: Forks) -> None:
    """Root to leaves: each fork's T, and Omega = C + T Omega[fork above] T^T."""
    identity = unit(0), unit(1), unit(2), unit(3), unit(4), unit(5)
    for fork in range(len(forks.link)):
        omega = forks.omega[fork]
        carried = forks.response[0]  # free until the contacts are swept
        T, C = collapse(tree, identity, forks.link[fork], forks.top[fork])
        store(forks.propagator[fork], T)
        store(omega, C)
        if forks.above[fork] != _NONE:
            multiply(carried, T, forks.omega[forks.above[fork]])
            for k in range(6):
                omega[k] = omega[k] + outer_row(carried, T, k)


@inline
def _sweep_contact(tree: Tree, contacts: ContactSet, forks: Forks, e: int) -> None:
    """From contact e to the root: its C, then E and E Omega at each fork, with E' = E T."""
    first, last = forks.first_stage[e], forks.first_stage[e + 1] - 1
    E, C = collapse(tree, at_point(contacts.point[e]), contacts.link[e], forks.contact_top[e])
    store(forks.reach[first], E)
    store(forks.own[e], C)
    for stage in range(first, last + 1):
        E, fork = load(forks.reach[stage]), forks.stage_fork[stage]
        if fork != _NONE:
            multiply(forks.response[stage], E, forks.omega[fork])
        if stage < last:
            multiply(forks.reach[stage + 1], E, forks.propagator[fork])


@inline
def put_mirrored(W: Matrix, i: int, j: int, count: int, values: Row) -> None:
    """Write 3 or 6 values along row i from column j, and down column i from row j."""
    for k in range(3):
        W[i, j + k] = W[j + k, i] = values[k]
    if count == 6:
        for k in range(3, 6):
            W[i, j + k] = W[j + k, i] = values[k]


@inline
def put_block(W: Matrix, i: int, j: int, height: int, width: int, A: Rows, B: Square) -> None:
    """Write A B^T at (i, j), and its transpose at (j, i)."""
    for r in range(3):
        put_mirrored(W, i + r, j, width, outer_row(A, B, r))
    if height == 6:
        for r in range(3, 6):
            put_mirrored(W, i + r, j, width, outer_row(A, B, r))


@inline
def _put_own(contacts: ContactSet, forks: Forks, e: int, W: Matrix) -> None:
    """W_ee = C + E Omega E^T, at the first fork above contact e."""
    stage, start = forks.first_stage[e], contacts.start[e]
    for r in range(contacts.rows[e]):
        values = forks.own[e, r]
        if forks.stage_fork[stage] != _NONE:
            values = values + outer_row(forks.response[stage], load(forks.reach[stage]), r)
        put_mirrored(W, start + r, start, contacts.rows[e], values)


@inline
def _put_pair(contacts: ContactSet, forks: Forks, e: int, f: int, W: Matrix) -> None:
    """W_ef = E_e Omega E_f^T, at the fork where the two meet. Zero if they never do."""
    mine, theirs = forks.meeting[e, f], forks.meeting[f, e]
    i, j = contacts.start[e], contacts.start[f]
    height, width = contacts.rows[e], contacts.rows[f]
    if height and width and mine != _NONE:
        put_block(W, i, j, height, width, forks.response[mine], load(forks.reach[theirs]))
    elif width:
        for r in range(height):
            put_mirrored(W, i + r, j, width, row())


@kernel
def pv_osimr(tree: Tree, contacts: ContactSet, forks: Forks, W: Matrix) -> None:
    """The blocks of W between closed contacts, after `articulate` and `place_contacts`."""
    _sweep_forks(tree, forks)
    for e in range(contacts.count):
        if contacts.rows[e]:
            _sweep_contact(tree, contacts, forks, e)
    for e in range(contacts.count):
        _put_own(contacts, forks, e, W)
        for f in range(e):
            _put_pair(contacts, forks, e, f, W)
