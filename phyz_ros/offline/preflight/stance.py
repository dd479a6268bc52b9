"""Whether the stance can be held, from Pinocchio's statics and a linear program."""

from collections.abc import Iterator

import numpy as np
import pinocchio as pin
from scipy.linalg import null_space
from scipy.optimize import linprog

from phyz_ros.arrays import Array
from phyz_ros.model.configured import joint_limits, stance_configuration, support_points
from phyz_ros.model.robot import Robot
from phyz_ros.offline.preflight.finding import Finding, Status, listed
from phyz_ros.params.robot import ContactParams
from phyz_ros.params.schema import Params

_ON_GROUND = 0.01  # m
_LITTLE_RESERVE = 0.8
_AROUND = np.linspace(0, 2 * np.pi, 8, endpoint=False)


def review_stance(robot: Robot, params: Params) -> Iterator[Finding]:
    """The stance against the joint limits, the ground and the torque limits."""
    limits, q = joint_limits(robot, params), stance_configuration(robot, params)
    positions = robot.positions(q)
    outside = (positions < limits.lower - 1e-9) | (positions > limits.upper + 1e-9)
    if names := np.array(robot.joint_names)[outside].tolist():
        index = robot.joint_index(names[0])
        detail = (
            f"outside the joint limits at {listed(names)}: set joints.{names[0]}.stance "
            f"between {limits.lower[index]:g} and {limits.upper[index]:g}"
        )
        yield Finding("stance", "fail", detail)
    data = robot.model.createData()
    gravity = pin.computeGeneralizedGravity(robot.model, data, q).copy()
    pin.computeJointJacobians(robot.model, data, q)
    pushes = [np.zeros((robot.nv, 0))]
    raised: dict[str, float] = {}
    for name, contact in params.contacts.items() if robot.floating_base else ():
        for point in support_points(contact):
            push, height = _push(robot, data, contact.frame or name, point, contact)
            if height <= _ON_GROUND:
                pushes.append(push)
            else:
                raised[name] = max(height, raised.get(name, 0))
    if raised:
        heights = [f"{name} by {1e3 * height:.0f} mm" for name, height in raised.items()]
        detail = f"off level ground, and not counted on: {listed(heights)}"
        yield Finding(
            "stance", "warn", f"{detail}; see joints.NAME.stance and the contact's offset"
        )
    yield _holding(robot, gravity, np.hstack(pushes), limits.effort)


def _push(
    robot: Robot, data: pin.Data, frame: str, point: Array, contact: ContactParams
) -> tuple[Array, float]:
    """The generalised force of each edge of a point's friction cone, and the point's height."""
    joint, placement = robot.frame(frame, point)
    normal = np.array(contact.normal) / np.linalg.norm(contact.normal)
    sideways = null_space(normal[None]) @ [np.cos(_AROUND), np.sin(_AROUND)]
    edges = normal[:, None] + contact.friction * sideways
    jacobian = pin.getFrameJacobian(robot.model, data, joint, placement, pin.LOCAL_WORLD_ALIGNED)
    height = (data.oMi[joint] * placement).translation[2] - contact.radius
    # A contact whose normal is not vertical rests on something other than level ground.
    return jacobian[:3].T @ edges, float(height) if normal[2] > 1 - 1e-9 else 0.0


def _holding(robot: Robot, gravity: Array, pushes: Array, effort: Array) -> Finding:
    """Minimise s over f >= 0, with the base at rest and `|gravity - pushes f| <= s effort`."""
    base, count = robot.base_dofs, pushes.shape[1]
    # A passive joint has no limit to take a share of; it is given a token one.
    scale = np.maximum(effort, 1e-3 * effort.max(initial=1e-3))
    share, load = pushes[base:] / scale[:, None], gravity[base:] / scale
    ones = np.ones((len(scale), 1))
    best = linprog(
        np.r_[np.zeros(count), 1],
        A_ub=np.block([[share, -ones], [-share, -ones]]),
        b_ub=np.r_[load, -load],
        A_eq=np.c_[pushes[:base], np.zeros(base)],
        b_eq=gravity[:base],
    )
    if not best.success:
        detail = "the centre of mass is not over the contacts, or they would slip"
        mend = "change joints.NAME.stance, or the contacts' offset, size or friction"
        if not count:
            detail, mend = "no contact carries the robot", "list them in contacts.names"
        return Finding("stance", "fail", f"{detail}: {mend}")
    if not len(scale):
        return Finding("stance", "ok", "the contacts carry it")
    # The multipliers point at the joint that sets the optimum; others may merely tie with it.
    worst = int(np.argmin(best.ineqlin.marginals)) % len(scale)
    name, need = robot.joint_names[worst], best.fun * scale[worst]
    if best.fun > 1 and not effort[worst]:
        detail = f"the passive joint {name} would need a torque of {need:.3g}"
        return Finding("stance", "fail", f"{detail}: change joints.NAME.stance, or lock it")
    detail = f"held with {best.fun:.0%} of a torque limit: {need:.3g} of {scale[worst]:g} at {name}"
    status: Status = "fail" if best.fun > 1 else "warn" if best.fun > _LITTLE_RESERVE else "ok"
    if status != "ok":
        detail = detail.replace("held with", "needs")
        detail += f"; change joints.NAME.stance, joints.{name}.effort_limit or limits.torque_scale"
    return Finding("stance", status, detail)
