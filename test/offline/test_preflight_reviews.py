"""The preflight's findings on models and stances."""

import re

import numpy as np
import pytest

from phyz_ros.model.configured import build_robot
from phyz_ros.offline.preflight.model import review_model
from phyz_ros.offline.preflight.stance import review_stance
from phyz_ros.params.flat import unflatten
from phyz_ros.params.loading import load_params

SOLO = "package://example-robot-data/robots/solo_description/robots/solo12.urdf"
# 2 kg, held out level at 0.5 m.
LEVER = """<robot name="lever"><link name="post"/>
<link name="arm"><inertial><origin xyz="0.5 0 0"/><mass value="2"/>
  <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="pivot" type="revolute"><parent link="post"/><child link="arm"/><axis xyz="0 1 0"/>
  <limit effort="20" velocity="5" lower="-2" upper="2"/></joint></robot>"""


def findings(params):
    robot = build_robot(params)
    return [*review_model(robot, params), *review_stance(robot, params)]


def complaints(params):
    return "\n".join(f"{f.status} {f.detail}" for f in findings(params) if f.status != "ok")


@pytest.mark.parametrize("name", ["go2", "g1", "talos"])
def test_a_sound_robot_draws_no_complaint(name):
    assert complaints(load_params(name)) == ""


@pytest.mark.parametrize(
    ("angle", "limit", "status"), [(0, 20, "ok"), (1, 20, "ok"), (0, 11, "warn"), (0, 9, "fail")]
)
def test_the_holding_torque_of_a_lever_is_its_weight_times_its_arm(angle, limit, status):
    values = {"joints.pivot.stance": angle, "joints.pivot.effort_limit": limit}
    stance = findings(unflatten({"robot.urdf": LEVER, "robot.floating_base": False, **values}))[-1]
    assert stance.status == status
    assert f"{2 * 9.81 * 0.5 * np.cos(angle):.3g} of {limit} at pivot" in stance.detail


def test_placeholder_limits_are_named_until_they_are_mended():
    params = unflatten({"robot.urdf": SOLO})
    assert re.search("effort limit of 1000.*joints.FL_HAA.effort_limit", complaints(params))
    names = build_robot(params).joint_names
    real = {f"joints.{n}.{kind}_limit": 2.7 for n in names for kind in ("effort", "velocity")}
    assert "limit" not in complaints(unflatten({"robot.urdf": SOLO, **real}))


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"links.base.inertia": [0.1, 0.1, 0.3, 0, 0, 0]}, "warn no body.*links.base.inertia"),
        ({"links.base.inertia": [50, 50, 50, 0, 0, 0]}, "warn .*wider than the robot"),
        ({"joints.FL_calf_joint.stance": 0.5}, "fail outside.*joints.FL_calf_joint.stance"),
        ({"joints.FL_calf_joint.stance": -2.2}, r"warn off level ground.*FL_foot by \d+ mm"),
        ({"payload.mass": 20, "payload.com": [1, 0, 0]}, "fail the centre of mass is not over"),
        ({"limits.torque_scale": 0.05}, "fail needs .*limits.torque_scale"),
        ({"contacts": {}}, "fail no contact carries the robot"),
        (
            {f"contacts.{leg}_foot.normal": [1, 0, 1] for leg in ("FL", "FR", "RL", "RR")},
            "fail .*would slip",
        ),
    ],
)
def test_a_defect_is_named_with_its_parameter(overrides, expected):
    assert re.search(expected, complaints(load_params("go2", overrides)))


def test_a_passive_joint_that_would_bear_load_is_named():
    params = load_params("g1", {"robot.passive_joints": ["left_elbow_joint"]})
    assert "fail the passive joint left_elbow_joint" in complaints(params)
