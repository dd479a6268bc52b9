"""The algorithms that PV-OSIMr is compared with, and the order of its operation count."""

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import assume, given
from mechanisms import add_link, branched, headline_cases, welds
from random_trees import relative_error, scenes, seeded
from rivals import ALGORITHMS, Work, by_efpa, by_pv_osim, by_pv_osimr, operations

from phyz_ros import Robot
from phyz_ros.compiled import bind
from phyz_ros.runtime.oracle import Oracle


@pytest.mark.parametrize("name", ALGORITHMS)
@seeded(40)
@given(scene=scenes(depth_first=True))
def test_each_algorithm_matches_the_oracle(name, scene):
    robot, contacts, _, (q, _, _) = scene
    assume(contacts)
    expected = Oracle(robot, contacts, 1e-3).delassus(q, np.ones(len(contacts)))
    run, W = bind(ALGORITHMS[name], Work(robot, contacts)), np.full_like(expected, np.nan)
    for _ in range(2):
        run(q, W)
        assert relative_error(W, expected) < 1e-10


def test_the_count_is_linear_in_the_joints_up_to_a_thousand():
    cases = [branched(stem, 2) for stem in (12, 112, 972)]
    assert len(cases[-1].robot.joint_names) == 1000
    few, more, most = (operations(by_pv_osimr, *case[1:]) for case in cases)
    assert (most - more) / 860 == pytest.approx((more - few) / 100, rel=1e-3)


def broom(depth, bristles):
    """50 joints: 10 bristles at the end of a handle this long, and the rest on an idle chain."""
    model, random = pin.Model(), np.random.default_rng(0)
    add_link(model, 0, pin.JointModelFreeFlyer(), random)
    for length in 40 - depth, depth:
        end = 1
        for _ in range(length):
            end = add_link(model, end, pin.JointModelRZ(), random)
    ends = [f"link{add_link(model, end, pin.JointModelRZ(), random)}" for _ in range(10)]
    return Robot(model), welds(*ends[:bristles])


def test_depth_costs_the_same_however_many_rows_it_carries():
    def cost_of_depth(algorithm, bristles):
        deep, shallow = (operations(algorithm, *broom(depth, bristles)) for depth in (35, 5))
        return deep - shallow

    assert cost_of_depth(by_pv_osimr, 10) == cost_of_depth(by_pv_osimr, 2)
    for rival in by_efpa, by_pv_osim:
        assert cost_of_depth(rival, 10) > 4 * cost_of_depth(rival, 2)


def test_the_count_is_quadratic_in_the_rows():
    counts = [operations(by_pv_osimr, *broom(5, bristles)) for bristles in (2, 4, 6, 8)]
    assert np.diff(counts, 2)[0] > 0
    assert np.diff(counts, 3) == 0


def test_pv_osimr_equals_pv_osim_on_foot_welds_and_beats_it_on_foot_points():
    _, points, welded, *_ = (case[1:] for case in headline_cases())
    assert operations(by_pv_osimr, *welded) == pytest.approx(operations(by_pv_osim, *welded), 1e-3)
    assert operations(by_pv_osimr, *points) < 0.95 * operations(by_pv_osim, *points)
