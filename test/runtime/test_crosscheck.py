import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import Controller
from phyz_ros.errors import CrossCheckError
from phyz_ros.model.configured import stance_configuration
from phyz_ros.runtime.crosscheck import CrossCheck


def standing(name, overrides=None):
    controller = Controller.from_file(name, overrides)
    q = stance_configuration(controller.robot, controller.params)
    return controller, CrossCheck(controller), q, np.linspace(-0.3, 0.3, controller.robot.nv)


@pytest.mark.parametrize("delay", [0.0, 0.02])
@pytest.mark.parametrize("name", ["go2", "g1", "talos"])
def test_the_presets_pass_on_random_and_live_states(name, delay):
    controller, check, q, v = standing(name, {"actuation.delay": delay})
    check.on_random_states()
    for k in range(80):
        controller.update(k * 1e-3, q, v, np.arange(len(controller.contacts)) >= (k > 5))
        check.on_live_state()
    assert 0 < check.largest_error < 1e-10


def test_a_corrupted_delassus_matrix_trips_it():
    controller, check, q, v = standing("g1")
    controller.problem.constraint.forks.meeting[1, 0] = -1  # drops the block between the feet
    with pytest.raises(CrossCheckError, match="Delassus matrix"):
        check.on_random_states()
    controller.update(0.0, q, v)
    with pytest.raises(CrossCheckError, match="Delassus matrix"):
        check.on_live_state()


def test_a_corrupted_step_jacobian_trips_it():
    controller, check, q, v = standing("go2")
    controller.compensation.model.step.derivatives.is_below[6, 7] = 0.0  # drops one entry
    with pytest.raises(CrossCheckError, match="step Jacobians"):
        check.on_random_states()


def test_a_link_that_is_one_gram_off_trips_it():
    controller, check, _, _ = standing("talos")
    controller.problem.tree.mass[9] += 1e-3
    with pytest.raises(CrossCheckError):
        check.on_random_states()


@pytest.mark.parametrize("name", ["go2", "g1", "talos", "solo12", "anymal_c"])
def test_straight_knees_never_trip_it(name):
    controller, check, _, v = standing(name)
    model, random = controller.robot.model, np.random.default_rng(0)
    for bend in [0.0, *np.logspace(-9, -1, 65)]:
        q = pin.integrate(model, pin.neutral(model), random.normal(0, bend, model.nv))
        controller.update(0.0, q, v * random.choice([0, 1]))
        check.on_live_state()
    assert check.largest_error > 0
