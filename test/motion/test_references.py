"""References as a planner sends them: messages into the feed, around the simulated robot."""

import numpy as np
import pinocchio as pin
import pytest
from scipy.interpolate import BPoly

from phyz_ros import Jet, PhyzError, Pipeline
from phyz_ros.motion.easing import ease
from phyz_ros.motion.trajectory import Trajectory
from phyz_ros.params.loading import load_params
from phyz_ros.recording import codec
from phyz_ros.recording.feed import CYCLE, Feed
from phyz_ros.sim.loop import ClosedLoop
from phyz_ros.sim.scenarios import Targets

NONE, NO_TURN = np.empty(0), [0.0] * 4
HAND = {"tasks.hand": {"type": "frame", "frame": "left_wrist_yaw_link", "weight": 0.1}}


class Planner:
    def __init__(self, preset, overrides=None, tap=None):
        self.loop = loop = ClosedLoop(load_params(preset, overrides))
        self.simulator, self.tasks, loop.feed.tap = (
            loop.simulator,
            loop.pipeline.controller.tasks,
            tap,
        )
        loop.step()
        loop.script = lambda t: Targets()
        self.run(0.02)
        self.com = self.simulator.com

    def send(self, topic, data):
        self.loop.feed.receive(topic, data, round(1e9 * self.simulator.t))
        return self.loop.feed.refused.get(topic)

    def pose(self, name, position, quaternion=NO_TURN):
        return self.send(f"~/references/{name}", codec.encode_stamped(0, "", position, quaternion))

    def trajectory(self, name, points, names=None, stamp=0):
        """A point is (time, position, ...)."""
        points = [codec.Point(*[*rest, NONE, NONE][:3], round(1e9 * t)) for t, *rest in points]
        data = codec.encode_trajectory(stamp, names or [name], points, multi_dof=not names)
        stem = "~/" if name == "planned_contacts" else "~/references/"
        return self.send(f"{stem}{name}/trajectory", data)

    def run(self, seconds, read=lambda: 0, each=lambda k: None):
        seen = []
        for k in range(round(1000 * seconds)):
            each(k)
            self.loop.step()
            seen.append(read())
        assert not self.loop.failure
        return np.array(seen)

    def jet(self, name, dim=3):
        return lambda: self.tasks[name].goal.reference[:3, :dim].copy()


def point(t, jet):
    """Of a MultiDOFJointTrajectory, without an orientation."""
    return t, np.r_[jet[0], NO_TURN], *(np.r_[row, 0, 0, 0] for row in jet[1:])


def sway(com, t):
    """From rest, 6 cm to the left and back."""
    s, c = np.sin(3 * t), np.cos(3 * t)
    return np.outer([1 - c, 3 * s, 9 * c], [0, 0.03, 0]) + [com, [0] * 3, [0] * 3]


def test_a_jump_becomes_a_smooth_jet_that_arrives():
    p = Planner("go2")
    p.pose("com", p.com + [0.05, 0.0, -0.04])
    jets = p.run(2.0, p.jet("com"))
    np.testing.assert_allclose(np.diff(jets[:, :2], axis=0) * 1e3, jets[:-1, 1:], atol=1e-3)
    assert np.linalg.norm(jets[:, 1], axis=1).max() < 0.135
    assert np.abs(np.diff(jets[:, 2], axis=0)).max() < 0.05
    assert jets[-1, 0] == pytest.approx(p.com + [0.05, 0.0, -0.04], abs=1e-6)
    assert p.simulator.com == pytest.approx(jets[-1, 0], abs=2e-3)


def test_sparse_points_are_joined_by_the_quintics_through_them():
    p, times = Planner("go2"), np.arange(0, 2.1, 0.5)
    knots = [sway(p.com, t) for t in times]
    p.trajectory("com", map(point, times, knots))
    jets = p.run(2.0, p.jet("com"))
    spline = BPoly.from_derivatives(times, np.array(knots)[:, :, 1])
    for order, tolerance in enumerate([2e-4, 1e-3, 1e-2]):
        np.testing.assert_allclose(
            jets[:, order, 1], spline(np.arange(2000) / 1e3, order), atol=tolerance
        )


