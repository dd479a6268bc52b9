import os
import subprocess
import sys

import numpy as np
import pinocchio as pin
import pytest
from runtime.rig import DT, Rig

from phyz_ros import Jet, PhyzError, Pipeline
from phyz_ros.params.flat import change, flatten, unflatten
from phyz_ros.runtime.oracle import Oracle

LEAP = Jet([[0.0, 0.0, 0.3], [0.0, 0.0, 0.0], [0.0, 0.0, 200.0]])


def running(**overrides):
    rig = Rig(overrides={name.replace("__", "."): value for name, value in overrides.items()})
    rig.step(30)
    assert rig.pipeline.state == "active"
    return rig


def assert_damps(rig):
    rig.velocity[:], rig.velocity[0] = 0.2, -0.2
    assert (np.sign(rig.step()) == -np.sign(rig.velocity)).all()


def test_it_is_silent_until_activated_and_a_standing_robot_is_active_at_once():
    rig = Rig(activate=False)
    assert rig.step(5) is None
    assert rig.pipeline.tick(rig.t) is None
    assert rig.pipeline.activate(rig.t)
    assert rig.step().any()
    assert rig.pipeline.state == "active"


def test_autostart_waits_for_the_inputs():
    rig = Rig(overrides={"autostart": True}, activate=False)
    rig.send_base = lambda: None
    assert rig.step(5) is None
    del rig.send_base
    assert rig.step().any()


def tilt(rig):
    rig.quaternion[:] = pin.Quaternion(
        pin.exp3(np.array([0.01 * (rig.t / DT - 30), 0, 0]))
    ).coeffs()


def lose_the_estimate(rig):
    q = rig.pipeline.controller.state.q
    rig.pipeline.estimator.steps = [lambda: q.fill(np.nan)]


SPOILERS = {
    "tilted": tilt,
    "orientation is not a number": lose_the_estimate,
    "'FL_thigh_joint' is too fast": lambda rig: rig.velocity.put(1, 45.0),
    "'FL_calf_joint' is past its limit": lambda rig: rig.position.put(2, -3.0),
    "'FL_foot' is closed but moved": lambda rig: rig.velocity.put(1, 4.0),
    "odom jumped": lambda rig: rig.base.put(0, 1.0),
    "odom is stale": lambda rig: setattr(rig, "send_base", lambda: None),
    "'FL_foot' is stale": lambda rig: setattr(rig, "send_contacts", lambda: None),
    "missed deadlines": lambda rig: setattr(rig, "t", rig.t + 0.02),
    "no cycle ran": lambda rig: setattr(rig, "t", rig.t + 0.2),
    "QP was unsolved": lambda rig: setattr(rig.pipeline.controller, "run", lambda: False),
    "ZeroDivisionError": lambda rig: setattr(rig.pipeline.controller, "run", lambda: 1 / 0),
    "IndexError": lambda rig: setattr(rig.pipeline.controller, "prepare", [].pop),
    "emergency stop": lambda rig: rig.pipeline.on_emergency_stop(rig.t, True),
    "watchdog": lambda rig: rig.pipeline.on_watchdog(rig.t, True),
}


@pytest.mark.parametrize("reason", SPOILERS)
def test_each_trip_latches_with_its_reason_and_damps(reason):
    rig = running()
    for _ in range(150):
        SPOILERS[reason](rig)
        rig.step()
        if rig.pipeline.state == "fault":
            break
    assert reason in rig.pipeline.reason
    assert_damps(rig)
    assert not rig.pipeline.activate(rig.t)
    assert rig.pipeline.state == "fault"


def test_occasional_gaps_bursts_and_unsolved_qps_do_not_trip():
    rig, random = running(), np.random.default_rng(0)
    run = rig.pipeline.controller.run
    rig.pipeline.controller.run = lambda: run() and random.random() > 0.03
    for gap in random.choice([DT, 0.0, 0.005, 0.03], 5000, p=[0.8, 0.1, 0.09, 0.01]):
        rig.step(dt=gap)
    assert rig.pipeline.state == "active"


def test_an_unsolved_qp_holds_the_torque_briefly_and_then_damps_past_the_rate_limit():
    rig = running()
    last = rig.step()
    rig.linear[0] = 1e6
    for _ in range(20):
        np.testing.assert_array_equal(rig.step(), last)
    assert not rig.step().any()
    assert "unsolved" in rig.pipeline.reason


def test_without_joint_states_ticks_trip_and_send_zero():
    rig = running()
    rig.velocity[:] = 0.1
    rig.step()
    rig.send_joints = lambda: False
    assert rig.step(45) is None
    assert not rig.step(10).any()
    assert "joint_states: joint 'FL_hip_joint' is stale" in rig.pipeline.reason


def test_a_reset_needs_the_button_released_and_forgets_the_old_references():
    rig = running()
    standing, pipeline = rig.step(), rig.pipeline
    pipeline.set_reference(rig.t, "com", Jet([[0.05, 0.0, 0.3]]))
    pipeline.plan_contacts(rig.t, [True, True, True, False])
    pipeline.on_emergency_stop(rig.t, True)
    assert not pipeline.reset(rig.t)
    pipeline.on_emergency_stop(rig.t, False)
    pipeline.set_reference(rig.t, "com", Jet([[0.05, 0.0, 0.3]]))
    rig.step(5)
    assert pipeline.state == "fault"
    assert pipeline.reset(rig.t)
    assert pipeline.state == "stopping"
    pipeline.activate(rig.t)
    np.testing.assert_allclose(rig.step(30), standing, atol=1e-6)


