"""The Delassus matrix and the step Jacobians from Pinocchio's terms and dense algebra alone.

It shares no code with the kernels that it checks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.model.contact import Contact
from phyz_ros.model.robot import Robot

# W's eigenvalues below this share of the largest are rounding error: those rows are redundant.
_REDUNDANT = 1e-13


class Reference(NamedTuple):
    """A matrix, and the condition number of the contact solve behind it."""

    matrix: Array
    condition: float


def _depth_first(given: pin.Model) -> tuple[pin.Model, dict[int, int]]:
    """The same tree in the only order for which Pinocchio is right, and each joint's new number."""
    model, renumbered, waiting = pin.Model(), {0: 0}, list(given.children[0])[::-1]
    model.gravity = given.gravity
    while waiting:
        joint = waiting.pop()
        parent, placement = renumbered[given.parents[joint]], given.jointPlacements[joint].copy()
        if parent == 0:
            placement.translation -= given.jointPlacements[1].translation
        renumbered[joint] = model.addJoint(parent, given.joints[joint], placement, str(joint))
        model.appendBodyToJoint(renumbered[joint], given.inertias[joint], pin.SE3.Identity())
        waiting += list(given.children[joint])[::-1]
    return model, renumbered


class Oracle:
    """The reference for one robot and its contacts."""

    def __init__(self, robot: Robot, contacts: Sequence[Contact], dt: float) -> None:
        (self._model, renumbered), self._dt = _depth_first(robot.model), dt
        joints = [robot.model.joints[joint] for joint in list(renumbered)[1:]]
        self._q_order = np.concatenate([joint.idx_q + np.arange(joint.nq) for joint in joints])
        self._v_order = np.concatenate([joint.idx_v + np.arange(joint.nv) for joint in joints])
        self._model.armature = robot.model.armature[self._v_order]
        columns = np.argsort(np.concatenate([k * robot.nv + self._v_order for k in range(3)]))
        self._as_given = np.ix_(columns[: 2 * robot.nv], columns)
        self._rows = [contact.rows for contact in contacts]
        mounts = (robot.frame(contact.frame, contact.offset) for contact in contacts)
        self._mounts = [(renumbered[joint], pose) for joint, pose in mounts]
        self._frames = [
            self._model.addFrame(pin.Frame(f"phyz_contact_{e}", joint, 0, pose, pin.OP_FRAME))
            for e, (joint, pose) in enumerate(self._mounts)
        ]
        self._data = self._model.createData()
        self._held: dict[bytes, list[tuple[int, int]]] = {}

    def delassus(self, q: Array, closed: Array) -> Array:
        """J M^-1 J^T, with zeros for open contacts."""
        q = self._configuration(q)
        inverse = self._inverse_mass(q)
        J = self._jacobian(q, list(enumerate(self._rows)), pin.LOCAL_WORLD_ALIGNED)
        J *= np.repeat(closed != 0, self._rows)[:, None]
        return J @ inverse @ J.T

    def step_jacobians(self, q: Array, v: Array, tau: Array, closed: Array) -> Reference:
        """[A B], from the KKT system of the held dynamics differentiated at its solution."""
        model, data, n, dt = self._model, self._data, self._model.nv, self._dt
        q, v, tau = self._configuration(q), v[self._v_order], tau[self._v_order]
        held = self._held_contacts(closed != 0)
        inverse = self._inverse_mass(q)
        J = self._jacobian(q, held, pin.LOCAL)
        response = inverse @ J.T
        values, vectors = np.linalg.eigh(J @ response)
        kept = values > _REDUNDANT * values.max(initial=0.0)
        G = (vectors[:, kept] / values[kept]) @ vectors[:, kept].T
        free = inverse @ (tau - pin.nonLinearEffects(model, data, q, v))
        forces = -G @ self._contact_acceleration(q, v, free, held)
        a = free + response @ forces

        dq, dv, _ = pin.computeRNEADerivatives(model, data, q, v, a, self._on_joints(forces, held))
        da = np.hstack([-inverse @ dq, -inverse @ dv, inverse])
        error = J @ da
        error[:, : 2 * n] += self._contact_derivatives(q, v, a, held)
        if not kept.all():  # least squares leaves a residual r, and J^T r = 0 varies with q
            residual = self._on_joints(self._contact_acceleration(q, v, a, held), held)
            turned = np.array(pin.computeGeneralizedGravityDerivatives(model, data, q))
            turned -= pin.computeStaticTorqueDerivatives(model, data, q, residual)
            error[:, :n] += G @ response.T @ turned
        dv_next = dt * (da - response @ (G @ error))
        dv_next[:, n : 2 * n] += np.eye(n)
        carry, jacobian = pin.dIntegrate(model, q, dt * (v + dt * a))
        dq_next = dt * np.reshape(jacobian, (n, n)) @ dv_next
        dq_next[:, :n] += carry
        condition = values[-1] / values[kept][0] if kept.any() else 1.0
        return Reference(np.vstack([dq_next, dv_next])[self._as_given], condition)

    def _configuration(self, q: Array) -> Array:
        """Pinocchio works about the world's origin, and would lose precision far from it."""
        q = q[self._q_order]
        if self._model.joints[1].nv == 6:
            q[:3] = 0.0
        return pin.normalize(self._model, q)

    def _inverse_mass(self, q: Array) -> Array:
        upper = np.triu(np.atleast_2d(pin.computeMinverse(self._model, self._data, q)))
        return upper + np.triu(upper, 1).T

    def _held_contacts(self, closed: Array) -> list[tuple[int, int]]:
        """Each held contact and its rows. Points that fix a link are one weld, at the first."""
        key = closed.tobytes()
        if key not in self._held:
            rows = {e: self._rows[e] for e in np.flatnonzero(closed).tolist()}
            for joint in {joint for joint, _ in self._mounts}:
                points = [e for e in rows if rows[e] == 3 and self._mounts[e][0] == joint]
                at = np.array([self._mounts[e][1].translation for e in points])
                if (
                    len(points) > 2
                    and np.linalg.matrix_rank(at - at[0], 1e-6 * np.ptp(at, 0).max()) > 1
                ):
                    rows = {e: n for e, n in rows.items() if e not in points[1:]} | {points[0]: 6}
            if len(self._held) > 256:
                self._held.clear()
            self._held[key] = list(rows.items())
        return self._held[key]

    def _stack(self, blocks: list[Array], width: int) -> Array:
        return np.vstack([np.zeros((0, width)), *blocks])

    def _jacobian(self, q: Array, held: list[tuple[int, int]], axes: pin.ReferenceFrame) -> Array:
        model, data = self._model, self._data
        pin.computeJointJacobians(model, data, q)
        blocks = [
            pin.getFrameJacobian(model, data, self._frames[e], axes).reshape(6, -1)[:n]
            for e, n in held
        ]
        return self._stack(blocks, model.nv)

    def _contact_acceleration(
        self, q: Array, v: Array, a: Array, held: list[tuple[int, int]]
    ) -> Array:
        pin.forwardKinematics(self._model, self._data, q, v, a)
        kinds = {3: pin.getFrameClassicalAcceleration, 6: pin.getFrameAcceleration}
        parts = [
            kinds[n](self._model, self._data, self._frames[e], pin.LOCAL).vector[:n]
            for e, n in held
        ]
        return np.concatenate([np.zeros(0), *parts])

    def _contact_derivatives(
        self, q: Array, v: Array, a: Array, held: list[tuple[int, int]]
    ) -> Array:
        model, data, blocks = self._model, self._data, []
        pin.computeForwardKinematicsDerivatives(model, data, q, v, a)
        for e, rows in held:
            if self._mounts[e][0] == 0:
                blocks.append(np.zeros((rows, 2 * model.nv)))
                continue
            parts = pin.getFrameAccelerationDerivatives(model, data, self._frames[e], pin.LOCAL)
            v_dq, a_dq, a_dv, v_dv = (part.reshape(6, -1) for part in parts[:4])
            block = np.hstack([a_dq, a_dv])[:rows]
            if rows == 3:
                twist, dV = (
                    pin.getFrameVelocity(model, data, self._frames[e], pin.LOCAL),
                    np.hstack([v_dq, v_dv]),
                )
                block += pin.skew(twist.angular) @ dV[:3] - pin.skew(twist.linear) @ dV[3:]
            blocks.append(block)
        return self._stack(blocks, 2 * model.nv)

    def _on_joints(self, stacked: Array, held: list[tuple[int, int]]) -> pin.StdVec_Force:
        forces, start = pin.StdVec_Force(self._model.njoints, pin.Force.Zero()), 0
        for e, rows in held:
            joint, pose = self._mounts[e]
            wrench = np.zeros(6)
            wrench[:rows], start = stacked[start : start + rows], start + rows
            forces[joint] = forces[joint] + pose.act(pin.Force(wrench))
        return forces
