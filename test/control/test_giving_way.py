"""A trunk gives way to a push that would topple the robot, and to nothing else."""

import numpy as np
import pytest

from phyz_ros import Controller, Jet
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop

STIFF = {"tasks.base.give_way": 1.0}
NO_STEPS = {"gait.recovery": False}


def pushed(preset, speed, overrides, seconds=4.0):
    push = {"simulation.push": [speed, 0.0, 0.0], "simulation.push_time": 1.1}
    loop = ClosedLoop(load_params(preset, push | overrides), "push")
    loop.run(seconds)
    return loop


@pytest.mark.parametrize(("preset", "speed"), [("g1", 0.48), ("talos", 0.42)])
def test_it_saves_a_robot_that_cannot_step_and_then_comes_upright(preset, speed):
    assert pushed(preset, speed, NO_STEPS | STIFF).failure
    loop = pushed(preset, speed, NO_STEPS, 5.0)
    assert not loop.failure
    assert loop.simulator.q[3:6] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("speed", "overrides"), [(0.25, NO_STEPS), (0.53, {})], ids=["mild", "met with a step"]
)
def test_other_pushes_leave_it_stiff(speed, overrides):
    ends = [pushed("g1", speed, overrides | more, 2.0).simulator.q for more in ({}, STIFF)]
    np.testing.assert_array_equal(*ends)


@pytest.mark.parametrize(
    ("asked", "stepped", "gives_way"),
    [(False, False, True), (True, False, False), (False, True, False)],
    ids=["pushed", "as fast as asked", "just after a step"],
)
def test_motion_that_a_planner_makes_is_no_peril(ideal, asked, stepped, gives_way):
    robot, torques = ideal("g1"), []
    fast = np.r_[0.5, robot.v[1:]]
    for controller in robot.controller, Controller.from_file("g1", STIFF):
        controller.update(0.0, robot.q, robot.v, [True, not stepped])
        controller.set_reference("com", Jet.from_list([robot.com, fast[:3] * asked]))
        torques.append(controller.update(0.1, robot.q, fast, [True, True]).torque)
    assert np.array_equal(*torques) != gives_way
