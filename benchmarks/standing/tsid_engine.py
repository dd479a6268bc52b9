"""TSID with its fastest solver."""

import warnings

import numpy as np
import pinocchio as pin

from standing.problem import FRICTION, KP_CONTACT, PEER_TUNING

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it registers some of Pinocchio's converters again
    import tsid


def tuned(task, size, kp, kd):
    task.setKp(np.full(size, kp))
    task.setKd(np.full(size, kd))
    return task


class Engine:
    def __init__(self, problem, overrides=None):
        self.model, q0, effort = problem.model(), np.array(problem.q0), np.array(problem.effort)
        model, joints, mass = self.model, len(effort), pin.computeTotalMass(self.model)
        com, base, posture, forces = (problem.tuning[task] for task in PEER_TUNING)
        self.robot = robot = tsid.RobotWrapper(model, tsid.FLOATING_BASE_SYSTEM, False)
        robot.set_rotor_inertias(np.full(joints, problem.armature))
        robot.set_gear_ratios(np.ones(joints))
        self.qp = qp = tsid.InverseDynamicsFormulationAccForce("qp", robot, False)
        qp.computeProblemData(0.0, q0, np.zeros(model.nv))

        def pose(frame):
            return robot.framePosition(qp.data(), model.getFrameId(frame))

        self.feet, self.pose = problem.feet, pose
        self.weight = forces[0] / mass**2
        self.lifted = False
        self.contacts = []
        cone = np.array([0.0, 0.0, 1.0]), FRICTION, 1.0, 30 * mass
        for foot in problem.feet:
            if problem.size:
                contact = tsid.Contact6d(foot, robot, foot, problem.corners().T, *cone)
            else:
                contact = tsid.ContactPoint(foot, robot, foot, *cone)
                contact.useLocalFrame(False)
            tuned(contact, contact.n_motion, KP_CONTACT, 2 * KP_CONTACT**0.5)
            contact.setReference(pose(foot))
            qp.addRigidContact(contact, self.weight)
            self.contacts.append(contact)

        self.com = tuned(tsid.TaskComEquality("com", robot), 3, *com[1:])
        self.sample = tsid.TrajectorySample(3)
        qp.addMotionTask(self.com, com[0], 1, 0.0)
        self.base = tuned(tsid.TaskSE3Equality("base", robot, "root_joint"), 6, *base[1:])
        self.base.setMask(np.array([0.0, 0, 0, 1, 1, 1]))
        self.base.setReference(tsid.TrajectorySE3Constant("base", pose("root_joint")).computeNext())
        qp.addMotionTask(self.base, base[0], 1, 0.0)
        self.posture = tuned(tsid.TaskJointPosture("posture", robot), joints, *posture[1:])
        self.posture.setReference(tsid.TrajectoryEuclidianConstant("posture", q0[7:]).computeNext())
        qp.addMotionTask(self.posture, posture[0], 1, 0.0)
        self.limits = tsid.TaskActuationBounds("torque", robot)
        self.limits.setBounds(-effort, effort)
        qp.addActuationTask(self.limits, 1.0, 0, 0.0)
        self.solver = tsid.SolverHQuadProgFast("qp")
        self.solver.resize(qp.nVar, qp.nEq, qp.nIn)

    def aim(self, position, velocity, acceleration):
        self.sample.value(position)
        self.sample.derivative(velocity)
        self.sample.second_derivative(acceleration)
        self.com.setReference(self.sample)

    def cycle(self, t, q, v, active=None):
        if active is not None and self.lifted == active[0]:
            self.lifted = not active[0]
            if self.lifted:
                self.qp.removeRigidContact(self.feet[0], 0.0)
            else:
                self.contacts[0].setReference(self.pose(self.feet[0]))
                self.qp.addRigidContact(self.contacts[0], self.weight)
        solution = self.solver.solve(self.qp.computeProblemData(t, q, v))
        return solution, self.qp.getActuatorForces(solution)

    def prepare(self):
        """It has nothing to put off."""

    def read(self, result):
        solution, torque = result
        return solution.status == 0, torque.copy(), self.qp.getAccelerations(solution)
