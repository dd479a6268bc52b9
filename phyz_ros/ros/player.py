"""Plays a scenario as an outside planner would: through the controller's own topics."""

from typing import Any

import numpy as np
from rclpy.node import Node

from phyz_ros.jet import Jet
from phyz_ros.recording import codec
from phyz_ros.recording.codec_references import encode_pose_trajectory, encode_velocity
from phyz_ros.recording.topics import (
    CMD_VEL,
    ODOMETRY,
    PLANNED_CONTACTS,
    STRING,
    Topic,
    reference_topics,
)
from phyz_ros.ros.wire import LATCHED, LATEST, Inbox, Outlet
from phyz_ros.sim.figures import Figures
from phyz_ros.sim.scenarios import Script
from phyz_ros.sim.simulator import Simulator

_CONTROLLER = "phyz_controller"
_PLAN_EVERY = 50  # steps, and at each change


class Player:
    """The script starts when the controller is active, from where that believes the robot is."""

    def __init__(self, node: Node, inbox: Inbox, simulator: Simulator) -> None:
        params = simulator.params
        self.state = ""  # the controller's, with its reason
        self.figures: Figures | None = None
        self._simulator, self._names = simulator, params.simulator.scenario
        self._script = self._write(simulator.q)  # a scenario that cannot be played is refused now
        self._start, self._plan = 0.0, b""
        self._estimated = params.robot.floating_base and params.estimation.base != "odometry"
        self._base: Any = None
        self._sent: set[str] = set()
        self._contacts = codec.JointStateEncoder(simulator.contact_names)

        def outlet(topic: Topic) -> Outlet:
            return Outlet(node, topic.name.replace("~", _CONTROLLER), topic.type)

        played = [t for t in reference_topics(params) if t.role in ("pose_trajectory", "force")]
        self._references = {t.subject: (t.role, outlet(t)) for t in played}
        self._planned, self._cmd_vel = outlet(PLANNED_CONTACTS), outlet(CMD_VEL)
        inbox.add(f"{_CONTROLLER}/state", STRING, LATCHED, self._on_state)
        if self._estimated:
            inbox.add(f"{_CONTROLLER}/odom", ODOMETRY, LATEST, self._on_base)

    @property
    def seconds(self) -> float:
        """For how long the script has run."""
        return self._simulator.t - self._start if self.figures else 0.0

    def _write(self, q: Any) -> Script | None:
        simulator = self._simulator
        return Script(self._names, simulator.params, simulator.robot, q) if self._names else None

    def _on_state(self, data: bytes) -> None:
        self.state = codec.decode_string(data)
        if self.state == "inactive":
            self.figures = self._base = None

    def _on_base(self, data: bytes) -> None:
        self._base = np.concatenate(codec.OdometryDecoder()(data)[:2])

    def play(self, stamp: int) -> None:
        """Publish this step's references."""
        simulator = self._simulator
        if self.figures is None:
            if self.state != "active" or (self._estimated and self._base is None):
                return
            q = simulator.q
            if self._estimated:
                q[:7] = self._base
            self._script, self._start = self._write(q), simulator.t
            self.figures = Figures(simulator, q)
        if self._script is None:
            return
        targets = self._script(self.seconds)
        self.figures.add(targets)
        for name in self._sent | set(targets.references):
            self._send(stamp, name, targets.references.get(name))
        self._sent = set(targets.references)
        if targets.velocity is not None and simulator.steps % _PLAN_EVERY == 0:
            self._cmd_vel.send(encode_velocity(stamp, targets.velocity))
        if targets.push is not None:
            simulator.shove(targets.push)
        if targets.contacts is not None:
            plan = targets.contacts.tobytes()
            if plan != self._plan or simulator.steps % _PLAN_EVERY == 0:
                self._plan = plan
                self._planned.send(self._contacts(stamp, targets.contacts))

    def _send(self, stamp: int, name: str, jet: Jet | None) -> None:
        role, outlet = self._references[name]
        if role == "force":
            force = np.zeros(3) if jet is None else jet.value
            outlet.send(codec.encode_stamped(stamp, "odom", force, np.zeros(3)))
        else:
            outlet.send(encode_pose_trajectory(stamp, name, jet))
