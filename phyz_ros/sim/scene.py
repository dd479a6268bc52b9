"""The MuJoCo model of a robot on a plane.

It is built from the `Robot`, with one body a joint, so that joints come in Pinocchio's order and
a URDF that MuJoCo would refuse, or whose meshes are missing, is simulated all the same.
"""

import logging
from math import ceil
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import ModelError
from phyz_ros.model.configured import (
    build_robot,
    joint_friction,
    joint_limits,
    stance_configuration,
    support_points,
)
from phyz_ros.model.robot import Robot
from phyz_ros.params.robot import PayloadParams
from phyz_ros.params.schema import Params
from phyz_ros.sim.hulls import hulls
from phyz_ros.sim.posing import contact_mounts, ground_pose, world_poses
from phyz_ros.sim.shapes import Shapes, links_on, transformed

GROUND = 0  # the plane's geom
SOLE_GROUP, LINK_GROUP, FOOT_GROUP, VISUAL_GROUP = 0, 1, 3, 2  # geom groups; see `build_scene`
_LONGEST_STEP = 1e-3
_STIFF = [0.005, 1.0]  # MuJoCo's default of 0.02 s lets feet sink and creep by millimetres
_CORNER_RADIUS = 0.005
_Geom, _Sensor = mujoco.mjtGeom, mujoco.mjtSensor


def build_scene(robot: Robot, params: Params, visuals: bool = False) -> mujoco.MjModel:
    """The compiled model. Each body collides with the ground, and with nothing else.

    Geoms are grouped as a contact's spheres, links that may not touch the ground, the shapes of
    the feet, and with `visuals` the URDF's visual meshes. A link's geom is named `LINK#number`.
    The sensors are a force and a torque for each contact, then the IMU's quaternion, gyro and
    accelerometer.
    """
    # Left alone, MuJoCo writes its warnings to a file in the working folder.
    mujoco.set_mju_user_warning(logging.getLogger("phyz_ros.sim").warning)
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.option.timestep = 1 / params.rate / ceil(1 / params.rate / _LONGEST_STEP - 1e-9)
    spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10.0
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    solid = spec.default.geom
    solid.solref, solid.conaffinity = _STIFF, 0
    solid.friction[0] = params.simulation.ground_friction
    _add_ground(spec, ground_pose(robot, params), robot.floating_base or bool(params.contacts))
    bodies = _add_tree(spec, robot, params)
    _add_contacts(spec, bodies, robot, params)
    _add_imu(spec, bodies, robot, params)
    shapes = Shapes(robot.urdf or params.robot.urdf)
    for hull in hulls(robot, params, shapes, stance_configuration(robot, params)):
        group = FOOT_GROUP if hull.foot else LINK_GROUP
        _add_mesh(spec, bodies[hull.joint], hull.link, hull.vertices, group)
    if visuals:
        _add_visuals(spec, bodies, robot, shapes)
    try:
        return spec.compile()
    except ValueError as error:
        raise ModelError(f"MuJoCo cannot simulate {robot.model.name}: {error}") from None


def _at(pose: pin.SE3) -> dict[str, Array]:
    return {"pos": pose.translation, "quat": np.roll(pin.Quaternion(pose.rotation).coeffs(), 1)}


def _add_ground(spec: mujoco.MjSpec, pose: pin.SE3, solid: bool) -> None:
    spec.add_texture(
        name="tiles",
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_CHECKER,
        rgb1=[0.25, 0.3, 0.36],
        rgb2=[0.32, 0.38, 0.45],
        width=64,
        height=64,
    )
    tiles = spec.add_material(name="tiles", texrepeat=[2, 2], texuniform=True)
    tiles.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    spec.visual.headlight.ambient = [0.4, 0.4, 0.4]
    spec.worldbody.add_geom(
        type=_Geom.mjGEOM_PLANE,
        size=[0, 0, 1],
        conaffinity=int(solid),
        material="tiles",
        **_at(pose),
    )


