import mujoco
import numpy as np
import pinocchio as pin
import pytest

from phyz_ros.errors import PhyzError
from phyz_ros.model.packages import locate
from phyz_ros.params.loading import load_params
from phyz_ros.params.simulation import REALISTIC
from phyz_ros.sim.shapes import Shapes
from phyz_ros.sim.simulator import Simulator


def simulator(preset="go2", **world):
    return Simulator(load_params(preset, {f"simulation.{k}": v for k, v in world.items()}))


def in_flight(sim, seed=0):
    """Throw the robot, tumbling, with random torques on."""
    random = np.random.default_rng(seed)
    sim.data.qpos[2] += 5
    sim.data.qvel[:] = random.normal(size=sim.robot.nv)
    mujoco.mj_step1(sim.model, sim.data)
    torque = random.normal(size=len(sim.joint_names))
    sim.command(torque)
    return torque


def advance(sim, steps):
    for _ in range(steps):
        sim.step()


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_flight_follows_pinocchio_at_any_heading(preset):
    sim = simulator(preset, yaw_degrees=70.0)
    torque = in_flight(sim)
    advance(sim, 3)
    q, v, model = sim.q, sim.v, sim.robot.model
    sim.step()
    expected = pin.aba(model, model.createData(), q, v, np.r_[np.zeros(6), torque])
    assert (sim.v - v)[3:] / sim.period == pytest.approx(expected[3:], abs=1e-4)
    assert pin.difference(model, q, sim.q) / sim.period == pytest.approx(sim.v, abs=5e-3)
    assert sim.com == pytest.approx(pin.centerOfMass(model, model.createData(), sim.q), abs=1e-6)


def test_it_rests_until_the_first_command_then_holds_the_last():
    sim = simulator()
    q = sim.q
    advance(sim, 500)
    assert np.array_equal(sim.q, q)
    assert sim.t == pytest.approx(0.5)
    sim.command(np.full(12, 1e3))
    advance(sim, 5)
    assert sim.measure().joint_states.effort == pytest.approx(sim.robot.effort_limit)


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_wrenches_balance_the_weight_and_the_payload(preset):
    sim = simulator(preset, yaw_degrees=90.0, slope_degrees=5.0, payload=3.0)
    measured, data = sim.measure(), sim.robot.model.createData()
    pin.framesForwardKinematics(sim.robot.model, data, sim.q)
    total = np.zeros(6)
    for (name, force, torque), point in zip(measured.wrenches, sim.contact_positions, strict=True):
        frame = sim.robot.model.getFrameId(sim.params.contacts[name].frame or name)
        axes = data.oMf[frame].rotation
        total += np.r_[axes @ force, axes @ torque + np.cross(point - sim.com, axes @ force)]
    weight = 9.81 * (sim.robot.mass + 3)
    assert total == pytest.approx([0, 0, weight, 0, 0, 0], abs=0.02 * weight)
    assert measured.contact_states.closed.all()
    assert measured.contact_states.force.sum() == pytest.approx(weight * 0.996, rel=0.01)


def test_the_imu_reads_in_its_own_frame():
    sim = simulator("g1", imu_frame="torso_link", imu_misalignment=[0.3, 0.0, 1.0])
    in_flight(sim)
    advance(sim, 20)
    model, imu = sim.robot.model, sim.measure().imu
    data, frame = model.createData(), model.getFrameId("torso_link")
    pin.forwardKinematics(model, data, sim.q, sim.v)
    askew = pin.rpy.rpyToMatrix(0.3, 0.0, 1.0)
    rotation = pin.updateFramePlacement(model, data, frame).rotation @ askew
    assert pin.Quaternion(imu.quaternion).matrix() == pytest.approx(rotation)
    spin = pin.getFrameVelocity(model, data, frame, pin.LOCAL).angular
    assert imu.angular_velocity == pytest.approx(askew.T @ spin)
    at_rest = simulator(imu_misalignment=[np.pi / 2, 0.0, 0.0]).measure().imu
    assert at_rest.linear_acceleration == pytest.approx([0, 9.81, 0], abs=0.02)


def test_a_torque_acts_after_the_delay():
    sim = Simulator(load_params("go2", {"actuation.delay": 0.005}))
    acting = []
    for step in range(9):
        sim.command(np.full(12, float(step)))
        sim.step()
        acting.append(sim.measure().joint_states.effort[0])
    assert acting == [0, 0, 0, 0, 0, 0, 1, 2, 3]


