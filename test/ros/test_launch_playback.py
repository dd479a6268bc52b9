"""playback.launch.py, on a bag that the test writes."""

import unittest
from importlib.util import find_spec

import pytest

pytest.importorskip("launch_testing", reason="launch_testing comes only with a ROS 2 distribution")

from launch_probes import SCRATCH, describe, needs_install, open_probe
from launch_testing import post_shutdown_test
from launch_testing.asserts import assertExitCodes
from ros_probes import LENIENT, RECORDED_TORQUE, START_UP, assert_stands, write_bag


@needs_install
@pytest.mark.skipif(not find_spec("ros2bag"), reason="ros2 bag is not installed")
@pytest.mark.launch_test
def generate_test_description():
    write_bag(SCRATCH / "bag", seconds=60)
    return describe("playback", LENIENT, bag=str(SCRATCH / "bag"))


class TestPlayback(unittest.TestCase):
    def test_the_controller_runs_on_the_inputs_and_recorded_commands_stay_in_the_bag(self):
        probe = open_probe(self)
        probe.wait_for_state("active", START_UP)
        assert_stands(probe)
        assert all(RECORDED_TORQUE not in message.data for message in probe.commands)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_both_nodes_ended_cleanly(self, proc_info):
        assertExitCodes(proc_info, process="phyz_controller")
        assertExitCodes(proc_info, process="phyz_watchdog")
