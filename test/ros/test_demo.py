"""`phyz demo`, the simulator node and `phyz check --live`, as users run them."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

from geometry_msgs.msg import WrenchStamped
from ros_probes import ROBOT, START_UP, Stand, assert_balances, wait_for
from sensor_msgs.msg import Imu, JointState

PHYZ = [sys.executable, "-m", "phyz_ros.cli"]


def phyz(*arguments):
    done = subprocess.run(
        [*PHYZ, *arguments, "--json"], capture_output=True, text=True, timeout=900, check=False
    )
    assert "Traceback" not in done.stderr, done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert result["ok"] == (done.returncode == 0)
    return result


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_g1_sways_lifts_a_foot_and_walks_over_topics_out_of_reach_of_the_users_domain(probe):
    joint_states = probe.listen("/joint_states", JointState)
    result = phyz("demo")
    assert (result["ok"], result["fell"], result["cycles"]) == (True, False, 21_000)
    assert result["mean_speed"] * result["seconds"] > 1.8
    assert result["com_rms_mm"] < 2
    assert result["foot_lift_mm"] > 30
    assert 0 < result["crosscheck_error"] < 1e-8
    assert 0 < result["cycle_p50_us"] < result["latency_p99_us"]
    assert not joint_states


@pytest.mark.parametrize(("robot", "speed"), [("go2", 1.0), ("g1", 0.4)])
def test_it_walks_over_topics_on_its_own_estimator(private_ros, robot, speed):
    settings = f"simulation.speed={speed}", "simulation.realistic=true", "estimation.base=imu"
    options = [word for setting in settings for word in ("--set", setting)]
    result = phyz("demo", robot, "--scenario", "walk", "--seconds", "6", *options)
    assert (result["ok"], result["fell"]) == (True, False)
    assert result["mean_speed"] == pytest.approx(speed, rel=0.15)


def test_a_fall_is_a_failure(private_ros):
    push = ["--set", "simulation.push=[0.0, 6.0, 0.0]", "--set", "simulation.push_time=0.1"]
    result = phyz("demo", "go2", "--scenario", "stand", *push)
    assert not result["ok"]
    assert result["seconds"] < 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scenario", "swey"], "did you mean 'sway'"),
        (["--seconds", "-1"], "simulator.seconds"),
        (["--set", "simulation.sensors=[imu]"], "simulation.sensors"),
    ],
)
def test_bad_arguments_are_refused(private_ros, arguments, message):
    assert message in phyz("demo", *arguments)["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_demo_leaves_no_process(private_ros, number):
    with subprocess.Popen([*PHYZ, "demo", "go2"], stderr=subprocess.PIPE, text=True) as demo:
        assert any(line.endswith("] active\n") for line in demo.stderr)
        nodes = children(demo)
        assert len(nodes) == 3
        os.kill(demo.pid, number)
        assert "Traceback" not in demo.stderr.read()
    wait_for(lambda: not any(map(is_running, nodes)), "the nodes to end")


def test_go2_balances_on_its_imu_and_force_sensors_on_sim_time(start, probe):
    values = {
        "rate": 500.0,
        "autostart": True,
        "use_sim_time": True,
        "simulator.lockstep": True,
        "simulator.scenario": "sway",
        "simulation.yaw_degrees": 90.0,
        "estimation.base": "imu",
        "estimation.contacts": "wrenches",
    }
    for name in ("simulator", "controller", "watchdog"):
        start(name, values)
    assert_balances(probe)


def test_the_free_running_simulator_publishes_what_hardware_does(start, probe):
    start("simulator")
    joints, imu = probe.listen("joint_states", JointState), probe.listen("imu", Imu)
    wrench = probe.listen("FL_foot/wrench", WrenchStamped)
    wait_for(lambda: len(joints) > 10 and imu and wrench, "the sensors", START_UP)
    assert joints[-1].name == ROBOT.joint_names
    assert imu[-1].linear_acceleration.z == pytest.approx(9.81, abs=0.1)
    force = wrench[-1].wrench.force
    assert np.linalg.norm([force.x, force.y, force.z]) == pytest.approx(ROBOT.mass * 2.45, rel=0.2)


def test_a_live_check_names_what_is_missing_and_sends_no_command(probe):
    Stand(probe).muted = {"odom"}
    namespace = f"--namespace={probe.node.get_namespace()}"
    result = phyz("check", "go2", "--live", namespace, "--set", "inputs.joint_timeout=5")
    rows = {row["check"].rpartition("/")[2]: row for row in result["checks"]}
    assert not result["ok"]
    assert (rows["odom"]["status"], rows["contact_states"]["status"]) == ("fail", "ok")
    assert "the parameter `rate` is 1000" in rows["joint_states"]["detail"]
    assert "odom has not been received" in rows["inputs"]["detail"]
    assert "joint" not in rows["inputs"]["detail"]
    assert (rows["commands"]["status"], rows["joint order"]["status"]) == ("ok", "warn")
    assert not probe.commands
