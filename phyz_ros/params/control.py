"""Parameters of the QP: its tasks, limits, contacts and solver."""

from typing import Annotated, Literal

from pydantic import Field

from phyz_ros.params.section import Section, Triple, structural, tunable

_AXES = "^x?y?z?$"
_MAX_STEP = "A reference that jumps farther than this pulls as if it were this far, m."


class TaskParams(Section):
    """What all tasks have, under `tasks.NAME`."""

    weight: float = tunable(1.0, "Weight of the squared error in the cost.", ge=0, le=1e6)


class MotionParams(TaskParams):
    """A task that asks for `reference acceleration + kd velocity error + kp position error`."""

    kp: float = tunable(50.0, "Stiffness, 1/s^2.", ge=0, le=1e6)
    kd: float | None = tunable(None, "Damping, 1/s. By default 2 sqrt(kp).", ge=0, le=1e4)

    @property
    def damping(self) -> float:
        """`kd`, or critical damping where that is not set."""
        return 2 * self.kp**0.5 if self.kd is None else self.kd


class ComParams(MotionParams):
    """The position of the centre of mass."""

    type: Literal["com"]
    axes: str = structural("xyz", "World axes that are controlled, such as xy.", pattern=_AXES)
    max_step: float = tunable(0.05, _MAX_STEP, gt=0)


class FrameParams(MotionParams):
    """The position or the orientation of a frame, or both."""

    type: Literal["frame"]
    frame: str = structural("", "The link or frame. By default, the root link.")
    offset: Triple = structural([0.0, 0.0, 0.0], "The controlled point in that frame, m.")
    position_axes: str = structural("xyz", "World axes of position, or ''.", pattern=_AXES)
    orientation_axes: str = structural("xyz", "World axes of rotation, or ''.", pattern=_AXES)
    max_step: float = tunable(0.1, _MAX_STEP, gt=0)
    give_way: float = tunable(
        1.0, "Factor on the weight while a push would topple a robot that cannot step.", gt=0, le=1
    )


class PostureParams(MotionParams):
    """The positions of the joints."""

    type: Literal["posture"]
    joints: list[str] = structural([], "The joints that it covers. By default, all.")


class MomentumParams(TaskParams):
    """Angular momentum about the centre of mass, per unit of the robot's mass."""

    type: Literal["angular_momentum"]
    kp: float = tunable(10.0, "Rate at which the momentum error decays, 1/s.", ge=0, le=1e4)
    axes: str = structural("xyz", "World axes that are controlled.", pattern=_AXES)


class ForceParams(TaskParams):
    """The force on the robot at one contact, per unit of the robot's mass."""

    type: Literal["force"]
    contact: str = structural(..., "The contact's name.")
    axes: str = structural("xyz", "World axes that are controlled.", pattern=_AXES)
    kp: float = tunable(0.0, "Gain on the measured normal force's error.", ge=0, le=100)


class ForceRegularizationParams(TaskParams):
    """Keeps every contact's wrench, per unit of the robot's mass, near its share of the weight."""

    type: Literal["force_regularization"]
    weight: float = tunable(1e-3, "Weight of the squared wrench in the cost.", ge=0, le=1e6)


AnyTask = Annotated[
    ComParams
    | FrameParams
    | PostureParams
    | MomentumParams
    | ForceParams
    | ForceRegularizationParams,
    Field(discriminator="type"),
]


class SwingParams(MotionParams):
    """How an open contact follows the reference that bears its name."""

    weight: float = tunable(0.1, "Weight of the squared error in the cost.", ge=0, le=1e6)
    kp: float = tunable(400.0, "Stiffness, 1/s^2.", ge=0, le=1e6)


class StanceParams(Section):
    """How closed contacts are held."""

    damping: float = tunable(
        20.0, "Rate at which a contact's velocity is removed, 1/s.", ge=0, le=1e3
    )
    sole_margin: float = tunable(
        0.005, "Distance that the centre of pressure keeps from a sole's edge, m.", ge=0, le=1
    )
    ramp_time: float = tunable(0.05, "Time to load or unload a contact, s.", ge=0, le=10)


class LimitParams(Section):
    """How the joints' limits enter the QP."""

    torque_scale: float = tunable(1.0, "Share of each torque limit that is used.", gt=0, le=1)
    horizon: float = tunable(
        0.0125, "Time constant of the approach to a joint limit, s.", ge=0.005, le=1
    )
    weight: float = tunable(100.0, "Weight of a joint limit's squared violation.", gt=0, le=1e6)


class CompensationParams(Section):
    """What the step Jacobians are used for."""

    delay: bool = structural(True, "Carry the state across actuation.delay before solving.")
    disturbance: bool = tunable(True, "Estimate and cancel forces that the model lacks.")
    disturbance_gain: float = tunable(
        25.0, "Bandwidth of that estimate, 1/s. A long delay lowers it.", gt=0, le=1e3
    )
    max_fast: float = tunable(
        0.5, "Largest sudden disturbance that is cancelled, m/s^2.", ge=0, le=100
    )
    max_slow: float = tunable(
        5.0, "Largest sustained disturbance that is cancelled, m/s^2.", ge=0, le=100
    )
    max_torque_share: float = tunable(
        0.25, "Largest disturbance at a joint, as a share of its limit.", ge=0, le=1
    )


class SolverParams(Section):
    """OSQP."""

    warm_start: Literal["active_set", "previous"] = structural(
        "active_set", "Start OSQP from a dual active-set solution, or from its own last one."
    )
    max_iterations: int | None = structural(
        None,
        "Most OSQP iterations in a cycle. By default 25, or 4000 from `previous`.",
        ge=1,
        le=100_000,
    )
    regularization: float = tunable(
        1e-8, "Weight of each squared torque, as a share of its limit.", ge=1e-14, le=1e3
    )
