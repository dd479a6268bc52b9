import json
import re

import numpy as np
import pinocchio as pin
import pytest
from made_up_robots import crawler, walker
from typer.testing import CliRunner

from phyz_ros.cli.main import app
from phyz_ros.errors import PhyzError
from phyz_ros.model.configured import build_robot, joint_limits, stance_configuration
from phyz_ros.model.packages import locate
from phyz_ros.params.loading import load_params

ROBOTS = "package://example-robot-data/robots"
GO2 = f"{ROBOTS}/go2_description/urdf/go2.urdf"


@pytest.fixture
def init(tmp_path):
    """Run `phyz init` on a URDF's text or URL. Gives the loaded file and the command's report."""

    def run(urdf, *options):
        if "<" in urdf:
            (tmp_path / "robot.urdf").write_text(urdf)
            urdf = str(tmp_path / "robot.urdf")
        arguments = ["init", urdf, "-o", str(tmp_path / "robot.yaml"), "--json", *options]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return load_params(tmp_path / "robot.yaml"), json.loads(result.stdout.splitlines()[-1])

    return run


def with_head(urdf, lower, upper, effort=5):
    """Adds 1 kg, 0.2 m ahead of the joint `neck`."""
    return urdf.replace(
        "</robot>",
        f"""<link name="head"><inertial><origin xyz="0.2 0 0"/><mass value="1"/></inertial></link>
        <joint name="neck" type="revolute"><parent link="n0"/><child link="head"/>
        <origin xyz="0.2 0 0.1"/><axis xyz="0 1 0"/>
        <limit lower="{lower}" upper="{upper}" effort="{effort}" velocity="1"/></joint></robot>""",
    )


def fixed_to(urdf, parent, child, kind="fixed", roll=0.0):
    """Adds a root link."""
    return urdf.replace(
        "</robot>",
        f"""<link name="{parent}"/><joint name="to_{child}" type="{kind}"><parent link="{parent}"/>
        <child link="{child}"/><origin rpy="{roll} 0 0"/></joint></robot>""",
    )


def standing(params):
    """The centre of mass and each contact's pose in the written stance, from Pinocchio."""
    robot = build_robot(params)
    q, data = stance_configuration(robot, params), robot.model.createData()
    pin.framesForwardKinematics(robot.model, data, q)
    poses = [
        data.oMf[robot.model.getFrameId(c.frame)] * pin.SE3(np.eye(3), np.array(c.offset))
        for c in params.contacts.values()
    ]
    limits = joint_limits(robot, params)
    assert (limits.lower < robot.positions(q)).all()
    assert (robot.positions(q) < limits.upper).all()
    assert params.actuation.joints == robot.joint_names
    return pin.centerOfMass(robot.model, data, q), poses


@pytest.mark.parametrize(("pairs", "scale"), [(2, 1.0), (3, 1.0), (2, 0.4)])
def test_balls_are_found_and_stand_level_under_the_centre_of_mass(init, pairs, scale):
    params, report = init(crawler(pairs, scale))
    com, poses = standing(params)
    places = np.array([pose.translation for pose in poses])
    assert [c.radius for c in params.contacts.values()] == [round(0.025 * scale, 4)] * 2 * pairs
    assert places[:, 2] == pytest.approx(0.025 * scale, abs=1e-4)
    assert places.mean(axis=0)[:2] == pytest.approx(com[:2], abs=1e-4)
    assert report["height"] == pytest.approx(scale * (0.75 * 0.4 + 0.025))
    assert not report["warnings"]


@pytest.mark.parametrize("kind", [{}, {"toes": True}, {"ankle_roll": False}, {"turned_feet": True}])
def test_soles_are_measured_and_lie_flat(init, kind):
    params, _ = init(walker(**kind))
    com, poses = standing(params)
    assert [contact.size for contact in params.contacts.values()] == [[0.2, 0.1]] * 2
    for pose in poses:
        assert pose.rotation == pytest.approx(np.eye(3), abs=3e-4)
        assert pose.translation[[0, 2]] == pytest.approx([com[0], 0], abs=2e-4)
    assert len(params.robot.locked_joints) == 2 * kind.get("toes", False)


