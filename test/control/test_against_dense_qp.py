"""The reduced, whitened QP that OSQP solves gives the torques of the textbook one."""

import numpy as np
import pytest
from dense_qp import DenseQp

from phyz_ros import Controller, Jet

HARD = {"go2": 2.2, "g1": 1.2, "talos": 1.2}
# Of each joint's limit. From its last solution OSQP iterates only to its tolerance.
TOLERANCE = {"active_set": 1e-4, "previous": 1e-2}
# The reference knows nothing of the estimate, which is zero here in any case.
PLAIN = {"compensation.disturbance": False}


def compare_through_sway(ideal, name, frequency, cycles, overrides=None):
    """Check both warm starts on every cycle. Returns the kinds of constraint that bound."""
    overrides = PLAIN | (overrides or {})
    robot, bound = ideal(name, overrides), set()
    dense = DenseQp(robot.robot, robot.params, robot.q)
    controllers = {
        m: Controller.from_file(name, overrides | {"solver.warm_start": m}) for m in TOLERANCE
    }
    for _ in range(cycles):
        dense.references["com"] = robot.sway(frequency)
        exact = dense.solve(robot.q, robot.v)
        for mode, controller in reversed(controllers.items()):
            controller.set_reference("com", Jet.from_list(dense.references["com"]))
            command = controller.update(robot.t, robot.q, robot.v)
            assert command.ok, (mode, robot.t, command.status)
            assert controller.solution.iterations >= 1
            assert np.abs((command.torque - exact) / robot.effort).max() < TOLERANCE[mode], (
                mode,
                robot.t,
            )
        bound |= dense.binding
        robot.advance(command)
    return bound


@pytest.mark.parametrize("name", HARD)
def test_every_cycle_of_a_gentle_sway(ideal, name):
    assert "torque" not in compare_through_sway(ideal, name, 0.5, 2000)


@pytest.mark.parametrize("name", HARD)
def test_every_cycle_of_a_hard_sway(ideal, name):
    assert "cone" in compare_through_sway(ideal, name, HARD[name], 1000)


@pytest.mark.parametrize("name", HARD)
def test_with_torque_and_joint_limits_binding(ideal, name):
    free, overrides = ideal(name), {}
    standing, at = np.abs(free.update().torque), free.robot.positions(free.q)
    for j, joint in enumerate(free.robot.joint_names):
        if standing[j] > 0.5 * standing.max():
            overrides[f"joints.{joint}.effort_limit"] = 1.15 * float(standing[j])
        overrides[f"joints.{joint}.upper_limit"] = float(at[j]) + 0.04
        overrides[f"joints.{joint}.velocity_limit"] = 0.3
    assert {"torque", "joint"} <= compare_through_sway(ideal, name, 0.8, 600, overrides)


EVERY_TASK = {
    "tasks.com.axes": "xy",
    "tasks.hand": {
        "type": "frame",
        "frame": "left_wrist_yaw_link",
        "offset": [0.1, 0.0, 0.02],
        "position_axes": "xz",
        "orientation_axes": "y",
        "weight": 0.05,
        "kp": 30.0,
        "kd": 3.0,
        "max_step": 10.0,
    },
    "tasks.spin": {"type": "angular_momentum", "axes": "yz", "weight": 0.3},
    "tasks.press": {"type": "force", "contact": "left_foot", "axes": "xz", "weight": 0.2},
    "tasks.waist": {"type": "posture", "joints": ["waist_roll_joint", "waist_yaw_joint"]},
    "contacts.left_foot.normal": [0.1, 0.2, 1.0],
    "contacts.left_foot.friction": 0.3,
    "robot.passive_joints": ["right_wrist_pitch_joint"],
}


@pytest.mark.parametrize("closed", [(True, True), (True, False)])
def test_every_kind_of_task_on_a_slope_with_a_passive_joint(ideal, closed):
    robot, random = ideal("g1", PLAIN | EVERY_TASK), np.random.default_rng(0)
    dense, home = DenseQp(robot.robot, robot.params, robot.q), robot.q
    robot.update(closed)
    sizes = {"hand": 6, "spin": 3, "waist": 2, "base": 6, "press": 3}
    for seed in range(20):
        robot.q = home
        robot.disturb(0.05, 0.2, seed)
        for name, size in sizes.items():
            dense.references[name] = random.normal(0, 100 if name == "press" else 0.3, (3, size))
            robot.controller.set_reference(name, Jet(dense.references[name]))
        command = robot.update()
        dense.peril = robot.controller.problem.peril
        assert command.ok
        assert command.torque[robot.robot.joint_index("right_wrist_pitch_joint")] == 0
        np.testing.assert_allclose(command.torque, dense.solve(robot.q, robot.v, closed), atol=1e-3)


@pytest.mark.parametrize("name", HARD)
def test_unrelated_states_and_contact_sets_in_turn(ideal, name):
    robot, random = ideal(name, PLAIN | {"stance.ramp_time": 0.0}), np.random.default_rng(1)
    dense, home, solved = DenseQp(robot.robot, robot.params, robot.q), robot.q, 0
    robot.update()
    for seed in range(150):
        robot.q = home
        robot.disturb(0.1, 0.7, seed)
        closed = random.random(len(robot.params.contacts)) < 0.7
        command = robot.update(closed)
        dense.peril = robot.controller.problem.peril
        exact = dense.solve(robot.q, robot.v, closed)
        assert command.ok == (exact is not None), (seed, command.status)
        if command.ok:
            assert np.abs((command.torque - exact) / robot.effort).max() < 1e-4
            solved += 1
    assert solved > 100
