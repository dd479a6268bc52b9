"""Closed-form derivatives of the held dynamics, after Carpentier and Mansard (2018).

Differentiating  ID(q, v, a) = tau + J^T f  and  (contact acceleration)(q, v, a) = 0  at their
solution gives a linear system with the same matrix as the dynamics, and 3 nv right sides.
Contact forces and accelerations are differentiated in their link's frame.

For joint j, whose parent link has velocity V and acceleration A:

    swing = V x S      the change in the velocities below j, as their links see it, per unit q_j
    sway  = (A - g) x S + V x swing          likewise their accelerations, but for one term
    kick  = swing + (own link's velocity) x S     the same per unit v_j
"""

import numpy as np

from phyz_ros.compiled import (
    LANES,
    Blocks,
    Indices,
    Matrix,
    Row,
    Rows,
    Struct,
    indices,
    inline,
    kernel,
    lanes,
    row,
    zeros,
)
from phyz_ros.dynamics.articulated import (
    MassFactor,
    angular_dots,
    dots,
    factorize,
    solve_mass,
    unload,
)
from phyz_ros.dynamics.constraint import (
    Constraint,
    Projection,
    apply_forces,
    compute_response,
    contact_part,
    measure_error,
    project,
)
from phyz_ros.dynamics.contacts import contact_velocity
from phyz_ros.dynamics.dense import clear, product, workspace
from phyz_ros.dynamics.tree import Tree, accumulate
from phyz_ros.spatial import (
    angular,
    apply,
    cross,
    dot,
    force_cross,
    force_from,
    join,
    motion_at,
    motion_cross,
    set_column,
    unit,
)

# Rows of a link's terms: its inertia, the three non-zero columns of its Coriolis matrix, its load.
_CORIOLIS, _LOAD = 6, 9


class Derivatives(Struct):
    """`projection.motion` is the result: [da/dq, da/dv, da/dtau]."""

    mass: MassFactor
    projection: Projection
    terms: Blocks
    sums: Blocks  # of the terms, over each subtree
    swing: Rows
    sway: Rows
    kick: Rows
    swings: Matrix  # the same, a joint in each column
    sways: Matrix
    kicks: Matrix
    force_dq: Matrix  # the change in the force across joint j, per unit q_j
    force_dv: Matrix
    inertia_axis: Rows  # I^T S, with I summed over the subtree
    coriolis_axis: Rows
    link: Indices  # the slot of a degree of freedom's own link
    last_below: Indices
    is_above: Matrix  # [i, j]: j is of the joint of i, or of one above it
    is_below: Matrix

    def __init__(self, tree: Tree, mass: MassFactor, rows: int) -> None:
        n = tree.size
        super().__init__(mass=mass, projection=Projection(n, rows, 3 * n))
        self.terms, self.sums = zeros(n + 1, 10, 8), zeros(n + 1, 10, 8)
        for name in "swing", "sway", "kick", "inertia_axis", "coriolis_axis":
            setattr(self, name, zeros(n, 8))
        for name in "swings", "sways", "kicks", "force_dq", "force_dv":
            setattr(self, name, workspace(6, n))
        self.link = indices(np.maximum(np.arange(n), tree.first_joint - 1))
        self.is_above, self.is_below = workspace(n, n), workspace(n, n)
        for i in range(n):
            self.is_above[i, tree.path(self.link[i])] = 1.0
        above = self.is_above[:n, :n]
        self.is_below[:n, :n] = above.T * (1.0 - above)
        self.last_below = indices((self.is_below[:n, :n] * np.arange(n)).max(axis=1))


@inline
def _coriolis(terms: Rows, m: Row) -> Row:
    return terms[_CORIOLIS] * m[3] + terms[_CORIOLIS + 1] * m[4] + terms[_CORIOLIS + 2] * m[5]


@kernel
def _link_terms(tree: Tree, d: Derivatives) -> None:
    """Column m of the Coriolis matrix is V x* I m - I (V x m) + m x* I V: zero for a linear m."""
    for i in range(tree.size):
        inertia, velocity, terms = tree.inertia[i], tree.velocity[i], d.terms[i]
        for k in range(6):
            terms[k] = inertia[k]
        for k in range(3):
            m = unit(3 + k)
            carried = force_cross(velocity, inertia[3 + k])
            change = carried - apply(inertia, motion_cross(velocity, m))
            terms[_CORIOLIS + k] = change + force_cross(m, tree.momentum[i])
        terms[_LOAD] = tree.load[i] + apply(inertia, tree.acceleration[i])


@inline
def swing_sway_kick(tree: Tree, j: int, accelerations: Rows) -> tuple[Row, Row, Row]:
    """Those of joint j, when each link accelerates by its drift plus its row of `accelerations`."""
    S, above = tree.axis[j], tree.above[j]
    acceleration = tree.drift[above] + accelerations[above] - tree.gravity[0]
    swing = motion_cross(tree.velocity[above], S)
    sway = motion_cross(acceleration, S) + motion_cross(tree.velocity[above], swing)
    kick = swing + motion_cross(tree.velocity[max(j, tree.first_joint - 1)], S)
    return swing, sway, kick


