"""The environment of the demo, the tests and the simulation."""

import socket

import pytest

from phyz_ros.errors import PhyzError
from phyz_ros.ros import isolation


def test_nothing_of_the_users_network_is_left():
    users = {
        "HOME": "/home/user",
        "ROS_DOMAIN_ID": "7",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
        "ROS_STATIC_PEERS": "robot.invalid",
        "ROS_DISCOVERY_SERVER": "robot.invalid",
        "FASTRTPS_DEFAULT_PROFILES_FILE": "robot.xml",
        "CYCLONEDDS_URI": "robot.xml",
        "RMW_IMPLEMENTATION": "rmw_zenoh_cpp",
    }
    made = isolation.isolated(users)
    assert made.items() & users.items() == {("HOME", "/home/user")}
    assert made["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert isolation.isolated({"ROS_DISTRO": "humble"})["ROS_LOCALHOST_ONLY"] == "1"


def test_a_domain_that_is_in_use_reserved_or_the_users_own_is_never_chosen(monkeypatch, tmp_path):
    monkeypatch.setattr(isolation.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(isolation, "_DOMAINS", range(94, 97))
    with socket.socket(type=socket.SOCK_DGRAM) as participant:
        participant.bind(("127.0.0.1", 7400 + 250 * 94 + 10))
        assert isolation.isolated({"ROS_DOMAIN_ID": "95"})["ROS_DOMAIN_ID"] == "96"
        with pytest.raises(PhyzError, match="in use"):
            isolation.isolated({"ROS_DOMAIN_ID": "95"})
