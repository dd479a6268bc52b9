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
from phyz_ros.spatial import apply, motion_at, unit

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
def collapse(tree: Tree, T: Rows, C: Rows, link: int, top: int) -> None:
    """Carry T up a run of joints: G = T S, C += G G^T / D, T -= G U^T / D, from C = 0."""
    for k in range(6):
        C[k] = 0.0
    while link != top:
        G = apply(T, tree.axis[link])
        scaled, gain = G * tree.compliance[link], tree.gain[link]
        for k in range(6):
            T[k] = T[k] - G * gain[k]
            C[k] = C[k] + scaled * G[k]
        link = tree.parent[link]


@inline
def multiply(AB: Rows, A: Rows, B: Rows) -> None:
    """AB = A B."""
    for k in range(6):
        AB[k] = apply(A, B[k])


@inline
def outer_row(A: Rows, B: Rows, r: int) -> Row:
    """Row r of A B^T."""
    first = B[0] * A[0, r] + B[1] * A[1, r] + B[2] * A[2, r]
    return first + (B[3] * A[3, r] + B[4] * A[4, r] + B[5] * A[5, r])


@inline
def _sweep_forks(tree: Tree, forks: Forks) -> None:
    for fork in range(len(forks.link)):
        T, omega, carried = forks.propagator[fork], forks.omega[fork], forks.response[0]
        for k in range(6):
            T[k] = unit(k)
        collapse(tree, T, omega, forks.link[fork], forks.top[fork])
        if forks.above[fork] != _NONE:
            multiply(carried, T, forks.omega[forks.above[fork]])
            for k in range(6):
                omega[k] = omega[k] + outer_row(carried, T, k)


@inline
def _sweep_contact(tree: Tree, contacts: ContactSet, forks: Forks, e: int) -> None:
    first, last = forks.first_stage[e], forks.first_stage[e + 1] - 1
    for k in range(6):
        forks.reach[first, k] = motion_at(unit(k), contacts.point[e])
    collapse(tree, forks.reach[first], forks.own[e], contacts.link[e], forks.contact_top[e])
    for stage in range(first, last + 1):
        fork = forks.stage_fork[stage]
        if fork != _NONE:
            multiply(forks.response[stage], forks.reach[stage], forks.omega[fork])
        if stage < last:
            multiply(forks.reach[stage + 1], forks.reach[stage], forks.propagator[fork])


@inline
def put_mirrored(W: Matrix, i: int, j: int, count: int, values: Row) -> None:
    """Write 3 or 6 values along row i from column j, and down column i from row j."""
    for k in range(3):
        W[i, j + k] = W[j + k, i] = values[k]
    if count == 6:
        for k in range(3, 6):
            W[i, j + k] = W[j + k, i] = values[k]


@kernel
def pv_osimr(tree: Tree, contacts: ContactSet, forks: Forks, W: Matrix) -> None:
    """The blocks of W between closed contacts, after `articulate` and `place_contacts`."""
    rows, start = contacts.rows, contacts.start
    _sweep_forks(tree, forks)
    for e in range(contacts.count):
        if rows[e]:
            _sweep_contact(tree, contacts, forks, e)
    for e in range(contacts.count):
        stage = forks.first_stage[e]
        for r in range(rows[e]):
            values = forks.own[e, r]
            if forks.stage_fork[stage] != _NONE:
                values = values + outer_row(forks.response[stage], forks.reach[stage], r)
            put_mirrored(W, start[e] + r, start[e], rows[e], values)
        for f in range(e):
            mine, theirs = forks.meeting[e, f], forks.meeting[f, e]
            for r in range(rows[e] if rows[f] else 0):
                values = row()
                if mine != _NONE:
                    values = outer_row(forks.response[mine], forks.reach[theirs], r)
                put_mirrored(W, start[e] + r, start[f], rows[f], values)
