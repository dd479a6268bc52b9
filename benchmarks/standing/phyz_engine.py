"""phyz_ros, on its parameter file as shipped."""

import numpy as np

from phyz_ros import Controller, Jet


class Engine:
    def __init__(self, problem, overrides=None):
        self.controller = Controller.from_file(problem.params, overrides)
        self.cycle, self.prepare = self.controller.update, self.controller.prepare

    def aim(self, position, velocity, acceleration):
        self.controller.set_reference("com", Jet(np.array([position, velocity, acceleration])))

    def read(self, command):
        return command.ok, command.torque, command.acceleration
