import os
import signal
import subprocess

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import Controller, Jet, PhyzError
from phyz_ros.params.robot import ContactParams

PRESETS = ["go2", "g1", "talos"]


def contact_accelerations(robot, command):
    """What Pinocchio makes of the torques and the contact forces."""
    model, data = robot.robot.model, robot.robot.model.createData()
    mounts = [robot.robot.frame(c.frame, c.offset) for c in robot.controller.contacts]
    pin.computeJointJacobians(model, data, robot.q)
    tau = np.r_[np.zeros(6), command.torque]
    for mount, wrench in zip(mounts, command.contact_forces, strict=True):
        tau += pin.getFrameJacobian(model, data, *mount, pin.LOCAL_WORLD_ALIGNED).T @ wrench
    a = pin.aba(model, data, robot.q, robot.v, tau).copy()
    pin.forwardKinematics(model, data, robot.q, robot.v, a)
    linear = [
        pin.getFrameClassicalAcceleration(model, data, *mount, pin.LOCAL).linear for mount in mounts
    ]
    return a, np.array(linear)


@pytest.mark.parametrize("name", PRESETS)
def test_the_command_obeys_pinocchios_dynamics_and_holds_the_feet(ideal, name):
    robot = ideal(name)
    robot.controller.set_reference("com", Jet([robot.com + [0.01, 0.02, -0.01]]))
    command = robot.update()
    a, feet = contact_accelerations(robot, command)
    np.testing.assert_allclose(command.acceleration, a, atol=1e-8)
    assert np.abs(a).max() > 0.5
    assert np.abs(feet).max() < 1e-8


@pytest.mark.parametrize("name", PRESETS)
def test_a_corrupted_delassus_matrix_breaks_the_contact_constraint(ideal, name):
    robot = ideal(name)
    robot.controller.problem.constraint.forks.meeting[1, 0] = -1  # drops one block of W
    assert np.abs(contact_accelerations(robot, robot.update())[1]).max() > 0.01


def test_a_task_without_a_reference_holds_what_it_first_measured(ideal):
    robot = ideal("go2", {"compensation.disturbance": False})
    robot.run(1)
    robot.controller.set_reference("com", Jet([robot.com + [0.03, 0, 0]]))
    robot.run(1500)
    robot.controller.clear_reference("com")
    robot.run(500)
    np.testing.assert_allclose(robot.controller.solution.com, robot.com + [0.03, 0, 0], atol=5e-4)


def test_an_open_contact_follows_the_reference_that_bears_its_name(ideal):
    robot = ideal("go2")
    controller = robot.controller
    controller.set_reference("com", Jet([robot.com + [-0.05, -0.04, 0]]))
    robot.run(1000)
    goal = controller.solution.contact_positions[0] + [0.03, 0, 0.06]
    controller.set_reference("FL_foot", Jet([goal]))
    robot.run(200)
    assert controller.solution.contact_positions[0, 2] == pytest.approx(0.022, abs=1e-4)
    commands = robot.run(600, [False, True, True, True])
    np.testing.assert_allclose(controller.solution.contact_positions[0], goal, atol=1e-3)
    assert not commands[-1].contact_forces[0].any()
    assert not controller.delassus[:3].any()


@pytest.mark.parametrize("name", ["go2", "g1"])
def test_a_contact_switch_ramps_its_force_and_the_torques(ideal, name):
    robot = ideal(name, {"compensation.disturbance": False})
    closed = np.ones(len(robot.params.contacts), dtype=bool)
    robot.controller.set_reference(
        "com", Jet([robot.com + ([-0.05, -0.04, 0] if name == "go2" else [0, -0.11, -0.02])])
    )
    commands = robot.run(1500)[-1:]
    foot = robot.controller.solution.contact_positions[0]
    robot.controller.set_reference(robot.controller.contact_names[0], Jet([foot]))
    commands += robot.run(100, np.r_[False, closed[1:]]) + robot.run(1000, closed)
    force = np.array([command.contact_forces[0, 2] for command in commands])
    steps = np.diff([command.torque for command in commands], axis=0)
    assert all(command.ok for command in commands)
    assert force[0] > 5
    assert force[25] == pytest.approx(force[0] / 2, rel=0.15)
    assert force[100] == 0
    assert force[-1] == pytest.approx(force[0], rel=0.1)
    assert np.abs(steps / robot.effort).max() < 0.05


