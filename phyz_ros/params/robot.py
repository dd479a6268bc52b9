"""Parameters that describe the robot: its model, joints, contacts and actuation."""

from typing import Literal

from pydantic import model_validator

from phyz_ros.params.section import Pair, Section, Triple, structural, tunable


class RobotParams(Section):
    """The model."""

    urdf: str = structural(..., "A path, relative to the parameter file, or a package:// URL.")
    floating_base: bool = structural(True, "False for a robot whose root link is bolted down.")
    armature: float = structural(0.0, "Rotor inertia seen at every joint, kg m^2.", ge=0)
    passive_joints: list[str] = structural([], "Joints that move freely and get no torque.")


class JointParams(Section):
    """One joint, under `joints.NAME`. What is left out comes from the URDF."""

    stance: float = structural(0.0, "Position in the standing posture, rad or m.")
    armature: float | None = structural(None, "Replaces robot.armature, kg m^2.", ge=0)
    effort_limit: float | None = tunable(None, "Largest torque, N m or N.", gt=0)
    velocity_limit: float | None = tunable(None, "Largest speed, rad/s or m/s.", gt=0)
    lower_limit: float | None = tunable(None, "Lowest position, rad or m.")
    upper_limit: float | None = tunable(None, "Highest position, rad or m.")


class ContactParams(Section):
    """One candidate contact, under `contacts.NAME`. `contacts.names` gives their order."""

    type: Literal["point", "flat"] = structural("point", "A point, or a rectangular sole.")
    frame: str = structural("", "The link or frame that carries it. By default, its own name.")
    offset: Triple = structural([0.0, 0.0, 0.0], "The point or sole centre in that frame, m.")
    size: Pair | None = structural(None, "A sole's length and width along the frame's x and y, m.")
    radius: float = structural(0.0, "Radius of the ball around a point, m.", ge=0)
    normal: Triple = tunable([0.0, 0.0, 1.0], "The surface's outward normal, in world axes.")
    friction: float = tunable(0.6, "Coefficient of friction.", gt=0, le=10)
    min_force: float = tunable(1.0, "Least normal force while closed, N.", ge=0)

    @model_validator(mode="after")
    def _has_a_shape(self) -> "ContactParams":
        if self.type == "flat" and (self.size is None or min(self.size) <= 0):
            raise ValueError("a flat contact needs `size: [length, width]`, both above zero")
        if self.type == "point" and self.size is not None:
            raise ValueError("`size` is for `type: flat`; a point has none")
        if not any(self.normal):
            raise ValueError("`normal` cannot be zero")
        return self


class ActuationParams(Section):
    """The way from a command to the motors."""

    joints: list[str] = structural([], "Order of the published torques. The nodes require it.")
    delay: float = structural(0.0, "Time from a measurement to its torque acting, s.", ge=0, le=0.5)
