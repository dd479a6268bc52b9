import numpy as np
import pytest

from phyz_ros import PhyzError, Robot

GO2 = "package://example-robot-data/robots/go2_description/urdf/go2.urdf"
MISTAKES = {
    "from_urdf": lambda _: Robot(GO2),
    "shape": lambda robot: robot.positions(np.zeros(robot.nv)),
    "offset": lambda robot: robot.frame("FL_foot", (0, 0)),
    "quaternion is zero": lambda robot: robot.configuration(np.zeros(12), np.zeros(7)),
}


@pytest.fixture(scope="module")
def robot():
    return Robot.from_urdf(GO2)


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistaken_argument_is_named(robot, message):
    with pytest.raises(PhyzError, match=message):
        MISTAKES[message](robot)


def test_positions_undo_a_configuration_given_as_a_list(robot):
    positions = np.linspace(-1, 1, 12)
    np.testing.assert_array_equal(robot.positions(list(robot.configuration(positions))), positions)
