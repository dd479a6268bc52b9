"""robot.launch.py, on a robot that the test publishes."""

import os
import signal
import unittest

import pytest

pytest.importorskip("launch_testing", reason="launch_testing comes only with a ROS 2 distribution")

from launch.actions import OpaqueFunction
from launch_probes import describe, needs_install, open_probe
from launch_testing import post_shutdown_test
from launch_testing.asserts import assertExitCodes
from ros_probes import LENIENT, Stand, assert_damps, assert_stands

from phyz_ros.ros.launching import isolate


@needs_install
@pytest.mark.launch_test
def generate_test_description():
    return describe("robot", LENIENT, [OpaqueFunction(function=isolate)], namespace="dog")


class TestRobot(unittest.TestCase):
    def test_silent_until_activated_and_damped_once_the_controller_dies(self, proc_info):
        probe = open_probe(self, "dog")
        stand = Stand(probe)
        assert probe.transition("configure")
        probe.wait_for_state("inactive")
        assert not probe.commands
        probe.activate()
        assert_stands(probe)
        (controller,) = (p for p in proc_info.processes() if "controller" in p.name)
        os.kill(controller.process_details["pid"], signal.SIGKILL)
        assert_damps(probe, stand)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_the_watchdog_ended_on_zero_torque(self, proc_info, proc_output):
        assertExitCodes(proc_info, process="phyz_watchdog")
        assert any(b"sent zero torque" in output.text for output in proc_output)