@pytest.mark.parametrize(("poses", "gain"), [(False, 20), (True, 2)], ids=["jets", "poses"])
def test_a_stream_at_25_hz_is_extrapolated_between_messages(poses, gain):
    def error(orders, overrides):
        p = Planner("go2", overrides)

        def send(k):
            if k % 40 == 0:
                jet = sway(p.com, k / 1e3)
                p.pose("com", jet[0]) if poses else p.trajectory("com", [point(0, jet[:orders])])

        path = p.run(3.0, lambda: p.simulator.com, send)
        wanted = np.array([sway(p.com, (k + 1) / 1e3)[0] for k in range(3000)])
        return np.sqrt(np.mean((path - wanted)[1000:, 1] ** 2))

    held = error(1, {"references.timeout": 0.0})
    assert error(3, {}) < held / gain


def test_a_stream_that_stops_in_mid_motion_comes_to_rest_nearby():
    p = Planner("g1")
    p.run(0.5, each=lambda k: k % 10 or p.trajectory("com", [point(0, sway(p.com, k / 1e3))]))
    stopped = p.simulator.com
    assert p.jet("com")()[1, 1] > 0.08
    jets = p.run(1.5, p.jet("com"))
    assert np.abs(jets[-1, 1:]).max() < 1e-4
    assert 0.005 < p.simulator.com[1] - stopped[1] < 0.02


@pytest.mark.parametrize("sign", [1, -1])
def test_orientation_takes_the_short_way_across_a_half_turn(sign):
    p = Planner("go2", {"simulation.yaw_degrees": 170.0})
    wanted = pin.rpy.rpyToMatrix(0.1, -0.1, np.radians(-170))
    p.pose("base", [9, 9, 9], sign * pin.Quaternion(wanted).coeffs())
    spins = p.run(2.0, lambda: p.simulator.v[3:6])
    assert spins[:, 2].sum() / 1e3 == pytest.approx(np.radians(20), abs=0.02)
    assert pin.XYZQUATToSE3(p.simulator.q[:7]).rotation == pytest.approx(wanted, abs=5e-3)


def test_an_orientation_trajectory_turns_about_its_own_axis():
    p, axis = Planner("go2"), np.array([0.6, 0.0, 0.8])
    pose = [np.r_[0, 0, 0, axis * np.sin(a / 2), np.cos(a / 2)] for a in (0.0, 0.3)]
    p.trajectory(
        "base", [(0.0, pose[0], np.zeros(6), np.zeros(6)), (1.0, pose[1], *np.zeros((2, 6)))]
    )
    jets = p.run(1.0, p.jet("base", 6))[:, :, 3:]
    np.testing.assert_allclose(jets[300], np.outer(0.3 * ease(0.3, 0, 1), axis), atol=0.01)


def test_a_position_that_the_task_ignores_does_not_hurry_its_orientation():
    p = Planner("go2")
    p.trajectory("base", [(2.0, np.r_[9, 9, 9, 0, 0, np.sin(0.1), np.cos(0.1)])])
    s = np.arange(2000) / 2000
    yaw = p.run(2.0, p.jet("base", 6))[:, 0, 5]
    np.testing.assert_allclose(yaw, 0.2 * s * s * (3 - 2 * s), atol=1e-3)


def test_an_axis_that_the_task_ignores_changes_nothing_along_the_others():
    def jets(height):
        p = Planner("go2", {"tasks.com.axes": "xy"})
        p.trajectory("com", [(1.0, np.r_[p.com + [0.03, 0, height], NO_TURN])])
        return p.run(0.5, p.jet("com", 2))

    np.testing.assert_allclose(jets(50.0), jets(0.0), atol=1e-9)


def test_a_joint_trajectory_moves_the_joints_that_it_names_in_the_time_that_it_gives():
    p = Planner("g1", {"tasks.posture.weight": 0.01})
    names = ["right_elbow_joint", "left_shoulder_pitch_joint"]
    moved = [p.simulator.robot.joint_index(name) for name in names]
    before = p.jet("posture", 29)()[0]
    p.trajectory("posture", [(2.0, before[moved] + [0.4, -0.6])], names)
    jets = p.run(2.5, p.jet("posture", 29))
    assert jets[1000, 0, moved] - before[moved] == pytest.approx([0.2, -0.3], abs=0.005)
    assert np.delete(jets[-1, 0] - before, moved) == pytest.approx(0, abs=1e-9)
    assert p.simulator.q[7:][moved] - before[moved] == pytest.approx([0.4, -0.6], abs=0.02)


