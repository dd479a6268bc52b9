"""Listening to a robot's topics, for `phyz check --live`. Nothing is published."""

import time
from collections import defaultdict

import rclpy
from rclpy.node import Node

from phyz_ros.offline.preflight.finding import Finding, listed
from phyz_ros.params.schema import Params
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import MessageError
from phyz_ros.recording.feed import Feed
from phyz_ros.recording.topics import Topic, measured_topics
from phyz_ros.ros.graph import JointOrder, input_problems, output_problems
from phyz_ros.ros.process import IDLE_WAIT, plain_node
from phyz_ros.ros.reports import summarise
from phyz_ros.ros.wire import QUEUED, Inbox
from phyz_ros.runtime.pipeline import Pipeline

_DISCOVERY = 5.0  # s for which a topic may stay silent
_RATE_TOLERANCE = 0.2


def live_findings(params: Params, namespace: str = "/", seconds: float = 2.0) -> list[Finding]:
    """Check the topics, rates, QoS and joint names that the controller would meet."""
    feed = Feed(Pipeline(params.model_copy(update={"autostart": False})))
    rclpy.init(args=[])
    try:
        node = plain_node("phyz_check", namespace)
        commands = feed.commands
        order = None if commands.named else JointOrder(node, commands, params.inputs.joint_topics)
        times, strangers = _listen(node, feed, seconds)
        missing = feed.missing_inputs(time.monotonic_ns())
        findings = [_topic(node, feed, topic, times[topic]) for topic in measured_topics(params)]
        complete = "every joint and sensor is there"
        complete += f"; not in the model: {listed(sorted(strangers))}" if strangers else ""
        findings.append(
            Finding("inputs", "fail" if missing else "ok", summarise(missing) or complete)
        )
        problems = output_problems(node, commands.topic, commands.type)
        name = node.resolve_topic_name(commands.topic)
        findings.append(Finding(name, "fail" if problems else "ok", summarise(problems) or "heard"))
        return findings + ([_joint_order(order)] if order else [])
    finally:
        rclpy.try_shutdown()


def _listen(node: Node, feed: Feed, seconds: float) -> tuple[dict[Topic, list[int]], set[str]]:
    """When each topic's messages came, and the joint names that the model does not have."""
    inbox, topics = Inbox(node), measured_topics(feed.pipeline.params)
    for topic in topics:
        inbox.add(topic.name, topic.type, QUEUED, topic)
    times: dict[Topic, list[int]] = defaultdict(list)
    names: set[str] = set()
    decode, end = codec.JointStateDecoder(), time.monotonic() + _DISCOVERY + seconds
    while time.monotonic() < end:
        for topic, data, sent in inbox.take(IDLE_WAIT):
            due = feed.receive(topic.name, data, time.monotonic_ns())
            stamps = times[topic]
            if topic.role == "joint_states":
                try:
                    names.update(decode(data)[1])
                except MessageError:
                    continue
            if due:
                feed.cycle(time.monotonic_ns())  # it is inactive, and gives nothing
            stamps.append(sent["source_timestamp"])
        if len(times) == len(topics):
            end = min(end, time.monotonic() + seconds)
    return times, names - set(feed.pipeline.robot.joint_names)


def _topic(node: Node, feed: Feed, topic: Topic, times: list[int]) -> Finding:
    name, params = node.resolve_topic_name(topic.name), feed.pipeline.params
    problems = input_problems(node, topic.name, topic.type)
    if topic.name in feed.refused:
        problems.append(feed.refused[topic.name])
    if problems or len(times) < 2:
        return Finding(name, "fail", summarise(problems) or "has a publisher, but is silent")
    rate = (len(times) - 1) * 1e9 / max(max(times) - min(times), 1)
    if (
        topic.name == params.inputs.joint_topics[0]
        and abs(rate / params.rate - 1) > _RATE_TOLERANCE
    ):
        return Finding(name, "warn", f"{rate:.0f} Hz, but the parameter `rate` is {params.rate:g}")
    return Finding(name, "ok", f"{rate:.0f} Hz")


def _joint_order(order: JointOrder) -> Finding:
    order.refresh()
    if obstacle := order.obstacle:
        return Finding("joint order", "fail", obstacle)
    if order.confirmed:
        return Finding("joint order", "ok", f"the same as that of {order.owner}")
    advice = "compare actuation.joints with the hardware's order yourself"
    return Finding("joint order", "warn", f"{order.owner} gave no `joints`: {advice}")
