"""Contacts as kernels see them: where they are, which are closed, and their rows."""

from collections.abc import Sequence

from phyz_ros.compiled import (
    Indices,
    Matrix,
    Row,
    Rows,
    Struct,
    Tensor,
    Vector,
    indices,
    inline,
    kernel,
    lanes,
    row,
    zeros,
)
from phyz_ros.dynamics.dense import clear
from phyz_ros.dynamics.tree import Tree, point_acceleration
from phyz_ros.errors import InputError
from phyz_ros.model.contact import Contact
from phyz_ros.spatial import cross, dot3, join, locate, motion_at, vector_at


def _is_contact(value: object) -> bool:
    return isinstance(value, Contact) and value.rows in (3, 6)


class ContactSet(Struct):
    """Contact e has `rows[e]` rows from `start[e]`, world-aligned at its point: 0 if it is open."""

    count: int
    size: int  # the rows in use
    link: Indices
    placement: Tensor  # its axes and its point, in the link's frame
    declared: Indices  # 3 for a point, 6 for a weld
    rows: Indices
    start: Indices
    point: Rows

    def __init__(self, tree: Tree, contacts: Sequence[Contact]) -> None:
        if not isinstance(contacts, Sequence) or not all(map(_is_contact, contacts)):
            raise InputError("contacts must be a list of Contact.point(...) and Contact.weld(...)")
        count = len(contacts)
        super().__init__(count=count, placement=zeros(count, 4, 3), point=zeros(count, 8))
        self.link = indices([0] * count)
        for e, contact in enumerate(contacts):
            self.link[e], self.placement[e] = tree.mount(contact.frame, contact.offset)
        self.declared = indices([contact.rows for contact in contacts])
        self.rows = self.declared.copy()
        self.start = self.declared.cumsum() - self.declared
        self.size = self.declared.sum()


@kernel
def close_declared(contacts: ContactSet, closed: Vector) -> None:
    """Give each closed contact its declared rows, in their declared place."""
    for e in range(contacts.count):
        contacts.rows[e] = contacts.declared[e] if closed[e] else 0


@inline
def _is_closed_point(contacts: ContactSet, closed: Vector, e: int, link: int) -> bool:
    return closed[e] != 0 and contacts.declared[e] == 3 and contacts.link[e] == link


@inline
def _fixes_link(contacts: ContactSet, closed: Vector, e: int) -> bool:
    """Whether the closed points on this one's link, from it on, are not all in line."""
    first, line = vector_at(contacts.placement[e, 3], 0), row()
    for f in range(e + 1, contacts.count):
        if _is_closed_point(contacts, closed, f, contacts.link[e]):
            arm = vector_at(contacts.placement[f, 3], 0) - first
            normal = cross(line, arm)
            if dot3(normal, normal) > 1e-12 * dot3(line, line) * dot3(arm, arm):
                return True
            if dot3(arm, arm) > dot3(line, line):
                line = arm
    return False


@kernel
def close_held(contacts: ContactSet, closed: Vector) -> bool:
    """Pack the closed contacts' rows, with one weld in place of points that fix a whole link.

    Returns whether there were such points.
    """
    close_declared(contacts, closed)
    size, welded = 0, False
    for e in range(contacts.count):
        if contacts.rows[e] == 3 and _fixes_link(contacts, closed, e):
            for f in range(e + 1, contacts.count):
                if _is_closed_point(contacts, closed, f, contacts.link[e]):
                    contacts.rows[f] = 0
            contacts.rows[e], welded = 6, True
        contacts.start[e] = size
        size += contacts.rows[e]
    contacts.size = size
    return welded


@kernel
def place_contacts(tree: Tree, contacts: ContactSet) -> None:
    """Each contact's point, open or closed."""
    for e in range(contacts.count):
        contacts.point[e] = locate(tree.pose[contacts.link[e]], contacts.placement[e, 3])


@inline
def own_rows(contacts: ContactSet, e: int, value: Row) -> Row:
    """A spatial vector with zero in the lanes for which a closed contact has no row."""
    return value if contacts.rows[e] == 6 else join(value, row())


@inline
def contact_velocity(tree: Tree, contacts: ContactSet, e: int) -> Row:
    """The velocity of a contact's link, at its point."""
    return motion_at(tree.velocity[contacts.link[e]], contacts.point[e])


@inline
def contact_acceleration(tree: Tree, contacts: ContactSet, e: int, link_acceleration: Row) -> Row:
    """What holding a contact sets to zero: classical acceleration at a point, spatial at a weld."""
    spatial = motion_at(link_acceleration, contacts.point[e])
    if contacts.rows[e] == 6:
        return spatial
    return join(point_acceleration(contact_velocity(tree, contacts, e), spatial), row())


@kernel
def contact_jacobian(tree: Tree, contacts: ContactSet, Jt: Matrix) -> None:
    """J^T, into a workspace."""
    clear(Jt, tree.size)
    for e in range(contacts.count):
        i = contacts.link[e] if contacts.rows[e] else tree.size
        while i != tree.size:
            column = motion_at(tree.axis[i], contacts.point[e])
            Jt[i, lanes(contacts.start[e])] = own_rows(contacts, e, column)
            i = tree.parent[i]
