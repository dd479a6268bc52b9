"""`ControlLoop`: from the messages that have come to the command, on the main thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile

from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import NANOSECONDS
from phyz_ros.recording.feed import Feed
from phyz_ros.recording.recorder import Recorder
from phyz_ros.recording.topics import EMERGENCY_STOP, EMPTY, STRING, WATCHDOG
from phyz_ros.ros.clock import Clock
from phyz_ros.ros.handover import HEARTBEAT_LOSS, RELEASE_TOPIC, takeover_time
from phyz_ros.ros.process import IDLE_WAIT, flush
from phyz_ros.ros.telemetry import Telemetry, Timings
from phyz_ros.ros.wire import LATCHED, LATEST, QUEUED, Inbox, Outlet
from phyz_ros.runtime.pipeline import Pipeline

# A stop must be heard whatever its publisher offers, be sent again if it is lost, and count if it
# was latched before this node started. No one subscription does all three.
_STOP_QOS = (QUEUED, QoSProfile(depth=QUEUED.depth), LATCHED)
_CLOCK_STOPPED = 1.0  # s
_STOP_ENDS = 2**63  # a silence until then lasts until the pipeline has stopped


class ControlLoop:
    """Only this thread touches the feed. Others hand it their work through `call`."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        params = pipeline.params
        self.pipeline, self.feed = pipeline, Feed(pipeline)
        self._recorder = Recorder(self.feed, node.resolve_topic_name)
        self._inbox = Inbox(node)
        self.clock = Clock(node, self._inbox)
        for topic in self.feed.topics:
            qos = QUEUED if topic.role == "joint_states" else LATEST
            for each in _STOP_QOS if topic is EMERGENCY_STOP else [qos]:
                self._inbox.add(topic.name, topic.type, each, topic.name)
        self.commands = Outlet(node, self.feed.commands.topic, self.feed.commands.type)
        self._release = Outlet(node, RELEASE_TOPIC, EMPTY)
        self._state = Outlet(node, "~/state", STRING, LATCHED)
        self.telemetry, self.timings = Telemetry(node, pipeline), Timings()
        self._watchdog_tripped = False
        self._node, self._heartbeat = node, -np.inf
        self._requests: SimpleQueue[tuple[Callable[[int], Any], Future[Any]]] = SimpleQueue()
        self._period = round(NANOSECONDS / params.rate)
        self._takeover = takeover_time(params)
        self._held: bytes | None = None  # the last command, while this node drives the robot
        self._sent_at = self._next_tick = self._mute_until = 0
        self._guarded_until = 0  # a command sent before this had a live watchdog behind it
        self._announced: Any = None
        self.feed.event(self.clock.now(), "deactivate")  # the node decides when to start

    @property
    def driving(self) -> bool:
        """Whether the hardware holds a command of this node that is not its last."""
        return self._held is not None

    @property
    def watchdog_alive(self) -> bool:
        return time.monotonic() - self._heartbeat < HEARTBEAT_LOSS

    @property
    def watchdog_drives(self) -> bool:
        """While it does, this node sends nothing."""
        return self._watchdog_tripped and self.watchdog_alive

    def call(self, function: Callable[[int], Any]) -> Future[Any]:
        """Have the loop run `function(time)` just after its next command is out."""
        future: Future[Any] = Future()
        self._requests.put((function, future))
        return future

    def step(self) -> None:
        """Wait for messages, at most until the next tick, and answer them."""
        try:
            self._step()
        except Exception as error:
            now = self.clock.now()
            self.feed.event(now, "trip", reason=f"internal error: {error!r}")
            self._send(self.feed.tick(now), now)

    def _step(self) -> None:
        clock, feed = self.clock, self.feed
        timeout = IDLE_WAIT
        if self._held and not clock.simulated:
            timeout = min(max(self._next_tick - clock.now(), 0), IDLE_WAIT)
        received = self._inbox.take(timeout)
        woke, now, trigger = time.time_ns(), clock.now(), None
        for topic, data, times in received:
            if topic is clock:
                clock.update(data)
                now = clock.now()
            elif feed.receive(topic, data, now):
                trigger = times
            elif topic == WATCHDOG.name:
                self._heartbeat, self._watchdog_tripped = time.monotonic(), codec.decode_bool(data)
                self._guarded_until = now + round(HEARTBEAT_LOSS * NANOSECONDS)
        if self._held and now - self._sent_at >= self._takeover:
            self._yield_to_watchdog(now)
        if trigger:
            self._next_tick = now + 3 * self._period // 2
            if self._send(feed.cycle(now), now):
                self.timings.add(trigger, woke, time.time_ns())
            self.pipeline.prepare()
            self.telemetry.publish(now)
        elif now >= self._next_tick:
            self._next_tick = now + self._period
            self._tick(now)
        elif received and not clock.simulated:
            return  # joint states follow these, so other work must wait
        while not self._requests.empty():
            function, future = self._requests.get()
            try:
                future.set_result(function(now))
            except Exception as error:
                future.set_exception(error)
        self._announce()
        self._recorder.drain()

    def _tick(self, now: int) -> None:
        command = self.feed.tick(now)
        if command is None and self._held and now - self._sent_at > self._takeover // 3:
            command = self._held  # late sensors are the pipeline's to judge, not the watchdog's
        self._send(command, now)

    def _yield_to_watchdog(self, now: int) -> None:
        """This process has stalled, and what it reads next may be old. Its silence makes sure."""
        if self._sent_at < self._guarded_until:
            stall = (now - self._sent_at) / 1e6
            self.feed.event(now, "trip", reason=f"no command for {stall:.0f} ms: the loop stalled")
            self._held, self._mute_until = None, now + 5 * self._takeover

    def _send(self, command: bytes | None, now: int) -> bool:
        if command is None:
            return False
        sending = self.pipeline.sending
        if now < self._mute_until or self.watchdog_drives:
            self._held, self._mute_until = None, self._mute_until if sending else 0
            return False
        if self.pipeline.state is not self._announced:
            self._announce()
        self.commands.send(command)
        self._held, self._sent_at = command if sending else None, now
        if not sending:
            self._release.send(codec.EMPTY)
        return True

    def _announce(self) -> None:
        state, reason = self.pipeline.state, self.pipeline.reason
        if state is not self._announced:
            self._announced = state
            self._state.send(codec.encode_string(f"{state}: {reason}" if reason else str(state)))

    def cut_off(self, now: int, reason: str) -> None:
        """Trip and end on zero torque at once, for wiring on which damping would do harm."""
        self.feed.event(now, "trip", reason=reason)
        self.feed.event(now, "deactivate")
        self._send_zero()
        self._let_go()
        self._mute_until = _STOP_ENDS

    def wind_down(self) -> None:
        """Damp until rest and end on zero torque, even if a simulation's clock has stopped."""
        self.feed.event(self.clock.now(), "deactivate")
        began = advanced = time.monotonic()
        limit = self.pipeline.params.safety.stop_timeout + _CLOCK_STOPPED
        try:
            while self._held and time.monotonic() < min(began + limit, advanced + _CLOCK_STOPPED):
                before = self.clock.now()
                self.step()
                advanced = time.monotonic() if self.clock.now() > before else advanced
        finally:
            self._send_zero()
        self._let_go()
        flush(self.commands, self._release)
        self._recorder.close()

    def _let_go(self) -> None:
        if self._held:
            self._release.send(codec.EMPTY)
        self._held = None

    def _send_zero(self) -> None:
        last = self.feed.output
        if self._held and last:
            zero = np.zeros_like(last.torque)
            self.commands.send(self.feed.commands.encode(self._sent_at, zero, last.position, zero))

    def close(self) -> None:
        """Leave the graph. Call it from the loop's own thread, after `wind_down`."""
        self._inbox.close()
        for outlet in (self.commands, self._release, self._state, *self.telemetry.outlets):
            self._node.destroy_publisher(outlet.publisher)
