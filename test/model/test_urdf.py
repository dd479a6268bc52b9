"""Reading URDFs: where they come from, and what is refused."""

import os
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import Robot
from phyz_ros.errors import ModelError
from phyz_ros.model import macros, urdf
from phyz_ros.model.packages import locate
from phyz_ros.model.urdf import Urdf
from phyz_ros.params.loading import load_params

XACRO = """<robot name="sample" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="$(find my_robot)/parts.xacro"/>
  <xacro:body mass="${2 * $(arg mass)}"/>
</robot>"""
PARTS = """<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="body" params="mass">%s</xacro:macro>
</robot>"""


@pytest.mark.parametrize("floating", [True, False])
@pytest.mark.parametrize(
    "file",
    [
        "talos_data/robots/talos_reduced.urdf",
        "panda_description/urdf/panda.urdf",
        "ur_description/urdf/ur5_robot.urdf",
        "kinova_description/robots/kinova.urdf",
    ],
)
def test_the_model_is_the_one_that_pinocchio_builds(file, floating):
    url = f"package://example-robot-data/robots/{file}"
    root = [pin.JointModelFreeFlyer()] if floating else []
    assert Robot.from_urdf(url, floating).model == pin.buildModelFromUrdf(str(locate(url)), *root)


def test_every_kind_of_source_gives_the_same_model(xml, tmp_path, monkeypatch):
    path = tmp_path / "share/my_robot/a leg.urdf"
    path.parent.mkdir(parents=True)
    path.write_text(xml.leg())
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/other{os.pathsep}{tmp_path}")
    sources = [path, str(path), path.as_uri(), "package://my_robot/a leg.urdf", Urdf(path).text]
    for source in sources:
        assert Robot.from_urdf(source).model == Robot.from_urdf(xml.leg()).model


def test_a_package_is_found_beside_the_file_that_mentions_it(tmp_path):
    (tmp_path / "checkout/urdf").mkdir(parents=True)
    (tmp_path / "checkout/package.xml").write_text("<package><name>mine</name></package>")
    (tmp_path / "sibling").mkdir()
    beside = tmp_path / "checkout/urdf"
    assert locate("package://mine/a.stl", beside) == tmp_path / "checkout/a.stl"
    assert locate("package://sibling/a.stl", beside) == tmp_path / "sibling/a.stl"
    with pytest.raises(ModelError, match="cannot find the package 'absent'"):
        locate("package://absent/a.stl", beside)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ('\n<?xml version="1.0"?>\n<!-- é ---- -->' + text).encode("latin-1"),
        lambda text: text.replace("</robot>", "<gazebo><a:b/></gazebo></robot>").encode(),
    ],
)
def test_what_urdfdom_tolerates_is_read(xml, tmp_path, save):
    (tmp_path / "a.urdf").write_bytes(save(xml.leg()))
    assert Robot.from_urdf(tmp_path / "a.urdf").model == Robot.from_urdf(xml.leg()).model


def test_xacro_is_expanded_with_its_arguments(xml, tmp_path, capfd):
    folder = tmp_path / "my_robot"
    folder.mkdir()
    (folder / "parts.xacro").write_text(PARTS % xml.link("body", "${mass}"))
    (folder / "robot.urdf").write_text(XACRO)
    assert Urdf(folder / "robot.urdf", ["mass:=1.5"]).inertia("body")[0] == 3
    with pytest.raises(ModelError, match="mass.*robot.xacro_args"):
        Urdf(folder / "robot.urdf")
    assert capfd.readouterr() == ("", "")


def test_xacro_that_does_not_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(macros, "MAX_SECONDS", 0.5)
    (tmp_path / "slow.xacro").write_text('<robot name="${9 ** 9 ** 9}"/>')
    with pytest.raises(ModelError, match="over the limit"):
        Urdf(tmp_path / "slow.xacro")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('velocity="5"', "", "velocity"),
        ('<child link="shin"', '<child link="shn"', "shn"),
        ('<child link="shin"', '<child link="thigh"', "child of both 'hip' and 'knee'"),
        ('value="1.0"', 'value="1,5"', r"link 'body': .*\[1,5\].*links.body.mass"),
        ('value="1.0"', 'value="-1"', "link 'body' has a negative mass"),
        ("0 1 0", "0 0 0", "joint 'hip' has an axis of 0 0 0"),
        ("revolute", "planar", "joint 'hip' is a Planar joint"),
        ("</link>", "</lnk>", "mismatched tag: line 2"),
        ("<robot", '<!DOCTYPE r [<!ENTITY a "b">]><robot', "entity 'a'"),
        ("</robot>", "<a>" * 100_000, "nesting is over the limit"),
        ("</robot>", " " * urdf.MAX_BYTES, "over the limit of 8 MB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_urdf_gets_one_message_with_the_reason(xml, capfd, old, new, message):
    with pytest.raises(ModelError, match=message):
        Robot.from_urdf(xml.leg().replace(old, new))
    assert capfd.readouterr() == ("", "")


@pytest.mark.skipif("PHYZ_TEST_DATA" not in os.environ, reason="PHYZ_TEST_DATA is not set")
@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("cassie/cassie_v2.urdf", r"hip_roll_left"),
        ("shadow_hand/shadowhand_motor.urdf", "XML_ERROR_PARSING_DECLARATION"),
    ],
)
def test_public_files_that_urdfdom_rejects_get_its_reason(file, reason, capfd):
    with pytest.raises(ModelError, match=reason) as refusal:
        Robot.from_urdf(Path(os.environ["PHYZ_TEST_DATA"], "urdf", file))
    assert "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_gets_the_nearest_name():
    with pytest.raises(ModelError, match="did you mean 'go2.urdf'"):
        Robot.from_urdf(load_params("go2").robot.urdf.replace("go2.urdf", "go3.urdf"))


def test_a_long_chain_loads_and_a_longer_one_is_refused(xml):
    assert Robot.from_urdf(xml.chain(1000), floating_base=False).nv == 1000
    with pytest.raises(ModelError, match="over the limit of 2,000"):
        Robot.from_urdf(xml.chain(2001))


@pytest.mark.parametrize("floating", [True, False])
def test_a_floating_joint_in_the_urdf_is_the_base(xml, floating):
    text = xml.leg(more=xml.link("odom", 0) + xml.joint("free", "odom", "body", "floating"))
    assert Robot.from_urdf(text, floating).model == Robot.from_urdf(xml.leg()).model


def test_continuous_prismatic_and_oblique_joints_move_as_the_urdf_says(xml):
    links = [xml.link(name) for name in "abc"]
    turn = xml.joint("turn", "a", "b", "continuous", "1 2 2")
    text = xml.robot(*links, turn, xml.joint("slide", "b", "c", "prismatic", "0 3 4"))
    robot = Robot.from_urdf(text, floating_base=False)
    assert (robot.nq, robot.nv, robot.upper_limit.tolist()) == (3, 2, [np.inf, 2])
    origin = np.array([0, 0.1, -0.3])
    for angle in (np.pi - 1e-3, np.pi + 1e-3):
        q = robot.configuration([angle, 0.5])
        rotation = pin.exp3(angle * np.array([1, 2, 2]) / 3)
        tip = origin + rotation @ (origin + [0, 0.3, 0.4])
        np.testing.assert_allclose(robot.joint_poses(q)[2].translation, tip, atol=1e-14)
        np.testing.assert_allclose(robot.positions(q), [(angle + np.pi) % (2 * np.pi) - np.pi, 0.5])
