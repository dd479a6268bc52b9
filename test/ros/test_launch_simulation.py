"""simulation.launch.py."""

import os
import unittest

import pytest

pytest.importorskip("launch_testing", reason="launch_testing comes only with a ROS 2 distribution")

from launch.actions import SetEnvironmentVariable
from launch_probes import describe, needs_install, open_probe
from launch_testing import post_shutdown_test
from launch_testing.asserts import assertExitCodes
from ros_probes import assert_balances

USERS_DOMAIN = "215"


@needs_install
@pytest.mark.launch_test
def generate_test_description():
    users = [SetEnvironmentVariable("ROS_DOMAIN_ID", USERS_DOMAIN)]
    return describe("simulation", {"realtime.priority": 0}, users, scenario="sway")


class TestSimulation(unittest.TestCase):
    def test_the_robot_sways_outside_the_users_domain(self):
        assert os.environ["ROS_DOMAIN_ID"] != USERS_DOMAIN
        probe = open_probe(self)
        assert_balances(probe)
        _, values = probe.wait_for_diagnostic("active")
        assert values["watchdog"] == "alive"


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_all_three_nodes_ended_cleanly(self, proc_info):
        assert len(proc_info.processes()) == 3
        assertExitCodes(proc_info)
