"""`Feed`: the one way from topics into a `Pipeline`, for the node and for a replay alike.

All that affects the pipeline is a (topic, bytes, time) record, be it a message, a cycle, a tick,
an activation, a trip or a change of parameters. So the records that one feed's `tap` sees, given
to another feed's `receive`, make the same torques bit for bit.

To add a topic, list it in topics.py and write the method `_on_ROLE` here.
"""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from phyz_ros.errors import InputError, PhyzError
from phyz_ros.motion.trajectory import Trajectory
from phyz_ros.params.flat import change
from phyz_ros.params.schema import Params
from phyz_ros.recording import codec, codec_references
from phyz_ros.recording.topics import EMPTY, STRING, Commands, Topic, input_topics
from phyz_ros.runtime.output import Output
from phyz_ros.runtime.pipeline import Pipeline

# What the driver decides. These are never published, only recorded.
CYCLE = Topic("~/feed/cycle", EMPTY, "cycle")
TICK = Topic("~/feed/tick", EMPTY, "tick")
EVENT = Topic("~/feed/event", STRING, "event")

Tap = Callable[[str, bytes, int], None]


class Feed:
    """Times are whole nanoseconds, as a bag keeps them. The pipeline's count from the first.

    `tap` is called with each record before it acts, and with each command that results.
    `refused` has the last reason why a message on a topic was dropped, until a good one comes.
    """

    def __init__(self, pipeline: Pipeline, tap: Tap | None = None) -> None:
        self.pipeline, self.tap = pipeline, tap
        self.commands = Commands(pipeline.params, pipeline.robot.joint_names)
        self.topics = input_topics(pipeline.params)
        self.output: Output | None = None  # behind the last command
        self.refused: dict[str, str] = {}
        self._origin: int | None = None
        self._time = 0
        self._joint_state = codec.JointStateDecoder()
        self._odometry, self._imu = codec.OdometryDecoder(), codec.ImuDecoder()
        self._handlers = {t.name: self._handler(t) for t in (*self.topics, CYCLE, TICK, EVENT)}

    def _handler(self, topic: Topic) -> Callable[[float, bytes], Any]:
        method = getattr(self, f"_on_{topic.role}")
        return partial(method, topic.subject) if topic.subject else method

    def receive(self, topic: str, data: bytes, time: int) -> Any:
        """Act on one record. For joint states, the result says whether a cycle is due."""
        if self.tap:
            self.tap(topic, data, time)
        try:
            result = self._handlers[topic](self.seconds(time), data)
        except PhyzError as error:
            self.refused[topic] = str(error)
            return None
        if self.refused:
            self.refused.pop(topic, None)
        return result

    def seconds(self, time: int) -> float:
        """The pipeline's time."""
        if self._origin is None:
            self._origin = time
        self._time = time
        return (time - self._origin) * 1e-9

    def missing_inputs(self, time: int) -> list[str]:
        """What keeps the pipeline from starting. Asking changes nothing."""
        return self.pipeline.missing_inputs(self.seconds(time))

    def cycle(self, time: int) -> bytes | None:
        """The command, or None for silence. Once it is out, call `pipeline.prepare()`."""
        command: bytes | None = self.receive(CYCLE.name, codec.EMPTY, time)
        return command

    def tick(self, time: int) -> bytes | None:
        """The command for a period in which no joint state came."""
        command: bytes | None = self.receive(TICK.name, codec.EMPTY, time)
        return command

    def event(self, time: int, action: str, **details: Any) -> Any:
        """`activate`, `deactivate`, `reset`, or `trip` with a `reason`. Gives the answer."""
        return self.receive(EVENT.name, _event(action, details), time)

    def retune(self, time: int, changes: Mapping[str, Any], params: Params) -> None:
        """Change parameters, or raise. `params` is their result, validated outside the loop."""
        self.pipeline.retune(self.seconds(time), params, checked=True)
        if self.tap:
            self.tap(EVENT.name, _event("retune", {"changes": changes}), time)

    def _command(self, output: Output | None) -> bytes | None:
        if output is None:
            return None
        self.output = output
        command = self.commands.encode(self._time, output.torque, output.position, output.velocity)
        if self.tap:
            self.tap(self.commands.topic, command, self._time)
        return command

    def _on_cycle(self, t: float, _: bytes) -> bytes | None:
        return self._command(self.pipeline.cycle(t))

    def _on_tick(self, t: float, _: bytes) -> bytes | None:
        return self._command(self.pipeline.tick(t))

    def _on_event(self, t: float, data: bytes) -> Any:
        pipeline = self.pipeline
        try:
            details = json.loads(codec.decode_string(data))
        except ValueError:
            details = None
        match details:
            case {"action": "activate" | "deactivate" | "reset" as action}:
                return getattr(pipeline, action)(t)
            case {"action": "trip", "reason": str(reason)}:
                return pipeline.trip(t, reason)
            case {"action": "retune", "changes": dict(changes)}:
                return pipeline.retune(t, change(pipeline.params, changes))
        raise InputError("not an event of the controller")

    def _on_joint_states(self, t: float, data: bytes) -> bool:
        stamp, names, position, velocity, effort = self._joint_state(data)
        stamped = t + (stamp - self._time) * 1e-9 if stamp else None
        return self.pipeline.on_joint_states(t, names, position, velocity, effort, stamped)

    def _on_contact_states(self, t: float, data: bytes) -> None:
        _, names, closed, _, force = self._joint_state(data)
        self.pipeline.on_contact_states(t, names, closed, force)

    def _on_wrench(self, contact: str, t: float, data: bytes) -> None:
        wrench = codec.decode_stamped(data, 6)
        self.pipeline.on_wrench(t, contact, wrench[:3], wrench[3:])

    def _on_odometry(self, t: float, data: bytes) -> None:
        self.pipeline.on_odometry(t, *self._odometry(data))

    def _on_imu(self, t: float, data: bytes) -> None:
        self.pipeline.on_imu(t, *self._imu(data))

    def _on_emergency_stop(self, t: float, data: bytes) -> None:
        self.pipeline.on_emergency_stop(t, codec.decode_bool(data))

    def _on_watchdog(self, t: float, data: bytes) -> None:
        self.pipeline.on_watchdog(t, codec.decode_bool(data))

    def _on_cmd_vel(self, t: float, data: bytes) -> None:
        forward, left, _, _, _, turn = codec.decode_stamped(data, 6)
        self.pipeline.command_velocity(t, forward, left, turn)

    def _on_planned_contacts(self, t: float, data: bytes) -> None:
        _, names, closed, _, _ = self._joint_state(data)
        contacts = list(self.pipeline.params.contacts)
        mask = None
        if names:
            mask = codec_references.by_name("contact", names, closed[None], contacts)[0] > 0.5
        self.pipeline.plan_contacts(t, mask)

    def _on_schedule(self, t: float, data: bytes) -> None:
        if schedule := codec_references.decode_trajectory(data, self._time, multi_dof=False):
            self.pipeline.schedule_contacts(t, schedule)
        else:
            self.pipeline.plan_contacts(t, None)

    def _on_pose(self, name: str, t: float, data: bytes) -> None:
        self.pipeline.follow(t, name, Trajectory([0.0], codec.decode_stamped(data, 7)[None]))

    def _on_force(self, name: str, t: float, data: bytes) -> None:
        self.pipeline.follow(t, name, Trajectory([0.0], codec.decode_stamped(data, 6)[None, :3]))

    def _on_pose_trajectory(self, name: str, t: float, data: bytes) -> None:
        self._follow(t, name, codec_references.decode_trajectory(data, self._time, multi_dof=True))

    def _on_joint_trajectory(self, name: str, t: float, data: bytes) -> None:
        self._follow(t, name, codec_references.decode_trajectory(data, self._time, multi_dof=False))

    def _follow(self, t: float, name: str, trajectory: Trajectory | None) -> None:
        if trajectory is None:
            self.pipeline.clear_reference(t, name)
        else:
            self.pipeline.follow(t, name, trajectory)


def _event(action: str, details: Mapping[str, Any]) -> bytes:
    text = json.dumps({"action": action, **details}, default=lambda array: np.array(array).tolist())
    return codec.encode_string(text)
