"""The time of a node's loop."""

import time

from rclpy.node import Node
from rosgraph_msgs.msg import Clock as ClockMessage

from phyz_ros.recording.codec import decode_clock
from phyz_ros.ros.wire import LATEST, Inbox

CLOCK_TOPIC = "/clock"
CLOCK_TYPE = "rosgraph_msgs/msg/Clock"


class Clock:
    """Nanoseconds that never run backwards: the computer's, or with `use_sim_time` those of /clock.

    The inbox gives that topic's messages with this object as their key: pass them to `update`.
    """

    def __init__(self, node: Node, inbox: Inbox) -> None:
        self.simulated: bool = node.get_parameter("use_sim_time").value
        self.running = not self.simulated
        self._time = 0
        self._offset = 0 if self.simulated else time.time_ns() - time.monotonic_ns()
        if self.simulated:
            # rclpy's own subscription would wake the executor at every step of the simulation.
            for subscription in list(node.subscriptions):
                if subscription.msg_type is ClockMessage:
                    node.destroy_subscription(subscription)
            inbox.add(CLOCK_TOPIC, CLOCK_TYPE, LATEST, self)

    def now(self) -> int:
        return self._time if self.simulated else time.monotonic_ns() + self._offset

    def update(self, data: bytes) -> None:
        told = decode_clock(data)
        self._offset = max(self._offset, self._time - told)
        self._time, self.running = told + self._offset, True
