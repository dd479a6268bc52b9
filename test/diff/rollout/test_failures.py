"""What a rollout refuses, and that it is as good as new afterwards."""

import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from rollout_scenes import HALF, box, box_at, box_on, pendulum

from phyz_ros.diff import (
    AdjointRollout,
    CollisionMesh,
    ContactSetup,
    ConvexAdjointError,
    ConvexContactRollout,
    FinalStateObjective,
    GroundContact,
    RolloutError,
    adjoint_rollout_gradient,
    convex_adjoint_gradient,
    convex_rollout_objective,
    inertia_params,
)
from phyz_ros.errors import InputError, PhyzError

HEIGHT = FinalStateObjective(lambda q, v: q[2], lambda q, v: (np.eye(7)[2], None))
LANDING = 44  # the step in which a fall of 1 cm ends


def falling(steps=100, **fields):
    rollout = ConvexContactRollout(box(), box_at(0.01), np.zeros(6), np.zeros((steps, 6)))
    return replace(rollout, **{"contact": box_on(), **fields})


@pytest.mark.parametrize("call", [convex_rollout_objective, convex_adjoint_gradient])
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"softness": 0}, "singular"),
        ({"max_iterations": 1, "v0": [1, 0.5, 0, 0, 0, 9]}, "did not converge"),
    ],
)
def test_a_failed_solve_raises_with_its_step(call, fields, cause):
    with pytest.raises(ConvexAdjointError, match=f"at step {LANDING} .*{cause}") as raised:
        call(falling(**fields), HEIGHT)
    assert pickle.loads(pickle.dumps(raised.value)).step == LANDING


def test_too_many_touching_vertices_are_named():
    underside = np.random.default_rng(0).uniform(-0.1, 0.1, (200, 3)) * [1, 1, 0] - [0, 0, HALF[2]]
    with pytest.raises(ConvexAdjointError, match="more than 64 vertices"):
        falling(contact=box_on(vertices=underside), held=[True]).trajectory()


def test_a_rollout_that_diverges_says_so_and_recovers():
    start = box(), box_at(0.01, (0.1, 0.2, 0)), np.zeros(6), np.zeros((400, 6))
    rollout = AdjointRollout(*start, contact=box_on())
    before = adjoint_rollout_gradient(rollout, HEIGHT)
    rollout.v0 = np.full(6, 1e3)
    with pytest.raises(RolloutError, match="no longer finite"):
        rollout.trajectory()
    rollout.v0 = np.zeros(6)
    assert np.array_equal(adjoint_rollout_gradient(rollout, HEIGHT).inertias, before.inertias)


def test_fields_may_change_between_calls():
    rollout = falling()
    convex_adjoint_gradient(rollout, HEIGHT)
    changes = {"robot": box(5.0), "restitution": 0.5, "controls": np.ones((80, 6))}
    for name, value in changes.items():
        setattr(rollout, name, value)
    fresh = convex_adjoint_gradient(falling(**changes), HEIGHT)
    for used in rollout, rollout, pickle.loads(pickle.dumps(rollout)):
        assert np.array_equal(convex_adjoint_gradient(used, HEIGHT).controls, fresh.controls)


def test_no_steps_give_the_objectives_own_gradient():
    assert convex_adjoint_gradient(falling(0), HEIGHT).q0.tolist() == [0, 0, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"q0": np.zeros(7)}, "rotation"),
        ({"v0": np.zeros(7)}, r"v0 must have shape \(6,\)"),
        ({"controls": np.zeros(6)}, r"\(steps, 6\)"),
        ({"controls": np.full((3, 6), np.nan)}, "finite"),
        ({"dt": 0}, "dt must be"),
        ({"friction": -1}, "friction must be at least 0"),
        ({"restitution": 1.5}, "from 0 to 1"),
        ({"inertias": -np.ones((1, 10))}, "is a mass"),
        ({"held": [True, False]}, "held"),
        ({"contact": GroundContact()}, "ContactSetup"),
        ({"contact": box_on(vertices=[0, 0, 0])}, r"\(count, 3\)"),
        ({"contact": box_on(GroundContact(normal=(0, 0, 0)))}, "normal"),
        ({"contact": ContactSetup(GroundContact(), [CollisionMesh("bax")])}, "did you mean 'box'"),
        (
            {
                "robot": pendulum(),
                "contact": ContactSetup(GroundContact(), [CollisionMesh("stand")]),
            },
            "fixed to the world",
        ),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(PhyzError, match=message):
        falling(**fields).trajectory()


@pytest.mark.parametrize(
    ("objective", "message"),
    [
        (len, "FinalStateObjective"),
        (replace(HEIGHT, value=lambda q, v: np.nan), "value"),
        (replace(HEIGHT, gradient=None), "gradient must be a function"),
        (replace(HEIGHT, gradient=lambda q, v: q), "tuple"),
        (replace(HEIGHT, gradient=lambda q, v: (None, q)), "gradient in v"),
    ],
)
def test_bad_objectives_are_named(objective, message):
    with pytest.raises(InputError, match=message):
        convex_adjoint_gradient(falling(), objective)


def test_each_function_takes_its_own_kind_of_rollout():
    with pytest.raises(InputError, match="AdjointRollout"):
        adjoint_rollout_gradient(falling(), HEIGHT)


def test_a_pinocchio_model_is_not_taken_for_a_robot():
    with pytest.raises(InputError, match="must be a Robot"):
        inertia_params(box().model)


def test_memory_is_linear_in_the_steps():
    def peak(steps):
        rollout = falling(steps)
        convex_adjoint_gradient(rollout, HEIGHT)
        tracemalloc.start()
        convex_adjoint_gradient(rollout, HEIGHT)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(20_000) / peak(2_000) == pytest.approx(10, rel=0.1)
