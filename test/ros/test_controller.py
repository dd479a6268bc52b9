"""`phyz_controller` as a process, seen from outside."""

import os
import signal
import time

import numpy as np
import pinocchio as pin
import pytest
import yaml

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

import rclpy
from geometry_msgs.msg import PoseStamped, WrenchStamped
from lifecycle_msgs.msg import Transition
from rclpy.qos import qos_profile_sensor_data
from ros_probes import (
    HARDWARE_ORDER,
    LATCHED,
    LENIENT,
    PRESET,
    ROBOT,
    START_UP,
    Stand,
    assert_damps,
    assert_stands,
    standing_torque,
    wait_for,
)
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from visualization_msgs.msg import MarkerArray

from phyz_ros import Pipeline
from phyz_ros.model.configured import stance_configuration
from phyz_ros.model.packages import locate
from phyz_ros.params.dump import dump_values
from phyz_ros.params.flat import flatten
from phyz_ros.params.loading import load_params
from phyz_ros.ros.loop import ControlLoop

ALONE = {"watchdog.required": False, "autostart": True}
STANCE = stance_configuration(ROBOT, PRESET)


@pytest.fixture
def running(start, probe):
    """An active controller, with no watchdog, and its robot."""
    controller, stand = start("controller", ALONE), Stand(probe)
    probe.wait_for_state("active", START_UP)
    return controller, stand


def beside(probe):
    return {"namespace": probe.node.get_namespace(), "context": probe.node.context}


def forward_controller(probe, joints=ROBOT.joint_names):
    """A node that takes the commands in the order of `joints`, with a QoS that cannot match."""
    hardware = rclpy.create_node("effort_controller", **beside(probe))
    if joints:
        hardware.declare_parameter("joints", joints)
    hardware.create_subscription(Float64MultiArray, "~/commands", lambda _: None, LATCHED)
    probe.executor.add_node(hardware)
    return hardware


def test_it_is_silent_until_activated_and_says_what_it_lacks(start, probe):
    start("controller")
    stand = Stand(probe)
    stand.muted = {"odom"}
    assert probe.lifecycle_state() == "unconfigured"
    assert not probe.transition("", Transition.TRANSITION_ACTIVATE)
    assert probe.transition("configure")
    status, _ = probe.wait_for_diagnostic("odom has not been received")
    assert status.level == status.WARN
    assert not probe.transition("activate")
    stand.muted = set()
    probe.wait_for_diagnostic("watchdog/tripped has no heartbeat")
    assert not probe.transition("activate")
    assert not probe.commands

    watchdog = start("watchdog")
    probe.activate()
    assert_stands(probe)
    assert probe.transition("deactivate")
    assert not probe.wait_for_silence().any()
    time.sleep(LENIENT["watchdog.timeout"])
    assert "no command" not in watchdog.log()

    assert probe.transition("cleanup")
    assert probe.transition("configure")
    probe.activate()
    assert_stands(probe)
    watchdog.kill()
    probe.wait_for_diagnostic("heartbeat is lost")
    assert_stands(probe)


def test_it_publishes_its_matrices_forces_markers_and_figures(running, probe):
    delassus = probe.listen("phyz_controller/delassus", Float64MultiArray)
    jacobians = probe.listen("phyz_controller/step_jacobians", Float64MultiArray)
    markers = probe.listen("phyz_controller/markers", MarkerArray)
    wrenches = [
        probe.listen(f"phyz_controller/contacts/{name}/wrench", WrenchStamped)
        for name in PRESET.contacts
    ]
    assert_stands(probe)
    wait_for(lambda: delassus and jacobians and markers and all(wrenches), "every output")

    model, data = ROBOT.model, ROBOT.model.createData()
    frames = [model.getFrameId(contact.frame or name) for name, contact in PRESET.contacts.items()]
    aligned = pin.LOCAL_WORLD_ALIGNED
    rows = np.vstack(
        [pin.computeFrameJacobian(model, data, STANCE, f, aligned)[:3] for f in frames]
    )
    expected = rows @ np.linalg.solve(pin.crba(model, data, STANCE), rows.T)
    assert [axis.size for axis in delassus[-1].layout.dim] == [12, 12]
    np.testing.assert_allclose(np.reshape(delassus[-1].data, (12, 12)), expected, atol=1e-9)
    assert [axis.size for axis in jacobians[-1].layout.dim] == [36, 54]
    step = np.reshape(jacobians[-1].data, (36, 54))
    np.testing.assert_allclose(step[:18, 36:], step[18:, 36:] / LENIENT["rate"], atol=1e-6)
    weight = sum(wrench[-1].wrench.force.z for wrench in wrenches)
    assert weight == pytest.approx(9.81 * ROBOT.mass, rel=0.02)
    com = next(marker for marker in markers[-1].markers if marker.ns == "com")
    assert com.pose.position.z == pytest.approx(pin.centerOfMass(model, data, STANCE)[2])
    assert len(markers[-1].markers) == 9
    _, values = probe.wait_for_diagnostic("active")
    assert 0 < float(values["crosscheck_error"]) < 1e-8
    assert 0 < float(values["cycle_p50_us"]) <= float(values["latency_p99_us"])
    assert float(values["rate_hz"]) > 0


