"""The two contact laws against closed forms, and free motion against Pinocchio."""

import numpy as np
import pinocchio as pin
import pytest
from rollout_scenes import CORNERS, HALF, MASS, G, box, box_at, box_on, odd_arm, standing

from phyz_ros.diff import (
    N_INERTIA_PARAMS,
    AdjointRollout,
    CollisionMesh,
    ContactSetup,
    ConvexContactRollout,
    FinalStateObjective,
    GroundContact,
    RunningObjective,
    convex_adjoint_gradient,
    inertia_params,
)

REST = np.zeros(6)


def idle(steps):
    return np.zeros((steps, 6))


@pytest.mark.parametrize("kind", [AdjointRollout, ConvexContactRollout])
def test_free_motion_is_pinocchios_with_the_inertias_given(kind):
    robot, random = odd_arm(), np.random.default_rng(0)
    model, inertias = robot.model.copy(), inertia_params(robot)
    assert inertias.shape == (3, N_INERTIA_PARAMS)
    inertias[1] = [3, 0.1, 0.2, -0.1, 0.04, 0.05, 0.06, 0.001, 0.002, 0.003]
    rotational = np.array([[0.04, 0.001, 0.002], [0.001, 0.05, 0.003], [0.002, 0.003, 0.06]])
    model.inertias[2] = pin.Inertia(3.0, np.array([0.1, 0.2, -0.1]), rotational)
    q, v, controls = robot.configuration([0.3, 0.1, -1]), np.ones(3), random.normal(size=(200, 3))
    path = kind(robot, q, v, controls, inertias=inertias).trajectory()
    for torque in controls:
        v = v + 1e-3 * pin.aba(model, model.createData(), q, v, torque)
        q = pin.integrate(model, q, 1e-3 * v)
    assert np.r_[path.q[-1], path.v[-1]] == pytest.approx(np.r_[q, v], abs=1e-10)


def test_a_box_rests_on_penalty_ground_at_its_weight_over_the_stiffness():
    ground = GroundContact(height=0.3, stiffness=5e3, damping=40)
    path = AdjointRollout(
        box(), box_at(0.35), REST, idle(2000), contact=box_on(ground)
    ).trajectory()
    assert 0.3 + HALF[2] - path.q[-1, 2] == pytest.approx(MASS * G / (4 * 5e3), rel=1e-6)


def test_a_box_bounces_on_penalty_ground_as_a_damped_spring_that_cannot_pull():
    stiffness, ratio, dt = 1e5, 0.1, 1e-5
    ground = GroundContact(0, stiffness, 2 * ratio * np.sqrt(4 * stiffness * MASS) / 4)
    rollout = AdjointRollout(box(), box_at(1), REST, idle(90_000), dt, box_on(ground))
    # Schwager and Poeschel's restitution, for a contact that ends when its force does.
    root = np.sqrt(1 - ratio**2)
    bounce = np.exp(-ratio / root * (np.pi - np.arctan2(2 * ratio * root, 1 - 2 * ratio**2)))
    assert rollout.trajectory().q[50_000:, 2].max() - HALF[2] == pytest.approx(bounce**2, rel=0.01)


def test_a_box_rests_on_rigid_ground_at_the_depth_that_its_softness_gives():
    rollout = ConvexContactRollout(box(), box_at(0.01), REST, idle(500), contact=box_on())
    depth = HALF[2] - rollout.trajectory().q[-1, 2]
    assert depth == pytest.approx(rollout.softness * G * rollout.dt**2 / 4, rel=1e-3)


@pytest.mark.parametrize("length", [1e-200, 2.0, 1e200])
def test_the_length_of_the_grounds_normal_does_not_move_it(length):
    contact = box_on(GroundContact(height=0.3, normal=(0, 0, length)))
    path = ConvexContactRollout(box(), box_at(0.31), REST, idle(200), contact=contact).trajectory()
    assert path.q[-1, 2] == pytest.approx(0.3 + HALF[2], abs=1e-8)


def on_a_slope(tangent, friction, heading):
    """The speed after each step of one second."""
    tilt = np.arctan(tangent) * np.array([np.cos(heading), np.sin(heading), 0])
    normal = pin.exp3(tilt)[:, 2]
    q0 = np.r_[normal * HALF[2], box_at(0, tilt)[3:]]
    contact = box_on(GroundContact(normal=normal))
    rollout = ConvexContactRollout(box(), q0, REST, idle(1000), contact=contact, friction=friction)
    path = rollout.trajectory()
    assert path.q[:, :3] @ normal == pytest.approx(HALF[2], abs=1e-8)  # sliding does not lift it
    return np.linalg.norm(path.v[:, :3], axis=1)


