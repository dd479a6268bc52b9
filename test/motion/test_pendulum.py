import numpy as np
import pytest
from scipy.integrate import solve_ivp

from phyz_ros import Jet, PhyzError
from phyz_ros.motion.pendulum import Pendulum

HEIGHT, MASS, G = 0.8, 30.0, 9.81


def path(t, order=4):
    """The jet of c(t) = (0.3 t + 0.02 sin 5t, 0.05 cos 3t)."""
    data = np.array(
        [
            [
                0.02 * 5**k * np.sin(5 * t + k * np.pi / 2),
                0.05 * 3**k * np.cos(3 * t + k * np.pi / 2),
            ]
            for k in range(order + 1)
        ]
    )
    data[:2, 0] += 0.3 * t, 0.3
    return Jet(data)


def flat(t):
    return Pendulum(HEIGHT, MASS).flat_to_state(path(t))


@pytest.mark.parametrize(
    "acceleration",
    [
        lambda t, c: G / HEIGHT * (c - flat(t).zmp.value),
        lambda t, c: flat(t).ground_force.value[:2] / MASS,
    ],
    ids=["zmp", "force"],
)
def test_its_inputs_integrate_to_the_flat_output(acceleration):
    def dynamics(t, x):
        return np.r_[x[2:], acceleration(t, x[:2])]

    end = solve_ivp(dynamics, (0, 1.5), flat(0.0).state.value, rtol=1e-11, atol=1e-13).y[:, -1]
    assert end == pytest.approx(path(1.5, 1).data.ravel(), abs=1e-7)


def test_the_force_carries_the_weight_and_points_from_the_zmp_to_the_mass():
    state = flat(0.4)
    arm = np.r_[path(0.4).value - state.zmp.value, HEIGHT]
    assert state.ground_force.value[2] == pytest.approx(MASS * G)
    assert np.cross(arm, state.ground_force.value) == pytest.approx(0, abs=1e-12)


def test_a_zmp_held_at_the_capture_point_brings_it_to_rest():
    state = flat(0.3)
    point = state.capture_point.value

    def dynamics(t, x):
        return np.r_[x[2:], G / HEIGHT * (x[:2] - point)]

    end = solve_ivp(dynamics, (0, 2.5), state.state.value, rtol=1e-12, atol=1e-14).y[:, -1]
    assert end == pytest.approx(np.r_[point, 0, 0], abs=1e-4)


def test_every_output_is_a_jet():
    h = 1e-6
    for before, now, after in zip(flat(0.7 - h), flat(0.7), flat(0.7 + h), strict=True):
        assert (after.data - before.data)[:-1] / (2 * h) == pytest.approx(now.data[1:], abs=1e-5)


def test_prolongation_inverts_the_map():
    com = Pendulum(HEIGHT).prolong(path(0.2, 1), flat(0.2).zmp)
    assert com.data == pytest.approx(path(0.2).data)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Pendulum(0.0),
        lambda: Pendulum("1"),
        lambda: Pendulum(1.0).flat_to_state(path(0.0).data),
        lambda: Pendulum(1.0).prolong(path(0.0), np.zeros(2)),
        lambda: Pendulum(1.0, mass=np.nan),
        lambda: Pendulum(1.0).flat_to_state(path(0.0, 1)),
        lambda: Pendulum(1.0).flat_to_state(Jet.zeros(2, 3)),
        lambda: Pendulum(1.0).prolong(path(0.0), Jet.zeros(0, 3)),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(PhyzError):
        call()
