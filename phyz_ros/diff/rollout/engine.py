"""`Engine`: checks a rollout's inputs, runs the two passes, and reads the gradients out."""

from functools import lru_cache
from math import hypot, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import bind
from phyz_ros.diff.rollout.contact_setup import CollisionMesh, ContactSetup, GroundContact
from phyz_ros.diff.rollout.coulomb import CROWDED, DIVERGED, SINGULAR, SOLVED, UNCONVERGED
from phyz_ros.diff.rollout.impulses import MOST_TOUCHING
from phyz_ros.diff.rollout.inertias import (
    entries,
    inertia_params,
    require_masses,
    symmetric,
    turning,
)
from phyz_ros.diff.rollout.objectives import Trajectory
from phyz_ros.diff.rollout.passes import (
    COMPLIANCE,
    RolloutWork,
    Tape,
    roll_backward,
    roll_forward,
)
from phyz_ros.dynamics.tree import Tree
from phyz_ros.errors import InputError, PhyzError
from phyz_ros.model.robot import Robot

_CAUSES = {
    UNCONVERGED: "the contact solve did not converge; raise max_iterations or softness",
    SINGULAR: "the contacts' system is singular; redundant contacts need a softness above zero",
    CROWDED: f"more than {MOST_TOUCHING} vertices touch the ground; use a coarser mesh",
    DIVERGED: "the numbers are no longer finite; dt is too long for these forces, "
    "or a joint moves no inertia",
}


class RolloutError(PhyzError):
    """A rollout could not be carried through. `step` counts from zero."""

    def __init__(self, step: int, cause: str) -> None:
        super().__init__(step, cause)
        self.step, self.cause = step, cause

    def __str__(self) -> str:
        return f"at step {self.step} {self.cause}"


class ConvexAdjointError(RolloutError):
    """The impulse solve did not converge at `step`, or its system is singular there."""


def number(name: str, value: float, least: float = -np.inf, most: float = np.inf) -> float:
    """A finite number within these bounds."""
    plain = isinstance(value, float) and isfinite(value)
    checked = value if plain else float(finite_array(name, value, ()))
    if not least <= checked <= most:
        bounds = f"from {least:g} to {most:g}" if most < np.inf else f"at least {least:g}"
        raise InputError(f"{name} must be {bounds}, and is {checked:g}")
    return checked


def read_vertices(contact: ContactSetup) -> list[Array]:
    """Each mesh's vertices."""
    if not (isinstance(contact, ContactSetup) and isinstance(contact.ground, GroundContact)):
        raise InputError("contact must be ContactSetup(GroundContact(...), [CollisionMesh(...)])")
    meshes = contact.meshes
    if not (isinstance(meshes, list | tuple) and all(isinstance(m, CollisionMesh) for m in meshes)):
        raise InputError("contact.meshes must be a list of CollisionMesh")
    arrays = [finite_array(f"the vertices of {m.frame!r}", m.vertices) for m in meshes]
    for mesh, array in zip(meshes, arrays, strict=True):
        if array.shape[1:] != (3,):
            raise InputError(
                f"the vertices of {mesh.frame!r} must have shape (count, 3), not {array.shape}"
            )
    return arrays


@lru_cache(maxsize=16)
def _axes_of(*normal: float) -> Array:
    """Two tangents and the unit normal, each twice over."""
    if not any(normal):
        raise InputError("the ground's normal cannot be zero")
    tangents = np.linalg.svd([normal])[2][1:]
    return np.tile([*tangents, np.divide(normal, hypot(*normal))], 2)


