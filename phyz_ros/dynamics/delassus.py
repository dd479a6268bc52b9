"""`Delassus`: the inverse operational-space inertia of a set of contacts."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from numpy import empty
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import Matrix, Struct, Tensor, Vector, bind, inline, kernel
from phyz_ros.dynamics.articulated import articulate
from phyz_ros.dynamics.calls import Caller, snapshot
from phyz_ros.dynamics.constraint import Constraint
from phyz_ros.dynamics.contacts import ContactSet, close_declared, place_contacts
from phyz_ros.dynamics.dense import is_finite, trace
from phyz_ros.dynamics.inverse import invert, pseudo_invert
from phyz_ros.dynamics.pv_osimr import pv_osimr
from phyz_ros.dynamics.tree import Tree, place
from phyz_ros.errors import InputError
from phyz_ros.model.contact import Contact
from phyz_ros.model.robot import Robot


class DelassusWork(Struct):
    """All that one evaluation reads and writes."""

    tree: Tree
    constraint: Constraint

    def __init__(self, robot: Robot, contacts: Sequence[Contact]) -> None:
        self.tree = Tree(robot)
        self.constraint = Constraint(self.tree, contacts)


@inline
def _zero_open(contacts: ContactSet, W: Matrix) -> None:
    """Clear the rows and columns of the open contacts."""
    for e in range(contacts.count):
        unused = contacts.declared[e] - contacts.rows[e]
        for i in range(contacts.start[e], contacts.start[e] + unused):
            for j in range(contacts.size):
                W[i, j] = W[j, i] = 0.0


@kernel
def delassus_matrix(work: DelassusWork, closed: Vector, q: Vector, W: Matrix) -> bool:
    """W at q. Returns False if a shape is wrong or a number is not finite."""
    tree, contacts = work.tree, work.constraint.contacts
    m = contacts.size
    if len(q) != tree.nq or W.shape != (m, m) or not is_finite(q):
        return False
    close_declared(contacts, closed)
    _zero_open(contacts, W)
    place(tree, q)
    articulate(tree)
    place_contacts(tree, contacts)
    pv_osimr(tree, contacts, work.constraint.forks, W)
    return abs(trace(W, m)) < np.inf


def _delassus_batch(
    work: DelassusWork, closed: Vector, q: Matrix, W: Tensor, start: int, stop: int
) -> int:
    for k in range(start, stop):
        if not delassus_matrix(work, closed, q[k], W[k]):
            return k
    return -1


@kernel
def _inertia(work: DelassusWork, closed: Vector, damping: float, q: Vector, out: Matrix) -> bool:
    """(W + damping)^-1, or W^+ with no damping. Returns False as `delassus_matrix` does."""
    contacts, W = work.constraint.contacts, work.constraint.delassus
    m = contacts.size
    if not (0 <= damping < np.inf and delassus_matrix(work, closed, q, out)):
        return False
    for i in range(m):
        for j in range(m):
            W.matrix[i, j] = out[i, j]
        W.matrix[i, i] += damping
    if damping > 0:
        if not invert(W, W.inverse, W.matrix, m, 0.0) > 1e-15:
            return False
    else:
        pseudo_invert(W, m)
    for i in range(m):
        for j in range(m):
            out[i, j] = W.inverse[i, j]
    _zero_open(contacts, out)
    return abs(trace(out, m)) < np.inf


def _inertia_batch(
    work: DelassusWork,
    closed: Vector,
    damping: float,
    q: Matrix,
    out: Tensor,
    start: int,
    stop: int,
) -> int:
    for k in range(start, stop):
        if not _inertia(work, closed, damping, q[k], out[k]):
            return k
    return -1


class Delassus:
    """W = J M^-1 J^T by PV-OSIMr, in O(n + m^2).

    Rows are in world-aligned axes at each contact's point, linear first, in the order given.
    """

    def __init__(self, robot: Robot, contacts: Sequence[Contact]) -> None:
        self._work = work = DelassusWork(robot, contacts)
        self.robot, self.contacts = robot, list(contacts)
        self.shape = (work.constraint.contacts.size,) * 2
        self._caller = Caller(robot, len(contacts), partial(DelassusWork, contacts=(*contacts,)))
        self._all_closed = self._caller.closed(None)
        self._matrix = bind(delassus_matrix, work)

    def __reduce__(self) -> tuple[type, tuple[Robot, list[Contact]]]:
        return Delassus, (snapshot(self._caller.robot), self.contacts)

    def __call__(
        self, q: ArrayLike, active: ArrayLike | None = None, out: Array | None = None
    ) -> Array:
        """W at q, or at each row of q. Contacts that the mask `active` leaves open get zeros."""
        closed = self._all_closed if active is None else self._caller.closed(active)
        try:
            W = empty(self.shape) if out is None else out
            if self._matrix(closed, q, W):
                return W
        except TypeError:
            pass
        kernels = self._matrix, _delassus_batch
        outputs = None if out is None else [out]
        return self._caller.run(kernels, closed, {"q": q}, [self.shape], outputs)[0]

    def inertia(self, q: ArrayLike, active: ArrayLike | None = None, damping: float = 0.0) -> Array:
        """The operational-space inertia (W + damping I)^-1, with zeros for open contacts.

        Without damping it is the pseudo-inverse, which is right for redundant contacts too.
        """
        closed = self._caller.closed(active)
        try:
            result = empty(self.shape)
            if self._inertia(closed, damping, q, result):
                return result
        except TypeError:
            pass
        if finite_array("damping", damping, ()) < 0:
            raise InputError(f"damping must not be negative, and is {damping}")
        kernels = self._inertia, _inertia_batch
        return self._caller.run(kernels, closed, {"q": q}, [self.shape], None, damping)[0]

    @cached_property
    def _inertia(self) -> Callable[..., bool]:
        return bind(_inertia, self._work)