def test_ten_thousand_switches_leave_no_trace(ideal):
    robot, random = ideal("go2"), np.random.default_rng(0)
    for k in range(10_000):
        command = robot.controller.update(k * 1e-3, robot.q, robot.v, random.random(4) < 0.5)
        assert command.ok
    for k in range(10_000, 10_060):
        command = robot.controller.update(k * 1e-3, robot.q, robot.v, [True] * 4)
    np.testing.assert_allclose(command.torque, ideal("go2").update().torque, atol=1e-3)


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("heading", np.linspace(0, 2 * np.pi, 8, endpoint=False))
def test_forces_stay_in_the_true_cone_and_on_the_sole(ideal, name, heading):
    robot = ideal(name)
    robot.controller.set_reference("com", Jet([robot.com + [np.cos(heading), np.sin(heading), 0]]))
    command = robot.update()
    assert command.ok
    for wrench, contact in zip(command.contact_forces, robot.params.contacts.values(), strict=True):
        assert wrench[2] > 0.99
        assert np.hypot(*wrench[:2]) <= contact.friction * wrench[2] + 1e-4
        assert (np.abs(wrench[[4, 3]]) <= np.multiply(contact.size or 0, wrench[2] / 2)).all()


@pytest.mark.parametrize("name", PRESETS)
def test_heading_distance_and_the_quaternions_sign_change_no_torque(ideal, name):
    here, there = ideal(name), ideal(name)
    here.disturb(0.03, 0.5)
    moved = pin.SE3(pin.rpy.rpyToMatrix(0, 0, 2.0), np.array([1e4, -1e4, 30]))
    there.q = np.r_[pin.SE3ToXYZQUAT(moved * pin.XYZQUATToSE3(here.q[:7])), here.q[7:]]
    there.q[3:7] *= -1.001
    there.v = here.v
    np.testing.assert_allclose(there.update().torque, here.update().torque, atol=1e-5)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_joint_outside_its_limit_comes_back(ideal, side):
    knee = "left_knee_joint"
    robot = ideal(
        "g1", {f"joints.{knee}.{'upper' if side > 0 else 'lower'}_limit": 0.6 - 0.05 * side}
    )
    commands = robot.run(600)
    assert all(command.ok for command in commands)
    assert side * (robot.robot.positions(robot.q)[robot.robot.joint_index(knee)] - 0.6) < -0.049


def test_no_joint_passes_its_speed_or_position_limit_on_the_way_to_a_far_posture(ideal):
    elbow = "left_elbow_joint"
    robot = ideal("g1", {f"joints.{elbow}.velocity_limit": 1.5, "tasks.posture.weight": 0.1})
    j, target = robot.robot.joint_index(elbow), robot.robot.positions(robot.q)
    target[j] = 4.0
    robot.controller.set_reference("posture", Jet([target]))
    speeds = [robot.run(1) and robot.v[6 + j] for _ in range(1500)]
    assert max(speeds) == pytest.approx(1.5, abs=0.01)
    assert robot.q[7 + j] == pytest.approx(robot.robot.upper_limit[j], abs=2e-3)


