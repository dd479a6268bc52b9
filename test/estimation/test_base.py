"""The base's estimators in closed loop, against MuJoCo's truth, with realistic sensors."""

import numpy as np
import pinocchio as pin
import pytest
from estimation.stepping import trot, walk
from runtime.rig import Loop, Rig

from phyz_ros import PhyzError, Pipeline
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop

IMU = {"simulation.realistic": True, "estimation.base": "imu"}
RAW = {**IMU, "simulation.imu_orientation": False}


def rms(errors):
    return np.sqrt(np.mean(np.sum(np.square(errors), axis=1)))


def up(q):
    return pin.XYZQUATToSE3(q[:7]).rotation[2]


@pytest.mark.parametrize("preset", ["go2", "g1"])
@pytest.mark.parametrize(
    ("scenario", "sources", "bound"),
    [
        ("sway", IMU, 0.005),
        ("lift", RAW, 0.005),
        ("sway", {"simulation.realistic": True, "estimation.base": "legs"}, 0.03),
    ],
)
def test_sway_and_lift_on_the_estimate(preset, scenario, sources, bound):
    loop = ClosedLoop(load_params(preset, sources), scenario)
    errors = []
    while loop.elapsed < (5.0 if scenario == "lift" else 2.5) and not loop.failure:
        truth = loop.simulator.v
        loop.step()
        errors.append(loop.pipeline.controller.state.v[:3] - truth[:3])
    assert loop.failure == ""
    assert rms(errors) < bound
    assert loop.summary()["com_rms_mm"] < 5
    assert loop.pipeline.controller.state.closed.all()


@pytest.mark.parametrize(
    ("preset", "gait", "speed", "more"),
    [
        ("go2", trot, 1.0, {"stance.ramp_time": 0.02, "estimation.contacts": "plan"}),
        ("go2", trot, 1.0, {"stance.ramp_time": 0.02, "estimation.contacts": "torques"}),
        ("g1", walk, 0.3, {"inputs.imu_frame": "torso_link"}),
    ],
)
def test_the_filter_carries_a_gait_up_a_slope_without_a_trip(preset, gait, speed, more):
    loop = Loop(preset, {**RAW, **more, "simulation.slope_degrees": 5.0})
    simulator, state = loop.simulator, loop.pipeline.controller.state
    errors = [state.v[:3] - simulator.v[:3] for _ in gait(loop, speed, 3.5)]
    assert (loop.pipeline.state, simulator.fall) == ("active", "")
    assert simulator.q[0] > 1.8 * speed
    assert rms(errors) < 0.02
    assert np.abs(up(state.q) - up(simulator.q)).max() < 0.015


def test_the_gyros_bias_is_found():
    rig, bias = Rig(overrides={"estimation.base": "imu"}, activate=False), [0.01, -0.005, 0.008]
    rig.send_base = lambda: rig.pipeline.on_imu(rig.t, None, bias, (0, 0, 9.81))
    rig.step(5000)
    state = rig.pipeline.controller.state
    assert np.abs(state.v[3:6] / bias).max() < 0.15
    assert np.abs(state.q[3:5]).max() < 2e-3


@pytest.mark.parametrize("attitude", [(1, 0, 0, 0), None])
def test_a_robot_that_starts_exactly_upside_down_is_not_taken_for_upright(attitude):
    rig = Rig(overrides={"estimation.base": "imu"}, activate=False)
    rig.send_base = lambda: rig.pipeline.on_imu(rig.t, attitude, (0, 0, 0), (0, 0, -9.81))
    rig.step(10)
    assert up(rig.pipeline.controller.state.q) == pytest.approx([0, 0, -1], abs=1e-6)


@pytest.mark.parametrize("base", ["imu", "legs"])
def test_ball_feet_roll_and_an_imu_may_ride_on_a_moving_link(base):
    """The base slides forward over feet that roll without slipping, as Pinocchio has it."""
    overrides = {"estimation.base": base, "inputs.imu_frame": "FL_calf"}
    rig = Rig(overrides=overrides, activate=False)
    model, (q, v) = rig.pipeline.robot.model, rig.full_state
    data, frames = model.createData(), [model.getFrameId(name) for name in rig.contacts]
    imu, last = model.getFrameId("FL_calf"), np.zeros(3)
    for k in range(1000):
        pin.computeJointJacobians(model, data, q)
        pin.updateFramePlacements(model, data)
        feet = [pin.getFrameJacobian(model, data, f, pin.LOCAL_WORLD_ALIGNED) for f in frames]
        ground = np.vstack([J[:3] + pin.skew(np.array([0, 0, 0.022])) @ J[3:] for J in feet])
        v[0] = 0.2 * np.sin(np.pi * k / 1000) ** 2
        v[6:] = -np.linalg.solve(ground[:, 6:], ground[:, 0] * v[0])
        motion = pin.getFrameJacobian(model, data, imu, pin.LOCAL_WORLD_ALIGNED) @ v
        axes, felt = data.oMf[imu].rotation.T, (motion[:3] - last) / 1e-3 + [0, 0, 9.81]
        rig.pipeline.on_imu(rig.t + 1e-3, None, axes @ motion[3:], axes @ felt)
        rig.position, rig.velocity, last = q[7:], v[6:], motion[:3]
        rig.step()
        q = pin.integrate(model, q, 1e-3 * v)
    # Without the rolling, it would fall 6 mm short of these 100.
    np.testing.assert_allclose(rig.pipeline.controller.state.q[:7], q[:7], atol=1e-3)


def test_the_legs_alone_give_height_and_tilt_on_level_ground():
    loop = Loop("go2", {"simulation.slope_degrees": 10.0, "estimation.base": "legs"})
    seen = loop.simulator.ground.actInv(pin.XYZQUATToSE3(loop.simulator.q[:7]))
    loop.run(0.001)
    q = loop.pipeline.controller.state.q
    np.testing.assert_allclose(up(q), seen.rotation[2], atol=1e-3)
    assert q[2] == pytest.approx(seen.translation[2], abs=1e-3)


def test_an_unknown_imu_frame_is_named():
    with pytest.raises(PhyzError, match="imu_lnik"):
        Pipeline.from_file("go2", {"estimation.base": "imu", "inputs.imu_frame": "imu_lnik"})
