"""Faults in how the node is wired to others, each named by its topic."""

import time
from collections.abc import Iterable
from copy import copy
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.duration import Infinite
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from phyz_ros.recording.topics import Commands
from phyz_ros.ros.process import plain_node
from phyz_ros.ros.wire import LATEST, RELIABLE

_ANSWER_TIME = 2.0  # s
_NAMING_TIME = 4.0  # s: a process's node names may come a DDS heartbeat after its messages
_NAMELESS = "_NODE_NAME_UNKNOWN_"


def _mismatches(
    topic: str, kind: str, endpoints: Iterable[Any], ours: QoSProfile, we_publish: bool
) -> list[str]:
    found, ours = [], copy(ours)
    ours.deadline = ours.liveliness_lease_duration = Infinite  # as the graph reports "none"
    for end in endpoints:
        who = f"{topic}: {end.node_name}"
        pair = (ours, end.qos_profile) if we_publish else (end.qos_profile, ours)
        verdict, reason = qos_check_compatible(*pair)
        if end.topic_type != kind:
            found.append(f"{who} uses {end.topic_type}, not {kind}")
        elif verdict == QoSCompatibility.ERROR:
            found.append(f"{who} has a QoS that cannot match ({reason.strip('; ')})")
    return found


def input_problems(node: Node, name: str, kind: str) -> list[str]:
    """Why nothing may be coming in on a topic."""
    topic = node.resolve_topic_name(name)
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return [f"{topic} has no publisher"]
    return _mismatches(topic, kind, publishers, LATEST, we_publish=False)


def output_problems(node: Node, name: str, kind: str) -> list[str]:
    """Why the commands may not reach the hardware."""
    topic = node.resolve_topic_name(name)
    subscribers = node.get_subscriptions_info_by_topic(topic)
    if all(end.node_name.startswith("phyz_watchdog") for end in subscribers):
        return [f"{topic} has no subscriber that drives motors"]
    return _mismatches(topic, kind, subscribers, RELIABLE, we_publish=True)


class JointOrder:
    """Holds `actuation.joints` against the `joints` of the controller that takes the commands.

    That controller is the node whose name the command topic starts with. It is asked each time
    that it appears. `problem` is empty unless it has answered with another list.
    """

    def __init__(self, node: Node, commands: Commands, joint_topics: Iterable[str]) -> None:
        self._topic = node.resolve_topic_name(commands.topic)
        self._joint_topics = [node.resolve_topic_name(topic) for topic in joint_topics]
        self.owner = self._topic.removesuffix("/commands")
        self.problem, self.confirmed = "", False
        self._joints = list(commands.names)
        # A node of its own, so that a callback of the first can wait for the answer.
        self._node = plain_node(f"_{node.get_name()}_joints", node.get_namespace())
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._client = self._node.create_client(GetParameters, f"{self.owner}/get_parameters")
        self._orderless, self._retry_at = False, 0.0
        self._nameless_until: dict[bytes, float] = {}

    @property
    def obstacle(self) -> str:
        """Why not to start. Under ros2_control, a controller yet to come may have any order."""
        if self.problem or self.confirmed or self._orderless or self.owner == self._topic:
            return self.problem
        if self._names_are_due():
            return "the node that publishes the joint states is still being discovered"
        manager = "controller_manager", self.owner.rpartition("/")[0] or "/"
        if manager in self._node.get_node_names_and_namespaces():
            return f"{self.owner} has not given its `joints`: spawn it in the controller manager"
        return ""

    def _names_are_due(self) -> bool:
        """The joint states may be a controller manager's. Names that never come are given up on."""
        now, publishers = time.monotonic(), self._node.get_publishers_info_by_topic
        return any(
            now < self._nameless_until.setdefault(bytes(end.endpoint_gid), now + _NAMING_TIME)
            for topic in self._joint_topics
            for end in publishers(topic)
            if end.node_name == _NAMELESS
        )

    def refresh(self) -> None:
        if not self._client.service_is_ready():
            self.problem, self.confirmed, self._orderless, self._retry_at = "", False, False, 0.0
        elif not self.confirmed and time.monotonic() >= self._retry_at:
            self._ask()  # one that is not configured, or wrong, may yet change

    def _ask(self) -> None:
        subscribers = self._node.get_subscriptions_info_by_topic(self._topic)
        configured = any(self.owner.endswith(f"/{end.node_name}") for end in subscribers)
        future = self._client.call_async(GetParameters.Request(names=["joints"]))
        self._executor.spin_until_future_complete(future, _ANSWER_TIME)
        if not future.done():
            self._client.remove_pending_request(future)
            self._retry_at = time.monotonic() + _ANSWER_TIME
            return
        theirs = [name for value in future.result().values for name in value.string_array_value]
        self.confirmed, self._orderless = theirs == self._joints, configured and not theirs
        self._retry_at = time.monotonic() + _ANSWER_TIME / 2
        self.problem = ""
        if theirs and not self.confirmed:
            self.problem = (
                f"{self.owner} takes its torques in the order {theirs}, "
                f"but actuation.joints is {self._joints}"
            )
