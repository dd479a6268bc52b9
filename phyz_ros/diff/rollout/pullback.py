"""The gradient of  y . (J^T f - ID(q, v, a))  in q, v, the inertias and the vertices, in O(n).

That scalar is a sum over links of terms in the link's pose and in three motions: its velocity V,
B = J a and Y = J y. Seen from the links below joint j, a unit of q_j changes any such motion X by
X[above j] x S_j, and a unit of v_j changes V by S_j. So it is enough to sum, over each subtree,
the gradients in those motions, which are spatial forces. `dynamics.derivatives` has the notation.
"""

from phyz_ros.compiled import (
    Blocks,
    Matrix,
    Row,
    Rows,
    Struct,
    Vector,
    inline,
    kernel,
    total,
    zeros,
)
from phyz_ros.diff.rollout.ground import Ground, wrench_of
from phyz_ros.dynamics.derivatives import swing_sway_kick
from phyz_ros.dynamics.integrator import exponential_derivatives
from phyz_ros.dynamics.tree import Tree
from phyz_ros.spatial import (
    angular,
    apply,
    cross,
    dot,
    dot3,
    first_six,
    force_cross,
    locate,
    motion_at,
    motion_cross,
    resolve,
)

# Rows of a link's terms: the gradient in V, in its acceleration, in Y, in B and in its pose.
_V, _A, _Y, _B, _POSE = range(5)


class Pullback(Struct):
    """The costates, and the gradients that add up over the steps. Y is `tree.acceleration`."""

    q: Vector
    v: Vector
    B: Rows
    terms: Blocks
    lie: Blocks
    mass: Vector
    centre: Rows  # in each slot's own frame, as the tree keeps its inertias
    rotational: Blocks
    vertex: Matrix

    def __init__(self, tree: Tree, ground: Ground) -> None:
        n = tree.size
        super().__init__(q=zeros(n), v=zeros(n), B=zeros(n + 1, 8), terms=zeros(n + 1, 5, 8))
        self.mass, self.centre, self.rotational = zeros(n), zeros(n, 8), zeros(n, 3, 8)
        self.lie, self.vertex = zeros(3, 6, 8), zeros(ground.count, 3)


@kernel
def pull_integrator(tree: Tree, back: Pullback, v_next: Vector, dt: float) -> None:
    """Carry the costates back through q' = q (+) dt v'."""
    q, v = back.q, back.v
    for i in range(tree.first_joint, tree.size):
        v[i] += dt * q[i]
    if tree.first_joint:
        exponential_derivatives(first_six(v_next) * dt, back.lie[0], back.lie[1], back.lie[2])
        costate = first_six(q)
        for k in range(6):
            q[k] = dot(back.lie[0, k], costate)
            v[k] += dt * dot(back.lie[1, k], costate)


@inline
def _pull_inertia(tree: Tree, back: Pullback, i: int, X: Row, Z: Row) -> None:
    """Add the gradient of X . I Z in link i's mass, centre and inertia about that centre."""
    pose = tree.pose[i]
    centre = locate(pose, tree.centre[i])
    x, z = motion_at(X, centre), motion_at(Z, centre)
    back.mass[i] += dot3(x, z)
    shift = cross(z, angular(X)) + cross(x, angular(Z))
    back.centre[i] = back.centre[i] + resolve(pose, shift) * tree.mass[i]
    left, right = resolve(pose, angular(X)), resolve(pose, angular(Z))
    for k in range(3):
        back.rotational[i, k] = back.rotational[i, k] + right * left[k]


@kernel
def pull_links(tree: Tree, back: Pullback) -> None:
    """Start each link's terms from those of  (V x Y) . I V - Y . I (A - g)."""
    for i in range(tree.size):
        inertia, terms = tree.inertia[i], back.terms[i]
        V, Y = tree.velocity[i], tree.acceleration[i]
        carried = motion_cross(V, Y)
        response = apply(inertia, Y)
        turned = force_cross(Y, tree.momentum[i]) - force_cross(V, response)
        terms[_V] = apply(inertia, carried) + turned
        terms[_A] = -response
        terms[_Y] = -(tree.bias[i] + apply(inertia, back.B[i]))
        terms[_B] = terms[_POSE] = 0.0
        if i + 1 >= tree.first_joint:
            _pull_inertia(tree, back, i, carried, V)
            _pull_inertia(tree, back, i, Y, tree.gravity[0] - tree.drift[i] - back.B[i])


@inline
def _pull_motion(terms: Rows, which: int, motion: Row, point: Row, gradient: Row) -> Row:
    """Add a gradient in a motion's value at a point. Returns the gradient in that point."""
    wrench = wrench_of(gradient, point)
    terms[which] = terms[which] + wrench
    terms[_POSE] = terms[_POSE] + force_cross(motion, wrench)
    return cross(gradient, angular(motion))


@kernel
def pull_vertex(
    tree: Tree, ground: Ground, back: Pullback, e: int, force: Row, dV: Row, dB: Row, dgap: float
) -> None:
    """Add the force on vertex e, and the gradients in V and B at its point and in its gap."""
    i, point, normal = ground.link[e], ground.point[e], ground.axes[2]
    terms = back.terms[i]
    moved = normal * dgap + _pull_motion(terms, _Y, tree.acceleration[i], point, force)
    moved = moved + _pull_motion(terms, _V, tree.velocity[i], point, dV)
    moved = moved + _pull_motion(terms, _B, back.B[i], point, dB)
    terms[_POSE] = terms[_POSE] + wrench_of(moved, point + normal * ground.radius[e])
    for k in range(3):
        back.vertex[e, k] += dot3(tree.pose[i, k], moved)


@kernel
def pull_joints(tree: Tree, back: Pullback) -> None:
    """Sum the terms from the leaves to the root, and add each joint's share to the costates."""
    for j in range(tree.size - 1, -1, -1):
        S, above, sums = tree.axis[j], tree.above[j], back.terms[j]
        swing, sway, kick = swing_sway_kick(tree, j, back.B)
        outside = motion_cross(tree.acceleration[above], S) * sums[_Y] + S * sums[_POSE]
        inside = swing * sums[_V] + sway * sums[_A] + motion_cross(back.B[above], S) * sums[_B]
        back.q[j] += total(outside + inside)
        back.v[j] += total(S * sums[_V] + kick * sums[_A])
        if tree.parent[j] != tree.size:
            for k in range(5):
                back.terms[tree.parent[j], k] = back.terms[tree.parent[j], k] + sums[k]