@pytest.mark.parametrize("name", PRESETS)
def test_a_target_out_of_reach_straightens_the_knees_without_flipping_them(ideal, name):
    robot = ideal(name)
    knees = [
        6 + j
        for j, joint in enumerate(robot.robot.joint_names)
        if joint.endswith(("knee_joint", "calf_joint", "leg_left_4_joint"))
    ]
    bent = robot.q[1:][knees]
    for k in range(2500):
        robot.controller.set_reference("com", Jet([robot.com + [0, 0, min(k * 2e-4, 0.3)]]))
        (command,) = robot.run(1)
        assert command.ok
        assert (robot.q[1:][knees] * np.sign(bent) > -0.09).all()
    assert (np.abs(robot.q[1:][knees]) < np.abs(bent) - 0.3).all()
    assert np.abs(robot.v).max() < 2


def test_a_far_reference_pulls_as_a_near_one_but_a_displacement_meets_the_whole_spring(ideal):
    robot = ideal("go2", {"compensation.disturbance": False})

    def torque(height, sunk=0.0):
        robot.controller.reset()
        robot.controller.set_reference("com", Jet([robot.com + [0, 0, height]]))
        robot.update()
        return robot.controller.update(1e-3, robot.q - sunk * np.eye(19)[2], robot.v).torque

    rest, step = torque(0.0), torque(0.05) - torque(0.0)
    np.testing.assert_allclose(torque(3.0), rest + step, atol=1e-6)
    np.testing.assert_allclose(torque(1e200), rest + step, atol=1e-6)
    np.testing.assert_allclose(torque(0.0, sunk=0.1), rest + 2 * step, atol=1e-4)
    torque(0.0)
    for height in np.linspace(0.01, 0.1, 10):
        robot.controller.set_reference("com", Jet([robot.com + [0, 0, height]]))
        gradual = robot.update().torque
    np.testing.assert_allclose(gradual, rest + 2 * step, atol=1e-4)


def test_an_enormous_reference_does_not_spoil_those_after_it(ideal):
    robot = ideal("go2", {"actuation.delay": 0.002, "compensation.disturbance": False})
    for k in range(300):
        jet = Jet([robot.com, np.zeros(3), np.full(3, 1e308 * (k == 1))])
        robot.controller.set_reference("com", jet)
        command = robot.controller.update(k * 1e-3, robot.q, robot.v)
    assert command.ok
    np.testing.assert_allclose(command.torque, ideal("go2").update().torque, atol=0.01)


def test_a_reference_half_a_turn_away_turns_the_frame_about_that_axis(ideal):
    robot = ideal("go2")

    def torque(yaw):
        robot.controller.reset()
        robot.controller.set_reference("base", Jet([[0.0, 0.0, yaw]]))
        return robot.update().torque

    robot.q = pin.integrate(robot.robot.model, robot.q, 0.7 * np.eye(18)[5])
    half, nearly = torque(0.7 + np.pi), (torque(0.7 + side * (np.pi - 1e-6)) for side in (1, -1))
    assert min(np.abs(half - near).max() for near in nearly) < 1e-3


@pytest.mark.parametrize("yaw", [1.0, -2.5, np.pi])
def test_with_its_heading_free_a_tilted_frame_is_levelled_whichever_way_it_faces(ideal, yaw):
    robot, level = ideal("go2", {"tasks.base.orientation_axes": "xy"}), Jet([[0.0, 0.0, 0.0]])
    tilt = np.array([0.1, -0.05, 0.0])
    robot.q[3:7] = pin.Quaternion(pin.exp3(tilt) @ pin.exp3(np.array([0, 0, yaw]))).coeffs()
    robot.controller.set_reference("base", level)
    robot.update()
    error = robot.controller.tasks["base"].goal.error[0]
    np.testing.assert_allclose(error[3:6], -tilt, atol=1e-12)


def test_a_structural_change_is_refused_by_retune(ideal):
    controller = ideal("go2").controller
    with pytest.raises(PhyzError, match="rate"):
        controller.retune(controller.params.model_copy(update={"rate": 500.0}))


