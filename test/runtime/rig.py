"""A robot frozen in one state, whose messages a test can spoil."""

import numpy as np

from phyz_ros.model.configured import stance_configuration
from phyz_ros.runtime.pipeline import Pipeline
from phyz_ros.sim.loop import feed
from phyz_ros.sim.simulator import Simulator

DT = 1e-3


class Rig:
    def __init__(self, preset="go2", overrides=None, activate=True):
        # A robot that never answers its torques is one long disturbance, which would be learnt.
        overrides = {"compensation.disturbance": False} | (overrides or {})
        self.pipeline = pipeline = Pipeline.from_file(preset, overrides)
        robot = pipeline.robot
        q = stance_configuration(robot, pipeline.params)
        self.names, self.contacts = tuple(robot.joint_names), tuple(pipeline.params.contacts)
        self.position, self.velocity = robot.positions(q), np.zeros(len(self.names))
        self.base, self.quaternion = q[:3].copy(), q[3:7].copy()
        self.linear, self.angular = np.zeros(3), np.zeros(3)
        self.closed = np.ones(len(self.contacts))
        self.t, self.output = 0.0, None
        if activate:
            pipeline.activate(0.0)

    @property
    def effort_limit(self):
        return self.pipeline.controller.limits.effort

    @property
    def full_state(self):
        q = self.pipeline.robot.configuration(self.position, np.r_[self.base, self.quaternion])
        return q, np.r_[self.linear, self.angular, self.velocity]

    def send_contacts(self):
        self.pipeline.on_contact_states(self.t, self.contacts, self.closed)

    def send_base(self):
        self.pipeline.on_odometry(self.t, self.base, self.quaternion, self.linear, self.angular)

    def send_joints(self):
        return self.pipeline.on_joint_states(self.t, self.names, self.position, self.velocity)

    def step(self, count=1, dt=DT):
        """Run some periods, and return the last torque, or None for silence."""
        for _ in range(count):
            self.t += dt
            self.send_contacts()
            self.send_base()
            due = self.send_joints()
            self.output = self.pipeline.cycle(self.t) if due else self.pipeline.tick(self.t)
            self.pipeline.prepare()
            if self.output:
                assert (np.abs(self.output.torque) <= self.effort_limit).all()
        return self.output and self.output.torque


class Loop:
    """The pipeline around MuJoCo, with no references of its own."""

    def __init__(self, preset, overrides=None):
        self.pipeline = Pipeline.from_file(preset, overrides)
        self.simulator = Simulator(self.pipeline.params, self.pipeline.robot)
        self.pipeline.activate(0.0)

    def steps(self, seconds):
        """Yield each period's output, before the robot moves on."""
        simulator, pipeline = self.simulator, self.pipeline
        for _ in range(round(seconds / simulator.period)):
            due = feed(pipeline, simulator.measure())
            output = pipeline.cycle(simulator.t) if due else pipeline.tick(simulator.t)
            pipeline.prepare()
            if output:
                simulator.command(output.torque)
            yield output
            simulator.step()

    def run(self, seconds):
        return np.array([output.torque for output in self.steps(seconds) if output])
