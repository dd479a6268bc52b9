"""The robot as parameters change it: locked joints, overrides, and defects that they mend."""

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros import PhyzError, Robot
from phyz_ros.model.configured import (
    build_robot,
    joint_friction,
    joint_limits,
    stance_configuration,
)
from phyz_ros.params.flat import unflatten
from phyz_ros.params.loading import load_params
from phyz_ros.params.presets import presets


def configured(text, values=None):
    params = unflatten({"robot.urdf": text, **(values or {})})
    robot = build_robot(params)
    return robot, joint_limits(robot, params)


def mass_matrix(model, q=None):
    upper = np.triu(pin.crba(model, model.createData(), pin.neutral(model) if q is None else q))
    return upper + np.triu(upper, 1).T


@pytest.fixture
def gripper(xml):
    """A leg with a finger, and a thumb that mimics it."""
    follows = '<mimic joint="finger" multiplier="-2" offset="0.1"/>'
    joints = xml.joint("finger", "body", "f") + xml.joint("thumb", "body", "t", more=follows)
    return xml.leg(more=xml.link("f") + xml.link("t") + joints)


@pytest.mark.parametrize("name", presets())
def test_a_preset_stands_with_its_lowest_contact_on_the_ground(name):
    params = load_params(name)
    robot = build_robot(params)
    data, heights = robot.model.createData(), []
    pin.framesForwardKinematics(robot.model, data, stance_configuration(robot, params))
    for key, contact in params.contacts.items():
        pose = data.oMf[robot.model.getFrameId(contact.frame or key, pin.FrameType.BODY)]
        heights.append(pose.act(np.array(contact.offset))[2] - contact.radius)
    assert not robot.floating_base or min(heights) == pytest.approx(0, abs=1e-3)
    assert joint_limits(robot, params).effort.min() > 0


@pytest.mark.parametrize("kind", ["revolute", "continuous", "prismatic"])
@pytest.mark.parametrize(
    ("axis", "rpy", "position"), [("1 2 3", "0.3 -0.2 1", 0.7), ("0 1 0", "0 0 0.4", np.pi / 2)]
)
def test_a_locked_joint_matches_pinocchios_reduced_model(xml, kind, axis, rpy, position):
    text = xml.leg(knee=xml.joint("knee", "thigh", "shin", kind, axis, rpy))
    robot, _ = configured(text, {"robot.locked_joints": ["knee"], "joints.knee.stance": position})
    whole = Robot.from_urdf(text)
    reduced = pin.buildReducedModel(whole.model, [3], whole.configuration([0, position]))
    assert (robot.joint_names, robot.locked_joints) == (["hip"], {"knee": position})
    np.testing.assert_allclose(mass_matrix(robot.model), mass_matrix(reduced), atol=1e-12)
    assert Robot.from_urdf(robot.urdf.text).model == robot.model


def test_a_mimic_joint_is_locked_where_its_leader_stands(gripper):
    robot, _ = configured(gripper, {"joints.finger.stance": 0.3})
    assert robot.locked_joints == {"thumb": pytest.approx(-0.5)}
    assert robot.joint_names == ["finger", "hip", "knee"]
    held = {"robot.locked_joints": ["thumb"], "joints.thumb.stance": 0.2}
    assert configured(gripper, held)[0].locked_joints == {"thumb": 0.2}
    assert "thumb" in Robot.from_urdf(gripper).joint_names


def test_a_listed_mimic_joint_is_a_joint_of_its_own(gripper):
    robot, limits = configured(gripper, {"robot.passive_joints": ["thumb"]})
    assert limits.effort[robot.joint_index("thumb")] == 0
    robot, limits = configured(gripper, {"actuation.joints": ["hip", "knee", "finger", "thumb"]})
    assert limits.effort[robot.joint_index("thumb")] == 10


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"actuation.joints": ["hip", "knee"]}, "no torque would reach finger: "),
        ({"actuation.joints": ["hip", "hip"]}, "lists 'hip' 2 times"),
        ({"actuation.joints": ["hip"], "robot.locked_joints": ["hip"]}, "out of actuation.joints"),
        ({"robot.locked_joints": ["kne"]}, "robot.locked_joints: .*did you mean 'knee'"),
        ({"joints.kne.stance": 1.0}, "joints: .*did you mean 'knee'"),
        ({"contacts.names": ["t"]}, "mimic joint 'thumb' carries a contact"),
        ({"links.shn.mass": 1.0}, "did you mean 'shin'"),
        ({"payload.link": "shn"}, "did you mean 'shin'"),
        ({"joints.knee.lower_limit": 3.0}, "joint 'knee' has no range"),
        ({"robot.urdf": ""}, "robot.urdf is not set"),
    ],
)
def test_a_joint_or_link_that_is_not_accounted_for_is_refused(gripper, values, message):
    with pytest.raises(PhyzError, match=message):
        configured(gripper, values)