def corners(foot):
    points = [(x, y) for x in (-0.05, 0.12) for y in (-0.025, 0.025)]
    frame = f"{foot}_ankle_roll_link"
    return {
        f"{foot}{k}": {"frame": frame, "offset": [*point, -0.035]} for k, point in enumerate(points)
    }


def test_four_corners_a_foot_share_the_weight_though_w_is_singular(ideal):
    robot = ideal("g1")
    contacts = {
        name: ContactParams(**c) for name, c in (corners("left") | corners("right")).items()
    }
    robot.controller = Controller(robot.params.model_copy(update={"contacts": contacts}))
    robot.controller.set_reference("com", Jet([robot.com + [0.01, 0.02, 0]]))
    commands = robot.run(1200)
    assert all(command.ok for command in commands)
    assert np.linalg.matrix_rank(robot.controller.delassus, 1e-9) == 12
    assert commands[-1].contact_forces[:, 2].sum() == pytest.approx(
        9.81 * robot.robot.mass, rel=1e-3
    )
    np.testing.assert_allclose(
        robot.controller.solution.com, robot.com + [0.01, 0.02, 0], atol=5e-4
    )
    np.testing.assert_allclose(robot.controller.solution.contact_positions[:, 2], 0, atol=1e-4)


def test_a_duplicate_contact_takes_half_the_force(ideal):
    single = ideal("go2")
    names = [*single.params.contacts, "twin"]
    double = ideal("go2", {"contacts.names": names, "contacts.twin.frame": "FL_foot"})
    command = double.update()
    assert command.ok
    np.testing.assert_allclose(command.contact_forces[0], command.contact_forces[4], atol=1e-4)
    assert np.abs(contact_accelerations(double, command)[1]).max() < 1e-3


@pytest.mark.parametrize("name", PRESETS)
def test_with_no_contact_the_robot_falls_freely(ideal, name):
    robot = ideal(name)
    commands = robot.run(101, np.zeros(len(robot.params.contacts)))
    assert all(command.ok and not command.contact_forces.any() for command in commands)
    np.testing.assert_allclose(robot.controller.solution.com_velocity, [0, 0, -0.981], atol=2e-3)


@pytest.mark.parametrize("mode", ["active_set", "previous"])
def test_a_first_cycle_at_the_zero_pose_and_a_reset_leave_no_trace(ideal, mode):
    used, fresh = (ideal("g1", {"solver.warm_start": mode}) for _ in range(2))
    used.controller.update(0.0, pin.neutral(used.robot.model), np.full(used.robot.nv, 0.3), [1, 0])
    used.controller.reset()
    for robot in used, fresh:
        robot.disturb(0.05, 0.3)
    np.testing.assert_array_equal(used.run(3)[-1].torque, fresh.run(3)[-1].torque)


@pytest.mark.parametrize("delay", [0.0, 0.02])
@pytest.mark.parametrize("name", PRESETS)
def test_whatever_goes_in_the_torques_are_finite_and_within_limits(ideal, name, delay):
    robot, random = ideal(name, {"actuation.delay": delay}), np.random.default_rng(0)
    home, statuses = robot.q, set()
    for k in range(1500):
        robot.q = home
        robot.disturb(random.choice([0.01, 0.3, 3]), random.choice([0.1, 5, 300]), k)
        if k % 5 == 4:
            victim = (robot.q, robot.v)[k % 2]
            victim[random.integers(len(victim))] = random.choice(
                [np.nan, np.inf, 1e300, -1e30, 1e7]
            )
        t = random.choice([k * 1e-3, 0.0, -1e300, np.nan], p=[0.94, 0.02, 0.02, 0.02])
        command = robot.controller.update(
            t, robot.q, robot.v, random.random(len(robot.params.contacts)) < 0.8
        )
        assert (np.abs(command.torque) <= robot.effort).all()
        assert np.isfinite(command.acceleration).all()
        assert command.ok == (command.status == "solved")
        statuses.add(command.status)
    assert {"solved", "invalid state", "infeasible"} <= statuses


