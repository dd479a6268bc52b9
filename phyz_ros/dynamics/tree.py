"""The kinematic tree as kernels see it, and its forward sweeps.

There is one slot for each degree of freedom, and a last one for the world. A floating base is six
slots in a chain, of which the last carries the link. Everything is in one frame, with the world's
axes and the first joint's origin, so no sweep needs a transform or loses precision far from home.
"""

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from phyz_ros.arrays import require_instance
from phyz_ros.compiled import (
    LANES,
    Blocks,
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
    sin_cos,
    zeros,
)
from phyz_ros.errors import ModelError
from phyz_ros.model.robot import Robot
from phyz_ros.spatial import (
    angular,
    apply,
    cross,
    force_cross,
    force_from,
    join,
    locate,
    motion_cross,
    set_axes,
    store,
    turn,
    unit,
    vector,
    vector_at,
)

REVOLUTE, CONTINUOUS, PRISMATIC = range(3)


class Tree(Struct):
    """A robot's constants, and the results of the sweeps over it."""

    size: int  # nv, and the world's slot
    nq: int
    first_joint: int  # 6 on a floating base, else 0
    parent: Indices  # the slot before this one
    above: Indices  # the slot of the parent link
    order: Indices  # the slots by depth, so that the processor can overlap the work on branches
    kind: Indices
    q_index: Indices
    placement: Tensor  # a joint's axes and origin in its parent's frame; it moves along z
    mass: Vector
    centre: Matrix
    rotational: Tensor  # inertia about the centre of mass
    armature: Vector
    gravity: Rows

    origin: Rows  # of the common frame, in the world
    angle: Vector
    sine: Vector
    cosine: Vector
    pose: Blocks
    axis: Rows  # S
    inertia: Blocks  # I
    velocity: Rows  # V
    drift: Rows  # a link's acceleration when no joint accelerates
    momentum: Rows  # I V
    bias: Rows  # the force that gives a link its drift, against gravity

    articulated: Blocks  # H
    gain: Rows  # H S / D
    compliance: Vector  # 1 / D
    load: Rows  # the force on its joint that a link needs
    acceleration: Rows  # a link's acceleration, less its drift

    def __init__(self, robot: Robot) -> None:
        require_instance("robot", robot, Robot)
        if robot.floating_base:
            _require_free_root(robot.model)
        n, model = robot.nv, robot.model
        super().__init__(size=n, nq=robot.nq, first_joint=robot.base_dofs)
        self._robot = robot
        self._slots = [n] + [joint.idx_v + joint.nv - 1 for joint in list(model.joints)[1:]]
        self.parent, self.above = indices([n, *range(n - 1)]), indices([n] * n)
        self.kind, self.q_index = indices([REVOLUTE] * n), indices([0] * n)
        self.placement, self.rotational = zeros(n, 4, 3), zeros(n, 3, 3)
        self.mass, self.centre, self.compliance = zeros(n), zeros(n, 3), zeros(n)
        self.angle, self.sine, self.cosine = (zeros(n + LANES) for _ in range(3))
        self.armature = np.array(model.armature)
        self.gravity = row(*model.gravity.linear)[None]
        self.origin = zeros(1, 8)
        self.pose, self.inertia, self.articulated = (zeros(n + 1, k, 8) for k in (4, 6, 6))
        for name in "axis", "velocity", "drift", "momentum", "bias", "gain", "load", "acceleration":
            setattr(self, name, zeros(n + 1, 8))
        self.pose[n, :3] = [vector(*axis) for axis in np.eye(3)]
        if not robot.floating_base:
            self.origin[0] = vector(*model.jointPlacements[1].translation)
            self.pose[n, 3] = -self.origin[0]
        self._aligned = [pin.SE3.Identity()]
        for index in range(1, model.njoints):
            self._add_joint(index)
        depth = [0] * (n + 1)
        for i in range(n):
            depth[i] = depth[self.parent[i]] + 1
        self.order = indices(np.argsort(depth[:n], kind="stable"))

    def _add_joint(self, index: int) -> None:
        model = self._robot.model
        joint, slot, parent = model.joints[index], self._slots[index], model.parents[index]
        aligned = pin.SE3.Identity()
        if joint.nv == 1:
            state = joint.createData()  # a whole `pin.Data` takes memory cubic in nv
            joint.calc(state, np.ones(model.nq))
            motion = np.ravel(state.S)
            aligned.rotation = _with_z_along(motion[:3] + motion[3:])
            self.parent[slot] = self.above[slot] = self._slots[parent]
            self.kind[slot] = PRISMATIC if motion[:3].any() else joint.nq - 1
            self.q_index[slot] = joint.idx_q
        self._aligned.append(aligned)
        self.placement[slot] = self._columns(parent, model.jointPlacements[index] * aligned)
        body = aligned.actInv(model.inertias[index])
        self.mass[slot] = body.mass
        self.centre[slot] = body.lever
        self.rotational[slot] = body.inertia

    def _columns(self, joint: int, pose: pin.SE3) -> Matrix:
        return np.ascontiguousarray(self._aligned[joint].actInv(pose).homogeneous[:3].T)

    def mount(self, frame: str, offset: ArrayLike = (0, 0, 0)) -> tuple[int, Matrix]:
        """The slot that carries a frame, and the frame's axes and offset point in that slot's."""
        joint, pose = self._robot.frame(frame, offset)
        return self._slots[joint], self._columns(joint, pose)

    def bodies(self) -> tuple[Indices, Tensor]:
        """For each of Pinocchio's joints, its slot and the rotation from its axes to the slot's."""
        return indices(self._slots[1:]), np.array([a.rotation.T for a in self._aligned[1:]])

    def path(self, slot: int) -> list[int]:
        """The slots from this one up to the root."""
        slots = []
        while slot != self.size:
            slots.append(slot)
            slot = int(self.parent[slot])
        return slots


