"""The controller's QP in its textbook form, from Pinocchio's terms, solved exactly by DAQP.

Accelerations, contact forces, torques and slacks are all variables. Nothing is eliminated, and a
sole's cone is the convex hull of its corners' pyramids rather than a formula.
"""

from functools import cache
from itertools import product

import daqp
import numpy as np
import pinocchio as pin
from scipy.linalg import block_diag
from scipy.spatial import ConvexHull

from phyz_ros.model.configured import joint_limits

WORLD = pin.LOCAL_WORLD_ALIGNED
POINT_CONE = [[x, y] for x in (1, -1) for y in (1, -1)]


@cache
def sole_cone(length, width, mu):
    """Rows c with c . wrench >= 0, in the sole's axes."""
    rays = []
    for x, y, fx, fy in product((-1, 1), repeat=4):
        force = np.array([fx * mu / 2**0.5, fy * mu / 2**0.5, 1.0])
        rays.append(np.r_[force[:2], np.cross([x * length / 2, y * width / 2, 0], force)])
    facets = np.unique(ConvexHull(rays).equations.round(10), axis=0)
    return -facets[:, [0, 1, 5, 2, 3, 4]]


def chosen(*letters):
    return np.array([axis in axes for axes in letters for axis in "xyz"])


class DenseQp:
    """`references` maps a task's name to its value, velocity and acceleration."""

    def __init__(self, robot, params, q0):
        self.robot, self.params, self.limits = robot, params, joint_limits(robot, params)
        self.model, self.data, self.q0 = robot.model, robot.model.createData(), q0
        self.start = robot.model.createData()
        pin.centerOfMass(self.model, self.start, q0)
        self.references, self.peril = {}, 0.0

    def frame(self, name, offset):
        """Pose, Jacobian, velocity, and classical and spatial drift."""
        at = (self.model, self.data, *self.robot.frame(name, offset))
        kinds = pin.getFrameVelocity, pin.getFrameClassicalAcceleration, pin.getFrameAcceleration
        pose = self.data.oMi[at[2]] * at[3]
        return pose, pin.getFrameJacobian(*at, WORLD), *(f(*at, WORLD).vector for f in kinds)

    def task(self, name, task, q, v, forces):
        """Rows on the accelerations, rows on the forces, and what their sum should be."""
        model, robot = self.model, self.robot
        given, mass = self.references.get(name), robot.mass

        def law(error, velocity, jet):
            return jet[2] + task.damping * (jet[1] - velocity) + task.kp * error

        def still(value):
            return np.array([value, 0 * value, 0 * value]) if given is None else np.array(given)

        if task.type == "com":
            jet, keep = still(self.start.com[0]), chosen(task.axes)
            wanted = law(jet[0] - self.com, self.Ag[:3] @ v / mass, jet) - self.drift[:3] / mass
            return self.Ag[:3][keep] / mass, 0, wanted[keep]
        if task.type == "angular_momentum":
            jet, keep = still(np.zeros(3)), chosen(task.axes)
            wanted = jet[1] + task.kp * (jet[0] - self.Ag[3:] @ v) - self.drift[3:]
            return self.Ag[3:][keep] / mass, 0, wanted[keep] / mass
        if task.type == "posture":
            index = [robot.joint_index(joint) for joint in task.joints or robot.joint_names]
            jet, S = (
                still(robot.positions(self.q0)[index]),
                np.eye(model.nv)[robot.base_dofs :][index],
            )
            return S, 0, law(jet[0] - robot.positions(q)[index], S @ v, jet)
        if task.type == "force_regularization":
            rows = np.vstack([np.zeros((0, self.force_count)), *forces.values()])
            lift = 9.81 * robot.floating_base / max(len(forces), 1)
            return (
                0,
                rows / mass,
                np.array([lift * (k == 2) for f in forces.values() for k in range(len(f))]),
            )
        if task.type == "force":
            keep = chosen(task.axes)
            return 0, forces[task.contact][:3][keep] / mass, given[0][keep] / mass
        link = task.frame or robot.root_link
        pose, J, velocity, drift, _ = self.frame(link, task.offset)
        joint, placement = robot.frame(link, task.offset)
        home = self.start.oMi[joint] * placement
        jet = still(np.r_[home.translation, pin.log3(home.rotation)])
        turn = pin.log3(pin.exp3(jet[0, 3:]) @ pose.rotation.T)
        wanted = law(np.r_[jet[0, :3] - pose.translation, turn], velocity, jet) - drift
        keep = chosen(task.position_axes, task.orientation_axes)
        return J[keep], 0, wanted[keep]

    def cone(self, contact, pose, q):
        z = np.array(contact.normal) / np.linalg.norm(contact.normal)
        base = pin.XYZQUATToSE3(q[:7]).rotation if self.robot.floating_base else np.eye(3)
        x = (pose.rotation if contact.size else base)[:, 0]
        y = np.cross(z, x) / np.linalg.norm(np.cross(z, x))
        axes = np.array([np.cross(y, z), y, z])
        if contact.size:
            size = np.array(contact.size) - 2 * self.params.stance.sole_margin
            sides = sole_cone(*size, contact.friction) @ block_diag(axes, axes)
            return np.vstack([np.r_[z, 0, 0, 0], sides])
        return np.vstack([z, np.c_[POINT_CONE, [contact.friction] * 4] @ axes])

    def acceleration_bounds(self, q, v):
        limits, horizon = self.limits, self.params.limits.horizon
        at, speed = self.robot.positions(q), v[self.robot.base_dofs :]
        back = -np.minimum(0.5, limits.velocity)
        down = np.clip((at - limits.lower) / (4 * horizon), back, limits.velocity)
        up = np.clip((limits.upper - at) / (4 * horizon), back, limits.velocity)
        return (-down - speed) / horizon, (up - speed) / horizon

    def solve(self, q, v, closed=None):
        """The torques, or None if the QP is infeasible. `binding` names the kinds that bind."""
        model, data, params, n = self.model, self.data, self.params, self.model.nv
        M, h = pin.crba(model, data, q).copy(), pin.nonLinearEffects(model, data, q, v).copy()
        self.com = pin.centerOfMass(model, data, q).copy()
        self.Ag = pin.computeCentroidalMap(model, data, q).copy()
        self.drift = pin.computeCentroidalMomentumTimeVariation(
            model, data, q, v, 0 * v
        ).vector.copy()
        pin.computeJointJacobians(model, data, q)
        pin.forwardKinematics(model, data, q, v, 0 * v)
        held = {
            k: c for e, (k, c) in enumerate(params.contacts.items()) if closed is None or closed[e]
        }
        m = self.force_count = sum(6 if c.size else 3 for c in held.values())
        actuated, effort = self.limits.actuated, self.limits.effort[self.limits.actuated]
        S = np.eye(n)[self.robot.base_dofs :][actuated]
        a, f, tau, slack = np.split(np.eye(n + m + 2 * len(S)), np.cumsum([n, m, len(S)]))

        forces, equal, hard = {}, [], [(tau, -effort, effort, "torque")]
        dynamics, start = M @ a - S.T @ tau, 0
        for name, contact in held.items():
            rows = 6 if contact.size else 3
            pose, J, velocity, classical, spatial = self.frame(
                contact.frame or name, contact.offset
            )
            forces[name], start = np.eye(m)[start : start + rows], start + rows
            dynamics -= J[:rows].T @ forces[name] @ f
            wanted = -(spatial if contact.size else classical) - params.stance.damping * velocity
            equal.append((J[:rows] @ a, wanted[:rows]))
            cone = self.cone(contact, pose, q)
            least = np.r_[contact.min_force, np.zeros(len(cone) - 1)]
            hard.append((cone @ forces[name] @ f, least, np.full(len(cone), np.inf), "cone"))
        equal.append((dynamics, -h))
        lower, upper = self.acceleration_bounds(q, v)
        hard.append((S @ a + slack, lower[actuated], upper[actuated], "joint"))

        E = [
            params.solver.regularization**0.5 * tau / effort[:, None],
            params.limits.weight**0.5 * slack,
        ]
        e = [np.zeros(2 * len(S))]
        for name, task in params.tasks.items():
            on_a, on_f, wanted = self.task(name, task, q, v, forces)
            scale = (task.weight * getattr(task, "give_way", 1.0) ** self.peril) ** 0.5
            E.append(scale * (on_a @ a if np.ndim(on_a) else on_f @ f))
            e.append(scale * wanted)
        x = self.least_squares(np.vstack(E), np.concatenate(e), equal, hard)
        if x is None:
            return None
        torque = np.zeros(len(actuated))
        torque[actuated] = tau @ x
        return torque

    def least_squares(self, E, e, equal, hard):
        """The equalities join the cost too, which makes it definite and changes nothing."""
        G, g = (np.concatenate(part) for part in zip(*equal, strict=True))
        A, lower, upper = (np.concatenate(part) for part in list(zip(*hard, strict=True))[:3])
        kinds = np.concatenate([[kind] * len(rows) for rows, _, _, kind in hard])
        H = E.T @ E + 1e-3 * G.T @ G
        sense = np.r_[np.full(len(G), 5), np.zeros(len(A))].astype(np.intc)
        bounds = (np.clip(np.r_[g, side], -1e30, 1e30) for side in (upper, lower))
        x, _, status, info = daqp.solve(
            H, -E.T @ e - 1e-3 * G.T @ g, np.vstack([G, A]), *bounds, sense, primal_tol=1e-10
        )
        self.binding = set(kinds[np.abs(info["lam"][len(G) :]) > 1e-12].tolist())
        return x if status > 0 else None