def test_an_unsolved_qp_holds_the_torque_briefly_and_then_damps(ideal):
    robot = ideal("go2")
    solved = robot.update().torque
    robot.q[3:7], robot.v[6:] = 0.0, 0.5
    commands = [robot.update() for _ in range(30)]
    assert {command.status for command in commands} == {"invalid state"}
    np.testing.assert_array_equal(commands[19].torque, solved)
    assert (commands[20].torque < 0).all()


def test_arguments_may_be_lists_or_views_and_results_are_fresh(ideal):
    robot = ideal("go2")
    first = robot.update()
    kept = first.torque.copy()
    second = ideal("go2").controller.update(
        0, robot.q.tolist(), np.zeros(36, dtype=np.float32)[::2]
    )
    robot.disturb(0.1, 1.0)
    robot.update()
    np.testing.assert_array_equal(first.torque, kept)
    np.testing.assert_array_equal(second.torque, kept)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda c, q, v: c.update(0.0, q[:-1], v), r"q must have shape \(19,\)"),
        (lambda c, q, v: c.update(0.0, q, v[None]), r"v must have shape \(18,\)"),
        (lambda c, q, v: c.update("now", q, v), "t must hold real numbers"),
        (lambda c, q, v: c.update(0.0, q, v, [0, 1, 2, 3]), "active must be a mask"),
        (lambda c, q, v: c.update(0.0, q, v, [True]), r"active must have shape \(4,\)"),
        (lambda c, q, v: c.set_reference("comm", Jet.zeros(2, 3)), "did you mean 'com'"),
        (lambda c, q, v: c.set_reference("com", Jet.zeros(2, 2)), "dim 3, not 2"),
        (lambda c, q, v: c.set_reference("com", np.zeros(3)), "must be a Jet"),
        (lambda c, q, v: c.set_reference("com", Jet([[0, np.nan, 0]])), "not finite"),
        (lambda c, q, v: c.set_reference(Jet.zeros(0, 3), "com"), "unknown task"),
        (lambda c, q, v: c.retune({"tasks.com.kp": 10.0}), "must be a Params"),
        (lambda c, q, v: Controller("go2"), "must be a Params"),
        (lambda c, q, v: Controller(c.params, "go2.urdf"), "must be a Robot"),
        (lambda c, q, v: Controller.from_file("go2", {"tasks.base.frame": "bass"}), "'bass'"),
        (lambda c, q, v: Controller.from_file("go2", {"robot.urdf": "absent.urdf"}), "absent.urdf"),
    ],
)
def test_a_mistake_is_named(ideal, call, named):
    robot = ideal("go2")
    with pytest.raises(PhyzError, match=named):
        call(robot.controller, robot.q, robot.v)


def test_a_ctrl_c_inside_osqp_is_not_swallowed(ideal):
    robot, heard = ideal("talos", {"solver.warm_start": "previous"}), []
    robot.controller.set_reference("com", Jet([robot.com + [0.2, 0.3, 0]]))
    before = signal.signal(signal.SIGINT, lambda *_: heard.append(True))
    try:
        for sent in range(1, 6):  # nearly all of these cycles' time is spent inside OSQP
            with subprocess.Popen(["sh", "-c", f"sleep 0.05; kill -INT {os.getpid()}"]) as sender:
                while sender.poll() is None:
                    robot.controller.solver.reset()
                    robot.update()
            assert len(heard) == sent
    finally:
        signal.signal(signal.SIGINT, before)


def test_an_arm_barely_presses_until_it_is_given_a_force(ideal):
    robot = ideal("panda")
    assert robot.update().contact_forces[0, 2] < 1.5
    robot.controller.set_reference("press", Jet([[0.0, 0.0, 20.0]]))
    assert robot.update().contact_forces[0, 2] == pytest.approx(20, abs=0.5)
