import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import Controller
from phyz_ros.model.configured import stance_configuration


class Ideal:
    """A robot that accelerates exactly as its controller expects."""

    def __init__(self, source, overrides=None):
        self.controller = Controller.from_file(source, overrides)
        self.robot, self.params = self.controller.robot, self.controller.params
        self.q, self.v = stance_configuration(self.robot, self.params), np.zeros(self.robot.nv)
        self.t, self.effort = 0.0, self.controller.limits.effort
        self.com = pin.centerOfMass(self.robot.model, self.robot.model.createData(), self.q).copy()

    def update(self, active=None):
        return self.controller.update(self.t, self.q, self.v, active)

    def advance(self, command):
        self.t, self.v = self.t + 1e-3, self.v + 1e-3 * command.acceleration
        self.q = pin.integrate(self.robot.model, self.q, 1e-3 * self.v)

    def run(self, cycles, active=None):
        commands = []
        for _ in range(cycles):
            commands.append(self.update(active))
            self.advance(commands[-1])
        return commands

    def sway(self, frequency):
        w, y = 2 * np.pi * frequency, np.array([0, 0.03, 0])
        sin, cos = np.sin(w * self.t), np.cos(w * self.t)
        return [self.com + y * sin, y * w * cos, -y * w * w * sin]

    def disturb(self, angle, speed, seed=0):
        random = np.random.default_rng(seed)
        self.q = pin.integrate(self.robot.model, self.q, random.normal(0, angle, self.robot.nv))
        self.v = random.normal(0, speed, self.robot.nv)


@pytest.fixture
def ideal():
    return Ideal
