"""`phyz_controller`, a lifecycle node around the pipeline.

The main thread runs the control loop and nothing else. A second thread serves the lifecycle, the
parameters and the reports, and gives the interpreter back within `_SWITCH_INTERVAL`.
"""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from phyz_ros.errors import PhyzError
from phyz_ros.model.configured import build_robot, joint_limits
from phyz_ros.params.schema import Params
from phyz_ros.recording.topics import WATCHDOG, Commands
from phyz_ros.ros.clock import CLOCK_TOPIC
from phyz_ros.ros.graph import JointOrder
from phyz_ros.ros.handover import RESET_TOPIC
from phyz_ros.ros.loop import ControlLoop
from phyz_ros.ros.process import Stop, abandon, node_params, run
from phyz_ros.ros.realtime import enter_real_time, leave_real_time, lower_this_thread
from phyz_ros.ros.reports import Reports, summarise
from phyz_ros.ros.tuning import Tuning
from phyz_ros.ros.wire import lifecycle_state, refuse_invalid_transitions
from phyz_ros.runtime.pipeline import Pipeline
from phyz_ros.safety.states import State

_SWITCH_INTERVAL = 2e-5  # s
_CHORE_PERIOD = 0.1  # s
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class ControllerNode(LifecycleNode):
    """Configuring builds the pipeline and the loop. The node is silent until it is activated."""

    def __init__(self, stop: Stop) -> None:
        super().__init__("phyz_controller")
        refuse_invalid_transitions(self)
        params = node_params(self, stop)
        self.loop: ControlLoop | None = None
        self.exit_status: int | None = None
        self._stop, self._robot = stop, build_robot(params)
        self._retiring = False
        self._autostart = params.autostart
        self._tuning = Tuning(self, params, self._robot.joint_names, self._retune)
        commands = Commands(params, self._robot.joint_names)
        joint_topics = params.inputs.joint_topics
        self._order = None if commands.named else JointOrder(self, commands, joint_topics)
        self._reports = Reports(self)
        self._reset_watchdog = self.create_publisher(Empty, RESET_TOPIC, 1)
        self.create_service(Trigger, "~/reset", self._on_reset)

    def control(self) -> None:
        """The main thread's work, until the process is to end."""
        while not self._stop.asked and self.exit_status is None:
            loop = self.loop
            if loop is None:
                time.sleep(0.01)
                continue
            try:
                while not (self._stop.asked or self._retiring) and self.exit_status is None:
                    loop.step()
            finally:
                loop.wind_down()
            self.loop, self._retiring = None, False

    def serve(self) -> None:
        """The second thread's work. If it breaks, the robot stops and the process ends."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        try:
            if self._autostart and self.trigger_configure() != SUCCESS:
                self.exit_status = 1
            next_chores = 0.0
            while not self._stop.asked and self.exit_status is None:
                executor.spin_once(max(next_chores - time.monotonic(), 0.0))
                if time.monotonic() >= next_chores:
                    self._chores()
                    next_chores = time.monotonic() + _CHORE_PERIOD
        except InterruptedError:
            pass
        except Exception:
            traceback.print_exc()
            self.exit_status = 1

    def _chores(self) -> None:
        loop = self.loop
        if loop is None:
            return
        if self._order:
            self._order.refresh()
            if self._order.problem and loop.driving:
                self._in_loop(partial(loop.cut_off, reason=self._order.problem))
        obstacles = self._obstacles(loop) if loop.pipeline.state is State.INACTIVE else []
        if self._autostart and loop.pipeline.state is State.INACTIVE and not obstacles:
            self.trigger_activate()
        self._reports.update(loop, obstacles)

    def _in_loop(self, function: Callable[[int], Any]) -> Any:
        assert self.loop
        future = self.loop.call(function)
        while not future.done():
            if self.loop is None:
                raise InterruptedError
            time.sleep(0.002)
        return future.result()

    def _event(self, action: str, **details: Any) -> Any:
        loop = self.loop
        return loop and self._in_loop(lambda now: loop.feed.event(now, action, **details))

    def _wait_until(self, done: Callable[[], bool]) -> bool:
        """Wait for the end of a stop, which `safety.stop_timeout` bounds."""
        deadline = time.monotonic() + self._tuning.params.safety.stop_timeout + 2
        while not done() and time.monotonic() < deadline and not self._stop.asked:
            time.sleep(0.01)
        return done()

    def _obstacles(self, loop: ControlLoop) -> list[str]:
        """What refuses an activation now."""
        pipeline, found = loop.pipeline, []
        missing = self._in_loop(loop.feed.missing_inputs)  # first, or the graph may be older
        if pipeline.state is State.FAULT:
            found.append(f"a fault is latched ({pipeline.reason}): call ~/reset")
        if not loop.clock.running:
            found.append(f"use_sim_time is set, but {CLOCK_TOPIC} has not been received")
        if pipeline.params.watchdog.required and not loop.watchdog_alive:
            found.append(
                f"{self.resolve_topic_name(WATCHDOG.name)} has no heartbeat: "
                "start phyz_watchdog, or set watchdog.required to false"
            )
        if loop.watchdog_drives:
            found.append("the watchdog has taken over: call ~/reset")
        if self._order and (obstacle := self._order.obstacle):
            found.append(obstacle)
        return found + missing

    def _retune(self, changes: Mapping[str, Any], params: Params) -> None:
        loop = self.loop
        joint_limits(self._robot, params)
        if loop:
            self._in_loop(lambda now: loop.feed.retune(now, changes, params))

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        params, logger = self._tuning.params, self.get_logger()
        try:
            loop = ControlLoop(self, Pipeline(params, self._robot))
        except Exception as error:  # rclpy would swallow it
            logger.error(str(error) if isinstance(error, PhyzError) else traceback.format_exc())
            return FAILURE
        wanted = params.realtime
        if refused := enter_real_time(wanted.priority, wanted.cpus, wanted.lock_memory):
            logger.warning(refused)
        lower_this_thread()
        self.loop = loop
        logger.info(f"configured for {self._robot.model.name} at {params.rate:g} Hz")
        return SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        assert self.loop
        if self._order:
            self._order.refresh()
        if obstacles := self._obstacles(self.loop):
            problems = self._reports.wiring_problems(self.loop) + obstacles
            self.get_logger().error(f"cannot activate: {summarise(problems)}")
            return FAILURE
        self._autostart = False
        self.loop.telemetry.count_subscribers()
        self._event("activate")
        return SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        assert self.loop
        pipeline = self.loop.pipeline
        self._event("deactivate")
        self._wait_until(lambda: not pipeline.sending)
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        loop = self.loop
        if loop:
            self._retiring = True
            while self.loop:
                time.sleep(0.01)
            loop.close()
            leave_real_time()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _on_reset(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        """Clear a fault here and in the watchdog. It never starts the robot."""
        loop = self.loop
        if loop is None or not (loop.pipeline.state is State.FAULT or loop.watchdog_drives):
            response.success, response.message = True, "there is no fault"
            return response
        self._autostart = False
        if loop.watchdog_drives:
            self._reset_watchdog.publish(Empty())
            if not self._wait_until(lambda: not loop.watchdog_drives):
                response.message = "the watchdog has not let go of the robot"
                return response
        self._event("reset")
        if loop.pipeline.state is State.FAULT:
            response.message = "release the emergency stop first"
            return response
        if lifecycle_state(self) == "active":
            self.trigger_deactivate()
        response.success, response.message = True, "cleared: activate to start again"
        return response


def _run(stop: Stop) -> int:
    node = ControllerNode(stop)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    server = threading.Thread(target=node.serve, name="serve", daemon=True)
    server.start()
    node.control()
    server.join(1.0)
    if server.is_alive():
        abandon()
    return node.exit_status or 0


def main() -> None:
    run("phyz_controller", _run)


if __name__ == "__main__":
    main()
