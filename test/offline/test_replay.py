"""Replaying what the simulator recorded, and the same motion as other programs record it."""

import csv
import subprocess
import sys
from dataclasses import replace

import numpy as np
import outside_bags as outside
import pytest
from outside_bags import COMMANDS, EPOCH, make, torques

from phyz_ros import Controller
from phyz_ros.errors import InputError, ParameterError
from phyz_ros.model.configured import stance_configuration
from phyz_ros.offline.replay.run import Options, replay
from phyz_ros.offline.replay.variants import variants
from phyz_ros.params.dump import dump_values
from phyz_ros.params.flat import change
from phyz_ros.params.loading import load_params
from phyz_ros.recording.playback import Selection
from phyz_ros.recording.wiring import record
from phyz_ros.runtime.oracle import Oracle
from phyz_ros.sim.loop import ClosedLoop

GO2 = load_params("go2")
MS = 10**6
KEEP_GOING = Options(keep_going=True)


def simulate(path, params, scenario, seconds, watchers=()):
    loop = ClosedLoop(params, scenario)
    with record(loop.feed, path):
        loop.run(seconds, watchers)
    return loop


@pytest.fixture(scope="module")
def sway(tmp_path_factory):
    """Two seconds of a Go2, whose gain is changed after half a second."""

    def retune(loop):
        if loop.simulator.steps == 500:
            changes = {"tasks.base.kp": 150.0}
            loop.feed.retune(500 * MS, changes, change(loop.pipeline.params, changes))

    path = tmp_path_factory.mktemp("sway") / "bag"
    simulate(path, GO2, "sway", 2.0, [retune])
    return path


@pytest.fixture(scope="module")
def published(sway):
    """What `ros2 bag record` would have of its first second."""
    kept = ("/joint_states", "/odom", "/contact_states", "/phyz_controller/references", COMMANDS)
    messages = outside.read(sway)
    return outside.today([m for m in messages if m[0].startswith(kept) and m[1] < 1000 * MS])


@pytest.mark.parametrize(
    ("preset", "scenario", "seconds", "values"),
    [
        ("go2", "lift", 3.2, {"simulation.realistic": True, "simulation.noise.dropout": 0.02}),
        ("go2", "sway", 0.5, {"estimation.base": "imu", "estimation.contacts": "wrenches"}),
        ("g1", "sway", 0.5, {"simulation.delay": 0.002, "actuation.delay": 0.002}),
        ("go2", "stand", 0.1, {"simulation.crouch": 0.1, "output.mode": "joint_state"}),
        ("go2", "walk", 2.0, {}),
        ("panda", "press", 0.5, {}),
    ],
)
def test_a_simulation_replays_bit_for_bit(tmp_path, preset, scenario, seconds, values):
    sent = []
    watch = [lambda loop: sent.append(loop.feed.output)]
    simulate(tmp_path / "in", load_params(preset, values), scenario, seconds, watch)
    run = replay(tmp_path / "in", load_params(tmp_path / "in/params.yaml"), tmp_path)
    assert (run.failure, run.remarks, run.figures["identical"]) == ("", [], True)
    outputs = {id(output): output.torque for output in sent if output}
    found = outside.read(tmp_path / "bag")
    efforts = [m.effort for m in outside.on(found, "/replay/joint_commands")]
    efforts += [m.data for m in outside.on(found, f"/replay{COMMANDS}")]
    assert np.array_equal(np.sort(efforts), np.sort(list(outputs.values())))


def test_recording_does_not_change_a_simulation(tmp_path):
    plain = ClosedLoop(GO2, "sway")
    plain.run(0.2)
    assert np.array_equal(simulate(tmp_path, GO2, "sway", 0.2).simulator.q, plain.simulator.q)


def test_a_replay_under_load_gives_the_same_bits(sway, tmp_path):
    replay(sway, GO2, tmp_path / "quiet")
    spin = [sys.executable, "-c", "import time\nend = time.time() + 60\nwhile time.time() < end: 0"]
    load = [subprocess.Popen(spin) for _ in range(3)]
    try:
        replay(sway, GO2, tmp_path / "busy")
    finally:
        for process in load:
            process.kill()
            process.wait()
    assert np.array_equal(torques(tmp_path / "busy/bag"), torques(sway, COMMANDS))
    quiet, busy = (tmp_path / name / "bag/bag_0.mcap" for name in ("quiet", "busy"))
    assert quiet.read_bytes() == busy.read_bytes()


