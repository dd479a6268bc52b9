"""Small scenes for the rollouts."""

from itertools import product

import numpy as np
import pinocchio as pin

from phyz_ros import Robot
from phyz_ros.diff import CollisionMesh, ContactSetup, GroundContact
from phyz_ros.model.configured import build_robot, stance_configuration, support_points
from phyz_ros.params.loading import load_params

G, MASS, HALF = 9.81, 2.0, np.array([0.15, 0.1, 0.05])
CORNERS = np.array(list(product((-1, 1), repeat=3))) * HALF


def link(name, mass, at="0 0 0", moments=(0.01, 0.015, 0.02)):
    xx, yy, zz = moments
    return (
        f'<link name="{name}"><inertial><origin xyz="{at}"/><mass value="{mass}"/><inertia '
        f'ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
    )


def joint(kind, parent, child, at, axis):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{at}" rpy="0.1 0 0.2"/><axis xyz="{axis}"/>'
        '<limit lower="-9" upper="9" effort="50" velocity="50"/></joint>'
    )


def robot_of(*parts, **options):
    return Robot.from_urdf(f'<robot name="scene">{"".join(parts)}</robot>', **options)


def box(mass=MASS):
    moments = mass / 3 * (HALF @ HALF - HALF**2)
    return robot_of(link("box", mass, moments=moments))


def box_on(ground=None, vertices=CORNERS):
    return ContactSetup(ground or GroundContact(), [CollisionMesh("box", vertices)])


def box_at(height, rotation=(0, 0, 0)):
    """With its underside at `height`, if it is level."""
    turn = pin.Quaternion(pin.exp3(np.array(rotation, dtype=float)))
    return np.r_[0, 0, HALF[2] + height, turn.coeffs()]


def pendulum():
    parts = link("stand", 1), link("bob", 1, "0 0 -0.5")
    return robot_of(
        *parts, joint("revolute", "stand", "bob", "0 0 0", "0 1 0"), floating_base=False
    )


def odd_arm():
    """A continuous joint, a prismatic one and an oblique one, with armature."""
    links = [link(f"l{k}", 1 + k / 4, "0.02 0.01 -0.1") for k in range(4)]
    joints = [
        joint("continuous", "l0", "l1", "0 0 0", "0 1 0"),
        joint("prismatic", "l1", "l2", "0.1 0 -0.2", "0 0.6 0.8"),
        joint("revolute", "l2", "l3", "0 0.1 -0.2", "0.6 0 0.8"),
    ]
    return robot_of(*links, *joints, floating_base=False, armature=0.02)


def standing(preset):
    """A preset's robot, its stance, its feet, and the torques that hold it there."""
    params = load_params(preset)
    robot = build_robot(params)
    q, model, data = stance_configuration(robot, params), robot.model, robot.model.createData()
    meshes = [
        CollisionMesh(contact.frame or name, support_points(contact), contact.radius)
        for name, contact in params.contacts.items()
    ]
    pin.computeJointJacobians(model, data, q)
    mounts = [robot.frame(mesh.frame, vertex) for mesh in meshes for vertex in mesh.vertices]
    axes = pin.LOCAL_WORLD_ALIGNED
    J = np.array([pin.getFrameJacobian(model, data, *mount, axes)[2] for mount in mounts])
    weight = pin.computeGeneralizedGravity(model, data, q)
    torque = weight - J.T @ np.linalg.lstsq(J.T[:6], weight[:6], rcond=1e-9)[0]
    torque[:6] = 0
    return robot, q, ContactSetup(GroundContact(), meshes), torque
