import mujoco
import numpy as np
import pytest
from runtime.rig import Loop

from phyz_ros import Jet
from phyz_ros.model.configured import stance_configuration

NOISY = {"simulation.realistic": True, "estimation.base": "imu"}


@pytest.mark.parametrize("preset", ["go2", "g1", "talos"])
def test_a_standing_robot_is_taken_over_without_a_jerk(preset):
    loop = Loop(preset)
    start = loop.simulator.com
    for _ in loop.steps(0.5):
        assert loop.pipeline.state == "active"
        assert np.linalg.norm(loop.simulator.com - start) < 1e-3


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_a_crouching_robot_rises_gently_to_its_stance(preset):
    crouch = {"simulation.crouch": 0.15, "simulation.yaw_degrees": 120.0}
    loop = Loop(preset, {**NOISY, **crouch, "estimation.contacts": "torques"})
    pipeline, simulator, states = loop.pipeline, loop.simulator, []
    for _ in loop.steps(2.5):
        states.append(pipeline.state)
        assert np.abs(simulator.v[6:]).max() < 1.5
    assert list(dict.fromkeys(states)) == ["starting", "active"]
    stance = stance_configuration(pipeline.robot, pipeline.params)
    assert simulator.q[2] == pytest.approx(stance[2], abs=0.005)
    np.testing.assert_allclose(simulator.q[7:], stance[7:], atol=0.05)


def test_a_reference_waits_until_the_robot_has_risen():
    loop = Loop("go2", {"simulation.crouch": 0.1})
    loop.pipeline.set_reference(0.0, "com", Jet([[0.02, 0.0, 0.3]]))
    for _ in loop.steps(2.5):
        assert loop.pipeline.state == "active" or abs(loop.simulator.com[0]) < 0.005
    np.testing.assert_allclose(loop.simulator.com, [0.02, 0.0, 0.3], atol=0.003)


@pytest.mark.parametrize("preset", ["go2", "g1"])
@pytest.mark.parametrize("base", ["odometry", "imu", "legs"])
def test_feet_in_the_air_on_a_gantry_trip(preset, base):
    loop = Loop(preset, {"estimation.contacts": "plan", "estimation.base": base})
    model, data = loop.simulator.model, loop.simulator.data
    model.dof_armature[:6], data.qfrc_applied[:] = 1e9, 0
    data.qpos[2] += 0.5
    mujoco.mj_forward(model, data)
    fastest = max(np.abs(data.qvel[6:]).max() for _ in loop.steps(0.4 if base == "legs" else 0.1))
    assert loop.pipeline.state == "fault"
    assert base == "legs" or fastest < 12
    loop.run(2.5)
    assert np.abs(loop.simulator.v[6:18]).max() < 0.5


@pytest.mark.parametrize(
    ("preset", "trouble"),
    [
        ("go2", {"simulation.push": [1.0, 0.0, 0.0], "simulation.push_time": 0.3}),
        ("g1", {"simulation.push": [0.35, 0.0, 0.0], "simulation.push_time": 0.3}),
        ("g1", {"simulation.push": [0.6, 0.0, 0.0], "simulation.push_time": 0.3}),
        ("go2", {"actuation.delay": 0.02, "estimation.contacts": "torques"}),
        ("g1", {"actuation.delay": 0.02, "estimation.contacts": "wrenches"}),
        ("g1", {"simulation.noise.dropout": 0.2}),
        ("g1", {"inputs.velocity": "differentiate"}),
    ],
)
def test_pushes_delay_and_lost_messages_do_not_trip(preset, trouble):
    loop = Loop(preset, {**NOISY, **trouble})
    loop.run(1.5)
    assert (loop.pipeline.state, loop.simulator.fall) == ("active", "")


@pytest.mark.parametrize("delay", [0.0, 0.02])
def test_a_stop_lets_the_robot_sink_to_rest_and_ends_on_zero(delay):
    loop = Loop("go2", {"actuation.delay": delay, "simulation.realistic": True})
    loop.run(0.1)
    loop.pipeline.deactivate(loop.simulator.t)
    torques = loop.run(3.1)
    assert 300 < len(torques) < 3000
    assert not torques[-1].any()
    assert loop.pipeline.state == "inactive"


def test_the_same_calls_give_the_same_bits():
    overrides = {**NOISY, "estimation.contacts": "torques", "simulation.crouch": 0.05}
    first, second = (Loop("go2", overrides).run(1.2) for _ in range(2))
    assert first.tobytes() == second.tobytes()
