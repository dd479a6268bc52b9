"""Parameters that describe the robot: its model, joints, contacts and actuation."""

from typing import Literal

from pydantic import model_validator

from phyz_ros.params.section import Pair, Section, Triple, structural, tunable


class RobotParams(Section):
    """The model."""

    urdf: str = structural(
        "",
        "A URDF or xacro file, as a path relative to the parameter file or a package:// or "
        "file:// URL; or the URDF's text. If empty, it is `robot_description`.",
    )
    xacro_args: list[str] = structural([], "Arguments for xacro, each a quoted `name:=value`.")
    floating_base: bool = structural(True, "False for a robot whose root link is bolted down.")
    armature: float = structural(0.0, "Rotor inertia seen at every joint, kg m^2.", ge=0)
    passive_joints: list[str] = structural([], "Joints that move freely and get no torque.")
    locked_joints: list[str] = structural(
        [], "Joints that something else holds at their `stance`. They leave the model."
    )


class JointParams(Section):
    """One joint, under `joints.NAME`. What is left out comes from the URDF."""

    stance: float = structural(0.0, "Position in the standing posture, rad or m.")
    armature: float | None = structural(None, "Replaces robot.armature, kg m^2.", ge=0)
    friction: float = structural(0.0, "Dry friction, N m or N.", ge=0)
    damping: float = structural(0.0, "Viscous friction, N m s/rad or N s/m.", ge=0)
    effort_limit: float | None = tunable(None, "Largest torque, N m or N.", gt=0)
    velocity_limit: float | None = tunable(None, "Largest speed, rad/s or m/s.", gt=0)
    lower_limit: float | None = tunable(None, "Lowest position, rad or m.")
    upper_limit: float | None = tunable(None, "Highest position, rad or m.")


class LinkParams(Section):
    """One link's inertia, under `links.NAME`. What is left out comes from the URDF."""

    mass: float | None = structural(None, "Mass, kg.", ge=0)
    com: Triple | None = structural(None, "Centre of mass in the link's frame, m.")
    inertia: list[float] | None = structural(
        None,
        "Ixx, Iyy, Izz, Ixy, Ixz, Iyz about the centre of mass, in the link's axes, kg m^2.",
        min_length=6,
        max_length=6,
    )


class PayloadParams(Section):
    """A point mass that the robot carries and the URDF lacks."""

    link: str = structural("", "The link that carries it. By default, the root link.")
    mass: float = structural(0.0, "Mass, kg.", ge=0)
    com: Triple = structural([0.0, 0.0, 0.0], "Its centre in that link's frame, m.")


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
