"""Cutting a recording into short stretches, each of which one rollout should predict."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.interpolate import make_interp_spline
from scipy.linalg import eigh, null_space

from phyz_ros.arrays import Array, real_array
from phyz_ros.diff.rollout.contact_setup import CollisionMesh, ContactSetup, GroundContact
from phyz_ros.errors import InputError
from phyz_ros.model.configured import support_points
from phyz_ros.model.robot import Robot
from phyz_ros.offline.identify.recording import Recording
from phyz_ros.params.schema import Params

DURATION, STEPS = 0.1, 50
MOST_STRETCHES = 400
LONGEST_GAP = 0.025  # s between two samples
_ENDS = np.array([0, DURATION])
_MIDDLES = (np.arange(STEPS) + 0.5) * DURATION / STEPS
_SMOOTHING = 0.02  # s. States and torques get the same moving mean, so they stay consistent
_MARGIN = 0.03  # s on either side in which the contacts must not change
_LEAST_TRAVEL = 2e-3  # rad or m, of the joint that moves most
_TRUST_IN_BASE = 0.3  # of its linear velocity in m/s, next to a joint's in rad/s


@dataclass(frozen=True)
class Stretch:
    """The closed contacts leave some motions free. `modes` measures each in a velocity.

    In these modes the noise of velocities has unit variance. Neither it nor the noise of torques,
    as a share of the effort limits, correlates two modes.
    """

    q0: Array
    v0: Array
    v1: Array
    closed: Array
    torque: Array  # at each step, as is the next
    speed: Array
    modes: Array


def feet(params: Params) -> ContactSetup:
    """The contacts as meshes. The ground is out of reach, since only held ones are to touch."""
    contacts = params.contacts.items()
    meshes = [CollisionMesh(c.frame or name, support_points(c), c.radius) for name, c in contacts]
    normal = next((c.normal for _, c in contacts if c.radius), [0.0, 0.0, 1.0])
    return ContactSetup(GroundContact(height=-1e6, normal=normal), meshes)


def cut(recording: Recording, robot: Robot, params: Params, effort: Array) -> list[Stretch]:
    """The stretches in which all is known, the contacts stay as they are, and a joint moves.

    A robot at rest tells nothing: static friction, a brake or the floor may carry any load.
    """
    t, q, v, torque, closed = _checked(recording, robot, len(params.contacts))
    good = np.isfinite(np.column_stack([q, v, torque, closed]).sum(axis=1))
    if robot.floating_base:
        good &= closed.any(axis=1)
        flips = np.sum(q[1:, 3:7] * q[:-1, 3:7], axis=1) < 0
        q[1:, 3:7] *= np.cumprod(1 - 2.0 * flips)[:, None]
    joined = good[1:] & good[:-1] & (closed[1:] == closed[:-1]).all(axis=1)
    joined &= np.diff(t) <= LONGEST_GAP
    found = []
    for run in np.split(np.arange(len(t)), np.flatnonzero(~joined) + 1):
        starts = np.arange(t[run[0]] + _MARGIN, t[run[-1]] - _MARGIN - DURATION, DURATION)
        for start in starts:
            first, last = np.searchsorted(t, [start - _SMOOTHING, start + DURATION + _SMOOTHING])
            rows = slice(first - 1, last + 1)
            ends = _smoothed(t[rows], q[rows, 7 * robot.floating_base :], start + _ENDS)
            if np.abs(ends[1] - ends[0]).max(initial=0) > _LEAST_TRAVEL:
                found.append((start, rows))
    chosen = np.linspace(0, len(found) - 1, min(len(found), MOST_STRETCHES)).round().astype(int)
    data = robot.model.createData()
    contact = feet(params)
    stretches = []
    for start, rows in (found[k] for k in chosen):
        q0 = _smoothed(t[rows], q[rows], start + _ENDS)[0]
        middles = start + _MIDDLES
        q0[: 3 * robot.floating_base] = 0.0
        q0 = pin.normalize(robot.model, q0)
        held = closed[rows.start]
        motions, modes = _free_motions(robot, data, contact, effort, q0, held)
        v0, v1 = _smoothed(t[rows], v[rows], start + _ENDS)
        applied = _smoothed(t[rows], torque[rows], middles, degree=0)
        speed = _smoothed(t[rows], v[rows, robot.base_dofs :], middles)
        if len(modes):
            v0 = motions @ modes @ v0
            stretches.append(Stretch(q0, v0, v1, held, applied, speed, modes))
    return stretches


def _checked(recording: Recording, robot: Robot, contacts: int) -> list[Array]:
    t = real_array("t", recording.t)
    if t.ndim != 1 or not (len(t) and np.isfinite(t).all() and (np.diff(t) > 0).all()):
        raise InputError("t must be a list of times that rise")
    widths = {"q": robot.nq, "v": robot.nv, "torque": len(robot.joint_names), "closed": contacts}
    arrays = [real_array(name, getattr(recording, name), (len(t), n)) for name, n in widths.items()]
    return [t - t[0], *arrays]


def _smoothed(t: Array, values: Array, times: Array, degree: int = 1) -> Array:
    integral = make_interp_spline(t, values, degree).antiderivative()
    half = _SMOOTHING / 2
    return np.array(integral(times + half) - integral(times - half)) / _SMOOTHING


def _free_motions(
    robot: Robot, data: pin.Data, contact: ContactSetup, effort: Array, q: Array, held: Array
) -> tuple[Array, Array]:
    """The free motions in columns, and the rows that measure them."""
    model, normal = robot.model, np.array(contact.ground.normal, dtype=float)
    pin.computeJointJacobians(model, data, q)
    rows = [np.zeros((1, robot.nv))]
    for mesh in (mesh for mesh, on in zip(contact.meshes, held, strict=True) if on):
        drop = pin.skew(normal * mesh.radius / np.linalg.norm(normal))
        for vertex in np.asarray(mesh.vertices):
            mount = robot.frame(mesh.frame, vertex)
            J = pin.getFrameJacobian(model, data, *mount, pin.LOCAL_WORLD_ALIGNED).reshape(6, -1)
            rows.append(J[:3] + drop @ J[3:])
    free = null_space(np.vstack(rows), rcond=1e-9)
    trust = np.ones(robot.nv)
    trust[: 3 * robot.floating_base] = _TRUST_IN_BASE**2
    upper = np.triu(np.reshape(pin.crba(model, data, q), (robot.nv, robot.nv)))
    mass = free.T @ (upper + np.triu(upper, 1).T) @ free
    response = np.linalg.solve(mass, free[robot.base_dofs :].T * effort)
    if not free.size:
        return free, free.T
    noise = np.linalg.inv(free.T * trust @ free)
    rotation = eigh(response @ response.T, noise)[1]
    return free @ noise @ rotation, rotation.T @ noise @ (free.T * trust)
