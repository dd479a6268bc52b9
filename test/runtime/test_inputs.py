import numpy as np
import pinocchio as pin
import pytest
from runtime.rig import DT, Rig

from phyz_ros import Controller, PhyzError, Pipeline
from phyz_ros.params.flat import unflatten


def moving(**arguments):
    rig = Rig(**arguments)
    rig.velocity[:] = 0.05 * np.sin(np.arange(len(rig.names)))
    rig.linear[:], rig.angular[:] = (0.03, -0.02, 0.01), (0.02, 0.05, -0.04)
    return rig


@pytest.fixture(scope="module")
def expected():
    return moving().step(30)


def test_the_torque_is_the_controllers_once_the_rate_limit_has_let_it_through(expected):
    controller, state = Controller.from_file("go2"), moving().full_state
    for k in range(30):
        command = controller.update(DT * (k + 1), *state)
    np.testing.assert_allclose(expected, command.torque, atol=1e-9)


def test_shuffled_and_extra_names_give_the_same_torques(expected):
    rig, random = moving(), np.random.default_rng(0)

    def send():
        order = random.permutation(13)
        names = [(*rig.names, "gripper")[k] for k in order]
        fields = (np.r_[field, np.nan][order].tolist() for field in (rig.position, rig.velocity))
        return rig.pipeline.on_joint_states(rig.t, names, *fields)

    rig.send_joints = send
    np.testing.assert_array_equal(rig.step(30), expected)


@pytest.mark.parametrize("effort", [(), np.full(12, np.nan), np.ones(5)])
def test_an_unusable_effort_is_ignored(expected, effort):
    rig = moving()
    rig.send_joints = lambda: rig.pipeline.on_joint_states(
        rig.t, rig.names, rig.position, rig.velocity, effort
    )
    np.testing.assert_array_equal(rig.step(30), expected)


@pytest.mark.parametrize("velocity", [(), np.full(12, np.nan)])
def test_a_missing_velocity_is_named_and_nothing_is_sent(velocity):
    rig = Rig()
    rig.velocity = velocity
    assert rig.step(5) is None
    assert "'FL_hip_joint' has no finite velocity" in rig.pipeline.missing_inputs(rig.t)[0]
    assert "differentiate" in rig.pipeline.reason


@pytest.mark.parametrize(
    "field", ["position", "velocity", "base", "quaternion", "linear", "closed"]
)
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e300])
def test_a_number_that_is_not_finite_trips_and_never_reaches_the_qp(field, value):
    rig = Rig()
    rig.step(5)
    getattr(rig, field)[2] = value
    rig.step()
    state = rig.pipeline.controller.state
    assert rig.pipeline.state == "fault"
    assert {"position": "FL_calf", "velocity": "FL_calf", "closed": "RL_foot"}.get(
        field, "odom"
    ) in rig.pipeline.reason
    assert np.abs(np.r_[state.q, state.v]).max() < 10


def two_publishers():
    rig = Rig("g1")
    rig.arms_alive, rig.cycles = True, 0

    def part(joints):
        fields = rig.names[joints], rig.position[joints], rig.velocity[joints]
        return rig.pipeline.on_joint_states(rig.t, *fields)

    def send():
        if rig.arms_alive and round(rig.t / DT) % 10 == 5:
            rig.cycles += part(slice(15, None))
        rig.cycles += part(slice(15))
        return True

    rig.send_joints = send
    return rig


def test_publishers_at_different_rates_are_merged_into_one_cycle_a_period():
    rig = two_publishers()
    np.testing.assert_allclose(rig.step(100), Rig("g1").step(100), atol=1e-6)
    assert rig.cycles == 100


def test_when_the_arms_stop_they_are_named_and_get_no_torque_while_the_legs_are_damped():
    rig = two_publishers()
    rig.step(100)
    rig.arms_alive = False
    rig.velocity[:] = 0.01
    rig.step(40)
    assert rig.pipeline.state == "active"
    torque = rig.step(20)
    assert "'left_shoulder_pitch_joint' is stale" in rig.pipeline.reason
    assert "hip" not in rig.pipeline.reason
    assert (torque[:15] < 0).all()
    assert not torque[15:].any()


@pytest.mark.parametrize(
    "stamp",
    [
        lambda t: t,
        lambda t: None,
        lambda t: 0.0,
        lambda t: np.nan,
        lambda t: t - 30 * (t > 0.05),
        lambda t: t + 30 * (t > 0.05),
        lambda t: min(t, 0.05),
    ],
)
def test_velocity_is_differentiated_without_a_spike_whatever_the_stamps_do(stamp):
    rig = Rig(overrides={"inputs.velocity": "differentiate"})
    rig.send_joints = lambda: rig.pipeline.on_joint_states(
        rig.t, rig.names, rig.position + 0.1 * rig.t, (), (), stamp(rig.t)
    )
    rig.step(30)
    for _ in range(50):
        rig.step()
        np.testing.assert_allclose(rig.pipeline.controller.state.v[6:], 0.1, rtol=1e-3)
    assert rig.pipeline.state == "active"


