import mujoco
import numpy as np
import pytest
from made_up_robots import crawler, walker

from phyz_ros import PhyzError, Pipeline
from phyz_ros.offline.init.guess import draft_parameters
from phyz_ros.offline.init.options import Options
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop
from phyz_ros.sim.scenarios import Targets
from phyz_ros.sim.strides import Strides

ANYMAL = "package://example-robot-data/robots/anymal_c_simple_description/urdf/anymal.urdf"
REAL = {"simulation.realistic": True, "estimation.base": "imu", "actuation.delay": 0.002}


def closed_loop(source, scenario="walk", more=None, **world):
    overrides = {f"simulation.{name}": value for name, value in world.items()}
    return ClosedLoop(load_params(source, REAL | overrides | (more or {})), scenario)


def assert_walks(loop, twist, seconds=5.0):
    strides = Strides(loop)
    loop.run(seconds, [strides])
    assert not loop.failure
    figures = strides.summary()
    measured = [figures[name] for name in ("forward", "left", "turn")]
    assert measured == pytest.approx(twist, rel=0.1, abs=0.04)
    assert figures["footfalls"] >= 6
    assert figures["clearance_mm"] > 20
    assert figures["slip_mm"] < 10
    assert figures["depth_mm"] < 5
    assert figures["leg_gap_mm"] > 0


def assert_at_rest(loop):
    assert not loop.failure
    assert not loop.pipeline.motion.walking
    assert np.abs(loop.simulator.v[:6]).max() < 0.05
    assert loop.simulator.normal_forces.min() > 5


@pytest.mark.parametrize(
    ("preset", "twist", "world"),
    [
        ("go2", (1.0, 0.0, 0.0), {}),
        ("go2", (-0.4, 0.3, 0.8), {"slope_degrees": 10.0, "yaw_degrees": 180.0}),
        ("go2", (0.5, 0.0, 0.0), {"payload": 3.0, "joint_friction": 0.01}),
        ("g1", (0.4, 0.0, 0.0), {"slope_degrees": 5.0}),
        ("g1", (0.0, -0.15, 0.4), {"yaw_degrees": 150.0}),
        ("talos", (0.2, 0.0, 0.2), {"slope_degrees": -5.0}),
        ("solo12", (0.5, 0.0, 0.0), {}),
    ],
)
def test_it_walks_as_commanded(preset, twist, world):
    command = dict(zip(("speed", "side_speed", "turn_rate"), twist, strict=True))
    assert_walks(closed_loop(preset, **command, **world), twist)


@pytest.mark.parametrize("source", ["wrenches", "torques", "plan"])
@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_it_walks_without_contact_switches(preset, source):
    loop = closed_loop(preset, more={"estimation.contacts": source}, speed=0.35)
    assert_walks(loop, (0.35, 0, 0), 4.0)


def test_a_crawl_lifts_one_foot_at_a_time():
    loop, lifted = closed_loop("go2", more={"gait.type": "crawl"}, speed=0.15), []
    loop.run(2.5, [lambda loop: lifted.append(loop.simulator.clearances > 0.005)])
    assert np.max(np.sum(lifted, axis=1)) == 1
    assert np.any(lifted, axis=0).all()
    assert_walks(loop, (0.15, 0, 0), 7.3)


def test_a_crawl_that_is_pushed_trots_and_then_crawls_again():
    world, lifted = {"speed": 0.15, "push": [0.0, -1.0, 0.0], "push_time": 1.8}, []
    loop = closed_loop("go2", more={"gait.type": "crawl"}, **world)
    loop.run(6.0, [lambda loop: lifted.append(np.sum(loop.simulator.clearances > 0.005))])
    assert not loop.failure
    assert (max(lifted[1500:3000]) > 1, max(lifted[4500:])) == (True, 1)


def test_a_frame_task_is_carried_along_and_around():
    hand = {"tasks.hand": {"type": "frame", "frame": "left_wrist_yaw_link", "weight": 0.01}}
    loop = closed_loop("g1", more=hand, speed=0.3, turn_rate=0.4)
    arm = [
        loop.simulator.robot.joint_index(j)
        for j in ("left_shoulder_pitch_joint", "left_elbow_joint")
    ]
    before = loop.simulator.q[7:][arm]
    assert_walks(loop, (0.3, 0, 0.4))
    assert loop.simulator.q[7:][arm] == pytest.approx(before, abs=0.3)


@pytest.mark.parametrize(
    ("urdf", "speed"),
    [(ANYMAL, 0.6), (crawler(3), 0.3), (walker(turned_feet=True), 0.25)],
    ids=["ANYmal C", "six legs", "turned feet"],
)
def test_a_robot_walks_on_the_file_that_init_writes(urdf, speed, tmp_path):
    if urdf != ANYMAL:
        (tmp_path / "robot.urdf").write_text(urdf)
        urdf = str(tmp_path / "robot.urdf")
    draft_parameters(urdf, Options(), {}).write(tmp_path / "robot.yaml", force=False)
    assert_walks(closed_loop(tmp_path / "robot.yaml", speed=speed), (speed, 0, 0))


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_it_stops_when_the_command_is_stale_and_can_start_again(preset):
    loop = closed_loop(preset, speed=0.4)
    height = loop.simulator.com[2]
    loop.run(1.5)
    script, loop.script = loop.script, lambda t: Targets()
    loop.run(6.0)
    assert_at_rest(loop)
    assert loop.simulator.com[2] == pytest.approx(height, abs=0.005)
    stopped, loop.script = loop.simulator.com[0], script
    loop.run(8.0)
    assert not loop.failure
    assert loop.simulator.com[0] > stopped + 0.3