@pytest.mark.parametrize(("knee", "sign"), [((0, 2.4), 1), ((-2.4, 0), -1), ((-2.4, 2.4), 1)])
def test_knees_bend_the_way_that_they_can_or_else_forward(init, knee, sign):
    params, _ = init(walker(knee=knee))
    assert 0.4 < sign * params.joints["to_n4"].stance < 1.0


@pytest.mark.parametrize("meshes", [False, True])
def test_a_wheel_is_locked_and_stands_as_a_ball(init, meshes):
    params, _ = init(crawler(wheels=True, meshes=meshes))
    standing(params)
    assert params.robot.locked_joints == [f"to_{name}" for name in params.contacts]
    assert [contact.radius for contact in params.contacts.values()] == [0.08] * 4


def test_a_shank_with_no_sphere_ends_in_a_ball_at_its_tip(init):
    rod = '<origin xyz="0 0 -0.1"/><geometry><cylinder radius="0.01" length="0.2"/>'
    params, _ = init(re.sub(r'<origin xyz="0 0 -0.2"/><geometry><sphere[^>]*>', rod, crawler()))
    foot = params.contacts["n3"]
    assert (foot.offset, foot.radius) == ([0, 0, -0.19], 0.01)


def test_a_capsule_reaches_as_far_as_its_cap(init):
    rod = '<origin xyz="0 0 -0.1"/><geometry><capsule radius="0.02" length="0.2"/>'
    params, _ = init(re.sub(r'<origin xyz="0 0 -0.2"/><geometry><sphere[^>]*>', rod, crawler()))
    foot = params.contacts["n3"]
    assert (foot.offset, foot.radius) == ([0, 0, -0.2], 0.02)


def test_a_toe_is_locked_where_its_sole_was_measured_even_if_passive(init):
    urdf = re.sub(r'("to_n(7|14)".*lower=)"-1.5"', r'\1"0"', walker(toes=True))
    params, _ = init(urdf, "--passive", "to_n7")
    assert build_robot(params).locked_joints == {"to_n7": 0, "to_n14": 0}
    assert params.robot.passive_joints == []


@pytest.mark.parametrize(
    ("urdf", "options"),
    [
        (with_head(crawler(), -0.9, -0.9), []),
        (with_head(crawler(), -1.2, -0.9, effort=0), []),
        (with_head(crawler(), -1.2, -0.9), ["--lock", "neck"]),
    ],
    ids=["no range", "no effort", "asked"],
)
def test_a_joint_is_locked_within_its_range(init, urdf, options):
    params, _ = init(urdf, *options)
    assert build_robot(params).locked_joints == {"neck": -0.9}
    com, poses = standing(params)
    assert np.mean([pose.translation[0] for pose in poses]) == pytest.approx(com[0], abs=1e-4)


def test_a_locked_joint_takes_the_srdfs_pose_unless_it_carries_a_foot(init, tmp_path):
    (tmp_path / "robot.srdf").write_text(
        '<robot><group_state name="nod"><joint name="neck" value="0.4"/>'
        '<joint name="to_n1" value="0.1"/><joint name="to_n4" value="0.1"/></group_state></robot>'
    )
    options = ["--srdf", str(tmp_path / "robot.srdf"), "--pose", "nod", "--lock", "neck,to_n1"]
    params, _ = init(with_head(crawler(), -1, 1), *options)
    assert build_robot(params).locked_joints == {"neck": 0.4, "to_n1": 0}


def test_the_stance_fits_a_contact_that_is_set(init):
    options = "--set contacts.n3.offset=[0,0,-0.22] --set contacts.n6.radius=0.04"
    params, _ = init(crawler(), *options.split())
    assert (params.contacts["n3"].offset, params.contacts["n6"].radius) == ([0, 0, -0.22], 0.04)
    heights = [pose.translation[2] for pose in standing(params)[1]]
    assert heights == pytest.approx([c.radius for c in params.contacts.values()], abs=1e-4)