def test_it_is_tuned_live_all_or_nothing_and_its_dump_loads_again(running, probe, tmp_path):
    before = probe.parameters()
    for changes, reason in [
        ({"tasks.com.kp": 80.0, "tasks.com.weight": -1.0}, "tasks.com.weight"),
        ({"tasks.com.kp": 80.0, "rate": 50.0}, "read-only"),
        ({"tasks.com.kp": "stiff"}, "tasks.com.kp"),
        ({"joints.FL_calf_joint.lower_limit": 5.0}, "FL_calf_joint"),
        ({"tasks.com.kp": None}, "cannot be deleted"),
        ({"use_sim_time": True}, "read once"),
    ]:
        result = probe.set_parameters(changes)
        assert not result.successful
        assert reason in result.reason
    assert probe.parameters() == before

    knee = HARDWARE_ORDER.index("FL_calf_joint")
    limit = round(0.9 * abs(standing_torque()[knee]), 1)
    changes = {"tasks.com.kp": 80, "joints.FL_calf_joint.effort_limit": float(limit)}
    as_the_ros2_command_sends_them = {"tasks.com.kd": "None", "solver.regularization": "1e-07"}
    assert probe.set_parameters(changes | as_the_ros2_command_sends_them).successful
    changes["solver.regularization"] = 1e-7
    wait_for(lambda: (abs(probe.next_commands(5)[:, knee]) <= limit).all(), "the new limit")
    assert probe.states[-1].data == "active"
    dump = tmp_path / "dump.yaml"
    dump.write_text(yaml.dump({probe.controller: {"ros__parameters": probe.parameters()}}))
    expected = load_params("go2", LENIENT | ALONE | changes)
    assert flatten(load_params(dump)) == flatten(expected, ROBOT.joint_names)


def test_a_reference_moves_the_torques_and_a_bad_one_is_reported(running, probe):
    assert_stands(probe)
    publisher = probe.node.create_publisher(PoseStamped, "phyz_controller/references/com", 1)
    wait_for(publisher.get_subscription_count, "the subscription")
    pose = PoseStamped()
    probe.node.create_timer(0.05, lambda: publisher.publish(pose))
    com = pin.centerOfMass(ROBOT.model, ROBOT.model.createData(), STANCE)
    pose.pose.position.z = float("nan")
    probe.wait_for_diagnostic("references/com")
    pose.pose.position.x, pose.pose.position.y, pose.pose.position.z = com + [0, 0, 0.03]
    knees = [index for index, name in enumerate(HARDWARE_ORDER) if "calf" in name]
    wait_for(
        lambda: (probe.next_commands(1)[0, knees] > 1.05 * standing_torque()[knees]).all(),
        "the knees to push harder",
    )


def test_an_emergency_stop_of_any_qos_latches_until_it_is_released_and_reset(running, probe):
    _, stand = running
    for qos in (10, qos_profile_sensor_data, LATCHED):
        button = probe.node.create_publisher(Bool, "emergency_stop", qos)

        def press(pressed, button=button):
            button.publish(Bool(data=pressed))
            return True

        wait_for(lambda: press(True) and "fault" in probe.states[-1].data, "the fault")
        assert probe.wait_for_state("fault") == "fault: emergency stop"
        assert_damps(probe, stand)
        assert not probe.reset().success
        wait_for(lambda: press(False) and probe.reset().success, "the reset")
        assert probe.lifecycle_state() == "inactive"
        assert not probe.wait_for_silence().any()
        probe.node.destroy_publisher(button)
        stand.speed = 0.0
        probe.activate()


def test_joint_states_that_stop_end_in_a_fault_and_zero_torque(running, probe):
    _, stand = running
    assert probe.set_parameters({"inputs.joint_timeout": 2.0}).successful
    stand.muted = {"joint_states"}
    assert "joint_states" in probe.wait_for_state("fault")
    status, _ = probe.wait_for_diagnostic("stale")
    assert status.level == status.ERROR
    assert not probe.next_commands(5).any()


