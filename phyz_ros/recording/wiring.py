"""Which topic of a bag is which input of the feed, when recording and when replaying."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from phyz_ros.errors import InputError, unknown
from phyz_ros.params.dump import dump_values
from phyz_ros.params.flat import flatten
from phyz_ros.params.schema import Params
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.bag_writing import BagWriter, Topics
from phyz_ros.recording.feed import CYCLE, EVENT, TICK, Feed
from phyz_ros.recording.topics import (
    ARRAY,
    EMERGENCY_STOP,
    JOINT_STATE,
    STRING,
    WATCHDOG,
    Topic,
    input_topics,
    measured_topics,
    sensor_topics,
)

NODE = "phyz_controller"
# What `ros2 bag record` has in place of the feed's events.
STATE = Topic("~/state", STRING, "state")
PARAMETER_EVENTS = Topic("/parameter_events", "rcl_interfaces/msg/ParameterEvent", "parameters")
COMMANDS = {"effort_controller/commands": ARRAY, "joint_commands": JOINT_STATE}
LASTING = EMERGENCY_STOP.name, WATCHDOG.name  # what they last said holds through a stop
_INSTEAD = {
    "imu": "estimation.base=imu",
    "odometry": "estimation.base=odometry",
    "wrench": "estimation.contacts=wrenches",
    "contact_states": "estimation.contacts=states",
}
_MOST_LISTED = 40


def full_name(name: str, namespace: str = "") -> str:
    """A topic's name as ROS resolves it for the controller."""
    return name if name.startswith("/") else f"{namespace}/{name.replace('~', NODE, 1)}"


def recorded_topics(feed: Feed, resolve: Callable[[str], str] = full_name) -> Topics:
    """All that a feed's tap can see, and every sensor, with their names in a recording."""
    command = Topic(feed.commands.topic, feed.commands.type, "command")
    topics = [*feed.topics, *sensor_topics(feed.pipeline.params), CYCLE, TICK, EVENT, command]
    return {topic.name: (resolve(topic.name), topic.type) for topic in topics}


def recording_note(topics: Topics) -> dict[str, str]:
    return {"topics": json.dumps({key: name for key, (name, _) in topics.items()})}


def params_file(params: Params) -> str:
    """What a bag keeps of the parameters: all but its own name."""
    return dump_values(flatten(params) | {"recording.bag": None})


def record(feed: Feed, path: str | Path) -> BagWriter:
    """Make a new bag the tap of a feed that has had no record yet. Use it in a `with`."""
    topics = recorded_topics(feed)
    bag = BagWriter(path, topics, recording_note(topics), params_file(feed.pipeline.params))
    feed.tap = bag.add
    return bag


class Wiring(NamedTuple):
    """`names` has the feed's name for each topic of the bag that it takes."""

    names: dict[str, str]
    node: str
    remarks: list[str]


def parse_remaps(rules: Iterable[str]) -> dict[str, str]:
    """From `FROM:=TO`, or `FROM=TO`."""
    remap = {}
    for rule in rules:
        left, _, right = (side.strip() for side in rule.replace(":=", "=").partition("="))
        if not (left and right):
            raise InputError(f"--remap {rule!r} is not of the form INPUT:=TOPIC")
        remap[left] = right
    return remap


