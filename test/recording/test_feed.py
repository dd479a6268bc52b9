"""The feed: topics into the pipeline, and the same torques again from what its tap saw."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from phyz_ros import Jet, Pipeline
from phyz_ros.errors import ParameterError
from phyz_ros.params.flat import change
from phyz_ros.params.loading import load_params
from phyz_ros.recording import codec, codec_references
from phyz_ros.recording.codec_sensors import SensorEncoder
from phyz_ros.recording.feed import CYCLE, EVENT, Feed
from phyz_ros.recording.topics import input_topics, token
from phyz_ros.sim.simulator import Simulator

EPOCH, PERIOD = 1_800_000_000 * 10**9, 10**6
JOINTS = load_params("go2").actuation.joints
PARAMS = load_params("go2", {"actuation.joints": JOINTS[::-1], "simulation.realistic": True})
COM = "~/references/com/trajectory"


def closed_loop(feed, steps, between=lambda step, time: None):
    """The commands, as a driver with a jittering clock would get them."""
    simulator, commands = Simulator(PARAMS), []
    encode = SensorEncoder(PARAMS, simulator.robot.root_link)
    wanted = {topic.name for topic in feed.topics}
    feed.event(EPOCH, "activate")
    for step in range(steps):
        time = EPOCH + step * PERIOD + step * 7919 % 1000
        messages = [m for m in encode(time, simulator.measure()) if m[0] in wanted]
        due = [feed.receive(*message, time) for message in messages]
        command = feed.cycle(time) if any(due) else feed.tick(time)
        feed.pipeline.prepare()
        if command:
            commands.append(command)
            simulator.command(feed.commands.torque(command))
        between(step, time)
        simulator.step()
    return commands, simulator


def test_what_the_tap_saw_gives_the_same_commands_bit_for_bit():
    records = []
    feed = Feed(Pipeline(PARAMS), tap=lambda *record: records.append(record))

    def meddle(step, time):
        if step == 50:
            jet = Jet.from_list([feed.pipeline.controller.solution.com + [0, 0.01, 0]])
            feed.receive(COM, codec_references.encode_pose_trajectory(time, "com", jet), time)
        elif step == 100:
            changes = {"tasks.com.kp": 1e2 / 3, "contacts.FL_foot.normal": np.array([0, 0.1, 1])}
            feed.retune(time, changes, change(PARAMS, changes))
        elif step == 200:
            feed.event(time, "trip", reason="a test")
        elif step in (210, 211):
            feed.event(time, "reset" if step == 210 else "activate")

    commands, _ = closed_loop(feed, 300, meddle)
    assert (len(commands) > 290, feed.pipeline.state, feed.refused) == (True, "active", {})
    assert [data for topic, data, _ in records if topic == feed.commands.topic] == commands

    def replay(skip=lambda topic, data: False):
        again, results = Feed(Pipeline(PARAMS)), []
        for topic, data, time in records:
            if topic != feed.commands.topic and not skip(topic, data):
                results.append(again.receive(topic, data, time))
                if topic == CYCLE.name:
                    again.pipeline.prepare()
        return [result for result in results if isinstance(result, bytes)]

    assert replay() == commands
    assert replay(lambda _, data: b"retune" in data) != commands
    assert replay(lambda topic, _: topic == COM) != commands


def test_commands_are_in_the_hardwares_order_and_hold_the_robot_up():
    feed = Feed(Pipeline(PARAMS))
    commands, simulator = closed_loop(feed, 300)
    assert not simulator.fall
    by_name = dict(zip(feed.pipeline.robot.joint_names, feed.output.torque, strict=True))
    assert list(codec.decode_array(commands[-1])) == [by_name[name] for name in JOINTS[::-1]]


@pytest.mark.parametrize(
    ("topic", "data", "reason"),
    [
        ("joint_states", codec.JointStateEncoder(JOINTS)(0, np.zeros(12))[:-20], "cut short"),
        ("odom", b"<xml/>", "not plain CDR"),
        (EVENT.name, codec.encode_string('{"action": "close"}'), "not an event"),
        ("~/planned_contacts", codec.JointStateEncoder(["FL_fot"])(0, [1]), "'FL_foot'"),
        ("~/planned_contacts", codec.JointStateEncoder(["FL_foot"])(0, [1]), "each contact"),
        ("~/references/base", codec.encode_stamped(0, "", [0, 0, 0, 0, 0, 0, 9]), "unit length"),
        ("~/references/com", codec.encode_stamped(0, "", [np.nan] * 7), "not finite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_dropped_with_its_reason(topic, data, reason):
    feed = Feed(Pipeline(PARAMS))
    assert feed.receive(topic, data, 0) is None
    assert reason in feed.refused[topic]


def test_references_keep_their_derivatives_and_their_rotation():
    jet = Jet(np.arange(18.0).reshape(3, 6) / 10)
    data = codec_references.encode_pose_trajectory(0, "base", jet)
    times, positions, *derivatives, _ = codec_references.decode_trajectory(data, 5, multi_dof=True)
    rotation = Rotation.from_quat(positions[0][3:]).as_rotvec()
    assert times == [0]
    np.testing.assert_allclose(np.vstack([np.r_[positions[0][:3], rotation], *derivatives]), jet)


def test_names_become_valid_topics_and_two_that_collide_are_refused():
    assert [token(name) for name in ("FL_foot", "left-sole.1", "1st")] == [
        "FL_foot",
        "left_sole_1",
        "_1st",
    ]
    with pytest.raises(ParameterError, match="share the topic"):
        input_topics(load_params("go2", {"tasks.FL-foot": {"type": "frame"}}))
