"""`phyz_simulator`: MuJoCo on the topics of real hardware, never faster than real time.

Free-running, it steps whether or not a command has come. In lockstep it waits for each, so that
the result does not depend on the computer's load.
"""

import gc
import json
import time
from array import array
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message

from phyz_ros.errors import InputError
from phyz_ros.params.schema import Params
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import NANOSECONDS
from phyz_ros.recording.codec_sensors import SensorEncoder
from phyz_ros.recording.topics import Commands
from phyz_ros.ros.clock import CLOCK_TOPIC, CLOCK_TYPE
from phyz_ros.ros.player import Player
from phyz_ros.ros.process import IDLE_WAIT, Stop, node_params, plain_node, run
from phyz_ros.ros.realtime import enter_real_time
from phyz_ros.ros.wire import LATEST, RELIABLE, Inbox, Outlet
from phyz_ros.sim.simulator import Simulator

_BRAKED_STEP = 0.01  # s: lockstep's pace until the first command, which it must not outrun
_QUIET = 0.05  # s without a command, after which none is taken to be on its way
_MOST_BEHIND = 3  # periods that it makes up for after a stall
_PROGRESS_PERIOD = 2.0  # s
_CONTROLLER_FIGURES = ("cycle_p50_us", "cycle_p99_us", "crosscheck_error")


class SimulatorNode:
    """One `step` publishes the sensors, takes the command and advances by a period."""

    def __init__(self, node: Node, params: Params, stop: Stop) -> None:
        self.simulator = simulator = Simulator(params)
        self._log, self._stop, self._settings = node.get_logger(), stop, params.simulator
        self._commands = Commands(params, simulator.joint_names)
        self._encode = SensorEncoder(params, simulator.robot.root_link)
        self._outlets = {t.name: Outlet(node, t.name, t.type) for t in self._encode.topics}
        self._clock = None
        if self._settings.lockstep or node.get_parameter("use_sim_time").value:
            self._clock = Outlet(node, CLOCK_TOPIC, CLOCK_TYPE)
        self._inbox = Inbox(node)
        self.player = Player(node, self._inbox, simulator)
        self._inbox.add(
            "/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", LATEST, self._on_diagnostics
        )
        self._inbox.add(self._commands.topic, self._commands.type, RELIABLE, self._on_command)
        self._commanded = self._locked = False
        self._diagnostics = b""
        self._latencies = array("f")
        self._due = self._began = time.monotonic()

    def step(self) -> None:
        simulator, settings = self.simulator, self._settings
        stamp = round(simulator.t * NANOSECONDS) if self._clock else time.time_ns()
        measured = simulator.measure()
        messages = list(self._encode(stamp, measured))
        if self._clock:
            self._clock.send(codec.encode_clock(stamp))
        self.player.play(stamp)
        for topic, data in messages:
            sent = time.monotonic()
            self._outlets[topic].send(data)
        braked = settings.lockstep and not simulator.released
        period = _BRAKED_STEP if braked else simulator.period
        self._due = max(self._due + period, time.monotonic() - _MOST_BEHIND * period)
        if measured.joint_states:
            self._answer(sent)
        if not settings.lockstep:
            while self._wait_for_command(self._due) and time.monotonic() < self._due:
                pass
        time.sleep(max(self._due - time.monotonic(), 0.0))
        simulator.step()

    def _answer(self, sent: float) -> None:
        settings = self._settings
        answered = self._wait_for_command(sent + settings.patience if self._locked else self._due)
        if self.player.figures is None:
            self._began = sent
        elif answered and settings.seconds:
            self._latencies.append(time.monotonic() - sent)
        if settings.lockstep and answered and not self._locked:
            self._wait_for_command(time.monotonic() + _QUIET, first=False)
        self._locked = settings.lockstep and answered

    def _wait_for_command(self, deadline: float, first: bool = True) -> bool:
        """Read messages until the deadline or, with `first`, a command. Says whether one came."""
        self._commanded = False
        while True:
            left = max(round((deadline - time.monotonic()) * NANOSECONDS), 0)
            for handler, data, _ in self._inbox.take(min(left, IDLE_WAIT)):
                handler(data)
            if (self._commanded and first) or not left or self._stop.asked:
                return self._commanded

    def _on_command(self, data: bytes) -> None:
        try:
            self.simulator.command(self._commands.torque(data))
            self._commanded = True
        except InputError as error:
            self._log.error(f"command dropped: {error}", throttle_duration_sec=1.0)

    def _on_diagnostics(self, data: bytes) -> None:
        if b"crosscheck_error" in data:
            self._diagnostics = data

    @property
    def failure(self) -> str:
        """Why a run of a given length must end early, if it must."""
        if self.player.state.startswith("fault"):
            return f"the controller stopped with a {self.player.state}"
        return self.simulator.fall and f"the robot fell: {self.simulator.fall}"

    def summary(self) -> dict[str, Any]:
        """The run's figures. Latency is from publishing the joint states to having the torque."""
        figures = self.player.figures
        if figures is None:
            return {"cycles": 0, "fell": bool(self.simulator.fall)}
        summary = figures.summary()
        summary["real_time_factor"] = self.player.seconds / (time.monotonic() - self._began)
        for rank in (50, 99) if self._latencies else ():
            summary[f"latency_p{rank}_us"] = 1e6 * float(np.percentile(self._latencies, rank))
        if self._diagnostics:
            (status,) = deserialize_message(self._diagnostics, DiagnosticArray).status
            summary |= {
                v.key: float(v.value) for v in status.values if v.key in _CONTROLLER_FIGURES
            }
        return summary


def _run(stop: Stop) -> int:
    node = plain_node("phyz_simulator")
    params = node_params(node, stop)
    hardware, seconds = SimulatorNode(node, params, stop), params.simulator.seconds
    player, log = hardware.player, node.get_logger()
    if not params.simulator.lockstep:
        enter_real_time(params.realtime.priority, [], lock_memory=False)
        gc.enable()  # its pauses are brief, now that all that exists is exempt
    end = (seconds or np.inf) - hardware.simulator.period / 2
    shown = 0.0
    while not stop.asked and player.seconds < end and not (seconds and hardware.failure):
        hardware.step()
        if seconds and player.seconds >= shown + _PROGRESS_PERIOD:
            shown += _PROGRESS_PERIOD
            log.info(f"{params.simulator.scenario}: {shown:g} of {seconds:g} s")
    if stop.asked or not seconds:
        return 0
    print(json.dumps({"failure": hardware.failure, **hardware.summary()}), flush=True)
    return int(bool(hardware.failure))


def main() -> None:
    run("phyz_simulator", _run)


if __name__ == "__main__":
    main()
