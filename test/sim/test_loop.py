import os
from pathlib import Path

import numpy as np
import pytest
from made_up_robots import crawler, walker

from phyz_ros.model.configured import stance_configuration
from phyz_ros.offline.init.guess import draft_parameters
from phyz_ros.offline.init.options import Options
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop

PRESETS = ["go2", "g1", "talos"]
AT_TWO_HEADINGS = [(preset, yaw) for preset in PRESETS for yaw in (0.0, 90.0)]
CASES = [*AT_TWO_HEADINGS, ("anymal_c", 0.0), ("solo12", 0.0)]


def closed_loop(preset, scenario, more=None, **world):
    overrides = {f"simulation.{name}": value for name, value in world.items()}
    return ClosedLoop(load_params(preset, overrides | (more or {})), scenario)


def trace(loop, read, seconds=None):
    """Run without a failure. Gives the figures, and what `read` saw of the truth at each step."""
    seen = []
    figures = loop.run(seconds, [lambda loop: seen.append(read(loop.simulator))])
    assert not loop.failure
    assert not figures["fell"]
    return figures, np.array(seen)


@pytest.mark.parametrize(("preset", "yaw"), CASES)
def test_it_stands_still(preset, yaw):
    figures, com = trace(closed_loop(preset, "stand", yaw_degrees=yaw), lambda s: s.com, 3.0)
    assert figures["cycles"] == 3000
    assert figures["com_rms_mm"] < 1
    assert figures["mean_speed"] < 1e-3
    assert np.ptp(com[1000:], axis=0).max() < 1e-3


@pytest.mark.parametrize(("preset", "yaw"), CASES)
def test_it_sways_three_centimetres_at_half_a_hertz_within_a_millimetre(preset, yaw):
    figures, com = trace(closed_loop(preset, "sway", yaw_degrees=yaw), lambda s: s.com, 5.0)
    t, left = np.arange(1, 5001) / 1000, [-np.sin(np.radians(yaw)), np.cos(np.radians(yaw)), 0]
    error = (com - com[0] - np.outer(0.03 * np.sin(np.pi * t), left))[1000:]
    assert figures["com_rms_mm"] < 1
    assert figures["com_rms_mm"] == pytest.approx(1e3 * np.sqrt((error**2).sum(1).mean()), abs=0.5)


@pytest.mark.parametrize(("preset", "yaw"), CASES)
def test_a_foot_leaves_the_ground_and_comes_back_to_its_place(preset, yaw):
    loop = closed_loop(preset, "lift", yaw_degrees=yaw)
    places = loop.simulator.contact_positions
    figures, seen = trace(loop, lambda s: [s.clearances, s.normal_forces])
    clearances, forces = seen[:, 0], seen[:, 1]
    assert clearances[3600, 0] > 0.04
    assert (forces[3200:4100, 0] == 0).all()
    assert clearances[:, 1:].max() < 1e-3
    assert forces[-1].min() > 0.15 * forces[-1].sum()
    assert loop.simulator.contact_positions == pytest.approx(places, abs=0.01)
    assert figures["com_rms_mm"] < 2


@pytest.mark.parametrize("preset", PRESETS)
def test_it_rises_from_a_crouch(preset):
    loop = closed_loop(preset, "stand", crouch=0.12)
    _, heights = trace(loop, lambda s: s.q[2], 1.5)
    upright = stance_configuration(loop.simulator.robot, loop.simulator.params)[2]
    assert heights[[0, -1]] == pytest.approx([upright - 0.12, upright], abs=0.005)


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_it_sways_on_a_slope_with_a_payload_noise_friction_and_delay(preset):
    world = {"slope_degrees": 5.0, "payload": 1.0, "joint_friction": 0.005, "delay": 0.002}
    figures, _ = trace(closed_loop(preset, "sway", realistic=True, **world), lambda s: 0, 3.0)
    assert figures["com_rms_mm"] < 15


@pytest.mark.parametrize("preset", ["anymal_c", "solo12"])
def test_a_foot_lands_although_the_estimate_is_noisy(preset):
    figures, _ = trace(closed_loop(preset, "lift", realistic=True), lambda s: 0)
    assert figures["com_rms_mm"] < 2


def test_the_arm_presses_with_the_commanded_force():
    loop = closed_loop("panda", "press")
    _, forces = trace(loop, lambda s: s.normal_forces[0])
    assert forces[1000:2400] == pytest.approx(10, abs=0.2)
    assert forces[3500:] == pytest.approx(20, abs=0.2)


def test_a_run_repeats_bit_for_bit_with_its_seed():
    loops = [closed_loop("go2", "sway", realistic=True, seed=seed) for seed in (1, 1, 2)]
    first, again, other = (trace(loop, lambda s: s.q, 0.5)[1] for loop in loops)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_hard_push_ends_the_run_with_its_reason():
    loop = closed_loop("g1", "stand", push=[0.0, 3.0, 0.0], push_time=0.2)
    assert loop.run()["seconds"] < 2
    assert loop.failure


def test_a_controller_that_lacks_an_input_says_which():
    loop = closed_loop("go2", "stand", sensors=["contact_states"])
    assert loop.run()["cycles"] == 0
    assert "did not start" in loop.failure
    assert "odom" in loop.failure


@pytest.mark.parametrize(
    "urdf",
    [crawler(3), crawler(scale=0.4, effort=3), walker(toes=True), walker(turned_feet=True)],
    ids=["six legs", "tiny", "toes", "turned feet"],
)
def test_a_robot_never_seen_sways_on_the_file_that_init_writes(urdf, tmp_path):
    (tmp_path / "robot.urdf").write_text(urdf)
    draft = draft_parameters(str(tmp_path / "robot.urdf"), Options(), {})
    draft.write(tmp_path / "robot.yaml", force=False)
    figures, _ = trace(closed_loop(tmp_path / "robot.yaml", "sway"), lambda s: 0, 3.0)
    assert figures["com_rms_mm"] < 2


@pytest.mark.skipif("PHYZ_TEST_DATA" not in os.environ, reason="PHYZ_TEST_DATA is not set")
@pytest.mark.parametrize("urdf", ["atlas/atlas_minimal_contact.urdf", "spot/spot.urdf"])
def test_a_public_urdf_without_its_meshes_sways_on_the_file_that_init_writes(urdf, tmp_path):
    draft = draft_parameters(str(Path(os.environ["PHYZ_TEST_DATA"], "urdf", urdf)), Options(), {})
    draft.write(tmp_path / "robot.yaml", force=False)
    figures, _ = trace(closed_loop(tmp_path / "robot.yaml", "sway"), lambda s: 0, 3.0)
    assert figures["com_rms_mm"] < 1
