"""PlaCo's dynamics solver."""

import numpy as np
import placo

from standing.problem import DT, FRICTION, KP_CONTACT

HELD = (1.0, KP_CONTACT, 2 * KP_CONTACT**0.5)


def tuned(task, priority, tuning):
    weight, task.kp, task.kd = tuning
    task.configure("task", priority, weight)
    return task


class Engine:
    def __init__(self, problem, overrides=None):
        robot = placo.RobotWrapper("robot.urdf", placo.Flags.ignore_collisions, problem.urdf)
        self.robot = robot
        robot.state.q = np.array(problem.q0)
        robot.update_kinematics()
        self.solver = solver = placo.DynamicsSolver(robot)
        solver.dt, solver.torque_cost = DT, 1e-9
        self.problem, self.lifted = problem, False
        self.held = [self.hold(foot) for foot in problem.feet]
        self.com = tuned(solver.add_com_task(robot.com_world()), "soft", problem.tuning["com"])
        tuned(solver.add_orientation_task("root_joint", np.eye(3)), "soft", problem.tuning["frame"])
        joints = list(problem.model().names)[2:]
        posture = tuned(solver.add_joints_task(), "soft", problem.tuning["posture"])
        posture.set_joints(dict(zip(joints, problem.q0[7:], strict=True)))
        for joint, limit in zip(joints, problem.effort, strict=True):
            robot.set_torque_limit(joint, limit)
        solver.enable_torque_limits(True)

    def hold(self, foot):
        solver, pose = self.solver, self.robot.get_T_world_frame(foot)
        weight = self.problem.tuning["force_regularization"][0] / self.robot.total_mass() ** 2
        if self.problem.size:
            task = solver.add_frame_task(foot, pose)
            tuned(task.position(), "hard", HELD)
            tuned(task.orientation(), "hard", HELD)
            contact = solver.add_planar_contact(task)
            contact.length, contact.width = self.problem.size
            contact.weight_moments = weight
        else:
            task = tuned(solver.add_position_task(foot, pose[:3, 3]), "hard", HELD)
            contact = solver.add_unilateral_point_contact(task)
        contact.mu, contact.weight_forces = FRICTION, weight
        return task, contact

    def aim(self, position, velocity, acceleration):
        self.com.target_world, self.com.dtarget_world = position, velocity
        self.com.ddtarget_world = acceleration

    def cycle(self, t, q, v, active=None):
        self.robot.state.q, self.robot.state.qd = q, v
        self.robot.update_kinematics()
        if active is not None and self.lifted == active[0]:
            self.lifted = not active[0]
            if self.lifted:
                self.solver.remove_contact(self.held[0][1])
                self.solver.remove_task(self.held[0][0])
            else:
                self.held[0] = self.hold(self.problem.feet[0])
        result = self.solver.solve(False)
        return result, result.tau

    def prepare(self):
        """It has nothing to put off."""

    def read(self, outcome):
        result, torque = outcome
        return result.success, torque[6:], result.qdd