@pytest.mark.parametrize("heading", [0, 0.6])
@pytest.mark.parametrize("friction", [0.2, 0.9])
def test_a_box_sticks_just_below_the_friction_angle(friction, heading):
    assert on_a_slope(0.99 * friction, friction, heading).max() < 1e-6


@pytest.mark.parametrize("heading", [0, 0.6])
@pytest.mark.parametrize(("tangent", "friction"), [(0.202, 0.2), (0.909, 0.9), (1.0, 0.4)])
def test_a_box_slides_above_the_friction_angle(tangent, friction, heading):
    expected = G * (tangent - friction) / np.hypot(1, tangent)
    assert on_a_slope(tangent, friction, heading)[-1] == pytest.approx(expected, rel=1e-3)


def drop(height, restitution):
    steps = round(1000 * np.sqrt(2 * height / G) * (1 + 1.5 * restitution))
    return ConvexContactRollout(
        box(), box_at(height), REST, idle(steps), contact=box_on(), restitution=restitution
    )


def apex(q):
    impact = q[:, 2].argmin()
    return impact + q[impact:, 2].argmax()


@pytest.mark.parametrize("height", [0.5, 1.003])
@pytest.mark.parametrize("restitution", [0.3, 0.6, 0.9])
def test_a_box_bounces_to_restitution_squared_of_its_height(height, restitution):
    q = drop(height, restitution).trajectory().q
    assert q[apex(q), 2] - HALF[2] == pytest.approx(restitution**2 * height, rel=0.01)


def test_the_gradient_of_a_bounce_height_in_restitution():
    def gradient(q, v, controls):
        return np.outer(np.arange(len(q)) == apex(q), np.eye(7)[2]), None, None

    top = RunningObjective(lambda q, v, controls: q[apex(q), 2], gradient)
    found = convex_adjoint_gradient(drop(1.0, 0.6), top)
    assert found.restitution == pytest.approx(2 * 0.6 * 1.0, rel=0.01)


def test_a_ball_that_skids_ends_up_rolling():
    contact = ContactSetup(GroundContact(), [CollisionMesh("box", radius=HALF[2])])
    rollout = ConvexContactRollout(box(), box_at(0), np.eye(6)[0], idle(500), contact=contact)
    spin = inertia_params(rollout.robot)[0, 5] / HALF[2] ** 2
    travel = np.diff(rollout.trajectory().q[-2:, 0]) / rollout.dt
    assert travel == pytest.approx(MASS / (MASS + spin), rel=0.01)


def test_a_box_that_starts_sunk_is_let_out_gently():
    rollout = ConvexContactRollout(box(), box_at(-0.01), REST, idle(600), contact=box_on())
    heights = rollout.trajectory().q[:, 2] - HALF[2]
    assert heights[50] == pytest.approx(-0.01 / np.e, rel=0.05)
    assert -1e-6 < heights[-1] <= heights.max() < 1e-6


def test_held_feet_stay_where_they_are_in_the_air():
    robot, q0, contact, torque = standing("go2")
    q0[2] += 1
    controls = np.tile(torque, (100, 1))
    rollout = ConvexContactRollout(robot, q0, 0 * torque, controls, contact=contact, held=[1] * 4)
    assert rollout.trajectory().q[-1] == pytest.approx(q0, abs=1e-5)


def test_vertices_that_never_touch_change_nothing():
    inside = np.random.default_rng(0).uniform(-0.9, 0.9, (5000, 3)) * HALF
    start = box(), box_at(0.1, (0.3, 0.2, 0)), np.ones(6), idle(300)
    height = FinalStateObjective(lambda q, v: q[2], lambda q, v: (np.eye(7)[2], None))
    few, many = (
        convex_adjoint_gradient(ConvexContactRollout(*start, contact=box_on(None, points)), height)
        for points in (CORNERS, np.vstack([inside, CORNERS]))
    )
    assert many.v0 == pytest.approx(few.v0, rel=1e-6)
    assert not many.vertices[0][:5000].any()


@pytest.mark.parametrize("friction", [0.0, 0.3, 1.5])
def test_tumbling_boxes_are_solved_and_gain_no_energy(friction):
    random, robot = np.random.default_rng(0), box()
    inertia = robot.model.inertias[1].matrix()
    for _ in range(20):
        start = box_at(0.2, random.normal(size=3)), random.normal(size=6), idle(1000)
        path = ConvexContactRollout(robot, *start, contact=box_on(), friction=friction).trajectory()
        energy = np.sum(path.v @ inertia * path.v, axis=1) / 2 + MASS * G * path.q[:, 2]
        assert energy.max() < energy[0] * 1.01
        assert path.q[:, 2].min() > HALF[2] - 1e-4
