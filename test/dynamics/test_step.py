"""The held step, its forces and its Jacobians, against Pinocchio."""

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from mechanisms import corners, example_urdfs, headline_cases, is_legged, random_state, tips, welds
from random_trees import (
    condition,
    contact_jacobian,
    mass_matrix,
    pinocchio_step,
    relative_error,
    scenes,
    seeded,
)

from phyz_ros import Delassus, Robot, Step
from phyz_ros.diff import finite_diff_jacobians
from phyz_ros.runtime.oracle import Oracle

STEPS = st.sampled_from([1e-3, 0.05, 1.0])


def block_error(ours, expected):
    """The worst of the six blocks, each relative to its own size: dt would hide the small ones."""
    n = len(ours) // 2
    difference, sizes = (
        np.abs(A).reshape(2, n, 3, n).max((1, 3)) for A in (ours - expected, expected)
    )
    return (difference / np.maximum(sizes, 1e-5 * sizes.max(1, keepdims=True))).max()


@pytest.mark.parametrize("urdf", filter(is_legged, example_urdfs()), ids=lambda urdf: urdf.stem)
def test_every_legged_robot_matches_pinocchio(urdf):
    massless_fingers = urdf.stem in ("romeo", "romeo_laas_small")
    for armature in [0.01] if massless_fingers else [0.0, 0.01]:
        robot = Robot.from_urdf(urdf, armature=armature)
        (q, v, tau), points = random_state(robot), tips(robot)
        poses = robot.joint_poses(pin.neutral(robot.model))
        lowest = sorted(points, key=lambda c: poses[robot.frame(c.frame)[0]].translation[2])[:4]
        ends = [contact.frame for contact in lowest[:2]]
        expected = Oracle(robot, points, 1e-3).delassus(q, np.ones(len(points)))
        assert relative_error(Delassus(robot, points)(q), expected) < 1e-10
        for contacts in [], lowest, welds(*ends), corners(*ends):
            oracle, closed = Oracle(robot, contacts, 1e-3), np.ones(len(contacts))
            W = Delassus(robot, contacts)(q)
            assert relative_error(W, oracle.delassus(q, closed)) < 1e-10
            ours = Step(robot, 1e-3, contacts).jacobians(q, v, tau).matrix
            assert relative_error(ours, oracle.step_jacobians(q, v, tau, closed).matrix) < 1e-8
            if not contacts or np.linalg.cond(W) < 1e9:
                *_, expected = pinocchio_step(robot, contacts, 1e-3, q, v, tau)
                assert relative_error(ours, expected) < 1e-8


@seeded(150)
@given(scenes(("point", "weld"), joints=(6, 30), most=3, depth_first=True), STEPS)
def test_independent_contacts_match_pinocchios_constrained_dynamics(scene, dt):
    robot, contacts, active, (q, v, tau) = scene
    assume(not scene.closed or np.linalg.cond(Delassus(robot, scene.closed)(q)) < 1e6)
    a, forces, AB = pinocchio_step(robot, scene.closed, dt, q, v, tau)
    step = Step(robot, dt, contacts)
    dynamics, (q_next, v_next) = step.dynamics(q, v, tau, active), step(q, v, tau, active)
    assert np.allclose(dynamics.acceleration, a, rtol=0, atol=1e-9 * max(np.abs(a).max(), 10))
    assert relative_error(dynamics.contact_forces[active], forces) < 1e-9
    assert not dynamics.contact_forces[~active].any()
    assert relative_error(v_next, v + dt * a) < 1e-9
    moved = pin.integrate(robot.model, q, dt * v_next)
    assert np.abs(pin.difference(robot.model, moved, q_next)).max() < 1e-10
    assert block_error(step.jacobians(q, v, tau, active).matrix, AB) < 1e-8


@seeded(300)
@given(scenes(), STEPS)
def test_any_contacts_match_the_oracle(scene, dt):
    robot, contacts, active, state = scene
    expected, conditioning = Oracle(robot, contacts, dt).step_jacobians(*state, active)
    assume(conditioning < 1e6)
    step = Step(robot, dt, contacts)
    step.jacobians(*random_state(robot, 1), ~active)
    ours = step.jacobians(*state, active, out=np.full_like(expected, np.nan))
    assert relative_error(ours.matrix, expected) < 1e-8


@seeded(100)
@given(scenes(joints=(0, 12)))
def test_redundant_contacts_match_finite_differences(scene):
    robot, contacts, active, state = scene
    assume(condition(Delassus(robot, scene.closed)(state[0])) < 1e5)
    step = Step(robot, 0.05, contacts)
    expected = finite_diff_jacobians(step, *state, active).matrix
    assert relative_error(step.jacobians(*state, active).matrix, expected) < 1e-5


@seeded(200)
@given(scenes())
def test_forces_are_the_least_that_give_the_acceleration(scene):
    robot, contacts, active, (q, v, tau) = scene
    assume(condition(Delassus(robot, scene.closed)(q)) < 1e7)
    a, wrenches = Step(robot, contacts=contacts).dynamics(q, v, tau, active)
    bias = pin.nonLinearEffects(robot.model, robot.model.createData(), q, v)
    needed, J = mass_matrix(robot, q) @ a + bias - tau, contact_jacobian(robot, scene.closed, q)
    parts = (w[: c.rows] for w, c in zip(wrenches[active], scene.closed, strict=True))
    forces, least = np.concatenate([[], *parts]), np.linalg.lstsq(J.T, needed, 1e-9)[0]
    scale = max(np.abs(least).max(initial=0), 10)
    assert np.abs(J.T @ forces - needed).max() < 1e-7 * scale
    assert np.abs(forces - least).max(initial=0) < 1e-7 * scale


@pytest.mark.parametrize("case", headline_cases(), ids=lambda case: case.name)
def test_ten_kilometres_from_the_origin_nothing_changes(case):
    step, delassus = Step(case.robot, contacts=case.contacts), Delassus(*case[1:])
    q, v, tau = random_state(case.robot)
    far = np.r_[q[:3] + [1e4, -1e4, 1e3], q[3:]]
    assert np.array_equal(delassus(far), delassus(q))
    assert np.array_equal(step.jacobians(far, v, tau).matrix, step.jacobians(q, v, tau).matrix)
    assert np.allclose(step(far, v, tau)[0] - far, step(q, v, tau)[0] - q, rtol=0, atol=1e-11)


@pytest.mark.parametrize("case", headline_cases()[:5], ids=lambda case: case.name)
def test_straight_knees_at_rest_match_the_oracle(case):
    _, robot, contacts = case
    q, rest = pin.neutral(robot.model), np.zeros(robot.nv)
    step = Step(robot, contacts=contacts)
    J = contact_jacobian(robot, contacts, q)
    assert np.abs(J @ step.dynamics(q, rest, rest).acceleration).max() < 1e-8
    closed = np.ones(len(contacts))
    expected, _ = Oracle(robot, contacts, 1e-3).step_jacobians(q, rest, rest, closed)
    assert relative_error(step.jacobians(q, rest, rest).matrix, expected) < 1e-8


def test_the_blocks_are_views_of_the_state_space_pair():
    _, robot, contacts = headline_cases()[0]
    j = Step(robot, contacts=contacts).jacobians(*random_state(robot))
    assert np.array_equal(j.A, np.block([[j.dqnext_dq, j.dqnext_dv], [j.dvnext_dq, j.dvnext_dv]]))
    assert np.array_equal(j.B, np.vstack([j.dqnext_dctrl, j.dvnext_dctrl]))
    assert np.array_equal(j.matrix, np.hstack([j.A, j.B]))
