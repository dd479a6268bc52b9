import numpy as np
import pinocchio as pin
import pytest
from scipy.optimize import nnls

from phyz_ros.compiled import zeros
from phyz_ros.motion import rotations
from phyz_ros.motion.support import Support, fit_slope, nearest, wrap
from phyz_ros.motion.swing import steer
from phyz_ros.spatial import rotation_between, vector


def support(points):
    s = Support(len(points))
    s.points[: len(points)], s.count = [vector(*point) for point in points], len(points)
    wrap(s)
    return s


@pytest.mark.parametrize("count", [1, 2, 3, 4, 8])
def test_the_nearest_point_of_a_polygon_is_the_best_convex_combination(count):
    random = np.random.default_rng(count)
    for _ in range(40):
        points = random.integers(-2, 3, (count, 3)) / 4  # on a grid: repeated, and in line
        point = random.normal(0, 0.5, 2)
        weights, _ = nnls(np.vstack([points.T[:2], [1e5] * count]), np.r_[point, 1e5])
        found = nearest(support(points), vector(*point, 0.0))
        assert found[:2] == pytest.approx(weights @ points[:, :2], abs=1e-6)


def test_the_slope_is_fitted_only_where_the_points_tell_it():
    def fitted(places):
        return fit_slope(support([(x, y, 3 + 0.1 * x - 0.2 * y) for x, y in places]))[:2]

    assert fitted([(0, 0), (0.4, 0), (0.5, 0.3), (0, 0.3)]) == pytest.approx([0.1, -0.2], abs=1e-3)
    assert fitted([(0, 0), (0, 0.3)]) == pytest.approx([0, -0.2], abs=1e-3)


def test_rotations_agree_with_pinocchio_half_turns_included():
    random = np.random.default_rng(0)
    for a in [*random.normal(0, 1.5, (50, 3)), *np.pi * np.eye(3), np.zeros(3)]:
        b = random.normal(size=3)
        axes = np.array([vector(*axis) for axis in pin.exp3(a).T])
        q = rotations.compose(rotations.exp(vector(*b)), rotations.orientation(axes, np.eye(3)))
        expected = pin.exp3(b) @ pin.exp3(a)
        assert pin.exp3(rotations.log(q)[:3]) == pytest.approx(expected)
        assert rotations.rotate(rotations.inverse(q), vector(*b))[:3] == pytest.approx(b @ expected)


@pytest.mark.parametrize("angle", [0.0, 1e-9, 1.0, 2.6, 2.8, np.pi - 1e-6, np.pi - 1e-13, np.pi])
def test_the_rotation_between_two_frames_is_right_up_to_half_a_turn(angle):
    random = np.random.default_rng(0)
    for axis in [*np.eye(3), *random.normal(size=(30, 3))]:
        turned = pin.exp3(angle * axis / np.linalg.norm(axis))
        for start in np.eye(3), pin.exp3(random.normal(size=3)):
            frames = (
                np.array([vector(*column) for column in R.T]) for R in (start, turned @ start)
            )
            found = rotation_between(*frames)[:3]
            assert np.linalg.norm(found) == pytest.approx(angle, abs=1e-12)
            assert pin.exp3(found) == pytest.approx(turned, abs=1e-12)


def test_a_swing_steered_each_cycle_is_the_minimum_jerk_path():
    jet, dt = zeros(3, 8), 0.01
    for k in range(30):
        steer(jet, vector(1.0, 0.0, 0.0), 1 - k * dt, dt)
    polynomial = np.polynomial.Polynomial([0, 0, 0, 10, -15, 6])
    assert jet[:, 0] == pytest.approx([polynomial.deriv(k)(0.3) for k in range(3)])
