"""The routines beside `Step.jacobians` agree with it."""

import gc
import sys
import weakref

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import assume, given
from mechanisms import headline_cases, random_state, welds
from random_trees import condition, random_robot, relative_error, scenes, seeded

from phyz_ros import Delassus, PhyzError, Step
from phyz_ros.diff import (
    directional_derivatives,
    finite_diff_jacobians,
    semi_implicit_step_jacobians,
    symbolic,
    symbolic_step_jacobians,
)

TOLERANCES = {
    symbolic_step_jacobians: 1e-9,
    finite_diff_jacobians: 1e-5,
    semi_implicit_step_jacobians: 1e-5,
}
BLOCKS = [f"d{x}next_d{y}" for x in "qv" for y in ("q", "v", "ctrl")]
each_routine = pytest.mark.parametrize("routine", TOLERANCES)


def small_step():
    robot = random_robot(2, 5, floating=True)
    return Step(robot, 0.01, welds("link6")), random_state(robot)


@each_routine
@pytest.mark.parametrize("case", headline_cases()[:5], ids=lambda case: case.name)
def test_each_block_agrees_on_legged_robots(routine, case):
    step, state = Step(case.robot, 1e-3, case.contacts), random_state(case.robot)
    ours, exact = routine(step, *state), step.jacobians(*state)
    for block in BLOCKS:
        assert relative_error(getattr(ours, block), getattr(exact, block)) < TOLERANCES[routine]


@each_routine
@seeded(25)
@given(scene=scenes(joints=(0, 8), most=2))
def test_each_agrees_on_random_trees(routine, scene):
    robot, contacts, active, state = scene
    assume(condition(Delassus(robot, scene.closed)(state[0])) < 1e4)
    step = Step(robot, 0.05, contacts)
    exact = step.jacobians(*state, active).matrix
    assert relative_error(routine(step, *state, active).matrix, exact) < TOLERANCES[routine]


@each_routine
def test_each_takes_rest_a_far_base_a_long_quaternion_and_batches(routine):
    step, (q, v, tau) = small_step()
    model, far = step.robot.model, np.r_[1e4, 1e4, 0, -2 * q[3:7], q[7:]]
    weight = pin.computeGeneralizedGravity(model, model.createData(), q)
    batch = [q, far.tolist()], [0 * v, v], [weight, tau]
    for active in [False], None:
        exact = step.jacobians(*batch, active).matrix
        assert relative_error(routine(step, *batch, active).matrix, exact) < TOLERANCES[routine]


@each_routine
def test_each_names_bad_input(routine):
    step, (q, v, tau) = small_step()
    with pytest.raises(PhyzError, match="tau must have shape"):
        routine(step, q, v, tau[6:])
    with pytest.raises(PhyzError, match="v.* must be finite"):
        routine(step, q, v * np.nan, tau)
    with pytest.raises(PhyzError, match="active"):
        routine(step, q, v, tau, [True, False])
    with pytest.raises(PhyzError, match="step must be a Step, not a Robot"):
        routine(step.robot, q, v, tau)


def test_a_difference_of_no_size_is_refused():
    step, state = small_step()
    with pytest.raises(PhyzError, match="eps"):
        finite_diff_jacobians(step, *state, eps=0)


def test_a_step_is_traced_once_and_its_trace_goes_with_it(monkeypatch):
    traces, trace = [], symbolic._trace
    monkeypatch.setattr(symbolic, "_trace", lambda *given: traces.append(1) or trace(*given))
    step, state = small_step()
    symbolic_step_jacobians(step, *state)
    symbolic_step_jacobians(step, *random_state(step.robot, 1), active=[True])
    assert len(traces) == 1
    alive = weakref.ref(step)
    del step
    gc.collect()
    assert alive() is None


def test_a_missing_casadi_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "casadi", None)
    step, state = small_step()
    with pytest.raises(PhyzError, match=r"phyz_ros\[symbolic\]"):
        symbolic_step_jacobians(step, *state)


def test_directional_derivatives_match_differences_along_each_direction():
    step, (q, v, tau) = small_step()
    model, directions = step.robot.model, np.random.default_rng(0).normal(size=(4, 3 * len(v)))

    def moved(dq, dv, dtau):
        return step(pin.integrate(model, q, dq), v + dv, tau + dtau)

    changes = directional_derivatives(step, q, v, tau, directions)
    for direction, change in zip(directions, changes, strict=True):
        (q0, v0), (q1, v1) = (moved(*np.split(size * direction, 3)) for size in (-1e-4, 1e-4))
        assert relative_error(change, np.r_[pin.difference(model, q0, q1), v1 - v0] / 2e-4) < 1e-5
    assert np.allclose(directional_derivatives(step, q, v, tau, directions[0]), changes[0])
    assert np.allclose(directional_derivatives(step, [q, q], v, tau, directions), [changes] * 2)
    with pytest.raises(PhyzError, match="directions must have shape"):
        directional_derivatives(step, q, v, tau, directions.T)
    with pytest.raises(PhyzError, match="step must be a Step"):
        directional_derivatives(step.robot, q, v, tau, directions)
