"""The feed's cycles, ticks and events for a bag that has only topics, as `ros2 bag` records."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from rosbags.serde import SerdeError

from phyz_ros.arrays import Array
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import NANOSECONDS, MessageError
from phyz_ros.recording.feed import CYCLE, EVENT, TICK, Feed
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.rosbags_reading import typestore
from phyz_ros.recording.topics import ARRAY
from phyz_ros.recording.wiring import COMMANDS, PARAMETER_EVENTS, STATE

_KINDS = ("bool", "integer", "double", "string")
_FIELDS = (*_KINDS, "byte_array", *(f"{kind}_array" for kind in _KINDS))  # of a ParameterValue


def with_events(records: Iterable[Record], node: str) -> Iterator[Record]:
    """The node's announced states and its parameter events become the events behind them."""
    running = False
    for record in records:
        topic, data, time = record
        events: list[dict[str, Any]] = []
        try:
            if topic == STATE.name:
                state, _, reason = codec.decode_string(data).partition(": ")
                was_running, running = running, state in ("starting", "active")
                if state == "fault":
                    events = [{"action": "trip", "reason": f"as recorded, {reason}"}]
                elif not running:
                    events = [{"action": "reset"}, {"action": "deactivate"}]
                elif not was_running:
                    events = [{"action": "activate", "risen": state == "active"}]
            elif topic == PARAMETER_EVENTS.name:
                events = _retunes(data, node)
            else:
                yield record
        except (MessageError, SerdeError):
            events = [{}]  # the feed refuses it
        for event in events:
            yield EVENT.name, codec.encode_string(json.dumps(event)), time


def _retunes(data: bytes, node: str) -> list[dict[str, Any]]:
    event: Any = typestore().deserialize_cdr(data, PARAMETER_EVENTS.type)
    changes = {}
    for parameter in event.changed_parameters if event.node == node else ():
        if 0 < parameter.value.type <= len(_FIELDS):
            value = getattr(parameter.value, f"{_FIELDS[parameter.value.type - 1]}_value")
            changes[parameter.name] = value.tolist() if hasattr(value, "tolist") else value
    return [{"action": "retune", "changes": changes}] if changes else []


def with_cycles(records: Iterable[Record], feed: Feed) -> Iterator[Record]:
    """Cycles and ticks where the node would run them. Joint states go to the feed from here.

    Within one instant the order in the bag does not count: inputs, then the cycle, then commands.
    """
    pipeline, receive = feed.pipeline, feed.receive
    joints = pipeline.params.inputs.joint_topics
    period = round(NANOSECONDS / pipeline.params.rate)
    due: tuple[str, int] | None = None
    commands: list[Record] = []
    next_tick = 0
    for record in records:
        topic, data, time = record
        if due and (time > due[1] or topic == due[0]):
            yield CYCLE.name, codec.EMPTY, due[1]
            next_tick = due[1] + 3 * period // 2
            due = None
        if commands and time > commands[0][2]:
            yield from commands
            commands = []
        # Silence for longer than a stop takes would only repeat the same damping.
        last_tick = next_tick + 10 * NANOSECONDS
        while next_tick < time and not due and pipeline.sending:
            yield TICK.name, codec.EMPTY, next_tick
            next_tick = next_tick + period if next_tick < last_tick else time
        if topic in joints:
            if receive(topic, data, time):
                due = topic, time
        elif topic in COMMANDS:
            commands.append(record)
        else:
            yield record
    if due:
        yield CYCLE.name, codec.EMPTY, due[1]
    yield from commands


def command_decoders(feed: Feed) -> dict[str, Callable[[bytes], Array]]:
    """For either command topic, a function from its message to the torques of `joint_names`."""
    joints = feed.pipeline.robot.joint_names
    decode = codec.JointStateDecoder()
    driven = feed.commands.names
    slots = [joints.index(name) for name in driven]

    def plain(values: Array) -> Array:
        if len(values) != len(driven):
            raise MessageError(f"it has {len(values)} torques, and actuation.joints {len(driven)}")
        torque = np.zeros(len(joints))
        torque[slots] = values
        return torque

    def named(data: bytes) -> Array:
        _, names, _, _, values = decode(data)
        if names != driven:
            efforts = dict(zip(names, values, strict=False))
            values = np.array([efforts[name] for name in driven if name in efforts])
        return plain(values)

    return {
        topic: (lambda data: plain(codec.decode_array(data))) if kind == ARRAY else named
        for topic, kind in COMMANDS.items()
    }
