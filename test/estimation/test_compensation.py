"""The controller around a plant that is late, or unlike its model. Pinocchio is the plant."""

from collections import deque

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import Controller, Jet
from phyz_ros.model.configured import stance_configuration


class Plant:
    """Go2 with its feet pinned to the ground."""

    def __init__(self, overrides=None, delay=0, payload=0.0, viscous=0.0):
        self.controller = Controller.from_file("go2", overrides)
        robot = self.controller.robot
        self.model, self.viscous, self.push = robot.model.copy(), viscous, np.zeros(robot.nv)
        self.model.appendBodyToJoint(1, pin.Inertia.FromSphere(payload, 0.05), pin.SE3.Identity())
        self.data = self.model.createData()
        self.feet = [robot.frame(c.frame) for c in self.controller.contacts]
        self.q = stance_configuration(robot, self.controller.params)
        self.v, self.t = np.zeros(robot.nv), 0.0
        self.queue = deque([self.controller.update(0.0, self.q, self.v).torque] * delay)
        self.home, self.states, self.expected = self.com(), [], []

    def com(self):
        model = self.controller.robot.model
        return pin.centerOfMass(model, model.createData(), self.q).copy()

    def step(self, torque):
        model, data, q, v = self.model, self.data, self.q, self.v
        M, h = pin.crba(model, data, q).copy(), pin.nonLinearEffects(model, data, q, v).copy()
        pin.computeJointJacobians(model, data, q)
        pin.forwardKinematics(model, data, q, v, 0 * v)
        J = np.vstack([pin.getFrameJacobian(model, data, *f, pin.LOCAL)[:3] for f in self.feet])
        drift = [
            pin.getFrameClassicalAcceleration(model, data, *f, pin.LOCAL).linear for f in self.feet
        ]
        tau = np.r_[np.zeros(6), torque - self.viscous * v[6:]] + self.push
        kkt = np.block([[M, J.T], [J, np.zeros((12, 12))]])
        self.v = v + 1e-3 * np.linalg.solve(kkt, np.r_[tau - h, -np.ravel(drift)])[:18]
        self.q, self.t = pin.integrate(model, q, 1e-3 * self.v), self.t + 1e-3

    def run(self, cycles, amplitude=0.0):
        """The error of the centre of mass at the end of each cycle, in mm."""
        errors, y = [], np.array([0, amplitude, 0])
        for _ in range(cycles):
            sin, cos = np.sin(np.pi * self.t), np.cos(np.pi * self.t)
            jet = Jet([self.home + y * sin, y * np.pi * cos, -y * np.pi**2 * sin])
            self.controller.set_reference("com", jet)
            self.queue.append(self.controller.update(self.t, self.q, self.v).torque)
            self.states.append(self.v)
            self.expected.append(self.controller.problem.v.copy())
            if len(self.states) % 20 == 0:
                errors.append(1e3 * np.linalg.norm(self.com() - jet.value))
            self.step(self.queue.popleft())
        return np.array(errors)


@pytest.mark.parametrize("delay", [1, 7, 40])
def test_the_predicted_velocity_is_the_one_that_the_torque_meets(delay):
    plant = Plant({"actuation.delay": delay * 1e-3}, delay)
    plant.run(500, amplitude=0.03)
    met, measured = np.array(plant.states[delay + 1 :]), np.array(plant.states[1:-delay])
    error = np.abs(met - plant.expected[1:-delay]).max()
    assert error < 0.03 * np.abs(met - measured).max()


def test_a_known_delay_costs_almost_no_accuracy():
    told = Plant({"actuation.delay": 0.04}, 40).run(2500, 0.03)[-50:].max()
    off = {"actuation.delay": 0.04, "compensation.delay": False, "compensation.disturbance": False}
    assert told < 0.5
    assert Plant(off, 40).run(2500, 0.03)[-50:].max() > 3 * told


def test_a_payload_is_learnt_and_carried():
    plant, unaware = Plant(payload=2.0), Plant({"compensation.disturbance": False}, payload=2.0)
    assert unaware.run(1500)[-1] > 15
    assert plant.run(2500)[-1] < 0.2
    assert plant.controller.compensation.disturbance.used[2] == pytest.approx(-2 * 9.81, rel=0.15)


def test_declared_joint_friction_is_cancelled_without_the_estimate():
    off = {"compensation.disturbance": False}
    joints = Controller.from_file("go2").robot.joint_names
    declared = off | {f"joints.{joint}.damping": 1.0 for joint in joints}
    assert Plant(off, viscous=1.0).run(2000, 0.03)[-40:].max() > 3
    assert Plant(declared, viscous=1.0).run(2000, 0.03)[-40:].max() < 0.3


def test_an_impact_teaches_nothing_and_a_shove_little():
    plant = Plant()
    estimate, mass = plant.controller.compensation.disturbance, plant.controller.robot.mass
    plant.run(100)
    plant.push[0] = 0.3 * mass / 1e-3
    plant.run(1)
    plant.push[0] = 0.0
    plant.run(100)
    assert np.abs(estimate.used).max() < 0.1
    plant.push[0] = 3.0 * mass
    plant.run(100)
    assert 0.3 * mass < estimate.used[0] < 0.65 * mass
    plant.push[0] = 0.0
    plant.run(600)
    assert abs(estimate.used[0]) < 0.05 * mass


def test_saturated_motors_wind_nothing_up():
    joints = Controller.from_file("go2").robot.joint_names
    plant = Plant({f"joints.{joint}.effort_limit": 6.0 for joint in joints})
    plant.home[2] += 0.08
    plant.run(40)
    assert np.abs(plant.controller.applied).max() == pytest.approx(6.0)
    plant.run(200)
    assert np.abs(plant.controller.compensation.disturbance.used).max() < 1e-6


def test_the_estimate_is_bounded_on_a_robot_that_never_answers():
    plant = Plant()
    controller, mass = plant.controller, plant.controller.robot.mass
    controller.set_reference("com", Jet([plant.home + [0, 0, 0.02]]))
    for k in range(20_000):
        controller.update(k * 1e-3, plant.q, plant.v + 1e-6 * (k % 2))
    used = controller.compensation.disturbance.used[:18]
    assert 1.0 * mass < -used[2] < 5.5 * mass
    assert (np.abs(used[6:]) <= 0.25 * controller.limits.effort).all()


def test_a_repeated_measurement_teaches_nothing():
    plant = Plant()
    plant.controller.set_reference("com", Jet([plant.home + [0, 0, 0.02]]))
    torques = [plant.controller.update(k * 1e-3, plant.q, plant.v).torque for k in range(200)]
    np.testing.assert_array_equal(torques[0], torques[-1])
