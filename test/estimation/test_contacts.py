import numpy as np
import pytest
from runtime.rig import Rig

from phyz_ros import PhyzError
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop


def with_wrenches(**arguments):
    rig = Rig(overrides={"estimation.contacts": "wrenches"}, **arguments)
    rig.forces = np.full(4, 40.0)

    def send():
        for name, force in zip(rig.contacts, rig.forces, strict=True):
            rig.pipeline.on_wrench(rig.t, name, (0, 0, -force), (0, 0, 0))

    rig.send_contacts = send
    return rig


def test_wrenches_open_and_close_a_contact_with_hysteresis():
    rig = with_wrenches()
    weight, seen = 9.81 * rig.pipeline.robot.mass, []
    for share in 0.25, 0.045, 0.02, 0.045, 0.07:
        rig.forces[0] = share * weight
        rig.step(150)
        seen.append(rig.pipeline.controller.state.closed[0])
    assert seen == [1, 1, 0, 0, 1]


def test_a_hanging_robot_starts_with_its_feet_open():
    rig = with_wrenches()
    rig.forces[:] = 1.0
    rig.step()
    assert not rig.pipeline.controller.solution.contact_forces.any()
    rig.forces[:] = 40.0
    rig.step()
    assert rig.pipeline.controller.state.closed.all()


def test_the_feet_of_a_lying_robot_are_pressed_down_though_they_bear_little():
    rig = with_wrenches()
    rig.forces[:] = 4.0
    rig.step(30)
    assert rig.pipeline.controller.solution.contact_forces[:, 2].min() > 20
    rig.step(100)
    assert not rig.pipeline.controller.state.closed.any()


def test_the_plan_opens_a_contact_at_once_and_presses_a_late_foot_down_for_a_while():
    rig = Rig()
    closed = rig.pipeline.controller.state.closed
    rig.pipeline.plan_contacts(0.0, [True, True, True, False])
    rig.step()
    assert closed.tolist() == [1, 1, 1, 0]
    rig.closed[2:] = 0
    rig.pipeline.plan_contacts(rig.t, None)
    rig.step(40)
    assert closed.tolist() == [1, 1, 0, 1]
    rig.step(20)
    assert closed.tolist() == [1, 1, 0, 0]
    with pytest.raises(PhyzError, match="planned contacts"):
        rig.pipeline.plan_contacts(rig.t, [True])


@pytest.mark.parametrize(
    ("preset", "source", "effort"),
    [
        ("go2", "torques", True),
        ("g1", "torques", True),
        ("go2", "torques", False),
        ("g1", "wrenches", True),
        ("go2", "plan", True),
    ],
)
def test_a_foot_is_lifted_with_no_contact_states_and_the_forces_are_mujocos(preset, source, effort):
    sensors = ["odometry", "wrenches"] if source == "wrenches" else ["odometry"]
    overrides = {"estimation.contacts": source, "simulation.sensors": sensors}
    loop = ClosedLoop(load_params(preset, overrides), "lift")
    pipeline, simulator, errors, highest = loop.pipeline, loop.simulator, [], 0
    if not effort:
        take = pipeline.on_joint_states
        pipeline.on_joint_states = lambda *message: take(*message[:4])
    while loop.elapsed < 5.0 and not loop.failure:
        truth, highest = simulator.normal_forces, max(highest, simulator.clearances[0])
        loop.step()
        errors.append(pipeline.controller.state.normal_force - truth)
    assert loop.failure == ""
    assert highest > 0.03
    assert pipeline.controller.state.closed.all()
    if source != "plan":
        assert np.sqrt(np.mean(np.square(errors))) < 0.01 * 9.81 * pipeline.robot.mass