def test_up_turns_a_robot_that_has_a_floating_joint(init):
    lying = fixed_to(crawler(), "top", "n0", roll=-np.pi / 2)
    params, report = init(fixed_to(lying, "world", "top", "floating"), "--up=y")
    assert build_robot(params).root_link == "phyz_base"
    assert report["height"] == pytest.approx(0.75 * 0.4 + 0.025)


def test_up_turns_a_robot_that_is_bolted_to_the_world(init):
    params, _ = init(fixed_to(crawler(), "world", "n0"), "--up=y", "--fixed-base")
    assert build_robot(params).frame("n0")[1].rotation[:, 1] == pytest.approx([0, 0, 1])


def test_g1s_sole_is_the_rectangle_within_its_four_spheres(init):
    params, _ = init(f"{ROBOTS}/g1_description/urdf/g1_29dof_rev_1_0.urdf")
    sole = params.contacts["left_ankle_roll_link"]
    assert (sole.offset, sole.size) == ([0.035, 0.0, -0.035], [0.17, 0.05])


@pytest.mark.parametrize("urdf", [crawler(meshes=True), walker(meshes=True)])
def test_missing_meshes_give_a_guess_and_say_so(init, urdf, tmp_path):
    params, report = init(urdf)
    standing(params)
    assert "package://absent/part.stl" in report["warnings"][0]
    assert "# CHECK: the feet have no shapes" in (tmp_path / "robot.yaml").read_text()


@pytest.mark.parametrize("effort", [0, 1000])
def test_a_useless_effort_limit_is_replaced(init, effort):
    params, report = init(crawler(effort=effort))
    assert 10 < params.joints["to_n3"].effort_limit < 30
    assert "--effort-limit" in report["warnings"][0]
    params, report = init(crawler(effort=effort), "--force", "--effort-limit", "12")
    assert (params.joints["to_n3"].effort_limit, report["warnings"]) == (12, [])


def test_options_replace_the_guesses(init):
    options = "--feet n12,n6 --sole 0.18,0.08,0.02,0.07 --height 0.8 --armature 0.03 --rate 500"
    params, _ = init(walker(), *options.split(), "--set", "tasks.com.kp=30")
    assert list(params.contacts) == ["n12", "n6"]
    foot = params.contacts["n6"]
    assert (foot.size, foot.offset) == ([0.18, 0.08], [0.02, 0, -0.07])
    assert stance_configuration(build_robot(params), params)[2] == pytest.approx(0.8, abs=2e-4)
    assert (params.robot.armature, params.rate, params.tasks["com"].kp) == (0.03, 500, 30)


def test_a_stance_that_is_set_is_kept_and_the_other_joints_make_way(init):
    urdf = f"{ROBOTS}/centauro_description/urdf/centauro.urdf"
    params, _ = init(urdf, "--set", "joints.ankle_pitch_1.stance=-0.3")
    heights = [pose.translation[2] for pose in standing(params)[1]]
    assert heights == pytest.approx([0.124] * 4, abs=2e-4)
    assert params.joints["ankle_pitch_1"].stance == -0.3
    with pytest.raises(PhyzError, match="cannot stand with joints.to_n5.stance at 1.1"):
        init(walker(), "--force", "--set", "joints.to_n5.stance=1.1")


def test_an_srdf_gives_the_stance(init):
    srdf = str(locate(f"{ROBOTS}/go2_description/srdf/go2.srdf"))
    params, _ = init(GO2, "--srdf", srdf)
    assert params.joints["FL_hip_joint"].stance == pytest.approx(0.068, abs=0.01)
    with pytest.raises(PhyzError, match="did you mean 'standing'"):
        init(GO2, "--force", "--srdf", srdf, "--pose", "standng")


def test_xacro_takes_its_arguments(init):
    macro = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="made_up">'
    text = crawler().replace('<robot name="made_up">', macro + '<xacro:arg name="r" default="1"/>')
    params, _ = init(text.replace('"0.025"', '"$(arg r)"'), "--xacro-arg", "r:=0.03")
    assert params.contacts["n3"].radius == 0.03
    standing(params)


