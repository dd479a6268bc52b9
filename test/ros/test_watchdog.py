"""`phyz_watchdog` beside a controller that dies or freezes."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from ros_probes import (
    PRESET,
    ROBOT,
    START_UP,
    Stand,
    assert_damps,
    assert_stands,
    is_damping,
    wait_for,
)

from phyz_ros.params.flat import flatten, unflatten
from phyz_ros.recording.codec import JointStateEncoder
from phyz_ros.ros.joints import Joints


@pytest.fixture
def guarded(start, probe):
    controller, watchdog = start("controller", {"autostart": True}), start("watchdog")
    stand = Stand(probe)
    probe.wait_for_state("active", START_UP)
    assert_stands(probe)
    return controller, watchdog, stand


def test_it_takes_over_from_a_killed_controller_and_ends_on_zero(guarded, probe, start):
    controller, watchdog, stand = guarded
    controller.kill()
    assert_damps(probe, stand)
    start("controller", {"autostart": True})
    probe.wait_for_state("inactive", START_UP)
    probe.wait_for_diagnostic("the watchdog has taken over")
    assert_damps(probe, stand)
    assert probe.transition("shutdown")  # or it would start once the watchdog has gone
    watchdog.send_signal(signal.SIGINT)
    assert watchdog.wait(60) == 0
    assert not probe.wait_for_silence().any()


def test_a_thawed_controller_does_not_fight_it_and_one_reset_clears_both(guarded, probe):
    controller, _, stand = guarded
    controller.send_signal(signal.SIGSTOP)
    assert_damps(probe, stand)
    frozen = len(probe.commands)
    controller.send_signal(signal.SIGCONT)
    probe.wait_for_state("fault")
    assert is_damping(probe.next_commands(50))
    assert sum(max(message.data) > 0 for message in probe.commands[frozen:]) <= 1

    assert probe.reset().success
    assert not probe.wait_for_silence().any()
    stand.speed = 0.0
    probe.activate()
    assert_stands(probe)


def test_when_both_are_told_to_end_it_stays_until_the_controller_is_done(guarded, probe):
    controller, watchdog, _ = guarded
    for process in (watchdog, controller):
        process.send_signal(signal.SIGINT)
    assert (controller.wait(60), watchdog.wait(60)) == (0, 0)
    assert not probe.wait_for_silence().any()
    assert "no command" not in watchdog.log()


def test_told_to_end_it_still_takes_over_from_a_controller_that_dies(guarded, probe):
    controller, watchdog, _ = guarded
    controller.kill()
    watchdog.send_signal(signal.SIGINT)
    assert watchdog.wait(60) == 0
    wait_for(lambda: not any(probe.commands[-1].data), "zero torque")


def test_neither_node_shares_a_lock_with_the_robots_driver(guarded):
    for process in guarded[:2]:
        assert "/dev/shm/fast" not in Path(f"/proc/{process.pid}/maps").read_text()
        assert "shared memory" not in process.log()


def test_it_loads_no_kernels():
    code = "import sys, phyz_ros.ros.watchdog; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_it_merges_publishers_and_differentiates_positions():
    settings = {"inputs.velocity": "differentiate", "inputs.velocity_filter": 0.0}
    joints = Joints(ROBOT, unflatten(flatten(PRESET) | settings))
    front, rear = (JointStateEncoder(ROBOT.joint_names[part : part + 6]) for part in (0, 6))
    joints.store(front(10**9, np.zeros(6)), now=0, sent=0)
    assert not joints.complete
    joints.store(rear(10**9, np.zeros(6)), now=0, sent=0)
    joints.store(front(10**9 + 2 * 10**6, [np.nan] + [0.004] * 5), now=5 * 10**6, sent=0)
    assert joints.complete
    np.testing.assert_allclose(joints.velocity, [np.nan] + [2.0] * 5 + [np.nan] * 6)
    np.testing.assert_allclose(joints.age(5 * 10**6), [0.005] + [0.0] * 5 + [0.005] * 6)