@pytest.mark.parametrize("preset", ["go2", "g1"])
@pytest.mark.parametrize("target", [(1e6, 0, 0.3), (-5, 5, 50), (0, -3, -10)])
def test_a_centre_of_mass_far_away_is_approached_gently_and_only_over_the_feet(preset, target):
    p = Planner(preset)
    p.pose("com", target)
    speeds = p.run(3.0, lambda: np.linalg.norm(p.simulator.v[:3]))
    assert speeds.max() < 0.35
    assert speeds[-1] < 0.05
    assert np.linalg.norm(p.simulator.com - p.com) > 0.05
    assert p.simulator.clearances.max() < 0.005


def test_a_base_upside_down_is_only_leant_towards():
    p = Planner("go2")
    p.pose("base", [0, 0, 0], [1, 0, 0, 0])
    assert p.run(2.0, lambda: np.linalg.norm(p.simulator.v[3:6])).max() < 1.2
    assert np.arccos(p.simulator.data.xmat[1, 8]) == pytest.approx(0.4, abs=0.03)


def test_wild_streams_on_every_topic_move_nothing_fast():
    p, random = Planner("g1", HAND), np.random.default_rng(0)
    names = p.simulator.joint_names

    def send(k):
        if k % 20:
            return
        for name in "com", "base", "hand", "left_foot":
            place = np.r_[
                random.normal(0, 10, 3), pin.Quaternion(pin.exp3(random.normal(0, 2, 3))).coeffs()
            ]
            assert not p.trajectory(name, [(0.0, place, *random.normal(0, 1e3, (2, 6)))])
        assert not p.trajectory(
            "posture", [(t, *random.normal(0, 50, (3, 29))) for t in (0, 0.01)], names
        )

    assert p.run(2.0, lambda: np.abs(p.simulator.v).max(), send).max() < 2.5


def test_a_wild_force_is_bounded():
    p = Planner("panda", {"references.max_force": 30.0})
    (name,) = (name for name, task in p.loop.pipeline.params.tasks.items() if task.type == "force")
    p.send(f"~/references/{name}", codec.encode_stamped(0, "", [0, 0, 1e6], [0, 0, 0]))
    forces = p.run(1.0, lambda: p.simulator.normal_forces[0])
    assert forces[50:].max() < 33
    assert forces[-1] == pytest.approx(30, abs=1)


def test_a_force_on_a_standing_foot_starts_from_what_the_foot_carries():
    p = Planner("go2", {"tasks.press": {"type": "force", "contact": "FL_foot"}})
    forces = p.loop.pipeline.controller.solution.contact_forces
    p.run(0.5)
    carried = forces[0, 2]
    p.send("~/references/press", codec.encode_stamped(0, "", [0, 0, carried + 5], [0, 0, 0]))
    pressed = p.run(0.5, lambda: forces[0, 2]) - carried
    assert pressed.min() > -0.1
    assert pressed[-1] == pytest.approx(5, abs=0.2)


def plan_a_step(p):
    """Three messages at once: shift to the right foot, move the left one 10 cm, shift back."""
    left, right = p.simulator.contact_positions
    over, between = np.r_[right[:2], p.com[2]], p.com + [0.05, 0, -0.01]
    at_rest = np.zeros((2, 3))
    places = {
        "com": [(1.5, over), (2.7, over), (4.0, between)],
        "left_foot": [(1.7, left), (2.1, left + [0.05, 0, 0.05]), (2.5, left + [0.1, 0, -0.002])],
    }
    for name, points in places.items():
        assert not p.trajectory(name, [point(t, [place, *at_rest]) for t, place in points])
    schedule = [(1.7, np.array([1.0, 0.0])), (2.5, np.ones(2))]
    assert not p.trajectory("planned_contacts", schedule, ["right_foot", "left_foot"])
    return left


def test_a_planner_takes_a_step_with_a_schedule_and_it_replays_bit_for_bit():
    records = []
    p = Planner("g1", tap=lambda *record: records.append(record))
    left = plan_a_step(p)
    forces = p.run(4.5, lambda: p.simulator.normal_forces[0])
    assert forces[1600] > 0.5
    assert not forces[1750:2400].any()
    assert forces[-1] > 100
    assert p.simulator.contact_positions[0] - left == pytest.approx([0.1, 0, 0], abs=0.005)
    p.send("cmd_vel", codec.encode_stamped(0, "", [0.2, 0, 0], [0, 0, 0.2]))
    assert p.run(1.0, lambda: p.simulator.clearances.max()).max() > 0.02

    again, commands, topic = Feed(Pipeline(p.loop.pipeline.params)), [], p.loop.feed.commands.topic
    read = {t.name for t in again.topics}
    for record in records:
        if record[0] in read or "/feed/" in record[0]:
            result = again.receive(*record)
            if record[0] == CYCLE.name:
                commands.append(result)
                again.pipeline.prepare()
    assert commands == [data for name, data, _ in records if name == topic]


