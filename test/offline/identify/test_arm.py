"""A fixed-base arm, from plain arrays whose torques are Pinocchio's inverse dynamics."""

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros.errors import InputError
from phyz_ros.model.configured import build_robot, stance_configuration
from phyz_ros.offline.identify.identification import identify
from phyz_ros.offline.identify.recording import Recording
from phyz_ros.params.loading import load_params

LINK, DRY, VISCOUS = "panda_link7", 0.8, 0.5


def waving(values):
    params, random = load_params("panda", values), np.random.default_rng(0)
    robot, t = build_robot(params), np.arange(5000) / 500
    rates = np.linspace(1.3, 5.9, robot.nv)
    phase, data = np.outer(t, rates), robot.model.createData()
    q = stance_configuration(robot, params) + 0.6 * np.sin(phase)
    v, a = 0.6 * rates * np.cos(phase), -0.6 * rates**2 * np.sin(phase)
    torque = np.array([pin.rnea(robot.model, data, *state) for state in zip(q, v, a, strict=True)])
    torque += DRY * np.sign(v) + VISCOUS * v
    torque = (torque[:-1] + torque[1:]) / 2 + random.normal(0, 0.02, torque[1:].shape)
    v += random.normal(0, 0.002, v.shape)
    return Recording(t[:-1], q[:-1], v[:-1], torque, np.zeros((len(torque), len(params.contacts))))


def test_a_tool_and_every_joints_friction_are_found():
    recording = waving({"payload.link": LINK, "payload.mass": 1.5, "payload.com": [0.03, 0, 0.15]})
    overlay = identify(recording, load_params("panda", {"payload.link": LINK})).overlay
    assert overlay["payload.mass"] == pytest.approx(1.5, rel=0.01)
    assert overlay["payload.com"] == pytest.approx([0.03, 0, 0.15], abs=0.002)
    for k in range(1, 8):
        assert overlay[f"joints.panda_joint{k}.friction"] == pytest.approx(DRY, rel=0.05)
        assert overlay[f"joints.panda_joint{k}.damping"] == pytest.approx(VISCOUS, rel=0.05)
    with pytest.raises(InputError, match=r"--set payload\.link"):
        identify(recording, load_params("panda"))


def test_a_links_whole_inertia_is_found():
    truth = {
        "mass": 2.0,
        "com": [0.02, -0.01, 0.1],
        "inertia": [0.05, 0.04, 0.03, 0.005, 0, -0.004],
    }
    recording = waving({f"links.{LINK}.{name}": value for name, value in truth.items()})
    overlay = identify(recording, load_params("panda"), [LINK]).overlay
    for name, value in truth.items():
        assert overlay[f"links.{LINK}.{name}"] == pytest.approx(value, rel=0.02, abs=0.003)