def test_joint_overrides_replace_only_their_own_joint(xml):
    text = xml.leg().replace("<axis", '<dynamics friction="0.5" damping="0.25"/><axis')
    knee = {"armature": 0.2, "friction": 1.0, "damping": 2.0, "effort_limit": 3.0}
    knee |= {"velocity_limit": 4.0, "lower_limit": 0.0, "upper_limit": 1.0}
    values = {f"joints.knee.{name}": value for name, value in knee.items()}
    robot, limits = configured(text, values | {"robot.armature": 0.1})
    found = [robot.model.armature[6:], *joint_friction(robot, unflatten(values))]
    found += [limits.effort, limits.velocity, limits.lower, limits.upper]
    assert np.transpose(found).tolist() == [[0.1, 0, 0, 10, 5, -2, 2], list(knee.values())]


def test_a_link_override_keeps_what_it_leaves_out(xml):
    askew = 'xyz="0.1 0 0" rpy="0.3 0.2 0.1"'
    robot, _ = configured(xml.leg(shin=xml.link("shin", origin=askew)), {"links.shin.mass": 2.0})
    expected = Robot.from_urdf(xml.leg(shin=xml.link("shin", 2.0, origin=askew)))
    np.testing.assert_allclose(mass_matrix(robot.model), mass_matrix(expected.model), atol=1e-14)


def test_a_link_override_mends_an_inertia_that_cannot_be_read(xml):
    new = {"mass": 2.0, "com": [0.0, 0.1, 0.0], "inertia": [4.0, 5.0, 6.0, 0.1, 0.2, 0.3]}
    text = xml.leg(shin=xml.link("shin", "1,5"))
    shin = configured(text, {f"links.shin.{k}": v for k, v in new.items()})[0].model.inertias[3]
    assert (shin.mass, shin.lever.tolist()) == (2, new["com"])
    np.testing.assert_allclose(shin.inertia, [[4, 0.1, 0.2], [0.1, 5, 0.3], [0.2, 0.3, 6]])


def test_a_payload_is_a_point_mass_on_its_link(xml):
    tray = xml.link("tray", 0) + xml.joint("mount", "shin", "tray", "fixed", rpy="1 2 3")
    payload = {"payload.link": "tray", "payload.mass": 2.0, "payload.com": [0.1, 0.0, -0.1]}
    robot, _ = configured(xml.leg(more=tray), payload)
    loaded = xml.leg(more=tray.replace(xml.link("tray", 0), xml.link("tray", 2.0, "0 0 0")))
    assert robot.mass == 5
    np.testing.assert_allclose(
        mass_matrix(robot.model), mass_matrix(Robot.from_urdf(loaded).model), atol=1e-14
    )


@pytest.mark.parametrize(
    "mend",
    [{"joints.knee.armature": 0.01}, {"robot.locked_joints": ["knee"]}]
    + [{"links.shin.mass": 1.0, "links.shin.inertia": [0.1, 0.1, 0.1, 0.0, 0.0, 0.0]}],
)
def test_a_massless_moving_link_is_named_with_what_mends_it(xml, mend):
    text = xml.leg(shin=xml.link("shin", 0))
    with pytest.raises(PhyzError, match="'knee' moves the link 'shin'.*no inertia") as refusal:
        configured(text)
    assert all(parameter in str(refusal.value) for parameter in mend)
    assert np.linalg.eigvalsh(mass_matrix(configured(text, mend)[0].model))[0] > 0


def test_a_massless_link_between_two_joints_works(xml):
    text = xml.leg(xml.link("thigh", 0), knee=xml.joint("knee", "thigh", "shin", axis="1 0 0"))
    assert np.linalg.eigvalsh(mass_matrix(configured(text)[0].model))[0] > 0


def test_an_impossible_inertia_works_unless_the_dynamics_are_lost(xml):
    assert configured(xml.leg(shin=xml.link("shin", 1, "0.01 0.01 0.5")))[0].mass == 3
    with pytest.raises(PhyzError, match="negative inertia.*links.shin.inertia"):
        configured(xml.leg(shin=xml.link("shin", 1, "0.1 -0.5 0.1")))


def test_an_effort_limit_of_zero_is_named_with_what_mends_it(xml):
    text = xml.leg(knee=xml.joint("knee", "thigh", "shin", effort=0))
    with pytest.raises(PhyzError, match="joints.knee.effort_limit"):
        configured(text)
    assert configured(text, {"joints.knee.effort_limit": 4.0})[1].effort.tolist() == [10, 4]


def test_more_moving_joints_than_the_limit_must_be_locked(xml):
    with pytest.raises(PhyzError, match="201 moving joints are over the limit"):
        configured(xml.chain(201))
    assert configured(xml.chain(201), {"robot.locked_joints": ["j7"]})[0].nv == 206


def test_a_root_link_named_world_gives_way_to_a_floating_base(xml):
    text = xml.leg(more=xml.link("world", 0) + xml.joint("anchor", "world", "body", "fixed"))
    assert configured(text)[0].model == Robot.from_urdf(xml.leg()).model
    bolted, _ = configured(text, {"robot.floating_base": False})
    assert bolted.frame("body")[1].translation.tolist() == [0, 0.1, -0.3]
    with pytest.raises(PhyzError, match="set robot.floating_base to false"):
        configured(text.replace('"fixed"', '"revolute"'))
    with pytest.raises(PhyzError, match="has a floating joint"):
        configured(text.replace('"fixed"', '"floating"'), {"robot.floating_base": False})
