"""What the ROS benchmarks share: a private domain, the nodes, and a robot that stands still."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy

from phyz_ros.params.dump import dump
from phyz_ros.params.loading import load_params
from phyz_ros.recording import codec
from phyz_ros.recording.codec_sensors import SensorEncoder
from phyz_ros.recording.topics import STRING, Commands, measured_topics
from phyz_ros.ros.isolation import isolated
from phyz_ros.ros.process import plain_node
from phyz_ros.ros.processes import end_nodes, start_node
from phyz_ros.ros.realtime import enter_real_time
from phyz_ros.ros.wire import LATCHED, RELIABLE, Inbox, Outlet
from phyz_ros.sim.simulator import Simulator


class Nodes:
    """Starts nodes on one set of parameters, and ends them when its `with` block does."""

    def __init__(self, preset, overrides):
        self.params = load_params(preset, {"autostart": True, **overrides})
        self._folder = tempfile.TemporaryDirectory(prefix="phyz_")
        self._file = Path(self._folder.name, "params.yaml")
        self._file.write_text(dump(self.params))
        self._processes = []
        environment = isolated(os.environ)
        os.environ.clear()
        os.environ.update(environment, ROS_LOG_DIR=self._folder.name)

    def start(self, name, *arguments):
        words = ["--params-file", str(self._file), "--log-level", "error", *arguments]
        self._processes.append(start_node(name, words, os.environ, stdout=subprocess.PIPE))
        return self._processes[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        end_nodes(reversed(self._processes))
        self._folder.cleanup()


class StillRobot:
    """Publishes a robot in its stance, with sensor noise, at the parameters' rate."""

    def __init__(self, params):
        rclpy.init(args=[])
        self.node, self.period = plain_node("still_robot"), 1 / params.rate
        self._simulator = Simulator(params)
        self._encode = SensorEncoder(params, self._simulator.robot.root_link)
        self._outlets = {t.name: Outlet(self.node, t.name, t.type) for t in measured_topics(params)}
        self.commands = Commands(params, self._simulator.joint_names)
        self._inbox = Inbox(self.node)
        self._inbox.add("phyz_controller/state", STRING, LATCHED, "state")
        self._inbox.add(self.commands.topic, self.commands.type, RELIABLE, "command")
        self.state, self._due, self._count = "", time.perf_counter(), 0
        self.move(0.0)
        priority = params.realtime.priority and params.realtime.priority + 10  # as ros2_control's
        self.refused = enter_real_time(priority, [], lock_memory=False)
        if priority and not self.refused:  # the nodes must not start up at this priority
            policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
            os.sched_setscheduler(0, policy, os.sched_param(priority))

    def move(self, speed):
        """Report this speed at every joint from now on."""
        random, exact = np.random.default_rng(0), self._simulator.measure()
        self._messages = []
        for _ in range(64):
            noisy = random.normal(speed, 1e-3, len(exact.joint_states.velocity))
            measured = exact._replace(joint_states=exact.joint_states._replace(velocity=noisy))
            messages = self._encode(0, measured)
            self._messages.append(
                [(self._outlets[t], d) for t, d in messages if t in self._outlets]
            )

    def step(self, patience=0.0):
        """One period, or longer for an answer that takes up to `patience`.

        Gives the time at which the joint states were published, and each (time, command) since.
        """
        self._count += 1
        for outlet, data in self._messages[self._count % len(self._messages)]:
            sent = time.perf_counter()
            outlet.send(data)
        self._due, commands = max(self._due + self.period, sent + self.period / 2), []
        last_chance = max(self._due, sent + patience)
        while (left := (self._due if commands else last_chance) - time.perf_counter()) > 0:
            received = self._inbox.take(round(1e9 * left))
            now = time.perf_counter()
            for kind, data, _ in received:
                if kind == "command":
                    commands.append((now, data))
                else:
                    self.state = codec.decode_string(data)
        return sent, commands

    def run(self, seconds, until=lambda commands: False):
        """Step for `seconds`, or until `until` accepts a step's commands. Says which."""
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            if until(self.step()[1]):
                return True
        return False

    def wait_for_commands(self, process):
        while not self.run(1.0, until=bool):
            if process.poll() is not None:
                raise SystemExit(f"the node ended with status {process.returncode}")