def test_a_fault_while_silent_stays_silent():
    rig = Rig(activate=False)
    rig.pipeline.on_emergency_stop(0.0, True)
    assert rig.step(5) is None
    assert rig.pipeline.state == "fault"


@pytest.mark.parametrize("fault", [False, True])
def test_a_stop_damps_until_the_timeout_then_sends_zero_and_falls_silent(fault):
    rig = running(safety__stop_timeout=0.5)
    if fault:
        rig.pipeline.trip(rig.t, "on purpose")
    rig.pipeline.deactivate(rig.t)
    for _ in range(495):
        rig.position += 2e-4
        assert_damps(rig)
    while rig.pipeline.sending:
        last = rig.step()
    assert not last.any()
    assert rig.step() is None
    assert rig.pipeline.state == ("fault" if fault else "inactive")


@pytest.mark.parametrize("reading", [1.0, 1000.0, -1.0])
def test_the_first_torque_is_the_measured_one_and_a_wrong_reading_cannot_kick(reading):
    needed, rig = running().step(), Rig()
    rig.send_joints = lambda: rig.pipeline.on_joint_states(
        rig.t, rig.names, rig.position, rig.velocity, reading * needed
    )
    step = np.inf if reading > 0 else 0.1 * rig.effort_limit
    np.testing.assert_allclose(rig.step(), np.clip(needed, -step, step), atol=1e-6)


def test_the_torques_rate_and_size_are_bounded():
    rig = running()
    torques = [rig.step()]
    rig.pipeline.set_reference(rig.t, "com", LEAP)
    torques += [rig.step() for _ in range(20)]
    assert np.abs(np.diff(torques, axis=0) / rig.effort_limit).max() == pytest.approx(0.1)
    assert np.abs(torques[-1] / rig.effort_limit).max() == pytest.approx(1.0, abs=1e-4)


def test_targets_follow_the_acceleration_stay_near_the_state_and_are_passive_when_safe():
    rig = running(output__mode="joint_state")
    rig.pipeline.set_reference(rig.t, "com", LEAP)
    rig.step(300)
    output, wanted = rig.output, rig.pipeline.controller.solution.acceleration[6:]
    assert (np.sign(output.velocity) == np.sign(wanted)).all()
    assert np.abs(output.velocity).max() == pytest.approx(1.0)
    assert np.abs(output.position - rig.position).max() == pytest.approx(0.05)
    rig.pipeline.trip(rig.t, "on purpose")
    rig.velocity[:] = 1.0
    assert not rig.step().any()
    assert not rig.output.velocity.any()
    np.testing.assert_array_equal(rig.output.position, rig.position)


def test_new_gains_take_over_with_no_step_in_the_torque():
    changes = {"tasks.com.kp": 400.0}
    rig, fresh = running(), Rig(overrides=changes)
    for each in rig, fresh:
        each.pipeline.set_reference(each.t, "com", Jet([[0.01, 0.0, 0.3]]))
    before, wanted = rig.step(30), fresh.step(30)
    rig.pipeline.retune(rig.t, change(rig.pipeline.params, changes))
    torques = [before] + [rig.step() for _ in range(2000)]
    assert np.abs(wanted - before).max() > 1
    assert np.abs(np.diff(torques, axis=0)).max() < 0.01 * np.abs(wanted - before).max()
    np.testing.assert_allclose(torques[-1], wanted, atol=1e-3)


@pytest.mark.parametrize(
    "wrong", [{"rate": 500.0}, {"joints.FL_hip_joint.lower_limit": 9.0}, {"tasks.com.axes": "xy"}]
)
def test_a_refused_retune_changes_nothing(wrong):
    rig = running()
    before, params = rig.step(), rig.pipeline.params
    other = Rig(overrides={"tasks.com.kp": 5.0}).pipeline.params
    with pytest.raises(PhyzError):
        rig.pipeline.retune(rig.t, unflatten({**flatten(other), **wrong}))
    assert rig.pipeline.params is params
    np.testing.assert_allclose(rig.step(), before, atol=1e-9)


def corrupt_the_check(monkeypatch):
    true = Oracle.delassus
    monkeypatch.setattr(Oracle, "delassus", lambda *arguments: 1.001 * true(*arguments))


def test_a_mismatch_with_pinocchio_refuses_to_start(monkeypatch):
    corrupt_the_check(monkeypatch)
    with pytest.raises(PhyzError, match="Pinocchio"):
        Pipeline.from_file("go2")


def test_a_mismatch_while_running_is_a_fault_within_a_second(monkeypatch):
    rig = running()
    corrupt_the_check(monkeypatch)
    rig.step(1000)
    assert "Pinocchio" in rig.pipeline.reason


def test_with_no_thread_variables_set_blas_gets_one_thread():
    code = (
        "import phyz_ros, threadpoolctl; phyz_ros.Pipeline.from_file('go2');"
        "print(max(pool['num_threads'] for pool in threadpoolctl.threadpool_info()))"
    )
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"1"
