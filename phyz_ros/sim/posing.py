"""Where the contacts are in a configuration, and the configuration that puts them somewhere."""

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import ParameterError
from phyz_ros.model.configured import joint_limits, stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params

Mount = tuple[int, pin.SE3]  # a Pinocchio joint, and a pose in it


def contact_mounts(robot: Robot, params: Params) -> list[Mount]:
    """Where each contact sits."""
    return [robot.frame(c.frame or name, c.offset) for name, c in params.contacts.items()]


def world_poses(robot: Robot, q: Array, mounts: list[Mount]) -> list[pin.SE3]:
    """The pose of each mount at `q`."""
    data = robot.model.createData()
    pin.forwardKinematics(robot.model, data, q)
    return [data.oMi[joint] * placement for joint, placement in mounts]


def centre_of_mass(robot: Robot, q: Array) -> Array:
    """In the world."""
    return np.array(pin.centerOfMass(robot.model, robot.model.createData(), q))


def heading(robot: Robot, q: Array) -> Array:
    """The rotation about the vertical that the base has at `q`."""
    yaw = pin.rpy.matrixToRpy(pin.XYZQUATToSE3(q[:7]).rotation)[2] if robot.floating_base else 0
    return np.array(pin.rpy.rpyToMatrix(0.0, 0.0, yaw))


def reach(
    robot: Robot,
    q: Array,
    goals: list[tuple[Mount, pin.SE3, int]],
    bounds: tuple[Array, Array],
) -> tuple[Array, float]:
    """Move the joints from `q`, within `bounds`, until each mount is at its pose.

    A goal's last item is 3 for the position alone, or 6. Damped Gauss-Newton, with the base still.
    Returns the configuration and the largest error left, in m or rad.
    """
    model, data = robot.model, robot.model.createData()
    base = robot.base_dofs
    positions, error = robot.positions(q), np.zeros(1)
    for _ in range(100):
        q = robot.configuration(positions, q[:7])
        pin.computeJointJacobians(model, data, q)
        rows, errors = [], []
        for (joint, placement), goal, size in goals:
            pose = data.oMi[joint] * placement
            turn = pin.log3(goal.rotation @ pose.rotation.T)
            errors.append(np.r_[goal.translation - pose.translation, turn][:size])
            jacobian = pin.getFrameJacobian(model, data, joint, placement, pin.LOCAL_WORLD_ALIGNED)
            rows.append(jacobian[:size, base:])
        error, jacobian = np.concatenate(errors), np.vstack(rows)
        if np.abs(error).max() < 1e-9:
            break
        descent = jacobian.T @ error
        stopped = np.where(descent < 0, positions <= bounds[0], positions >= bounds[1])
        jacobian[:, stopped] = 0
        damping = (1e-6 + 0.1 * error @ error) * np.eye(len(error))
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + damping, error)
        positions = np.clip(positions + step / max(1, np.abs(step).max() / 0.3), *bounds)
    return q, float(np.abs(error).max())


def ground_pose(robot: Robot, params: Params) -> pin.SE3:
    """The ground is the xy plane of this pose. A fixed base has it under its first contact."""
    if robot.floating_base:
        world = params.simulation
        pitch, yaw = np.radians([-world.slope_degrees, world.yaw_degrees])
        return pin.SE3(pin.rpy.rpyToMatrix(0.0, pitch, yaw), np.zeros(3))
    if not params.contacts:
        return pin.SE3.Identity()
    contact = next(iter(params.contacts.values()))
    tip = world_poses(robot, stance_configuration(robot, params), contact_mounts(robot, params))[0]
    normal = np.array(contact.normal) / np.linalg.norm(contact.normal)
    rotation = pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), normal).matrix()
    return pin.SE3(rotation, tip.translation - contact.radius * normal)


def start_configuration(robot: Robot, params: Params) -> Array:
    """The stance, turned and crouched as `simulation` says, upright with its feet on the slope."""
    q, world = stance_configuration(robot, params), params.simulation
    if not robot.floating_base:
        if world.yaw_degrees or world.slope_degrees or world.crouch or world.payload:
            raise ParameterError(
                "simulation's yaw, slope, crouch and payload are for a robot with a floating base"
            )
        return q
    mounts, ground = contact_mounts(robot, params), ground_pose(robot, params)
    goals = [
        (mount, ground * pose, 3 if contact.size is None else 6)
        for mount, pose, contact in zip(
            mounts, world_poses(robot, q, mounts), params.contacts.values(), strict=True
        )
    ]
    half_yaw = np.radians(world.yaw_degrees) / 2
    q[5:7] = np.sin(half_yaw), np.cos(half_yaw)
    q[2] -= world.crouch
    if goals and (world.crouch or world.slope_degrees):
        limits = joint_limits(robot, params)
        q, error = reach(robot, q, goals, (limits.lower, limits.upper))
        if error > 1e-4:
            raise ParameterError(
                f"the legs cannot reach the ground with simulation.crouch {world.crouch:g} m and "
                f"simulation.slope_degrees {world.slope_degrees:g}, within their joint limits"
            )
    return q
