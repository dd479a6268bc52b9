"""Faults of a model's inertias that leave it with no dynamics."""

import numpy as np
import pinocchio as pin

from phyz_ros.errors import ModelError


def require_dynamics(model: pin.Model) -> None:
    """Refuse a model whose mass matrix is not positive definite, and name the joint at fault.

    The pivots of that matrix are the articulated inertias `D = S^T H S + armature`. They are
    taken in a skew posture, where no two axes line up by chance. A `pin.Data` is avoided because
    its size is cubic in the number of joints.
    """
    q = pin.integrate(model, pin.neutral(model), 0.3 + 0.2 * np.sin(np.arange(model.nv)))
    inertias = [inertia.matrix() for inertia in model.inertias]
    for index in range(model.njoints - 1, 0, -1):
        joint, inertia = model.joints[index], inertias[index]
        state = joint.createData()
        joint.calc(state, q)
        subspace = np.array(state.S).reshape(6, -1)
        coupling = inertia @ subspace
        armature = model.armature[joint.idx_v : joint.idx_v + joint.nv]
        pivot = subspace.T @ coupling + np.diag(armature)
        least = np.linalg.eigvalsh(pivot)[0] if np.isfinite(pivot).all() else -np.inf
        if least <= 1e-13 * np.abs(inertia).max():
            raise ModelError(_explain(model, index, negative=least < -1e-13))
        to_child = (model.jointPlacements[index] * state.M).toActionMatrixInverse()
        articulated = inertia - coupling @ np.linalg.solve(pivot, coupling.T)
        inertias[model.parents[index]] += to_child.T @ articulated @ to_child


def _explain(model: pin.Model, index: int, negative: bool) -> str:
    frames = (frame for frame in model.frames if frame.type == pin.FrameType.BODY)
    link = next((frame.name for frame in frames if frame.parentJoint == index), "?")
    joint = model.names[index]
    fault = "an impossible, negative inertia" if negative else "no inertia"
    mend = f"set links.{link}.mass and links.{link}.inertia"
    if model.joints[index].nv == 6:
        return f"the floating base {link!r} has {fault} in some direction: {mend}"
    return (
        f"joint {joint!r} moves the link {link!r}, which has {fault} about its axis: {mend}, "
        f"or set joints.{joint}.armature, or list it in robot.locked_joints"
    )
