import numpy as np
import pytest

from phyz_ros.errors import PhyzError
from phyz_ros.model.configured import build_robot
from phyz_ros.params.loading import load_params
from phyz_ros.sim.posing import centre_of_mass, start_configuration
from phyz_ros.sim.scenarios import Script


def script(names, preset="go2", **world):
    params = load_params(preset, {f"simulation.{k}": v for k, v in world.items()})
    robot = build_robot(params)
    q = start_configuration(robot, params)
    return Script(names, params, robot, q), centre_of_mass(robot, q)


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_references_start_at_rest_and_are_their_own_derivatives(preset):
    targets, com = script("sway,lift,stand", preset, crouch=0.05, yaw_degrees=30.0)
    assert targets(0.0).com.data == pytest.approx(np.array([com, [0] * 3, [0] * 3]))
    h = 1e-5
    for t in np.arange(0.01, targets.duration, 0.05).tolist() + [6.0, 13.0]:
        before, now, after = (targets(t + dt).references for dt in (-h, 0, h))
        for name, jet in now.items():
            slope = (after[name].data - before[name].data)[:2] / (2 * h)
            assert slope == pytest.approx(jet.data[1:], abs=1e-3)


def test_sway_is_three_centimetres_to_the_robots_left():
    targets, com = script("sway", yaw_degrees=90.0)
    assert targets(2.5).com.value - com == pytest.approx([-0.03, 0, 0], abs=1e-9)


def test_lift_takes_each_foot_in_turn():
    targets, _ = script("lift")
    planned = [targets(3.6 + 7 * turn).contacts for turn in range(4)]
    assert np.array_equal(planned, ~np.eye(4, dtype=bool))


def test_a_misspelled_scenario_is_named():
    with pytest.raises(PhyzError, match="did you mean 'sway'"):
        script("stand,swya")


def test_press_names_a_force_task_on_an_unknown_contact():
    params = load_params("panda", {"tasks.press.contact": "tol"})
    robot = build_robot(params)
    with pytest.raises(PhyzError, match=r"tasks\.press\.contact.*did you mean 'tool'"):
        Script("press", params, robot, start_configuration(robot, params))
