"""The two rollouts, their objectives and their gradients."""

from dataclasses import KW_ONLY, dataclass
from math import exp
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, mask, require_instance
from phyz_ros.diff.rollout.contact_setup import ContactSetup, GroundContact
from phyz_ros.diff.rollout.engine import Engine, number, read_vertices, trajectory_of
from phyz_ros.diff.rollout.objectives import Objective, Trajectory, total_gradient, total_value
from phyz_ros.diff.rollout.passes import DAMPING, FRICTION, RESTITUTION, STIFFNESS
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot


@dataclass(eq=False)
class _Rollout:
    robot: Robot
    q0: ArrayLike
    v0: ArrayLike
    controls: ArrayLike
    dt: float = 1e-3
    contact: ContactSetup | None = None
    inertias: ArrayLike | None = None

    def __post_init__(self) -> None:
        self._engine: Engine | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engine": None}

    def engine(self) -> Engine:
        """The buffers, loaded with the fields as they are now. They are kept between calls."""
        require_instance("robot", self.robot, Robot)
        contact = ContactSetup(GroundContact(), []) if self.contact is None else self.contact
        vertices = read_vertices(contact)
        layout = [(m.frame, len(x)) for m, x in zip(contact.meshes, vertices, strict=True)]
        engine = self._engine
        if engine is None or engine.robot is not self.robot or engine.layout != layout:
            engine = self._engine = Engine(self.robot, layout)
        engine.work.dt = number("dt", self.dt, 1e-12)
        engine.load_inertias(self.inertias)
        engine.load_contact(contact, vertices)
        return engine

    def trajectory(self) -> Trajectory:
        """Every state of the rollout."""
        return trajectory_of(self.engine().forward(self.q0, self.v0, self.controls))


@dataclass(eq=False)
class AdjointRollout(_Rollout):
    """Semi-implicit Euler steps from (q0, v0), against a frictionless penalty ground.

    `controls` has a row of nv torques for each step. `inertias`, laid out as by `inertia_params`,
    replaces the robot's own. Any field may be assigned between calls. One thread at a time.
    """


@dataclass(eq=False)
class ConvexContactRollout(_Rollout):
    """Like `AdjointRollout`, against a rigid ground with Coulomb friction and restitution.

    `softness` over the robot's mass is added to the diagonal of the Delassus matrix, which shares
    the load among redundant contacts. A vertex that starts below the ground is let out with the
    time constant `push_out_time`. `held` is a mask of the meshes whose vertices stick wherever
    they are, as in a known stance.
    """

    _: KW_ONLY
    friction: float = 0.6
    restitution: float = 0.0
    softness: float = 1e-4
    push_out_time: float = 0.05
    held: ArrayLike | None = None
    max_iterations: int = 10_000

    def engine(self) -> Engine:
        engine = super().engine()
        work, impulses, problem = engine.work, engine.work.impulses, engine.work.impulses.problem
        if not engine.mass > 0:
            raise InputError("the robot has no mass")
        work.ground.rigid, impulses.dt = True, work.dt
        problem.friction = number("friction", self.friction, 0)
        problem.max_iterations = int(number("max_iterations", self.max_iterations, 1, 1e9))
        impulses.restitution = number("restitution", self.restitution, 0, 1)
        impulses.compliance = number("softness", self.softness, 0) / engine.mass
        impulses.recovery = exp(-work.dt / number("push_out_time", self.push_out_time, 1e-12))
        impulses.held[:] = 0 if self.held is None else mask("held", self.held, len(impulses.held))
        return engine


@dataclass(frozen=True, eq=False)
class _Gradients:
    objective: float
    q0: Array  # in the tangent space: nv entries
    v0: Array
    controls: Array
    inertias: Array  # laid out as by `inertia_params`
    vertices: list[Array]  # for each mesh, in its frame


@dataclass(frozen=True, eq=False)
class AdjointGradients(_Gradients):
    """The objective, and its gradient in each input of an `AdjointRollout`, by that one's name."""

    stiffness: float
    damping: float


@dataclass(frozen=True, eq=False)
class ConvexAdjointGradients(_Gradients):
    """The objective, and its gradient in each input of a `ConvexContactRollout`."""

    friction: float
    restitution: float


def _require(rollout: _Rollout, kind: type, objectives: tuple[Objective, ...]) -> None:
    if not isinstance(rollout, kind):
        raise InputError(f"rollout must be of type {kind.__name__}, not {type(rollout).__name__}")
    if not objectives:
        raise InputError("give at least one objective")


def _differentiate(
    rollout: _Rollout, objectives: tuple[Objective, ...]
) -> tuple[dict[str, Any], list[float]]:
    engine = rollout.engine()
    tape = engine.forward(rollout.q0, rollout.v0, rollout.controls)
    path = trajectory_of(tape)
    value = total_value(objectives, path)
    dq, dv, du = total_gradient(rollout.robot, objectives, path)
    gradients = engine.backward(tape, dq, dv)
    if len(du):
        np.add(gradients["controls"], du, out=gradients["controls"])
    return {"objective": value, **gradients}, engine.work.by_law.tolist()


def rollout_objective(rollout: AdjointRollout, *objectives: Objective) -> float:
    """The sum of the objectives over a penalty rollout."""
    _require(rollout, AdjointRollout, objectives)
    return total_value(objectives, rollout.trajectory())


def adjoint_rollout_gradient(rollout: AdjointRollout, *objectives: Objective) -> AdjointGradients:
    """That sum and its exact gradients, from one forward and one backward pass."""
    _require(rollout, AdjointRollout, objectives)
    shared, law = _differentiate(rollout, objectives)
    return AdjointGradients(**shared, stiffness=law[STIFFNESS], damping=law[DAMPING])


def convex_rollout_objective(rollout: ConvexContactRollout, *objectives: Objective) -> float:
    """The sum of the objectives over an impulse rollout. Raises `ConvexAdjointError`."""
    _require(rollout, ConvexContactRollout, objectives)
    return total_value(objectives, rollout.trajectory())


def convex_adjoint_gradient(
    rollout: ConvexContactRollout, *objectives: Objective
) -> ConvexAdjointGradients:
    """That sum and its exact gradients, with each contact's regime at each step as it was."""
    _require(rollout, ConvexContactRollout, objectives)
    shared, law = _differentiate(rollout, objectives)
    return ConvexAdjointGradients(**shared, friction=law[FRICTION], restitution=law[RESTITUTION])