def test_a_changed_gain_changes_the_torques_and_is_not_learnt_as_a_disturbance(sway, tmp_path):
    run = replay(sway, change(GO2, {"tasks.com.kp": 200.0}), tmp_path)
    difference = np.abs(torques(tmp_path / "bag") - torques(sway, COMMANDS))
    assert not run.figures["identical"]
    assert run.figures["difference_max"] == difference.max()
    assert 1e-3 < difference.max() < 0.3


def test_the_results_cannot_drive_a_robot_and_hold_what_the_controller_had(sway, tmp_path):
    options = Options(Selection(end=0.1), cross_check=True, csv=True, matrices=True)
    run, found = replay(sway, GO2, tmp_path, options), outside.read(tmp_path / "bag")
    assert 0 < run.figures["crosscheck_error"] < 1e-8
    assert all(topic.startswith("/replay/") for topic, _, _ in found)
    node = "/replay/phyz_controller"
    feet = [outside.on(found, f"{node}/contacts/{name}/wrench")[-1] for name in GO2.contacts]
    controller, recorded = Controller(GO2), outside.read(sway)
    weight = 9.81 * controller.robot.mass
    assert sum(foot.wrench.force.z for foot in feet) == pytest.approx(weight, rel=0.05)
    assert feet[0].header.stamp.nanosec == 99 * MS
    solver = outside.on(found, f"{node}/solver")[-1]
    assert dict(zip(solver.name, solver.position, strict=True))["status"] == 0

    q = stance_configuration(controller.robot, GO2)
    turn = outside.on(recorded, "/odom")[0].pose.pose.orientation
    q[3:7] = turn.x, turn.y, turn.z, turn.w
    q[7:] = outside.on(recorded, "/joint_states")[0].position
    expected = Oracle(controller.robot, controller.contacts, 1e-3).delassus(q, np.ones(4))
    assert outside.on(found, f"{node}/delassus")[0].data == pytest.approx(
        expected.ravel(), abs=1e-6
    )
    assert [len(m.data) for m in outside.on(found, f"{node}/step_jacobians")] == [36 * 54] * 100

    with open(tmp_path / "cycles.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    table = [[float(row[f"torque.{name}"]) for name in GO2.actuation.joints] for row in rows]
    assert np.array_equal(table, torques(tmp_path / "bag"))
    force, normal = feet[0].wrench.force, float(rows[-1]["force.FL_foot"])
    assert normal == pytest.approx(force.z)
    margin = 1 - (abs(force.x) + abs(force.y)) / (0.6 * force.z)
    assert float(rows[-1]["margin.FL_foot"]) == pytest.approx(margin, abs=1e-3)


def test_a_binding_limit_is_shown_at_its_joint(sway, tmp_path):
    weak = change(GO2, {"joints.RL_calf_joint.effort_limit": 2.0})
    run = replay(sway, weak, tmp_path, Options(Selection(end=0.1), csv=True))
    with open(tmp_path / "cycles.csv", newline="") as file:
        last = list(csv.DictReader(file))[-1]
    binding = [name for name in last if name.startswith("binding.torque") and float(last[name])]
    assert binding == ["binding.torque limit of RL_calf_joint"]
    assert run.figures["torque_peak_share"] == pytest.approx(1)


def test_a_time_range_has_the_torques_of_the_whole_replay(sway, tmp_path):
    run = replay(sway, GO2, tmp_path, Options(Selection(1.0, 1.5)))
    assert run.figures["identical"]
    assert np.array_equal(torques(tmp_path / "bag"), torques(sway, COMMANDS)[1000:1500])
    with pytest.raises(InputError, match=r"lasts 1\.999 s"):
        replay(sway, GO2, options=Options(Selection(5.0)))


def test_after_a_power_loss_what_is_intact_replays(sway, tmp_path):
    whole = (sway / "bag_0.mcap").read_bytes()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/bag_0.mcap").write_bytes(whole[: len(whole) * 2 // 3])
    run = replay(tmp_path / "in", GO2, tmp_path)
    found = torques(tmp_path / "bag")
    assert 1100 < len(found) < 1500
    assert np.array_equal(found, torques(sway, COMMANDS)[: len(found)])
    assert (run.failure, run.figures["identical"]) == ("", True)
    assert "metadata.yaml is missing" in run.remarks[0]
    assert f"cut short at byte {len(whole) * 2 // 3}: its first 1." in run.remarks[1]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3", "ROS1"])
def test_joint_states_an_imu_and_wrenches_at_three_rates_give_the_right_torques(tmp_path, storage):
    """The robot stands still, so the torques are those that hold its weight."""
    controller = Controller(GO2)
    robot, q = controller.robot, stance_configuration(controller.robot, GO2)
    names, push = robot.joint_names[::-1], [0, 0, 9.81 * robot.mass / 4]
    messages = []
    for k in range(2000):
        time = EPOCH + k * MS // 2
        if k % 2 == 0:
            state = outside.joint_state(time, names, q[7:][::-1], np.zeros(12))
            messages.append(("/dog/joint_states", time, state))
        if k % 5 == 1:
            level = outside.imu(time, [0.0, 0.0, 0.0, 1.0], np.zeros(3), [0, 0, 9.81])
            messages.append(("/xsens/data", time, level))
        if k % 20 == 3:
            messages += [
                (f"/dog/{c}/wrench", time, outside.wrench(time, push)) for c in GO2.contacts
            ]
    path = outside.write(tmp_path / ("in.bag" if storage == "ROS1" else "in"), messages, storage)
    params = load_params("go2", {"estimation.base": "imu", "estimation.contacts": "wrenches"})
    options = Options(Selection(remap={"imu": "/xsens/data"}))
    run = replay(path, params, tmp_path, options)
    assert (run.failure, run.figures["cycles"]) == ("", 998)
    expected = controller.update(0.0, q, np.zeros(robot.nv)).torque
    assert np.abs(torques(tmp_path / "bag")[20:] - expected).max() < 1e-3

    with pytest.raises(InputError, match=r"(?s)lacks /dog/imu.*--remap imu:=.*/xsens/data"):
        replay(path, params)
    with pytest.raises(InputError, match="--set estimation.contacts=wrenches"):
        replay(path, GO2)
    with pytest.raises(InputError, match="did you mean '/imu'"):
        replay(path, params, options=Options(Selection(remap={"immu": "/xsens/data"})))


def test_those_three_sensors_of_a_moving_robot_give_the_torques_that_moved_it(sway, tmp_path):
    every = {"/joint_states": 1, "/imu": 2} | {f"/{name}/wrench": 5 for name in GO2.contacts}
    every["/phyz_controller/references/com/trajectory"] = 1
    params = load_params("go2", {"estimation.base": "imu", "estimation.contacts": "wrenches"})
    simulate(tmp_path / "run", params, "sway", 2.0)
    messages = [
        (topic, time, message)
        for topic, time, message in outside.read(tmp_path / "run")
        if topic in every and time // MS % every[topic] == 0
    ]
    replay(outside.write(tmp_path / "in", outside.today(messages)), params, tmp_path)
    slow = replay(tmp_path / "in", params.model_copy(update={"rate": 500.0}))
    assert "joint states come at 1001 Hz, but `rate` is 500" in slow.remarks
    expected = torques(tmp_path / "run", COMMANDS)
    assert np.ptp(expected, axis=0).max() > 1.5
    assert np.abs(torques(tmp_path / "bag") - expected)[50:].max() < 0.15


def parameter_event(node, name, value):
    empty = [np.zeros(0, kind) for kind in (np.uint8, bool, np.int64, float)]
    typed = make("rcl_interfaces/ParameterValue", 3, False, 0, value, "", *empty, [])
    changed = [make("rcl_interfaces/Parameter", name, typed)]
    return make("rcl_interfaces/ParameterEvent", outside.header(0).stamp, node, [], changed, [])


def test_another_recorder_s_parameter_events_count_and_its_order_does_not(published, tmp_path):
    events = [
        ("/parameter_events", EPOCH + 200 * MS, parameter_event("/camera", "tasks.com.kp", 1.0)),
        (
            "/parameter_events",
            EPOCH + 500 * MS - 1,
            parameter_event("/phyz_controller", "tasks.base.kp", 150.0),
        ),
    ]
    messages = sorted(published[::-1] + events, key=lambda message: message[1])
    run = replay(outside.write(tmp_path / "in", messages), GO2)
    assert (run.figures["cycles"], run.figures["identical"]) == (1000, True)


def test_with_no_activation_a_time_range_starts_there_with_the_earlier_gains(published, tmp_path):
    def run(name, recorded, given):
        event = "/parameter_events", EPOCH, parameter_event("/phyz_controller", *recorded)
        path = outside.write(tmp_path / f"{name}_in", [event, *published])
        replay(path, change(GO2, given), tmp_path / name, Options(Selection(0.6)))
        return torques(tmp_path / name / "bag")

    by_event = run("event", ("tasks.com.kp", 70.0), {})
    assert len(by_event) == 400
    assert np.array_equal(by_event, run("set", ("safety.max_tilt", 1.0), {"tasks.com.kp": 70.0}))


def test_another_recorder_s_activations_count(published, tmp_path):
    states = {0: "inactive", 300: "active", 600: "stopping"}
    messages = published + [
        ("/phyz_controller/state", EPOCH + step * MS, make("std_msgs/String", state))
        for step, state in states.items()
    ]
    replay(outside.write(tmp_path / "in", sorted(messages, key=lambda m: m[1])), GO2, tmp_path)
    solved = [time for topic, time, _ in outside.read(tmp_path / "bag") if "solver" in topic]
    assert solved == [EPOCH + step * MS for step in range(300, 600)]


def test_a_fault_has_its_time_and_reason_and_keep_going_resumes(published, tmp_path):
    gap = [m for m in published if m[0] != "/odom" or not 200 <= (m[1] - EPOCH) // MS < 600]
    path = outside.write(tmp_path / "in", gap)
    run = replay(path, GO2)
    assert run.failure in [f"fault at 0.{t} s: odom is stale, {t - 199} ms old" for t in (299, 300)]
    assert run.figures["cycles"] in (300, 301)

    run = replay(path, GO2, tmp_path, KEEP_GOING)
    assert (run.figures["faults"], run.figures["seconds"]) == (1, pytest.approx(0.999))
    recorded = [message.data for message in outside.on(published, COMMANDS)]
    assert torques(tmp_path / "bag")[-300:] == pytest.approx(np.array(recorded[-300:]), abs=0.5)


def test_silent_joint_states_are_a_fault_when_they_go_stale(published, tmp_path):
    gap = [m for m in published if not 200 <= (m[1] - EPOCH) // MS < 600]
    fault = replay(outside.write(tmp_path / "in", gap), GO2).events[-1]
    assert fault.seconds == pytest.approx(0.2495, abs=0.001)
    assert "is stale" in fault.detail


def test_joints_of_another_robot_are_named_and_nothing_is_written(sway, tmp_path):
    run = replay(sway, load_params("anymal_c"), tmp_path)
    assert "never started" in run.failure
    assert "LF_HAA" in run.failure
    assert not any(tmp_path.iterdir())


def test_ctrl_c_leaves_the_cycles_so_far(sway, tmp_path):
    def press(share):
        if share > 0.5:
            raise KeyboardInterrupt

    run = replay(sway, GO2, tmp_path, replace(KEEP_GOING, csv=True), press)
    assert (run.failure, run.figures["cycles"]) == ("interrupted", 1000)
    assert np.array_equal(torques(tmp_path / "bag"), torques(sway, COMMANDS)[:1000])


def test_overlays_are_layered_and_params_are_compared(tmp_path):
    fit = str(tmp_path / "fit.yaml")
    (tmp_path / "fit.yaml").write_text(dump_values({"tasks.com.kp": 7.0}))

    def gains(*arguments):
        return [variant.params.tasks["com"].kp for variant in variants(*arguments)]

    assert gains(["go2", f"go2+{fit}"]) == [GO2.tasks["com"].kp, 7.0]
    assert gains(["go2", "g1"], [fit]) == [7.0, 7.0]
    assert gains(["go2"], [fit], {}, ["tasks.com.kp=1, 2", "rate=500,1e3"]) == [1, 1, 2, 2]
    with pytest.raises(ParameterError, match="--overlay"):
        variants(["go2", fit])


def test_a_sweep_takes_lists_and_refuses_mistakes_before_any_run():
    found = variants(["go2"], sweeps=["simulation.push=[0,1,0],[1.5,0,0]"])
    assert [variant.params.simulation.push for variant in found] == [[0, 1, 0], [1.5, 0, 0]]
    for sweeps, cause in [
        (["tasks.com.kp"], "NAME=a,b,c"),
        (["tasks.com.kq=1,2"], "unknown parameter"),
        (["tasks.com.kp=1,-2"], "tasks.com.kp"),
        (["rate=100", "rate=200"], "swept twice"),
        ([f"{name}=" + "20," * 30 for name in ("rate", "tasks.com.kp")], "900 runs"),
    ]:
        with pytest.raises((ParameterError, InputError), match=cause):
            variants(["go2"], sweeps=sweeps)
