"""Bags as real robots record them: topics alone, and not all of them."""

import numpy as np
import pytest
from identify_runs import recorded

from phyz_ros.errors import InputError
from phyz_ros.offline.identify.identification import identify
from phyz_ros.offline.identify.recording import read_recording
from phyz_ros.params.loading import load_params
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.bag_writing import BagWriter
from phyz_ros.recording.codec import JointStateDecoder, JointStateEncoder

DELAY = {"actuation.delay": 0.004}
COMMANDS = "/effort_controller/commands"


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return recorded(
        tmp_path_factory.mktemp("bags") / "all", 5, {"simulation.payload": 2.0, **DELAY}
    )


def foreign(bag, path, topics, effort=lambda measured: measured, every=1):
    """A copy with joint states and these topics, and with each effort changed."""
    decode, kept = JointStateDecoder(), ["/joint_states", *topics]
    with Bag(bag) as source:
        kinds = {name: (name, source.topics[name][0]) for name in kept}
        with BagWriter(path, kinds) as writer:
            for topic, data, time in source.messages({name: name for name in kept}):
                if topic == "/joint_states":
                    stamp, names, position, velocity, measured = decode(data)
                    data = JointStateEncoder(names)(stamp, position, velocity, effort(measured))
                if round(time / 1e6) % every == 0:
                    writer.add(topic, data, time + 1_800_000_000 * 10**9)
    return path


def mass_from(bag, values):
    params = load_params("go2", {**DELAY, **values})
    return identify(read_recording(bag, params), params).added_mass.value


@pytest.mark.parametrize("effort", [lambda e: (), lambda e: 0 * e, lambda e: np.nan * e])
def test_commands_stand_in_for_efforts_that_were_not_measured(bag, tmp_path, effort):
    copy = foreign(bag, tmp_path / "bag", ["/odom", "/contact_states", COMMANDS], effort)
    assert mass_from(copy, {}) == pytest.approx(2.0, rel=0.03)


def test_commands_are_delayed_until_they_act(bag):
    params = load_params("go2", DELAY)
    felt, sent = (read_recording(bag, params, torques=s).torque for s in ("effort", "commands"))
    scatter = {k: np.nanstd((felt - np.roll(sent, k, axis=0))[50:-50]) for k in range(-5, 6)}
    assert min(scatter, key=scatter.get) == 0


def test_an_imu_and_efforts_are_enough(bag, tmp_path):
    sources = {"estimation.base": "imu", "estimation.contacts": "torques"}
    copy = foreign(bag, tmp_path / "bag", ["/imu"])
    assert mass_from(copy, sources) == pytest.approx(2.0, rel=0.03)


def test_contacts_are_felt_from_commands_where_there_is_no_effort(bag, tmp_path):
    copy = foreign(bag, tmp_path / "bag", ["/odom", COMMANDS], lambda e: ())
    assert mass_from(copy, {"estimation.contacts": "torques"}) == pytest.approx(2.0, rel=0.03)


def test_a_bag_at_50_hz_serves(bag, tmp_path):
    copy = foreign(bag, tmp_path / "bag", ["/odom", "/contact_states"], every=20)
    assert mass_from(copy, {}) == pytest.approx(2.0, rel=0.03)


def test_a_bag_with_no_torque_at_all_says_so(bag, tmp_path):
    copy = foreign(bag, tmp_path / "bag", ["/odom", "/contact_states"], lambda e: ())
    with pytest.raises(InputError, match="neither an effort nor a command for the joint 'FL_hip"):
        mass_from(copy, {})