def _add_tree(spec: mujoco.MjSpec, robot: Robot, params: Params) -> list[Any]:
    model = robot.model
    limits = joint_limits(robot, params)
    bodies = [spec.worldbody]
    if params.simulation.payload and params.payload.mass:  # the true load replaces the believed one
        model = build_robot(params.model_copy(update={"payload": PayloadParams()})).model
    dry, viscous = joint_friction(robot, params)
    data = model.createData()
    pin.computeJointJacobians(model, data, pin.neutral(model))
    friction = params.simulation.joint_friction * limits.effort / params.limits.torque_scale
    for joint in range(1, model.njoints):
        body = bodies[model.parents[joint]].add_body(**_at(model.jointPlacements[joint]))
        bodies.append(body)
        _set_inertia(body, model.inertias[joint])
        if model.joints[joint].nv == 6:
            body.add_freejoint()
            body.mass += params.simulation.payload
            continue
        dof = model.joints[joint].idx_v
        index = dof - robot.base_dofs
        motion = pin.getJointJacobian(model, data, joint, pin.LOCAL).reshape(6, -1)[:, dof]
        turns = np.linalg.norm(motion[3:]) > 0.5
        span = np.array([limits.lower[index], limits.upper[index]])
        body.add_joint(
            name=model.names[joint],
            type=mujoco.mjtJoint.mjJNT_HINGE if turns else mujoco.mjtJoint.mjJNT_SLIDE,
            axis=motion[3:] if turns else motion[:3],
            range=np.clip(span, -1e9, 1e9),
            armature=model.armature[dof],
            frictionloss=friction[index] + dry[index],
            damping=viscous[index],
        )
    return bodies


def _set_inertia(body: Any, inertia: pin.Inertia) -> None:
    """MuJoCo refuses a massless or impossible body, so it gets the nearest that is neither."""
    moments, axes = np.linalg.eigh(inertia.inertia)
    moments = np.maximum(moments, 1e-9)
    moments[:2] += max(0.0, moments[2] * (1 + 1e-9) - moments[:2].sum()) / 2
    frame = _at(pin.SE3(axes * np.linalg.det(axes), inertia.lever))
    body.explicitinertial = True
    body.mass = max(inertia.mass, 1e-6)
    body.inertia = moments
    body.ipos, body.iquat = frame["pos"], frame["quat"]


def _add_contacts(spec: mujoco.MjSpec, bodies: list[Any], robot: Robot, params: Params) -> None:
    """A contact is a massless body of its own, so that a sensor there feels the ground alone."""
    mounts = contact_mounts(robot, params)
    for (joint, placement), (name, contact) in zip(mounts, params.contacts.items(), strict=True):
        body = bodies[joint].add_body(name=f"contact/{name}", **_at(placement))
        radius = contact.radius or _CORNER_RADIUS
        # The spheres of a sole, or of a point with no ball, stand on it from the robot's side.
        raised = (radius - contact.radius) * _up(robot, params, (joint, placement), contact.normal)
        for point in support_points(contact) - contact.offset + raised:
            body.add_geom(size=[radius, 0, 0], pos=point, group=SOLE_GROUP, rgba=[1, 0.5, 0, 1])
        body.add_site(name=body.name, group=4)
        for kind in (_Sensor.mjSENS_FORCE, _Sensor.mjSENS_TORQUE):
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=body.name)


def _up(robot: Robot, params: Params, mount: Any, normal: list[float]) -> Array:
    """The surface's normal in a contact's frame, in the stance."""
    (pose,) = world_poses(robot, stance_configuration(robot, params), [mount])
    up: Array = pose.rotation.T @ normal / np.linalg.norm(normal)
    return up


def _add_imu(spec: mujoco.MjSpec, bodies: list[Any], robot: Robot, params: Params) -> None:
    world = params.simulation
    joint, placement = robot.frame(world.imu_frame or params.inputs.imu_frame or robot.root_link)
    askew = pin.SE3(pin.rpy.rpyToMatrix(np.array(world.imu_misalignment)), np.zeros(3))
    bodies[joint].add_site(name="imu", group=4, **_at(placement * askew))
    for kind in (_Sensor.mjSENS_FRAMEQUAT, _Sensor.mjSENS_GYRO, _Sensor.mjSENS_ACCELEROMETER):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="imu")


def _add_mesh(spec: mujoco.MjSpec, body: Any, link: str, vertices: Array, group: int) -> Any:
    name = f"{link}#{len(spec.meshes)}"
    mesh = spec.add_mesh(name=name, uservert=vertices.ravel())
    body.add_geom(
        name=name,
        type=_Geom.mjGEOM_MESH,
        meshname=name,
        group=group,
        contype=int(group == LINK_GROUP),
        rgba=[0.8, 0.8, 0.82, 1],
    )
    return mesh


def _add_visuals(spec: mujoco.MjSpec, bodies: list[Any], robot: Robot, shapes: Shapes) -> None:
    for joint, body in enumerate(bodies):
        for link in links_on(robot.model, joint):
            for shape in shapes.of(link.name, "visual"):
                if shape.faces is not None and len(shape.vertices) >= 4:
                    vertices = transformed(link.placement, shape.vertices)
                    mesh = _add_mesh(spec, body, link.name, vertices, VISUAL_GROUP)
                    mesh.userface = shape.faces.ravel()
                    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
