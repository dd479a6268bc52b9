"""Topics as raw bytes, through a wait set. All use of rclpy's private interface is in this file.

An executor and typed messages would cost several times what the control cycle does.
"""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RclError = _rclpy.RCLError

# Best effort matches every publisher, and never makes one wait.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
QUEUED = QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT)
# Reliable and volatile is what ros2_control subscribes with.
RELIABLE = QoSProfile(depth=1)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_FRESH = 300_000  # ns: a message that has waited longer may have others behind it

Received = tuple[Any, bytes, dict[str, int]]


def message_class(name: str) -> Any:
    """The class of a type such as sensor_msgs/msg/JointState."""
    package, _, kind = name.split("/")
    return getattr(import_module(f"{package}.msg"), kind)


class _Unspun(ReentrantCallbackGroup):
    """Hides subscriptions from an executor that spins the rest of their node."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Inbox:
    """Subscriptions that one thread reads, in the order in which they were added."""

    def __init__(self, node: Node) -> None:
        self._node, self._group = node, _Unspun()
        self._subscriptions: list[Any] = []
        self._handles: list[Any] = []
        self._readers: dict[int, tuple[Any, Callable[..., Any], Any, int]] = {}

    def add(self, topic: str, kind: str, qos: QoSProfile, key: Any) -> None:
        """Subscribe. `take` gives each message with `key`."""
        subscription = self._node.create_subscription(
            message_class(kind),
            topic,
            lambda _: None,
            qos,
            callback_group=self._group,
            raw=True,
        )
        handle = subscription.handle
        self._subscriptions.append(subscription)
        self._readers[handle.pointer] = key, handle.take_message, subscription.msg_type, qos.depth
        # The last is tested first, so that what was sent before its message is seen with it.
        self._handles.insert(0, handle)
        self._wait_set = _rclpy.WaitSet(
            len(self._handles), 0, 0, 0, 0, 0, self._node.context.handle
        )

    def take(self, timeout: int) -> list[Received]:
        """Wait up to `timeout` ns, then give (key, bytes, DDS's times) for all that has come."""
        wait_set = self._wait_set
        wait_set.clear_entities()
        for handle in self._handles:
            wait_set.add_subscription(handle)
        wait_set.wait(timeout)
        received = []
        for pointer in reversed(wait_set.get_ready_entities("subscription")):
            key, take, kind, left = self._readers[pointer]
            while message := take(kind, True):
                received.append((key, *message))
                left -= 1
                if not left or time.time_ns() - message[1]["received_timestamp"] < _FRESH:
                    break
        return received

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)


class Outlet:
    """A publisher. `send` takes the bytes of a message."""

    def __init__(self, node: Node, topic: str, kind: str, qos: QoSProfile = RELIABLE) -> None:
        self.publisher = node.create_publisher(message_class(kind), topic, qos)
        self.send: Callable[[bytes], None] = self.publisher.handle.publish_raw


def lifecycle_state(node: Any) -> str:
    """The label of a lifecycle node's state."""
    return str(node._state_machine.current_state[1])


def refuse_invalid_transitions(node: Any) -> None:
    """rclpy raises, and never answers, on a transition that does not start at this state."""
    service = node._service_change_state
    change_state = service.callback

    def answer(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RclError:
            response.success = False
            return response

    service.callback = answer
