"""The ground and the vertices that can touch it, as kernels see them, and the penalty law."""

from collections.abc import Sequence

import numpy as np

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
    row,
    zeros,
)
from phyz_ros.dynamics.contacts import ContactSet
from phyz_ros.dynamics.tree import Tree
from phyz_ros.model.contact import Contact
from phyz_ros.spatial import dot3, force_from, join, linear, locate, motion_at


class Ground(Struct):
    """A plane, and balls of any radius from zero up, each centred on a vertex of a mesh."""

    rigid: bool  # impulses, not the penalty law
    height: float
    stiffness: float
    damping: float
    axes: Rows  # two tangents, then the normal
    frames: ContactSet  # a weld at the frame of each mesh
    count: int
    mesh: Indices
    link: Indices
    vertex: Matrix  # in the link's frame
    radius: Vector
    point: Rows  # a ball's lowest point
    gap: Vector  # that point's height above the plane

    def __init__(self, tree: Tree, frames: Sequence[str], sizes: Sequence[int]) -> None:
        count = sum(sizes)
        super().__init__(count=count, axes=zeros(3, 8), point=zeros(count, 8))
        self.frames = ContactSet(tree, [Contact.weld(frame) for frame in frames])
        self.mesh = indices(np.repeat(np.arange(len(sizes)), sizes))
        self.link = self.frames.link[self.mesh]
        self.vertex, self.radius, self.gap = zeros(count, 3), zeros(count), zeros(count)


@kernel
def place_vertices(tree: Tree, ground: Ground) -> None:
    """Each vertex's lowest point and its gap."""
    normal = ground.axes[2]
    clearance = dot3(tree.origin[0], normal) - ground.height
    for e in range(ground.count):
        point = locate(tree.pose[ground.link[e]], ground.vertex[e]) - normal * ground.radius[e]
        ground.point[e], ground.gap[e] = point, dot3(point, normal) + clearance


@inline
def at_vertex(ground: Ground, e: int, motions: Rows) -> Row:
    """From a spatial motion for each link, the linear motion at vertex e."""
    return linear(motion_at(motions[ground.link[e]], ground.point[e]))


@inline
def wrench_of(force: Row, point: Row) -> Row:
    """The spatial force of a 3-vector that acts at a point."""
    return force_from(join(force, row()), point)


@inline
def push(tree: Tree, ground: Ground, e: int, force: Row) -> None:
    """Let a force act at vertex e, in the next `accelerate`."""
    tree.load[ground.link[e]] = tree.load[ground.link[e]] - wrench_of(force, ground.point[e])


@inline
def rising_speed(tree: Tree, ground: Ground, e: int) -> float:
    """The rate of vertex e's gap."""
    speed: float = dot3(at_vertex(ground, e, tree.velocity), ground.axes[2])
    return speed


@inline
def penalty(tree: Tree, ground: Ground, e: int) -> float:
    """The normal force max(0, k depth - c zdot) on a vertex below the plane."""
    if ground.gap[e] >= 0:
        return 0.0
    spring: float = -ground.stiffness * ground.gap[e]
    return max(0.0, spring - ground.damping * rising_speed(tree, ground, e))
