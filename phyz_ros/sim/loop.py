"""`ClosedLoop`: the pipeline around the simulator, in one process and in lockstep."""

from collections import deque
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import Any

import numpy as np

from phyz_ros.errors import InputError
from phyz_ros.params.schema import Params
from phyz_ros.recording.feed import Feed
from phyz_ros.recording.sender import Sender
from phyz_ros.runtime.pipeline import Pipeline
from phyz_ros.safety.states import State
from phyz_ros.sim.figures import Figures
from phyz_ros.sim.scenarios import Script, Targets
from phyz_ros.sim.sensors import Measurement
from phyz_ros.sim.simulator import Simulator

_PATIENCE = 2.0  # simulated seconds for which the pipeline may wait for its inputs
MAX_SECONDS = 86_400.0


def feed(pipeline: Pipeline, measured: Measurement) -> bool:
    """Pass one instant's messages on, joint states last. True if a cycle is due."""
    t = measured.t
    if measured.contact_states:
        pipeline.on_contact_states(t, *measured.contact_states)
    for wrench in measured.wrenches:
        pipeline.on_wrench(t, *wrench)
    if measured.odometry:
        pipeline.on_odometry(t, *measured.odometry)
    if measured.imu:
        pipeline.on_imu(t, *measured.imu)
    return bool(measured.joint_states and pipeline.on_joint_states(t, *measured.joint_states))


def require_duration(seconds: float) -> None:
    """Refuse a length that no run can have."""
    if not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"a run lasts more than 0 and at most {MAX_SECONDS:g} s: not {seconds}")


class ClosedLoop:
    """The same parameters give the same run, bit for bit.

    The scenario starts once the robot has risen, from the state that the pipeline believes in.
    Everything reaches the pipeline as a message, through `feed`, whose tap can record it.
    """

    def __init__(self, params: Params, scenario: str = "stand", visuals: bool = False) -> None:
        self.simulator = simulator = Simulator(params, visuals=visuals)
        self._scenario = scenario
        self.script = Script(scenario, params, simulator.robot, simulator.q)
        self.figures = Figures(simulator)
        self.targets = Targets()
        self.pipeline = Pipeline(params, simulator.robot)
        self.feed = Feed(self.pipeline)
        self._sender = Sender(self.feed)
        self._start: float | None = None
        self._busy: deque[float] = deque(maxlen=100_000)

    @property
    def elapsed(self) -> float:
        """Simulated time since the scenario started, s."""
        return 0.0 if self._start is None else self.simulator.t - self._start

    @property
    def failure(self) -> str:
        """Why the run cannot go on, or nothing."""
        simulator, pipeline = self.simulator, self.pipeline
        if simulator.fall:
            return f"the robot fell at {simulator.t:.3f} s: {simulator.fall}"
        if pipeline.state is State.FAULT:
            return f"fault at {simulator.t:.3f} s: {pipeline.reason}"
        if not simulator.released and simulator.t > _PATIENCE:
            return f"the controller did not start: {pipeline.reason}"
        return ""

    def step(self) -> None:
        """One period: references and measurements in, a torque out, and the robot moves."""
        simulator, pipeline, t = self.simulator, self.pipeline, self.simulator.t
        sender = self._sender
        time = round(t * 1e9)
        if not simulator.steps:
            self.feed.event(time, "activate")
        if self._start is not None:
            self.targets = self.script(t - self._start)
            for name, jet in self.targets.references.items():
                sender.set_reference(time, name, jet)
            sender.plan_contacts(time, self.targets.contacts)
            if self.targets.velocity is not None:
                sender.command_velocity(time, self.targets.velocity)
            if self.targets.push is not None:
                simulator.shove(self.targets.push)
        messages = sender.encode(time, simulator.measure())
        began = perf_counter()
        output = sender.answer(time, messages)
        if output is not None:
            pipeline.prepare()
            self._busy.append(perf_counter() - began)
            simulator.command(output.torque)
            if self._start is None and pipeline.state is State.ACTIVE:
                self._begin(t)
        if self._start is not None:
            self.figures.add(self.targets)
        simulator.step()

    def _begin(self, t: float) -> None:
        simulator = self.simulator
        believed = np.array(self.pipeline.controller.state.q)
        self._start = t
        self.figures = Figures(simulator, believed)
        self.script = Script(self._scenario, simulator.params, simulator.robot, believed)

    def run(
        self, seconds: float | None = None, watchers: Iterable[Callable[["ClosedLoop"], Any]] = ()
    ) -> dict[str, Any]:
        """Step through `seconds` of the scenario, or until a `failure`, and return the figures.

        Each watcher is called after every step, and ends the run by returning True.
        """
        seconds = self.script.duration if seconds is None else seconds
        require_duration(seconds)
        watchers = list(watchers)
        stop = False
        while not (stop or self.failure) and self.elapsed < seconds - self.simulator.period / 2:
            self.step()
            stop = any([watch(self) for watch in watchers])  # noqa: C419
        return self.summary()

    def summary(self) -> dict[str, Any]:
        """The figures so far. `cycle_us` is the pipeline's median time a cycle."""
        busy = 1e6 * float(np.median(self._busy)) if self._busy else float("nan")
        return {**self.figures.summary(), "cycle_us": busy}
