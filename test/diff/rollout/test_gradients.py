"""Every gradient against central differences of the forward pass."""

from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from rollout_scenes import box, box_at, box_on, odd_arm, pendulum, standing

from phyz_ros.diff import (
    AdjointRollout,
    CollisionMesh,
    ContactSetup,
    ConvexContactRollout,
    FinalStateObjective,
    GroundContact,
    RunningObjective,
    adjoint_rollout_gradient,
    convex_adjoint_gradient,
    convex_rollout_objective,
    inertia_params,
    rollout_objective,
)

TOLERANCE = 1e-6


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def objectives(robot):
    """A final and a running cost, with plain gradients in q."""
    a, b = noise(robot.nq, seed=1), noise(robot.nv, seed=2)
    final = FinalStateObjective(lambda q, v: a @ q + b @ v + v @ v / 2, lambda q, v: (a, b + v))
    running = RunningObjective(
        lambda q, v, u: 1e-2 * (np.sum(a * q * q) + np.sum(np.sin(v))) + 1e-6 * np.sum(u * u),
        lambda q, v, u: (2e-2 * a * q, 1e-2 * np.cos(v), 2e-6 * u),
    )
    return final, running


def moved(rollout, name, change):
    """The rollout with one of its inputs changed by this much."""
    contact = rollout.contact
    if name == "q0":
        return replace(rollout, q0=pin.integrate(rollout.robot.model, rollout.q0, change))
    if name == "inertias":
        return replace(rollout, inertias=inertia_params(rollout.robot) + change)
    if name == "vertices":
        parts = np.split(change, np.cumsum([len(mesh.vertices) for mesh in contact.meshes])[:-1])
        meshes = [
            replace(mesh, vertices=mesh.vertices + part)
            for mesh, part in zip(contact.meshes, parts, strict=True)
        ]
        return replace(rollout, contact=replace(contact, meshes=meshes))
    if name in ("stiffness", "damping"):
        ground = replace(contact.ground, **{name: getattr(contact.ground, name) + change})
        return replace(rollout, contact=replace(contact, ground=ground))
    return replace(rollout, **{name: getattr(rollout, name) + change})


def errors(rollout, steps):
    """The relative error of each named gradient, over three random directions."""
    rigid = isinstance(rollout, ConvexContactRollout)
    value = convex_rollout_objective if rigid else rollout_objective
    costs = objectives(rollout.robot)
    gradients = (convex_adjoint_gradient if rigid else adjoint_rollout_gradient)(rollout, *costs)
    assert gradients.objective == value(rollout, *costs)
    found = {}
    for name, step in steps.items():
        gradient = getattr(gradients, name)
        gradient = np.concatenate(gradient) if name == "vertices" else np.asarray(gradient)
        directions = noise(3, *gradient.shape)
        if name == "inertias":
            directions[..., 4:] *= 0.01
        exact = np.array([np.sum(gradient * direction) for direction in directions])
        values = [
            [value(moved(rollout, name, k * step * direction), *costs) for k in (-2, -1, 1, 2)]
            for direction in directions
        ]
        differences = np.array(values) @ [1, -8, 8, -1] / (12 * step)
        found[name] = np.linalg.norm(exact - differences) / np.linalg.norm(differences)
    return found


FREE = {"q0": 1e-7, "v0": 1e-6, "controls": 1e-4, "inertias": 1e-6}
PENALTY = {**FREE, "vertices": 1e-7, "stiffness": 1e-1, "damping": 1e-2}
RIGID = {**FREE, "vertices": 1e-7, "friction": 1e-5}


def steps_for(kind):
    return PENALTY if kind is AdjointRollout else RIGID


def swinging(kind):
    return kind(pendulum(), np.array([0.8]), np.array([0.3]), noise(500, 1)), FREE


def arm_meets_a_slope(kind):
    robot = odd_arm()
    ground = GroundContact(-0.5, normal=(0.1, -0.2, 1))
    tip = CollisionMesh("l3", np.array([[0.05, 0.1, -0.1]]), radius=0.03)
    q0, contact = robot.configuration([0.6, 0, 0.4]), ContactSetup(ground, [tip])
    rollout = kind(robot, q0, noise(3), noise(300, 3), contact=contact)
    return rollout, steps_for(kind)


def dropped_box(kind):
    v0 = np.array([0.3, -0.2, -0.5, 0.5, 1.0, -0.7])
    rollout = kind(box(), box_at(0.08, (0.2, 0.15, 0.4)), v0, noise(95, 6) / 10, contact=box_on())
    if kind is AdjointRollout:
        return rollout, PENALTY
    return replace(rollout, restitution=0.4, friction=0.5), {**RIGID, "restitution": 1e-6}


def sliding_box(kind):
    """It starts below the ground, and spins as it slides."""
    v0 = np.array([2.0, 0.5, 0, 0, 0, 1.5])
    rollout = kind(box(), box_at(-4e-4), v0, noise(200, 6) / 10, contact=box_on())
    if kind is AdjointRollout:
        return rollout, PENALTY
    # Four corners in one plane are at a change of regime: the least warp lifts one of them.
    steps = {name: step for name, step in RIGID.items() if name not in ("q0", "vertices")}
    return replace(rollout, friction=0.3), steps


def sliding_tripod(kind):
    rollout, _ = sliding_box(kind)
    feet = np.array([[0.15, 0, -0.05], [-0.1, 0.1, -0.05], [-0.1, -0.1, -0.05]])
    return replace(rollout, contact=box_on(vertices=feet)), steps_for(kind)


def go2(kind, **options):
    robot, q0, contact, torque = standing("go2")
    q0[2] -= 2e-3
    v0 = noise(robot.nv) / 20 + np.eye(robot.nv)[0] * 0.6
    rollout = kind(robot, q0, v0, torque + noise(100, robot.nv) / 5, contact=contact, **options)
    return rollout, steps_for(kind)


@pytest.mark.parametrize("kind", [AdjointRollout, ConvexContactRollout])
@pytest.mark.parametrize(
    "scene", [swinging, arm_meets_a_slope, dropped_box, sliding_box, sliding_tripod, go2]
)
def test_gradients_match_central_differences(scene, kind):
    found = errors(*scene(kind))
    assert all(error < TOLERANCE for error in found.values()), found


def test_gradients_with_held_feet():
    rollout, _ = go2(ConvexContactRollout, held=[True, False, False, True], softness=1e-2)
    found = errors(rollout, RIGID)
    assert all(error < TOLERANCE for error in found.values()), found


def test_gradients_on_flat_feet():
    robot, q0, contact, torque = standing("g1")
    q0[2] -= 1e-3
    controls = torque + noise(40, robot.nv) / 100
    rollout = ConvexContactRollout(robot, q0, np.zeros(robot.nv), controls, contact=contact)
    found = errors(rollout, {"v0": 1e-6, "controls": 1e-4, "inertias": 1e-6})
    assert all(error < TOLERANCE for error in found.values()), found


def test_a_gradient_in_q_may_be_given_in_the_tangent_space():
    rollout, _ = dropped_box(AdjointRollout)
    plain = FinalStateObjective(lambda q, v: q[2], lambda q, v: (np.eye(7)[2], None))
    tangent = FinalStateObjective(
        plain.value, lambda q, v: (np.r_[pin.Quaternion(q[3:]).matrix()[2], 0, 0, 0], None)
    )
    first, second = (adjoint_rollout_gradient(rollout, cost).v0 for cost in (plain, tangent))
    np.testing.assert_allclose(first, second, rtol=1e-10)
