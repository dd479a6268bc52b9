"""`phyz_watchdog`: damps the joints when the controller's commands stop. It loads no kernels.

A command arms it, and the controller's release after its last one disarms it. Once it has taken
over, it answers every joint state with the safe command until it is reset or ends.
"""

import gc
import os
import time

import numpy as np
from rclpy.node import Node

from phyz_ros.model.configured import build_robot, joint_limits
from phyz_ros.params.schema import Params
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import NANOSECONDS, MessageError
from phyz_ros.recording.topics import EMPTY, JOINT_STATE, WATCHDOG, Commands
from phyz_ros.ros.clock import Clock
from phyz_ros.ros.handover import HEARTBEAT_PERIOD, RELEASE_TOPIC, RESET_TOPIC, takeover_time
from phyz_ros.ros.joints import Joints
from phyz_ros.ros.process import IDLE_WAIT, MILLISECOND, Stop, flush, node_params, plain_node, run
from phyz_ros.ros.realtime import enter_real_time
from phyz_ros.ros.wire import LATEST, QUEUED, RELIABLE, Inbox, Outlet
from phyz_ros.safety.damping import Damper

# While all is well it looks this often, and so does not wake beside the controller for a message.
_POLL = 4 * MILLISECOND
_EXIT_MARGIN = 1.5  # s


class Watchdog:
    """`armed` while a controller drives the robot, `tripped` while this node does."""

    def __init__(self, node: Node, params: Params) -> None:
        robot = build_robot(params)
        self._log, self._params = node.get_logger(), params
        self._damper = Damper(robot.model, joint_limits(robot, params).effort, params)
        self._joints, self._commands = Joints(robot, params), Commands(params, robot.joint_names)
        self._inbox = inbox = Inbox(node)
        self._clock = Clock(node, inbox)
        inbox.add(self._commands.topic, self._commands.type, LATEST, self._on_command)
        inbox.add(RELEASE_TOPIC, EMPTY, RELIABLE, self._on_release)
        inbox.add(RESET_TOPIC, EMPTY, RELIABLE, self._on_reset)
        for topic in params.inputs.joint_topics:
            inbox.add(topic, JOINT_STATE, QUEUED, self._on_joints)
        self._outlet = Outlet(node, self._commands.topic, self._commands.type)
        self._heartbeat = Outlet(node, WATCHDOG.name, WATCHDOG.type)
        self._period, self._timeout = round(NANOSECONDS / params.rate), takeover_time(params)
        self.armed = self.tripped = False
        self._suspected_at: int | None = None
        self._stopping = self._answer = False
        self._commanded_at = self._sent_at = 0
        self._beat_at = self._collected_at = 0.0

    def step(self) -> None:
        clock, timeout = self._clock, 0
        if not self.tripped:
            time.sleep(self._pause() / NANOSECONDS)
        elif clock.simulated:
            timeout = IDLE_WAIT
        else:
            timeout = min(max(self._sent_at + self._period - clock.now(), 0), IDLE_WAIT)
        for handler, data, times in self._inbox.take(timeout):
            try:
                if handler is clock:
                    clock.update(data)
                else:
                    handler(data, times)
            except MessageError:
                continue  # it counts as not received
        now = clock.now()
        if self.tripped:
            # A simulation's clock comes just before its joint states, which get the answer.
            if self._answer or now - self._sent_at >= self._period * (1 + clock.simulated):
                self._damp(now)
        else:
            self._watch(now)
        self._answer = False
        if time.monotonic() - self._beat_at >= HEARTBEAT_PERIOD:
            self._beat()

    def _pause(self) -> int:
        """Until the next look: sooner if the silence is about to be too long, or is so already."""
        left = self._commanded_at + self._timeout - self._clock.now()
        if not self.armed or self._clock.simulated:
            return _POLL
        return min(max(left, 0), _POLL) if self._suspected_at is None else MILLISECOND

    def _watch(self, now: int) -> None:
        """Trip on a second look: after a stall of this process, commands may yet be queued.

        A simulation must also have moved on, since in lockstep it does so only on a command.
        """
        silence = now - self._commanded_at
        overdue = self.armed and silence >= self._timeout
        if not overdue:
            self._suspected_at = None
        elif self._suspected_at is None:
            self._suspected_at = now
        elif now - self._suspected_at >= 2 * self._period * self._clock.simulated:
            self.armed, self.tripped, self._suspected_at = False, True, None
            self._damp(now)
            self._beat()
            self._log.error(f"no command for {silence / 1e6:.0f} ms: damping until reset")

    def _damp(self, now: int) -> None:
        joints = self._joints
        if self._stopping and self._damper.stopped(now / NANOSECONDS, joints.position):
            self._let_go(now)
        else:
            self._send(now, self._damper.torque(joints.velocity, joints.age(now)))

    def _let_go(self, now: int) -> None:
        self._send(now, np.zeros_like(self._joints.velocity))
        self.tripped = self._stopping = False
        self._log.info("sent zero torque and let go")

    def _send(self, now: int, torque: np.ndarray) -> None:
        position = self._joints.position
        self._outlet.send(self._commands.encode(now, torque, position, np.zeros_like(torque)))
        self._sent_at = now

    def _beat(self) -> None:
        """A watchdog that has not seen every joint could not damp it, and so gives no sign."""
        self._beat_at = time.monotonic()
        if self.tripped or self._joints.complete:
            self._heartbeat.send(codec.encode_bool(self.tripped))
        if self._beat_at - self._collected_at > 1.0:
            self._collected_at = self._beat_at
            gc.collect()

    def _on_command(self, data: bytes, times: dict[str, int]) -> None:
        """Zero torque does not arm: it may be a last command that its release has overtaken."""
        if not self.tripped:
            self.armed |= bool(self._commands.torque(data).any())
            waited = 0 if self._clock.simulated else time.time_ns() - times["received_timestamp"]
            self._commanded_at = self._clock.now() - (waited if 0 < waited <= _POLL else 0)

    def _on_release(self, *_: object) -> None:
        self.armed = False

    def _on_reset(self, *_: object) -> None:
        if self.tripped and not self._stopping:
            self._stopping = True
            self._damper.begin_stop(self._clock.now() / NANOSECONDS)

    def _on_joints(self, data: bytes, times: dict[str, int]) -> None:
        self._joints.store(data, self._clock.now(), times["source_timestamp"])
        self._answer = True

    def wind_down(self) -> None:
        """Stay on guard while a controller ends too. If in command, damp to rest and send zero."""
        limit = self._params.safety.stop_timeout + _EXIT_MARGIN
        deadline, was_tripped = time.monotonic() + limit, False
        try:
            while (self.armed or self.tripped) and time.monotonic() < deadline:
                if self.tripped and not was_tripped:
                    deadline, was_tripped = time.monotonic() + limit, True
                    self._on_reset()
                self.step()
        finally:
            if self.tripped:
                self._let_go(self._clock.now())
            flush(self._outlet)


def _run(stop: Stop) -> int:
    node = plain_node("phyz_watchdog")
    params = node_params(node, stop)
    watchdog, wanted = Watchdog(node, params), params.realtime
    # It yields to the controller, unless a controller that hangs could take its only core.
    offset = -1 if len(os.sched_getaffinity(0)) > 1 else 1
    if refused := enter_real_time(
        wanted.priority and max(wanted.priority + offset, 1), [], wanted.lock_memory
    ):
        node.get_logger().warning(refused)
    try:
        while not stop.asked:
            watchdog.step()
    finally:
        watchdog.wind_down()
    return 0


def main() -> None:
    run("phyz_watchdog", _run)


if __name__ == "__main__":
    main()