class Engine:
    """The buffers for one robot and one list of (frame, number of vertices)."""

    def __init__(self, robot: Robot, layout: list[tuple[str, int]]) -> None:
        self.robot, self.layout = robot, layout
        frames, sizes = [frame for frame, _ in layout], [size for _, size in layout]
        tree = Tree(robot)
        self.work = RolloutWork(tree, frames, sizes)
        self._mounts = self.work.ground.frames.placement[self.work.ground.mesh]
        self._edges = np.cumsum([0, *sizes]).tolist()
        for frame, link in zip(frames, self.work.ground.frames.link, strict=True):
            if link == tree.size:
                raise InputError(f"the mesh on {frame!r} is fixed to the world")
        self._slots, rotations = tree.bodies()
        self._to_slots = turning(rotations)
        self._own = inertia_params(robot)
        self.mass = robot.mass

    def load_inertias(self, inertias: ArrayLike | None) -> None:
        """Use these in place of the robot's own."""
        values = self._own
        if inertias is not None:
            values = finite_array("inertias", inertias, values.shape)
            require_masses(values)
        tree, slots = self.work.tree, self._slots
        turned = (self._to_slots @ values[:, :, None])[:, :, 0]
        tree.mass[slots], tree.centre[slots] = turned[:, 0], turned[:, 1:4]
        tree.rotational[slots] = symmetric(turned[:, 4:])
        self.mass = float(values[:, 0].sum())

    def load_contact(self, contact: ContactSetup, vertices: list[Array]) -> None:
        """Set the plane, and the vertices from `read_vertices`."""
        ground, plane = self.work.ground, contact.ground
        ground.height = number("the ground's height", plane.height)
        ground.stiffness = number("the ground's stiffness", plane.stiffness, 0)
        ground.damping = number("the ground's damping", plane.damping, 0)
        normal = finite_array("the ground's normal", plane.normal, (3,))
        ground.axes[:, :6] = _axes_of(*normal.tolist())
        if vertices:
            local = np.concatenate(vertices)[:, None] @ self._mounts[:, :3]
            ground.vertex[:] = local[:, 0] + self._mounts[:, 3]
            radii = [number(f"the radius of {m.frame!r}", m.radius, 0) for m in contact.meshes]
            ground.radius[:] = np.array(radii)[ground.mesh]

    def forward(self, q0: ArrayLike, v0: ArrayLike, controls: ArrayLike) -> Tape:
        """Run the rollout."""
        robot, work = self.robot, self.work
        torques = finite_array("controls", controls)
        if torques.shape[1:] != (robot.nv,):
            raise InputError(f"controls must have shape (steps, {robot.nv}), not {torques.shape}")
        steps = len(torques)
        room = len(work.impulses.vertex) if work.ground.rigid else 0
        tape = Tape(
            q=np.empty((steps + 1, robot.nq)),
            v=np.empty((steps + 1, robot.nv)),
            controls=torques,
            count=np.zeros(steps, dtype=np.int64),
            vertex=np.empty((steps, room), dtype=np.int64),
            impulse=np.empty((steps, 3 * room)),
        )
        tape.q[0], tape.v[0] = self._normalized(q0), finite_array("v0", v0, (robot.nv,))
        self._check(bind(roll_forward, work, tape)())
        return tape

    def _normalized(self, q0: ArrayLike) -> Array:
        robot, q = self.robot, finite_array("q0", q0, (self.robot.nq,))
        circles = [(k, k + 2) for k in robot.q_index[robot.continuous]]
        for start, stop in [(3, 7)] * robot.floating_base + circles:
            if not q[start:stop].any():
                raise InputError(f"q0[{start}:{stop}] is a rotation, and cannot be zero")
            q[start:stop] /= np.linalg.norm(q[start:stop])
        return q

    def backward(self, tape: Tape, dq: Array, dv: Array) -> dict[str, Any]:
        """The gradients, from the objective's own in every state, or in the last one alone."""
        work, back = self.work, self.work.back
        for sums in back.mass, back.centre, back.rotational, back.vertex, work.by_law, work.by_sunk:
            sums.fill(0.0)
        back.q[:], back.v[:] = dq[-1], dv[-1]
        controls = np.empty(tape.controls.shape)
        self._check(bind(roll_backward, work, tape)(dq[:-1], dv[:-1], controls))
        # An entry off the diagonal appears twice in its matrix.
        outer = back.rotational[:, :, :3]
        rotational = entries(outer + outer.swapaxes(1, 2)) * (0.5, 0.5, 0.5, 1, 1, 1)
        by_slot = np.column_stack([back.mass, back.centre[:, :3], rotational])[self._slots]
        inertias = (by_slot[:, None] @ self._to_slots)[:, 0]
        if work.ground.rigid:  # the compliance is the softness over the total mass
            inertias[:, 0] -= work.by_law[COMPLIANCE] * work.impulses.compliance / self.mass
        vertices = (self._mounts[:, :3] @ back.vertex[:, :, None])[:, :, 0]
        return {
            "q0": back.q.copy(),
            "v0": back.v.copy(),
            "controls": controls,
            "inertias": inertias,
            "vertices": [vertices[a:b] for a, b in zip(self._edges, self._edges[1:], strict=False)],
        }

    def _check(self, status: int) -> None:
        if status != SOLVED:
            error = ConvexAdjointError if self.work.ground.rigid else RolloutError
            raise error(self.work.step, _CAUSES[status])


def trajectory_of(tape: Tape) -> Trajectory:
    """Views that an objective cannot write through."""
    path = Trajectory(tape.q.view(), tape.v.view(), tape.controls.view())
    for array in path:
        array.flags.writeable = False
    return path
