"""Holding contacts: W f = -(the contacts' acceleration without f), for one or many right sides."""

from collections.abc import Sequence

from phyz_ros.compiled import LANES, Matrix, Row, Struct, Vector, inline, kernel, lanes, row, zeros
from phyz_ros.dynamics.articulated import MassFactor, accelerate, solve_mass, unload
from phyz_ros.dynamics.contacts import (
    ContactSet,
    contact_acceleration,
    contact_jacobian,
    own_rows,
    place_contacts,
)
from phyz_ros.dynamics.dense import clear, product, transposed_product, workspace
from phyz_ros.dynamics.inverse import Inversion, pseudo_invert
from phyz_ros.dynamics.pv_osimr import Forks, pv_osimr
from phyz_ros.dynamics.tree import Tree
from phyz_ros.model.contact import Contact
from phyz_ros.spatial import first_six, force_from


class Constraint(Struct):
    """A set of contacts with their Delassus matrix and forces."""

    contacts: ContactSet
    forks: Forks
    delassus: Inversion
    singular: bool
    error: Vector  # the contacts' acceleration
    force: Vector

    def __init__(self, tree: Tree, contacts: Sequence[Contact]) -> None:
        self.contacts = ContactSet(tree, contacts)
        self.forks = Forks(tree, self.contacts)
        size = self.contacts.size
        self.delassus = Inversion(size)
        self.error, self.force = zeros(size + LANES), zeros(size + LANES)


@inline
def contact_part(contacts: ContactSet, e: int, stacked: Vector) -> Row:
    """One contact's entries of a stacked vector, as a spatial vector."""
    if contacts.rows[e] == 0:
        return row()
    return own_rows(contacts, e, first_six(stacked[lanes(contacts.start[e])]))


@kernel
def compute_delassus(tree: Tree, constraint: Constraint) -> None:
    """W, with zeros for open contacts, after `articulate`."""
    clear(constraint.delassus.matrix, constraint.contacts.size)
    place_contacts(tree, constraint.contacts)
    pv_osimr(tree, constraint.contacts, constraint.forks, constraint.delassus.matrix)


@kernel
def measure_error(tree: Tree, constraint: Constraint, error: Vector) -> None:
    """The contacts' acceleration, after `accelerate`."""
    contacts = constraint.contacts
    for e in range(contacts.count):
        value = row()
        if contacts.rows[e]:
            link = contacts.link[e]
            acceleration = tree.drift[link] + tree.acceleration[link]
            value = contact_acceleration(tree, contacts, e, acceleration)
        error[lanes(contacts.start[e])] = value


@kernel
def solve_forces(constraint: Constraint) -> None:
    """force = -W^+ error: the least force among those that leave the least error."""
    size = constraint.contacts.size
    constraint.singular = pseudo_invert(constraint.delassus, size)
    for j in range(0, size, LANES):
        force = row()
        for k in range(size):
            force = force - constraint.delassus.inverse[k, lanes(j)] * constraint.error[k]
        constraint.force[lanes(j)] = force


@kernel
def apply_forces(tree: Tree, constraint: Constraint) -> None:
    """Take the contact forces off their links' loads."""
    contacts = constraint.contacts
    for e in range(contacts.count):
        force = force_from(contact_part(contacts, e, constraint.force), contacts.point[e])
        tree.load[contacts.link[e]] = tree.load[contacts.link[e]] - force


@kernel
def hold(tree: Tree, constraint: Constraint, tau: Vector, a: Vector) -> None:
    """The acceleration a under tau with the closed contacts held, after `articulate` and `move`."""
    unload(tree)
    accelerate(tree, tau, a)
    if constraint.contacts.size:
        compute_delassus(tree, constraint)
        measure_error(tree, constraint, constraint.error)
        solve_forces(constraint)
        unload(tree)
        apply_forces(tree, constraint)
        accelerate(tree, tau, a)


class Projection(Struct):
    """Many right sides at once: a column of `motion` is an acceleration, one of `forces` its f."""

    jacobian: Matrix  # J^T
    response: Matrix  # M^-1 J^T
    motion: Matrix
    error: Matrix
    forces: Matrix

    def __init__(self, nv: int, rows: int, width: int) -> None:
        self.jacobian, self.response = workspace(nv, rows), workspace(nv, rows)
        self.motion = workspace(nv, width)
        self.error, self.forces = workspace(rows, width), workspace(rows, width)


@kernel
def compute_response(tree: Tree, mass: MassFactor, contacts: ContactSet, p: Projection) -> None:
    """J^T and M^-1 J^T."""
    contact_jacobian(tree, contacts, p.jacobian)
    contact_jacobian(tree, contacts, p.response)
    solve_mass(tree, mass, p.response, contacts.size)


@kernel
def project(tree: Tree, constraint: Constraint, p: Projection, width: int) -> None:
    """error += J motion; forces = -W^-1 error; motion += M^-1 J^T forces."""
    n, m = tree.size, constraint.contacts.size
    transposed_product(p.error, p.jacobian, p.motion, m, n, width, 1.0, True)
    product(p.forces, constraint.delassus.inverse, p.error, m, m, width, -1.0, False)
    product(p.motion, p.response, p.forces, n, m, width, 1.0, True)