def test_good_stamps_undo_the_jitter_of_the_receive_time():
    rig = Rig(overrides={"inputs.velocity": "differentiate"}, activate=False)
    for k, late in enumerate(np.random.default_rng(0).uniform(0, 9e-4, 50)):
        rig.pipeline.on_joint_states(
            k * DT + late, rig.names, rig.position + k * DT, (), (), k * DT
        )
    np.testing.assert_allclose(rig.pipeline.channels.measured.velocity, 1.0, rtol=1e-6)


def test_a_clock_that_is_set_back_changes_nothing_and_timeouts_still_work(expected):
    rig = moving()
    rig.step(15)
    rig.t -= 30
    np.testing.assert_allclose(rig.step(15), expected, atol=1e-9)
    rig.t -= 30
    rig.send_joints = lambda: False
    rig.step(60)
    assert "is stale" in rig.pipeline.reason


@pytest.mark.parametrize("twist_frame", ["child", "world"])
@pytest.mark.parametrize("scale", [1.0, -1.0, 1.02])
def test_place_heading_and_conventions_do_not_change_the_torques(expected, twist_frame, scale):
    rig = moving(overrides={"inputs.twist_frame": twist_frame})
    yaw = pin.rpy.rpyToMatrix(0, 0, np.pi / 2)
    rig.base[:2] += 1e4
    rig.quaternion = scale * pin.Quaternion(yaw).coeffs()
    if twist_frame == "world":
        rig.linear, rig.angular = yaw @ rig.linear, yaw @ rig.angular
    np.testing.assert_allclose(rig.step(30), expected, atol=1e-6)


def test_a_zero_quaternion_is_refused():
    rig = Rig()
    rig.quaternion[:] = 0
    assert rig.step(5) is None
    assert "odom has a quaternion that is zero" in rig.pipeline.reason


def test_slow_odometry_is_carried_forward_by_its_twist():
    rig = moving(activate=False)
    rig.step()
    q, v = rig.full_state
    rig.send_base = lambda: None
    rig.step(20)
    wanted = pin.integrate(rig.pipeline.robot.model, q, 20 * DT * v)
    np.testing.assert_allclose(rig.pipeline.controller.state.q[:7], wanted[:7], atol=1e-6)


def test_missing_inputs_are_listed_by_topic():
    missing = Rig(overrides={"estimation.base": "imu"}).pipeline.missing_inputs(0.0)
    topics = {line.split()[0].rstrip(":") for line in missing}
    assert topics == {"joint_states", "imu", "contact_states"}


def test_an_imu_that_reads_in_g_is_named():
    rig = Rig(overrides={"estimation.base": "imu"})
    rig.send_base = lambda: rig.pipeline.on_imu(rig.t, None, (0, 0, 0), (0, 0, 1))
    assert rig.step(5) is None
    assert "imu has no gravity" in rig.pipeline.reason


def test_a_field_that_holds_no_numbers_raises():
    rig = Rig()
    with pytest.raises(PhyzError, match="not an array of numbers"):
        rig.pipeline.on_joint_states(0.0, rig.names, ["a"] * 12, rig.velocity)


def test_a_continuous_joint_whose_reading_wraps_at_pi_keeps_its_velocity(tmp_path):
    (tmp_path / "wheel.urdf").write_text(
        """<robot name="wheel"><link name="stand"/><link name="wheel"><inertial><mass value="1"/>
        <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="axle" type="continuous"><parent link="stand"/><child link="wheel"/>
        <axis xyz="0 0 1"/><limit effort="100" velocity="10"/></joint></robot>"""
    )
    robot = {"robot.urdf": str(tmp_path / "wheel.urdf"), "robot.floating_base": False}
    more = {"tasks.hold.type": "posture", "inputs.velocity": "differentiate", "autostart": True}
    more["compensation.disturbance"] = False  # this wheel turns whatever its torque
    pipeline, torques = Pipeline(unflatten({**robot, **more})), []
    for k in range(100):
        angle = (3.1 + k * DT + np.pi) % (2 * np.pi) - np.pi
        pipeline.on_joint_states(k * DT, ("axle",), [angle], ())
        torques.append(pipeline.cycle(k * DT))
    expected = -50 * DT * np.arange(29, 99) - 2 * np.sqrt(50)
    np.testing.assert_allclose([output.torque[0] for output in torques[30:]], expected, atol=1e-3)