@pytest.mark.parametrize(
    "robot", ["human_description/robots/human", "simple_humanoid_description/urdf/simple_humanoid"]
)
def test_a_refusal_names_the_option_that_mends_it(init, robot):
    mends = []
    for _ in range(4):
        try:
            params, _ = init(f"{ROBOTS}/{robot}.urdf", *mends)
            break
        except PhyzError as refusal:
            mends += re.search(r"pass (--[^;]*)", str(refusal))[1].replace("VALUE", "300").split()
    assert mends
    com, poses = standing(params)
    assert poses[0].translation[0] == pytest.approx(com[0], abs=1e-3)
    assert com[2] > 0.6


@pytest.mark.parametrize(
    ("urdf", "options", "cause"),
    [
        (crawler(effort=1), [], r"needs .* N m to stand.*--set joints\.to_n\d+\.effort_limit"),
        (f"{ROBOTS}/bolt_description/robots/bolt.urdf", [], "cannot stand still on 2 points"),
        (f"{ROBOTS}/alex_description/urdf/alex_nub_hands.urdf", [], "no legs.*--fixed-base"),
        (GO2, ["--feet", "FL_fot"], "did you mean 'FL_foot'"),
        (GO2, ["--feet", "FL_foot,FL_foot"], "not a foot"),
        (GO2, ["--height", "2"], "--height"),
        (crawler(), ["--feet", "n2,n5,n8,n11"], "no knee|in the ground"),
        (crawler().replace("0.5 0.25 0.125", "0.5 0.25 0.8"), [], "'n0' would be 75 mm in the"),
        (crawler().replace('"0.025"', '"0,025"'), [], "link 'n.*radius=.0,025"),
        (crawler().replace("0.5 0.25 0.125", "0.5 0.25"), [], "link 'n0'.*size="),
        (crawler(), ["--set", "joints.to_n3.stance=0.2"], "outside the joint's range of -2.6 to"),
        (crawler(), ["--set", "__ns=/robot"], "every node"),
        (crawler(), ["--fixed-base", "--height", "0.3"], "--height is for a floating base"),
        (GO2, ["--sole", "wide"], "--sole takes"),
        (GO2, ["--set", "tasks.com.kq=1"], "kp"),
        (GO2, ["--srdf", "absent.srdf"], "cannot read the SRDF"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_cannot_stand_is_refused_and_nothing_is_written(init, urdf, options, cause, tmp_path):
    with pytest.raises(PhyzError, match=cause):
        init(urdf, *options)
    assert not (tmp_path / "robot.yaml").exists()


def test_nothing_is_overwritten_without_force_and_never_the_urdf(init, tmp_path):
    (tmp_path / "robot.yaml").write_text("tuned for weeks")
    with pytest.raises(PhyzError, match="--force"):
        init(crawler())
    assert (tmp_path / "robot.yaml").read_text() == "tuned for weeks"
    with pytest.raises(PhyzError, match="is the URDF"):
        init(crawler(), "--force", "-o", str(tmp_path / "robot.urdf"))
    with pytest.raises(PhyzError, match="is the URDF"):
        init((tmp_path / "robot.urdf").as_uri(), "--force", "-o", str(tmp_path / "robot.urdf"))
    init(crawler(), "--force")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["robot.urdf", "robot.yaml"]


def test_the_file_moves_with_its_urdf(init, tmp_path_factory, tmp_path):
    init(crawler())
    moved = tmp_path_factory.mktemp("elsewhere")
    for file in tmp_path.iterdir():
        file.rename(moved / file.name)
    standing(load_params(moved / "robot.yaml"))


def test_awkward_names_stay_text(init):
    text = crawler().replace('"to_n3"', '"no"').replace('"to_n2"', '"a.b: #c"')
    params, _ = init(text.replace('"n3"', '"left/1 foot"').replace('"n6"', '"names"'))
    assert {"no", "a.b: #c"} < set(params.actuation.joints)
    assert {"left_1_foot", "foot_3"} & set(params.contacts)
    standing(params)
