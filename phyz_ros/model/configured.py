"""The robot, its contacts and its stance as a parameter file describes them."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from phyz_ros.arrays import Array
from phyz_ros.errors import ParameterError
from phyz_ros.model.contact import Contact
from phyz_ros.model.defects import require_dynamics
from phyz_ros.model.locking import locked_positions
from phyz_ros.model.robot import Robot
from phyz_ros.model.urdf import Urdf
from phyz_ros.params.robot import ContactParams
from phyz_ros.params.schema import Params

# The cross-check and the simulator need a `pin.Data`, whose size is cubic in the number of joints.
MAX_MOVING_JOINTS = 200


def read_urdf(params: Params) -> Urdf:
    """The URDF that the parameters name, as it is written."""
    if not params.robot.urdf:
        raise ParameterError("robot.urdf is not set, and there is no robot_description")
    return Urdf(params.robot.urdf, params.robot.xacro_args)


def build_robot(params: Params) -> Robot:
    """Load the URDF and apply everything that is fixed at configure time."""
    urdf = read_urdf(params)
    if params.robot.floating_base:
        urdf.release_from_world()
    for name, link in params.links.items():
        urdf.set_inertia(name, link)
    for name, position in locked_positions(urdf, params).items():
        urdf.lock(name, position)
    plain = Robot(urdf.model(params.robot.floating_base), urdf=urdf)
    if len(plain.joint_names) > MAX_MOVING_JOINTS:
        raise ParameterError(
            f"{len(plain.joint_names)} moving joints are over the limit of {MAX_MOVING_JOINTS}: "
            "list some in robot.locked_joints"
        )
    if plain.floating_base and not params.robot.floating_base:
        raise ParameterError(f"robot.floating_base is false, but {urdf.label} has a floating joint")
    model = plain.model
    if params.payload.mass or params.payload.link:
        joint, placement = plain.frame(params.payload.link or plain.root_link, params.payload.com)
        point_mass = pin.Inertia(params.payload.mass, np.zeros(3), np.zeros((3, 3)))
        model.appendBodyToJoint(joint, point_mass, placement)
    robot = Robot(model, _per_joint(plain, params, "armature", params.robot.armature), urdf)
    require_dynamics(robot.model)
    return robot


def build_contacts(params: Params) -> list[Contact]:
    """The candidate contacts in declared order. A sole is a weld at its centre."""
    kinds = {"point": Contact.point, "flat": Contact.weld}
    return [kinds[c.type](c.frame or name, c.offset) for name, c in params.contacts.items()]


def _per_joint(robot: Robot, params: Params, field: str, default: Array | float) -> Array:
    values = np.full(len(robot.joint_names), default, dtype=float)
    for name, joint in params.joints.items():
        if name not in robot.locked_joints:
            index, value = robot.joint_index(name), getattr(joint, field)
            values[index] = values[index] if value is None else value
    return values


@dataclass(frozen=True)
class JointLimits:
    """The limits in force, in the order of `joint_names`. One that does not exist is infinite."""

    actuated: NDArray[np.bool_]
    effort: Array  # after limits.torque_scale, and zero for a passive joint
    velocity: Array
    lower: Array
    upper: Array


def joint_limits(robot: Robot, params: Params) -> JointLimits:
    """The URDF's limits with the parameters' overrides."""
    effort, velocity, lower, upper = (
        _per_joint(robot, params, field, getattr(robot, field))
        for field in ("effort_limit", "velocity_limit", "lower_limit", "upper_limit")
    )
    actuated = np.ones(len(effort), dtype=bool)
    actuated[[robot.joint_index(name) for name in params.robot.passive_joints]] = False
    for index, name in enumerate(robot.joint_names):
        if actuated[index] and not 0 < effort[index] < 1e30:
            raise ParameterError(
                f"joint {name!r} has an effort limit of {effort[index]:g}: "
                f"set joints.{name}.effort_limit, or list it in robot.passive_joints "
                "or robot.locked_joints"
            )
        if not lower[index] < upper[index]:
            raise ParameterError(
                f"joint {name!r} has no range, {lower[index]:g} to {upper[index]:g}: "
                f"set joints.{name}.lower_limit and upper_limit, or list it in robot.locked_joints"
            )
    effort = np.where(actuated, effort * params.limits.torque_scale, 0.0)
    return JointLimits(actuated, effort, np.where(velocity > 0, velocity, np.inf), lower, upper)


def joint_friction(robot: Robot, params: Params) -> tuple[Array, Array]:
    """Dry and viscous friction at each joint. A URDF's own, seldom measured, are not used."""
    return _per_joint(robot, params, "friction", 0.0), _per_joint(robot, params, "damping", 0.0)


def support_points(contact: ContactParams) -> Array:
    """A point contact's centre, or the four corners of a sole, in the contact's frame."""
    if contact.size is None:
        return np.array([contact.offset])
    corners = [
        [x * contact.size[0], y * contact.size[1], 0] for x in (-0.5, 0.5) for y in (-0.5, 0.5)
    ]
    return np.array(corners) + contact.offset


def stance_configuration(robot: Robot, params: Params) -> Array:
    """`q` in the standing posture: upright above the origin, with the lowest contact on z = 0."""
    q = robot.configuration(_per_joint(robot, params, "stance", 0.0))
    if robot.floating_base and params.contacts:
        poses, heights = robot.joint_poses(q), []
        for name, contact in params.contacts.items():
            for point in support_points(contact):
                joint, placement = robot.frame(contact.frame or name, point)
                heights.append((poses[joint] * placement).translation[2] - contact.radius)
        q[2] = -min(heights)
    return q
