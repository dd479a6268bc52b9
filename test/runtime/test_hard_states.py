"""States and contact sets that break whole-body controllers, through the whole pipeline."""

import numpy as np
import pytest
from runtime.rig import Loop, Rig

from phyz_ros import Jet
from phyz_ros.params.flat import change


def test_ten_thousand_switches_make_small_steps_and_settle_to_a_fresh_answer():
    rig, random = Rig(), np.random.default_rng(0)
    fresh = rig.step(100)
    rig.closed[3] = 0
    removal = np.diff([fresh] + [rig.step() for _ in range(100)], axis=0)
    assert np.abs(removal).max() < 0.15 * np.abs(removal.sum(axis=0)).max()
    assert not rig.pipeline.controller.solution.contact_forces[3].any()
    torques = []
    for contact in random.integers(4, size=10_000):
        rig.closed[contact] = 1 - rig.closed[contact]
        torques.append(rig.step())
    assert (np.abs(np.diff(torques, axis=0)) <= 0.1001 * rig.effort_limit).all()
    rig.closed[:] = 1
    np.testing.assert_allclose(rig.step(3000), fresh, atol=1e-3)
    assert rig.pipeline.state == "active"


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_forces_stay_in_the_true_cone_when_the_weight_goes_to_one_foot(preset):
    rig = Rig(preset)
    rig.step()
    solution = rig.pipeline.controller.solution
    rig.pipeline.set_reference(rig.t, "com", Jet([solution.com + [0.5, 0.5, 0]]))
    rig.step(20)
    forces = solution.contact_forces
    ratio = np.hypot(forces[:, 0], forces[:, 1]) / forces[:, 2]
    assert 0.3 < ratio.max() <= 0.6 + 1e-4


def test_a_joint_that_starts_outside_its_limit_comes_back_without_a_trip():
    loop = Loop("g1", {"joints.left_elbow_joint.upper_limit": 0.75})
    joint = loop.pipeline.robot.joint_index("left_elbow_joint")
    loop.simulator.model.jnt_limited[:] = 0
    assert loop.simulator.q[7 + joint] > 0.799
    loop.run(1.0)
    assert loop.pipeline.state == "active"
    assert loop.simulator.q[7 + joint] < 0.755


def test_a_limit_narrowed_live_brings_the_joint_back_and_then_guards_it():
    loop = Loop("g1")
    pipeline, elbow = loop.pipeline, loop.pipeline.robot.joint_index("left_elbow_joint")
    loop.run(0.01)
    pipeline.retune(0, change(pipeline.params, {"joints.left_elbow_joint.upper_limit": 0.5}))
    loop.run(1.2)
    assert pipeline.state == "active"
    assert loop.simulator.q[7 + elbow] == pytest.approx(0.5, abs=0.01)
    loop.simulator.data.qpos[7 + elbow] = 0.7
    loop.run(0.001)
    assert "safety.overtravel" in pipeline.reason


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_a_target_that_jumps_a_metre_up_does_not_throw_the_robot(preset):
    loop = Loop(preset)
    simulator, start = loop.simulator, loop.simulator.com
    loop.pipeline.set_reference(0, "com", Jet([start + [0, 0, 1]]))
    for output in loop.steps(1.0):
        assert simulator.clearances.max() < 1e-3
        assert np.abs(simulator.v[6:]).max() < 6
        assert (np.abs(output.torque) < 0.5 * loop.pipeline.controller.limits.effort).all()
    assert simulator.com[2] > start[2] + 0.05
    assert (loop.pipeline.state, simulator.fall) == ("active", "")


def test_a_target_out_of_reach_straightens_the_knees_without_flipping_them():
    loop = Loop("g1")
    loop.run(0.01)
    com, knee = loop.simulator.com, 7 + loop.pipeline.robot.joint_index("left_knee_joint")
    lower = loop.pipeline.controller.limits.lower[knee - 7]
    for k, _ in enumerate(loop.steps(2.5)):
        loop.pipeline.set_reference(0, "com", Jet([com + [0, 0, min(5e-5 * k, 0.1)]]))
        assert loop.simulator.q[knee] > lower - 0.01
    assert loop.simulator.q[knee] < 0.3
    assert (loop.pipeline.state, loop.simulator.fall) == ("active", "")


def test_legs_that_were_moved_before_the_activation_leave_no_trace():
    overrides = {"estimation.base": "legs", "estimation.contacts": "plan"}
    moved, fresh = Rig("g1", overrides, activate=False), Rig("g1", overrides)
    away = np.random.default_rng(1).uniform(-0.5, 0.5, 29)
    for share in np.linspace(1, 0, 500):
        moved.position[:] = fresh.position + share * away
        moved.step()
    moved.pipeline.activate(moved.t)
    np.testing.assert_allclose(moved.step(20), fresh.step(20), atol=1e-6)


def test_duplicate_contacts_share_the_force_and_flight_is_solved():
    feet = ["FL_foot", "FR_foot", "RL_foot", "RR_foot", "twin"]
    rig = Rig(overrides={"contacts.names": feet, "contacts.twin.frame": "FL_foot"})
    rig.step(100)
    forces, mass = rig.pipeline.controller.solution.contact_forces, rig.pipeline.robot.mass
    np.testing.assert_allclose(forces[0], forces[4], atol=1e-2)
    assert forces[:, 2].sum() == pytest.approx(9.81 * mass, rel=0.02)
    rig.closed[:] = 0
    rig.step(100)
    assert not forces.any()
    assert (rig.pipeline.state, rig.pipeline.controller.solution.status) == ("active", 0)


def test_a_first_cycle_at_zero_leaves_no_trace():
    overrides = {"safety.stance_tolerance": 9.0}
    first, fresh = Rig("g1", overrides), Rig("g1", overrides)
    general = first.position + np.random.default_rng(0).uniform(-0.1, 0.1, 29)
    first.position[:] = 0
    first.step()
    for rig in first, fresh:
        rig.position[:] = general
        for name in rig.pipeline.controller.tasks:
            rig.pipeline.clear_reference(rig.t, name)
    np.testing.assert_allclose(first.step(30), fresh.step(30), atol=1e-4)