def connect(bag: Bag, params: Params, remap: Mapping[str, str], namespace: str | None) -> Wiring:
    """`remap` gives the bag's name for a topic. A bag that lacks a measurement is refused."""
    wanted = [*input_topics(params), CYCLE, TICK, EVENT, STATE, PARAMETER_EVENTS]
    wanted += [Topic(name, kind, "command") for name, kind in COMMANDS.items()]
    present = {full_name(name): name for name in bag.topics}  # ROS 1's may lack the first slash
    places = _noted(bag) | _remapped(remap, [*wanted, *sensor_topics(params)], present, bag)
    if namespace is None:
        namespace = _namespace(params.inputs.joint_topics[0], places, present)
    namespace = full_name(namespace).rstrip("/")

    def place(topic: Topic) -> str:
        return places.get(topic.name) or full_name(topic.name, namespace)

    def kind(topic: Topic) -> str | None:
        return bag.topics[present[place(topic)]][0] if place(topic) in present else None

    def complaint(topic: Topic) -> str:
        other = f", not {kind(topic)}" if kind(topic) else ""
        return f"{place(topic)} ({topic.type}{other})"

    needed = measured_topics(params)
    if lacking := [topic for topic in needed if kind(topic) != topic.type]:
        spare = [t for t in sensor_topics(params) if t not in needed and kind(t) == t.type]
        hints = dict.fromkeys(f", or --set {_INSTEAD[topic.role]}" for topic in spare)
        raise InputError(
            f"{bag.path} lacks {', '.join(map(complaint, lacking))}.\n"
            f"Name its topics with --remap {lacking[0].name}:=TOPIC{''.join(hints)}.\n"
            + "".join(f"{loss}.\n" for loss in bag.losses)
            + _listing(bag)
        )
    names = {present[place(t)]: t.name for t in wanted if kind(t) == t.type}
    if CYCLE.name in names.values():
        names = {k: v for k, v in names.items() if v not in (STATE.name, PARAMETER_EVENTS.name)}
    remarks = [f"ignored: {complaint(t)}" for t in wanted if kind(t) not in (None, t.type)]
    count = bag.topics[present[place(needed[-1])]][1]
    seconds = (bag.end - bag.start) / 1e9
    foreign = CYCLE.name not in names.values() and len(params.inputs.joint_topics) == 1
    if foreign and seconds > 1 and not 0.7 < count / seconds / params.rate < 1.4:
        remarks.append(
            f"joint states come at {count / seconds:.0f} Hz, but `rate` is {params.rate:g}"
        )
    return Wiring(names, place(STATE).removesuffix("/state"), remarks)


def _noted(bag: Bag) -> dict[str, str]:
    try:
        return {str(key): str(name) for key, name in json.loads(bag.note["topics"]).items()}
    except (KeyError, ValueError, AttributeError):
        return {}


def _remapped(
    remap: Mapping[str, str], topics: Iterable[Topic], present: Mapping[str, str], bag: Bag
) -> dict[str, str]:
    """A rule may be written as for the node, ours:=theirs, or as for `ros2 bag play`."""
    ours = {full_name(topic.name): topic.name for topic in topics}
    places = {}
    for left, right in remap.items():
        rule = full_name(left), full_name(right)
        fitting = [(a, b) for a, b in (rule, rule[::-1]) if a in ours and b in present]
        if not fitting and not any(side in ours for side in rule):
            raise InputError(f"--remap: {unknown('input', rule[0], ours)}")
        if not fitting:
            absent = rule[1] if rule[0] in ours else rule[0]
            raise InputError(f"--remap: {bag.path} has no {absent}.\n{_listing(bag)}")
        places[ours[fitting[0][0]]] = fitting[0][1]
    return places


def _namespace(joints: str, places: Mapping[str, str], present: Iterable[str]) -> str:
    """The one under which the joint states are."""
    suffix = full_name(joints)
    names = [places[joints]] if joints in places else present
    found = [name.removesuffix(suffix) for name in names if name.endswith(suffix)]
    if "" in found or not found or joints.startswith("/"):
        return ""
    if len(found) > 1:
        raise InputError(f"{joints} is under {' and '.join(found)}: choose one with --namespace")
    return found[0]


def _listing(bag: Bag) -> str:
    rows = [f"  {name}  {kind}  {count}" for name, (kind, count) in sorted(bag.topics.items())]
    if len(rows) > _MOST_LISTED:
        rows[_MOST_LISTED:] = [f"  and {len(rows) - _MOST_LISTED} more"]
    return "\n".join(["It has:", *rows]) if rows else "It has no messages."