def test_joint_friction_resists_a_small_torque():
    speeds = []
    for friction in (0.0, 0.05):
        sim = simulator(joint_friction=friction)
        sim.data.qpos[2] += 5
        mujoco.mj_step1(sim.model, sim.data)
        sim.command(0.02 * sim.robot.effort_limit)
        advance(sim, 100)
        speeds.append(np.abs(sim.v[6:]).max())
    assert speeds[1] < 0.1 * speeds[0]


def test_a_push_gives_its_velocity_in_the_robots_heading():
    sim = simulator(push=[0.5, 0.0, 0.0], push_time=0.05, yaw_degrees=90.0, payload=5.0)
    sim.data.qpos[2] += 5
    mujoco.mj_step1(sim.model, sim.data)
    sim.command(np.zeros(12))
    advance(sim, 200)
    before = sim.com
    sim.step()
    assert (sim.com - before)[:2] / sim.period == pytest.approx([0, 0.5], abs=2e-3)


def test_noise_has_the_stated_size_and_repeats_with_its_seed():
    sim, exact = simulator(realistic=True, **{"noise.dropout": 0.1}), simulator().measure()
    samples = [sim.measure() for _ in range(3000)]
    joints = [sample.joint_states for sample in samples if sample.joint_states]
    gyro = np.array([sample.imu.angular_velocity for sample in samples if sample.imu])
    assert len(joints) == pytest.approx(2700, abs=60)
    assert np.std([j.velocity for j in joints]) == pytest.approx(0.02, rel=0.03)
    assert gyro.std(axis=0) == pytest.approx([REALISTIC["gyro"]] * 3, rel=0.06)
    assert gyro.mean(axis=0) == pytest.approx(sim.noise.gyro_bias, abs=4e-4)
    assert np.abs(sim.noise.gyro_bias).max() > 1e-3
    assert 0 < np.abs(joints[0].position - exact.joint_states.position).max() <= 1.9e-4
    first, again, other = (simulator(realistic=True, seed=s).measure() for s in (1, 1, 2))
    assert repr(first) == repr(again) != repr(other)


def test_only_the_listed_sensors_report():
    measured = simulator(sensors=["imu"], imu_orientation=False).measure()
    assert (measured.contact_states, measured.wrenches, measured.odometry) == (None, (), None)
    assert measured.imu.quaternion is None


@pytest.mark.parametrize("shapes", ["present", "missing meshes"])
def test_a_limp_robot_falls_when_a_link_lands(shapes, tmp_path):
    urdf = locate(load_params("g1").robot.urdf)
    if shapes != "present":
        text = urdf.read_text().replace("package://example-robot-data", "package://elsewhere")
        (urdf := tmp_path / "bare.urdf").write_text(text)
    sim = Simulator(load_params("g1", {"robot.urdf": str(urdf)}))
    sim.command(np.zeros(29))
    advance(sim, 100)
    assert not sim.fall
    advance(sim, 900)
    assert sim.fall.endswith("touched the ground")


@pytest.mark.parametrize(("degrees", "fell"), [(44, False), (46, True)])
def test_a_tilt_past_45_degrees_is_a_fall(degrees, fell):
    sim = simulator()
    half = np.radians(degrees) / 2
    sim.data.qpos[2:7] = 5, np.cos(half), np.sin(half), 0, 0
    mujoco.mj_step1(sim.model, sim.data)
    sim.command(np.zeros(12))
    sim.step()
    assert bool(sim.fall) == fell


def test_a_crouch_lowers_the_base_over_the_same_feet():
    upright, crouched = simulator("g1"), simulator("g1", crouch=0.1)
    assert upright.q[2] - crouched.q[2] == pytest.approx(0.1, abs=1e-3)
    assert crouched.contact_positions == pytest.approx(upright.contact_positions, abs=1e-3)
    with pytest.raises(PhyzError, match=r"simulation\.crouch"):
        simulator("g1", crouch=0.75)


def test_a_payload_on_a_bolted_base_is_refused():
    with pytest.raises(PhyzError, match="floating base"):
        simulator("panda", payload=2.0)


def test_visual_meshes_change_nothing_but_the_picture():
    plain, dressed = simulator(), Simulator(load_params("go2"), visuals=True)
    assert dressed.model.ngeom > plain.model.ngeom
    assert dressed.q == pytest.approx(plain.q, abs=1e-12)


def test_a_visual_mesh_of_several_materials_has_faces_on_all_its_vertices():
    (thigh,) = Shapes(load_params("go2").robot.urdf).of("FL_thigh", "visual")
    assert len(np.unique(thigh.faces)) == len(thigh.vertices)