@pytest.mark.parametrize("rise", [0.02, -0.025], ids=["early", "late"])
@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_a_foot_lands_on_ground_that_is_not_where_it_was_expected(preset, rise):
    """In every other swing, the first foot's shapes move down by `rise`: as good as a ledge."""
    loop, landings = closed_loop(preset, speed=0.3), []
    model, gait = loop.simulator.model, loop.pipeline.motion.gait
    name, f = loop.simulator.contact_names[0], list(gait.feet.contact).index(0)
    shapes = model.geom_bodyid == model.body(f"contact/{name}").id
    model.geom_sameframe[shapes], level = 0, model.geom_pos[shapes, 2]
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    was = [0.0, 0.0]

    def watch(loop):
        if gait.airborne[f] and 0.4 < gait.progress < 0.5:
            model.geom_pos[shapes, 2] = level - rise * (len(landings) % 2)
        if was[0] and not gait.airborne[f]:
            landings.append((was[1], loop.simulator.clearances[0]))
        was[:] = gait.airborne[f], gait.remaining

    loop.run(5.0, [watch])
    assert not loop.failure
    assert loop.simulator.com[0] > 1.1
    early, heights = np.transpose(landings)
    assert np.sign(rise) * early[1] > 0.015 > abs(early[0])
    assert heights.max() < 1e-3


@pytest.mark.parametrize("preset", ["go2", "g1"])
def test_a_push_past_the_support_is_met_with_steps(preset):
    loop = closed_loop(preset, "push")
    assert loop.run()["mean_speed"] * loop.elapsed > 0.15
    assert_at_rest(loop)


def test_without_recovery_the_same_push_is_too_much():
    loop = closed_loop("go2", "push", {"gait.recovery": False})
    loop.run()
    assert loop.failure


def test_a_push_that_the_feet_can_bear_moves_none_of_them():
    loop = closed_loop("g1", "push", push=[0.2, 0.2, 0.0], push_time=0.3)
    assert loop.run(2.0)["foot_lift_mm"] < 2
    assert_at_rest(loop)


def test_an_old_reference_does_not_drag_it_back_after_a_recovery():
    loop = closed_loop("g1", "stand", push=[0.65, 0.0, 0.0], push_time=0.3)
    loop.run(6.0)
    assert_at_rest(loop)
    assert loop.simulator.com[0] > 0.15


def test_a_wild_command_is_limited():
    loop = closed_loop("g1", speed=1e6, turn_rate=-1e6)
    fastest = loop.pipeline.motion.gait.fastest[0]
    strides = Strides(loop)
    loop.run(5.0, [strides])
    assert not loop.failure
    assert 0.8 < strides.summary()["forward"] / fastest[0] < 1.1
    assert strides.summary()["turn"] == pytest.approx(-fastest[2], rel=0.05)


def test_a_command_from_a_clock_that_is_ahead_goes_stale_too():
    loop = closed_loop("go2", speed=0.3)
    loop.run(1.0)
    loop.script = lambda t: Targets()
    loop.pipeline.command_velocity(1.8e9, 0.3, 0.0, 0.0)
    loop.run(4.0)
    assert_at_rest(loop)


def test_a_command_that_is_not_finite_is_refused_and_stops_it():
    loop = closed_loop("go2", speed=0.3)
    loop.run(1.0)
    loop.script = lambda t: Targets()
    with pytest.raises(PhyzError, match="velocity"):
        loop.pipeline.command_velocity(loop.simulator.t, np.nan, 0.0, 0.0)
    loop.run(3.5)
    assert_at_rest(loop)


def test_a_command_does_not_outlive_a_fault():
    loop = closed_loop("go2", more={"gait.timeout": 60.0})
    loop.run(0.1)
    pipeline, loop.script = loop.pipeline, lambda t: Targets()
    assert pipeline.motion.walking
    pipeline.trip(0.1, "test")
    assert pipeline.reset(0.1)
    assert pipeline.activate(0.1)
    assert loop.run(1.0)["foot_lift_mm"] < 2
    assert_at_rest(loop)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pipeline.from_file("g1", {"gait.type": "trot"}), "2 feet"),
        (lambda: Pipeline.from_file("panda", {"gait.type": "walk"}), "floating base"),
        (lambda: Pipeline.from_file("panda").command_velocity(0.0, 1, 0, 0), "cannot walk"),
        (lambda: closed_loop("go2", more={"tasks.com.axes": "xy"}), "axes xyz"),
        (lambda: closed_loop("go2", "walk,sway"), "put it first"),
    ],
)
def test_what_cannot_walk_says_why(call, message):
    with pytest.raises(PhyzError, match=message):
        call()
