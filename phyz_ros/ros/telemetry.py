"""What the loop gives out once its command has gone: matrices, forces and its own timings."""

from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.node import Node

from phyz_ros.recording import codec
from phyz_ros.recording.topics import ARRAY, ODOMETRY, WRENCH, matrix_encoders, token
from phyz_ros.ros.wire import Outlet
from phyz_ros.runtime.pipeline import Pipeline
from phyz_ros.safety.states import State

_KEPT_CYCLES = 4096


class Telemetry:
    """Each topic is encoded, every cycle, only while it has a subscriber."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._pipeline, self._controller = pipeline, pipeline.controller
        self._frame, robot = pipeline.params.node.world_frame, pipeline.robot
        rows = len(self._controller.delassus)
        self._delassus, self._jacobians = matrix_encoders(rows, robot.nv).values()
        self._root = robot.root_link
        self.outlets: dict[Outlet, Callable[[int], bytes]] = {
            Outlet(node, "~/delassus", ARRAY): self._encode_delassus,
            Outlet(node, "~/step_jacobians", ARRAY): self._encode_jacobians,
        }
        for index, name in enumerate(pipeline.params.contacts):
            outlet = Outlet(node, f"~/contacts/{token(name)}/wrench", WRENCH)
            self.outlets[outlet] = partial(self._encode_wrench, index)
        if robot.floating_base:
            self.outlets[Outlet(node, "~/odom", ODOMETRY)] = self._encode_base
        self._wanted: list[Outlet] = []

    def count_subscribers(self) -> None:
        """Note who listens. It is for another thread to call, now and then."""
        self._wanted = [each for each in self.outlets if each.publisher.get_subscription_count()]

    def publish(self, time: int) -> None:
        if self._wanted and self._pipeline.state is State.ACTIVE:
            for outlet in self._wanted:
                outlet.send(self.outlets[outlet](time))

    def _encode_delassus(self, _: int) -> bytes:
        return self._delassus(self._controller.delassus)

    def _encode_jacobians(self, _: int) -> bytes:
        return self._jacobians(self._controller.step_jacobians)

    def _encode_wrench(self, index: int, time: int) -> bytes:
        wrench = self._controller.solution.contact_forces[index]
        return codec.encode_stamped(time, self._frame, wrench[:6])

    def _encode_base(self, time: int) -> bytes:
        state = self._controller.state
        return codec.encode_odometry(time, self._root, state.q[:7], state.v[:6], self._frame)


class Timings:
    """Of the latest cycles: `cycle` from waking, `latency` from DDS having the joint state."""

    def __init__(self) -> None:
        self.count = 0
        self._cycle, self._latency = np.zeros((2, _KEPT_CYCLES))

    def add(self, times: dict[str, int], woke: int, sent: int) -> None:
        slot = self.count % _KEPT_CYCLES
        self._cycle[slot] = sent - woke
        self._latency[slot] = sent - (times["received_timestamp"] or woke)
        self.count += 1

    def percentiles(self) -> dict[str, float]:
        """In microseconds."""
        figures, count = {}, self.count  # read once, since the loop goes on adding
        for name, times in (("cycle", self._cycle), ("latency", self._latency)):
            ordered = np.sort(times[:count]) / 1e3
            for label, share in (("p50", 0.5), ("p99", 0.99), ("max", 1.0)) if count else ():
                figures[f"{name}_{label}_us"] = float(ordered[round(share * (len(ordered) - 1))])
        return figures
