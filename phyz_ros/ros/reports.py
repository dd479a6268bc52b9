"""Diagnostics, markers and log lines, made outside the loop's thread."""

import gc
import time
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from phyz_ros.control.signals import STATUSES
from phyz_ros.recording.codec_cdr import NANOSECONDS
from phyz_ros.recording.topics import measured_topics
from phyz_ros.ros.graph import input_problems, output_problems
from phyz_ros.ros.loop import ControlLoop
from phyz_ros.ros.markers import markers
from phyz_ros.safety.states import State

_REPEAT_LOG = 5.0  # s
_DISCOVERY = 3.0  # s in which a missing input is only a node that is still starting
_MOST_PROBLEMS = 6


def summarise(problems: list[str]) -> str:
    """One line, however many joints are missing."""
    more = len(problems) - _MOST_PROBLEMS
    return "; ".join(problems[:_MOST_PROBLEMS]) + (f"; and {more} more" if more > 0 else "")


class Reports:
    """Call `update` every tenth of a second or so."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._reported: tuple[Any, ...] = ()
        self._logged: tuple[Any, ...] = ()
        self._logged_at = self._reported_at = self._first_at = 0.0
        self._counted = 0, 0

    def wiring_problems(self, loop: ControlLoop) -> list[str]:
        """What the graph says of the measurements' topics. Asking it is slow."""
        topics = measured_topics(loop.pipeline.params)
        return [text for t in topics for text in input_problems(self._node, t.name, t.type)]

    def update(self, loop: ControlLoop, obstacles: list[str]) -> None:
        """`obstacles` are what would refuse an activation now."""
        pipeline, now = loop.pipeline, loop.clock.now()
        seconds, rest = divmod(now, NANOSECONDS)
        frame = pipeline.params.node.world_frame
        header = Header(stamp=Time(sec=seconds, nanosec=rest), frame_id=frame)
        loop.telemetry.count_subscribers()
        if pipeline.state is State.ACTIVE and self._markers.get_subscription_count():
            self._markers.publish(markers(pipeline, header))
        situation = pipeline.state, loop.watchdog_alive
        due = time.monotonic() - self._reported_at >= pipeline.params.node.diagnostics_period
        if due or situation != self._reported:
            self._reported, self._reported_at = situation, time.monotonic()
            status = self._status(loop, obstacles, now)
            self._diagnostics.publish(DiagnosticArray(header=header, status=[status]))
            self._log(status)
            loop.call(lambda _: gc.collect())

    def _status(self, loop: ControlLoop, obstacles: list[str], now: int) -> DiagnosticStatus:
        pipeline, commands = loop.pipeline, loop.feed.commands
        state, reason = pipeline.state, pipeline.reason
        problems = [
            f"{self._node.resolve_topic_name(topic)}: {why}"
            for topic, why in loop.feed.refused.copy().items()
        ]
        if state is State.INACTIVE:
            problems += self.wiring_problems(loop) if obstacles else []
            problems += obstacles + output_problems(self._node, commands.topic, commands.type)
        elif pipeline.params.watchdog.required and not loop.watchdog_alive:
            problems.append("the watchdog's heartbeat is lost")
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        details = summarise([reason] * bool(reason) + problems)
        values = {"state": state, "reason": reason, **self._figures(loop, now)}
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if state is State.FAULT else level,
            name=self._node.get_fully_qualified_name(),
            message=f"{state}: {details}" if details else str(state),
            hardware_id=pipeline.robot.model.name,
            values=[
                KeyValue(key=key, value=f"{value:.4g}" if isinstance(value, float) else str(value))
                for key, value in values.items()
            ],
        )

    def _figures(self, loop: ControlLoop, now: int) -> dict[str, Any]:
        solution, cycles = loop.pipeline.controller.solution, loop.timings.count
        (before, then), self._counted = self._counted, (cycles, now)
        watchdog = "tripped" if loop.watchdog_drives else "alive"
        return {
            "watchdog": watchdog if loop.watchdog_alive else "absent",
            "cycles": cycles,
            "rate_hz": max(cycles - before, 0) * NANOSECONDS / max(now - then, 1),
            **loop.timings.percentiles(),
            "solver_status": STATUSES[solution.status],
            "solver_iterations": solution.iterations,
            "binding_constraints": solution.binding,
            "delassus_conditioning": solution.conditioning,
            "crosscheck_error": loop.pipeline.crosscheck.largest_error,
        }

    def _log(self, status: DiagnosticStatus) -> None:
        """Each change of state or level, and now and then a warning whose text has changed."""
        kind = status.level, status.values[0].value
        self._first_at = self._first_at or time.monotonic()
        if kind[1] == State.INACTIVE and time.monotonic() - self._first_at < _DISCOVERY:
            return
        quiet = time.monotonic() - self._logged_at < _REPEAT_LOG
        if kind == self._logged[:2] and (quiet or status.message == self._logged[2]):
            return
        self._logged, self._logged_at = (*kind, status.message), time.monotonic()
        logger = self._node.get_logger()
        if status.level == DiagnosticStatus.ERROR:
            logger.error(status.message)
        elif status.level == DiagnosticStatus.WARN:
            logger.warning(status.message)
        else:
            logger.info(status.message)