@pytest.mark.parametrize(("number", "again"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_on_a_signal_it_damps_then_sends_zero_and_exits_cleanly(running, probe, number, again):
    controller, stand = running
    stand.speed = 0.05
    probe.next_commands(20)
    controller.send_signal(number)
    if again:
        wait_for(
            lambda: controller.send_signal(number) or controller.poll() is not None, "the exit"
        )
    assert controller.wait(60) == 0
    assert not probe.wait_for_silence().any()
    torques = np.array([message.data for message in probe.commands])
    assert (torques < 0).all(axis=1).any()


def test_an_idle_loop_keeps_less_than_one_core_busy(running):
    def busy():
        with open(f"/proc/{running[0].pid}/stat") as stat:
            return sum(map(int, stat.read().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    before = busy()
    time.sleep(2)
    assert busy() - before < 1.0


def test_it_does_not_drive_a_controller_whose_joints_are_in_another_order(start, probe):
    hardware = forward_controller(probe)
    start("controller", ALONE)
    Stand(probe)
    probe.wait_for_state("inactive", START_UP)
    probe.wait_for_diagnostic("effort_controller takes its torques in the order")
    probe.wait_for_diagnostic("commands: effort_controller has a QoS that cannot match")
    assert not probe.commands
    hardware.set_parameters([rclpy.Parameter("joints", value=HARDWARE_ORDER)])
    assert_stands(probe)


@pytest.mark.parametrize("joints", [ROBOT.joint_names, HARDWARE_ORDER, None])
def test_under_a_controller_manager_it_waits_for_the_controller_to_be_spawned(start, probe, joints):
    probe.executor.add_node(rclpy.create_node("controller_manager", **beside(probe)))
    start("controller", ALONE)
    Stand(probe)
    probe.wait_for_state("inactive", START_UP)
    probe.wait_for_diagnostic("effort_controller has not given its `joints`")
    assert not probe.transition("activate")
    assert not probe.commands
    forward_controller(probe, joints)
    if joints == ROBOT.joint_names:
        probe.wait_for_diagnostic("effort_controller takes its torques in the order")
        assert not probe.commands
    else:
        assert_stands(probe)


def test_another_order_that_comes_while_it_drives_gets_zero_torque_and_no_damping(running, probe):
    _, stand = running
    stand.speed = 0.05
    probe.next_commands(5)
    forward_controller(probe)
    assert "in the order" in probe.wait_for_state("fault")
    assert not probe.wait_for_silence().any()
    assert not any(max(message.data) < 0 for message in probe.commands)


def test_an_exception_in_the_loop_ends_in_damping(probe):
    node = rclpy.create_node("phyz_controller", **beside(probe))
    loop, stand = ControlLoop(node, Pipeline.from_file("go2", LENIENT)), Stand(probe)
    stand.speed = 0.05
    loop.feed.event(loop.clock.now(), "activate")

    def step_until(condition, what):
        wait_for(lambda: [loop.step() for _ in range(10)] and condition(), what)

    step_until(lambda: loop.driving, "a start")
    loop.telemetry.publish = lambda _: 1 / 0
    step_until(lambda: probe.commands and max(probe.commands[-1].data) < 0, "damping")
    assert "ZeroDivisionError" in loop.pipeline.reason


def test_with_the_urdf_from_a_topic_it_sends_named_targets_to_a_remapped_one(
    start, probe, tmp_path
):
    values = {name: v for name, v in flatten(PRESET).items() if name != "robot.urdf"}
    (tmp_path / "no_urdf.yaml").write_text(dump_values(values))
    description = probe.node.create_publisher(String, "robot_description", LATCHED)
    description.publish(String(data=locate(PRESET.robot.urdf).read_text()))
    commands = probe.listen("motors", JointState)
    remap = ["-r", "joint_commands:=motors"]
    start("controller", ALONE | {"output.mode": "joint_state"}, tmp_path / "no_urdf.yaml", remap)
    Stand(probe)
    probe.wait_for_state("active", START_UP)
    wait_for(lambda: len(commands) > 20, "commands")
    assert commands[-1].name == HARDWARE_ORDER
    np.testing.assert_allclose(commands[-1].effort, standing_torque(), atol=0.05)
    np.testing.assert_allclose(commands[-1].position, STANCE[:6:-1], atol=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-p", "tasks.com.kpp:=3"], "did you mean 'kp'"),
        (["--params-file", "missing.yaml"], "missing.yaml"),
        (["-p", "actuation.joints:=[FL_hip_joint]"], "no torque would reach FL_thigh_joint"),
    ],
)
def test_wrong_parameters_are_one_message_and_a_failure(start, arguments, message):
    controller = start("controller", arguments=arguments)
    assert controller.wait(120) == 1
    assert message in controller.log()
