"""The fit, against what MuJoCo's robot really carried."""

from dataclasses import replace

import numpy as np
import pytest
from identify_runs import recorded

from phyz_ros.errors import PhyzError
from phyz_ros.model.configured import build_robot
from phyz_ros.offline.identify.identification import identify
from phyz_ros.offline.identify.prediction import Predictor
from phyz_ros.offline.identify.recording import read_recording
from phyz_ros.offline.identify.stretches import cut
from phyz_ros.offline.identify.unknowns import Unknowns
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop

GO2 = load_params("go2")
ROBOT = build_robot(GO2)
LOADS = {1.0: [-0.1, 0.05, 0.06], 4.0: [0.08, -0.04, 0.1]}


def carrying(mass):
    return {"payload.mass": mass, "payload.com": LOADS[mass]}


@pytest.fixture(scope="module")
def swaying(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    return {m: read_recording(recorded(folder / str(m), 20, carrying(m)), GO2) for m in LOADS}


def first(recording, seconds):
    arrays = {k: v[: 1000 * seconds].copy() for k, v in vars(recording).items() if k != "remarks"}
    return replace(recording, **arrays)


@pytest.mark.parametrize("mass", LOADS)
def test_a_payload_is_found_from_twenty_noisy_seconds(swaying, mass):
    result = identify(swaying[mass], GO2)
    assert result.added_mass.value == pytest.approx(mass, rel=0.03)
    assert {"payload.com.x", "payload.com.y"} <= set(result.determined)
    assert result.overlay["payload.com"][:2] == pytest.approx(LOADS[mass][:2], abs=0.01)
    assert max(result.error_after, result.error_overlay) < result.error_before / 3
    truth = dict(zip(["mass", "com.x", "com.y", "com.z"], [mass, *LOADS[mass]], strict=True))
    for name, (value, error) in result.determined.items():
        assert abs(value - truth.get(name.removeprefix("payload."), 0)) < 3 * error, name
    assert ("payload.com.z" in result.not_determined) == (mass == 1)


def test_the_overlay_lowers_the_tracking_error_without_the_disturbance_estimate(tmp_path):
    world = {"simulation.payload": 2.0, "compensation.disturbance": False}
    result = identify(read_recording(recorded(tmp_path / "bag", 4, world), GO2), GO2)
    result.write(tmp_path / "fit.yaml")
    before, after = (
        ClosedLoop(load_params(files, world), "sway").run(3)["com_rms_mm"]
        for files in (["go2"], ["go2", tmp_path / "fit.yaml"])
    )
    assert after < before / 10
    with pytest.raises(FileExistsError):
        result.write(tmp_path / "fit.yaml")


def test_joint_friction_is_found_and_not_taken_for_mass(tmp_path):
    world = {"simulation.payload": 2.0, "simulation.joint_friction": 0.02}
    bag = recorded(tmp_path / "bag", 20, world, "sway,lift")
    result = identify(read_recording(bag, GO2), GO2)
    assert result.added_mass.value == pytest.approx(2.0, rel=0.03)
    truth = zip(ROBOT.joint_names, 0.02 * ROBOT.effort_limit, strict=True)
    truth = {f"joints.{name}.friction": value for name, value in truth}
    found = {name: result.overlay[name] for name in truth if name in result.overlay}
    assert len(found) >= 4
    assert found == pytest.approx({name: truth[name] for name in found}, rel=0.25)


def test_a_links_inertia_takes_up_the_payload(swaying, tmp_path):
    result = identify(first(swaying[4.0], 6), GO2, ["base"], friction=False)
    result.write(tmp_path / "fit.yaml")
    found = build_robot(load_params(["go2", tmp_path / "fit.yaml"])).model.inertias[1]
    true = build_robot(load_params("go2", carrying(4.0))).model.inertias[1]
    assert result.added_mass.value == pytest.approx(4.0, rel=0.03)
    assert found.lever[:2] == pytest.approx(true.lever[:2], abs=0.003)
    assert "links.base.inertia.zz" in result.not_determined  # swaying does not turn it
    assert not any(name.startswith("joints") for name in [*result.overlay, *result.not_determined])


def test_links_that_move_as_one_have_only_their_sum_determined(swaying):
    result = identify(first(swaying[4.0], 6), GO2, ["base", "imu"], friction=False)
    assert result.added_mass.value == pytest.approx(4.0, rel=0.03)
    assert not result.overlay


def test_a_payload_that_the_parameters_have_wrong_is_replaced(swaying):
    result = identify(first(swaying[1.0], 6), load_params("go2", carrying(4.0)))
    assert result.overlay["payload.mass"] == pytest.approx(1.0, rel=0.03)


def test_a_robot_lighter_than_its_urdf_is_not_given_a_payload_of_zero(swaying):
    result = identify(first(swaying[1.0], 6), load_params("go2", {"links.base.mass": 10.0}))
    assert result.added_mass is None
    assert "payload.mass" not in result.overlay
    assert any("--links" in remark for remark in result.remarks)


def test_gaps_outliers_flipped_quaternions_and_a_late_clock_do_no_harm(swaying):
    recording = first(swaying[4.0], 8)
    recording.torque[1000:1200] = np.nan
    recording.torque[3000:3300] += 5
    recording.q[::3, 3:7] *= -1
    recording.q[:, :3] += 1e4
    recording.t += 1.8e9 + (np.arange(len(recording.t)) > 5000)
    assert identify(recording, GO2).added_mass.value == pytest.approx(4.0, rel=0.03)


@pytest.mark.parametrize("share", [0.0, 0.5])
def test_a_robot_that_something_else_holds_up_is_not_determined(swaying, share):
    recording = first(swaying[1.0], 4)
    recording.torque *= share
    result = identify(recording, GO2)
    assert result.added_mass is None
    assert not result.overlay


def test_every_point_of_the_search_is_a_body_that_could_exist():
    unknowns, random = Unknowns(ROBOT, GO2, ["FL_calf"], np.ones(12)), np.random.default_rng(0)
    for _ in range(50):
        values = unknowns.values(np.maximum(3 * random.normal(size=58), unknowns.lower))
        xx, yy, zz, xy, xz, yz = values[4:10]
        small, middle, large = np.linalg.eigvalsh([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        assert min(values[0], small, small + middle - large) > 0


def test_the_jacobian_of_the_errors_matches_differences(swaying):
    unknowns = Unknowns(ROBOT, GO2, ["base", "FL_calf"], ROBOT.effort_limit)
    predictor = Predictor(ROBOT, GO2, unknowns)
    stretches = cut(first(swaying[1.0], 1), ROBOT, GO2, ROBOT.effort_limit)[:3]
    x, direction = np.random.default_rng(0).uniform(0, 0.02, (2, len(unknowns.given)))
    ahead, behind = (
        np.concatenate(predictor.errors(stretches, unknowns.values(x + step * direction)))
        for step in (1e-4, -1e-4)
    )
    jacobian = predictor.jacobian(stretches, x, np.zeros((3, 12)))[0]
    assert jacobian @ direction == pytest.approx((ahead - behind) / 2e-4, rel=1e-5, abs=1e-7)


def test_bad_arrays_and_names_are_refused(swaying):
    recording = first(swaying[1.0], 1)
    with pytest.raises(PhyzError, match="times that rise"):
        identify(replace(recording, t=recording.t[::-1]), GO2)
    with pytest.raises(PhyzError, match="torque must have shape"):
        identify(replace(recording, torque=recording.v), GO2)
    with pytest.raises(PhyzError, match="did you mean 'base'"):
        identify(recording, GO2, ["bass"])