def test_a_jet_given_directly_replaces_a_trajectory():
    p = Planner("go2")
    p.pose("com", p.com + [0.05, 0, 0])
    p.run(0.1)
    p.loop.pipeline.set_reference(p.simulator.t, "com", Jet([p.com]))
    p.run(1.0)
    assert p.simulator.com == pytest.approx(p.com, abs=1e-3)


def test_a_trajectory_takes_over_from_a_far_jet_near_the_robot():
    p = Planner("go2")
    p.loop.pipeline.set_reference(p.simulator.t, "com", Jet([p.com - [0, 0, 1.0]]))
    p.run(0.01)
    p.pose("com", p.com)
    gaps = p.run(2.0, lambda: p.jet("com")()[0] - p.simulator.com)
    assert np.linalg.norm(gaps, axis=1).max() < 0.101
    assert p.simulator.com == pytest.approx(p.com, abs=2e-3)


def test_a_bad_trajectory_is_refused_with_its_reason_and_the_last_one_goes_on():
    p, place, one = Planner("go2"), np.r_[0, 0, 0.3, NO_TURN], np.zeros(1)
    p.pose("com", p.com + [0.02, 0, 0])
    refusals = {
        "increase": p.trajectory("com", [(1.0, place), (1.0, place)]),
        "not finite": p.trajectory("com", [(0.0, place, np.full(6, np.inf))]),
        "one transform": p.trajectory("com", [(0.0, np.r_[place, place])]),
        "6 numbers": p.trajectory("com", [(0.0, place, np.zeros(12))]),
        "clock": p.trajectory("com", [(0.0, place)], stamp=10**18),
        "1000": p.trajectory("com", [(t, place) for t in range(1001)]),
        "'FL_hip_joint'": p.trajectory("posture", [(0.0, one)], ["FL_hip"]),
        "twice": p.trajectory("posture", [(0.0, np.zeros(2))], ["FL_hip_joint"] * 2),
        "positions": p.trajectory("posture", [(0.0, one), (1.0, np.zeros(2))], ["FL_hip_joint"]),
        "each contact": p.trajectory("planned_contacts", [(0.0, one)], ["FL_foot"]),
    }
    assert [word for word, reason in refusals.items() if word not in (reason or "")] == []
    p.run(1.5)
    assert p.simulator.com == pytest.approx(p.com + [0.02, 0, 0], abs=1e-3)


HERE, LIFT = Trajectory([0.0], [[0, 0, 0.3]]), Trajectory([1.0], [[0, 1, 1, 1]])


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline.from_file("go2")


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda p: p.follow(np.nan, "com", HERE), "t is nan"),
        (lambda p: p.follow(0.0, HERE, "com"), "unknown task"),
        (lambda p: p.follow(0.0, "com", tuple(HERE)), "must be a Trajectory"),
        (lambda p: p.follow(0.0, "com", HERE._replace(accelerations=[[0, 0, 1]])), "velocities"),
        (lambda p: p.follow(0.0, "base", HERE), "no position axes"),
        (lambda p: p.follow(0.0, "posture", HERE._replace(names="FL_hip_joint")), "list of joints"),
        (lambda p: p.follow(0.0, "posture", HERE._replace(names=3)), "list of joints"),
        (lambda p: p.schedule_contacts(np.nan, LIFT), "t is nan"),
        (lambda p: p.schedule_contacts(0.0, None), "must be a Trajectory"),
        (lambda p: p.schedule_contacts(0.0, Trajectory([1.0], [[0, 1, 2, 3]])), "must be 1"),
        (lambda p: p.command_velocity(np.inf, 0.1, 0.0, 0.0), "t is inf"),
    ],
)
def test_a_mistake_from_python_is_named(pipeline, call, named):
    with pytest.raises(PhyzError, match=named):
        call(pipeline)


def test_names_may_be_an_array():
    p, names = Planner("go2"), np.array(["FR_hip_joint", "FL_hip_joint"])
    p.loop.pipeline.follow(p.simulator.t, "posture", Trajectory([0.0], [[-0.1, 0.2]], names=names))
    assert p.run(1.5, p.jet("posture", 4))[-1, 0, [0, 3]] == pytest.approx([0.2, -0.1], abs=1e-3)