def _require_free_root(model: pin.Model) -> None:
    """The sweeps take a floating base for the one root of the tree, at the world's origin."""
    if not model.jointPlacements[1].isIdentity():
        raise ModelError("a floating base's joint must be placed at the world's origin")
    for index in range(2, model.njoints):
        if model.parents[index] == 0:
            name = model.names[index]
            raise ModelError(f"joint {name!r} hangs from the world, and not from the floating base")


def _with_z_along(axis: Vector) -> Matrix:
    """A rotation whose third column is `axis`, and is exact if that is a coordinate axis."""
    z = axis / np.linalg.norm(axis)
    y = np.cross(z, np.eye(3)[np.argmin(np.abs(z))])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])


@inline
def _place_base(tree: Tree, q: Vector) -> None:
    base = tree.pose[5]
    tree.origin[0] = vector_at(q, 0)
    set_axes(base, q[3], q[4], q[5], q[6])
    for k in range(3):
        tree.axis[k], tree.axis[3 + k] = join(base[k], row()), join(row(), base[k])


@inline
def _place_joint(tree: Tree, i: int, q: Vector) -> None:
    """The link's pose, from its parent's and a slide along z or a turn about it, and S."""
    parent, placement, pose = tree.pose[tree.parent[i]], tree.placement[i], tree.pose[i]
    x, y, z = turn(parent, placement[0]), turn(parent, placement[1]), turn(parent, placement[2])
    origin = locate(parent, placement[3])
    position = q[tree.q_index[i]]
    if tree.kind[i] == PRISMATIC:
        pose[0], pose[1], pose[2], pose[3] = x, y, z, origin + z * position
        tree.axis[i] = join(z, row())
        return
    if tree.kind[i] == REVOLUTE:
        cos, sin = tree.cosine[i], tree.sine[i]
    else:
        sin = q[tree.q_index[i] + 1]
        squared = position * position + sin * sin
        scale = np.sqrt(squared) / squared  # not a number, rather than zero, on overflow
        cos, sin = position * scale, sin * scale
    pose[0], pose[1], pose[2], pose[3] = x * cos + y * sin, y * cos - x * sin, z, origin
    tree.axis[i] = join(cross(origin, z), z)


@inline
def _place_inertia(tree: Tree, i: int) -> None:
    """Column k of I is the momentum of the link when it moves along spatial basis vector k."""
    pose, local, mass = tree.pose[i], tree.rotational[i], tree.mass[i]
    c = locate(pose, tree.centre[i])
    x = force_from(unit(0), c) * mass
    y = force_from(unit(1), c) * mass
    z = force_from(unit(2), c) * mass
    a, b, d = turn(pose, local[0]), turn(pose, local[1]), turn(pose, local[2])
    about_x = z * c[1] - y * c[2] + join(row(), a * pose[0, 0] + b * pose[1, 0] + d * pose[2, 0])
    about_y = x * c[2] - z * c[0] + join(row(), a * pose[0, 1] + b * pose[1, 1] + d * pose[2, 1])
    about_z = y * c[0] - x * c[1] + join(row(), a * pose[0, 2] + b * pose[1, 2] + d * pose[2, 2])
    store(tree.inertia[i], (x, y, z, about_x, about_y, about_z))


@kernel
def place(tree: Tree, q: Vector) -> None:
    """Each link's pose and inertia, and each joint's axis, at configuration q."""
    for i in range(tree.first_joint, tree.size):
        tree.angle[i] = q[tree.q_index[i]]
    if tree.first_joint:
        _place_base(tree, q)
    for i in range(tree.first_joint, tree.size, LANES):
        tree.sine[lanes(i)], tree.cosine[lanes(i)] = sin_cos(tree.angle[lanes(i)])
    for k in range(tree.first_joint, tree.size):
        _place_joint(tree, tree.order[k], q)
    for i in range(max(tree.first_joint - 1, 0), tree.size):
        _place_inertia(tree, i)


@kernel
def move(tree: Tree, v: Vector) -> None:
    """Each link's velocity, drift, momentum and bias force I (drift - g) + V x* I V."""
    for i in range(tree.size):
        own = tree.axis[i] * v[i]
        velocity = tree.velocity[tree.parent[i]] + own
        drift = tree.drift[tree.parent[i]] + motion_cross(tree.velocity[tree.above[i]], own)
        momentum = apply(tree.inertia[i], velocity)
        tree.velocity[i], tree.drift[i], tree.momentum[i] = velocity, drift, momentum
        inertial = apply(tree.inertia[i], drift - tree.gravity[0])
        tree.bias[i] = inertial + force_cross(velocity, momentum)


@kernel
def accumulate(tree: Tree, sums: Blocks, terms: Blocks) -> None:
    """The sum of `terms` over each slot's subtree. The world's slot gets the sum over all."""
    count = sums.shape[1]
    for i in range(tree.size + 1):
        for k in range(count):
            sums[i, k] = terms[i, k]
    for i in range(tree.size - 1, -1, -1):
        for k in range(count):
            sums[tree.parent[i], k] = sums[tree.parent[i], k] + sums[i, k]


@inline
def point_acceleration(velocity: Row, acceleration: Row) -> Row:
    """From a link's spatial velocity and acceleration at a point, that point's own acceleration."""
    return acceleration + join(cross(angular(velocity), velocity), row())