@kernel
def _joint_terms(tree: Tree, d: Derivatives) -> None:
    """dF/dq = I sway + B swing + S x* F and dF/dv = I kick + B S, for the force F across a joint.

    The inertia I, the Coriolis matrix B and F are sums over the joint's subtree.
    """
    for j in range(tree.size):
        S, sums = tree.axis[j], d.sums[j]
        swing, sway, kick = swing_sway_kick(tree, j, tree.acceleration)
        d.swing[j], d.sway[j], d.kick[j] = swing, sway, kick
        set_column(d.swings, j, swing)
        set_column(d.sways, j, sway)
        set_column(d.kicks, j, kick)
        turned = force_cross(S, sums[_LOAD])
        set_column(d.force_dq, j, apply(sums, sway) + _coriolis(sums, swing) + turned)
        set_column(d.force_dv, j, apply(sums, kick) + _coriolis(sums, S))
        d.inertia_axis[j] = apply(sums, S)
        x, y, z = dot(sums[_CORIOLIS], S), dot(sums[_CORIOLIS + 1], S), dot(sums[_CORIOLIS + 2], S)
        d.coriolis_axis[j] = row(0.0, 0.0, 0.0, x, y, z)


@kernel
def _torque_block(
    tree: Tree,
    d: Derivatives,
    column: int,
    velocities: Matrix,
    accelerations: Matrix,
    forces: Matrix,
) -> None:
    """Minus the derivative of inverse dynamics in q or in v, into the columns from `column`."""
    for i in range(tree.size):
        S, inertia, coriolis = tree.axis[i], d.inertia_axis[i], d.coriolis_axis[i]
        for j in range(0, tree.size, LANES):
            value = row()
            if j <= d.link[i]:
                above = dots(accelerations, j, inertia) + angular_dots(velocities, j, coriolis)
                value = value - above * d.is_above[i, lanes(j)]
            if i < j + LANES and j <= d.last_below[i]:
                value = value - dots(forces, j, S) * d.is_below[i, lanes(j)]
            d.projection.motion[i, lanes(column + j)] = value


@inline
def _identity_block(motion: Matrix, n: int, column: int) -> None:
    """The derivative of tau in itself, into the columns from `column`."""
    for i in range(n):
        for j in range(0, n, LANES):
            motion[i, lanes(column + j)] = 0.0
        motion[i, column + i] = 1.0


@inline
def _put_error(
    tree: Tree, constraint: Constraint, e: int, error: Matrix, column: int, dV: Row, dA: Row
) -> None:
    """The change in contact e's acceleration when its link's velocity changes by dV."""
    contacts = constraint.contacts
    point, start = contacts.point[e], contacts.start[e]
    change = motion_at(dA + motion_cross(dV, tree.velocity[contacts.link[e]]), point)
    if contacts.rows[e] == 3:
        velocity = contact_velocity(tree, contacts, e)
        dV = motion_at(dV, point)
        change = change + cross(angular(dV), velocity) + cross(angular(velocity), dV)
    else:
        for k in range(3, 6):
            error[start + k, column] = change[k]
    for k in range(3):
        error[start + k, column] = change[k]


@kernel
def _contact_block(tree: Tree, constraint: Constraint, d: Derivatives) -> None:
    """The derivative of the contacts' acceleration in q and v, at fixed joint accelerations."""
    contacts, error = constraint.contacts, d.projection.error
    clear(error, contacts.size)
    for e in range(contacts.count):
        j = contacts.link[e] if contacts.rows[e] else tree.size
        while j != tree.size:
            sway = d.sway[j] + join(cross(tree.gravity[0], angular(tree.axis[j])), row())
            _put_error(tree, constraint, e, error, j, d.swing[j], sway)
            _put_error(tree, constraint, e, error, tree.size + j, tree.axis[j], d.kick[j])
            j = tree.parent[j]


@kernel
def _residual_block(tree: Tree, constraint: Constraint, d: Derivatives) -> None:
    """Redundant contacts may keep a residual r, with J^T r = 0. Add W^+ J M^-1 dJ^T r for it."""
    contacts, p = constraint.contacts, d.projection
    measure_error(tree, constraint, constraint.error)
    clear(p.forces, contacts.size)
    for e in range(contacts.count):
        residual = force_from(contact_part(contacts, e, constraint.error), contacts.point[e])
        j = contacts.link[e]
        while j != tree.size:
            turned = force_cross(tree.axis[j], residual)
            i = tree.above[j]
            while i != tree.size:
                torque = dot(tree.axis[i], turned)
                for r in range(contacts.size):
                    p.forces[r, j] += p.response[i, r] * torque
                i = tree.parent[i]
            j = tree.parent[j]
    m = contacts.size
    product(p.error, constraint.delassus.inverse, p.forces, m, m, tree.size, 1.0, True)


@kernel
def differentiate(tree: Tree, constraint: Constraint, d: Derivatives) -> None:
    """The derivatives of the acceleration that `hold` has just found."""
    n, p = tree.size, d.projection
    held = constraint.contacts.size > 0
    unload(tree)
    if held:
        apply_forces(tree, constraint)
    _link_terms(tree, d)
    accumulate(tree, d.sums, d.terms)
    _joint_terms(tree, d)
    factorize(tree, d.mass)
    _torque_block(tree, d, 0, d.swings, d.sways, d.force_dq)
    _torque_block(tree, d, n, d.mass.axes, d.kicks, d.force_dv)
    _identity_block(p.motion, n, 2 * n)
    solve_mass(tree, d.mass, p.motion, 3 * n)
    if held:
        compute_response(tree, d.mass, constraint.contacts, p)
        _contact_block(tree, constraint, d)
        if constraint.singular:
            _residual_block(tree, constraint, d)
        project(tree, constraint, p, 3 * n)
