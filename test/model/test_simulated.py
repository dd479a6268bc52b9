"""What the parameters say of the model reaches the simulated robot."""

import pytest

from phyz_ros.model.configured import build_robot, read_urdf
from phyz_ros.params.loading import load_params

scene = pytest.importorskip("phyz_ros.sim.scene")


def simulated(overrides):
    params = load_params("go2", overrides)
    return scene.build_scene(build_robot(params), params)


def test_the_simulated_payload_replaces_the_declared_one():
    bare = simulated({}).body_mass.sum()
    assert simulated({"payload.mass": 2.0}).body_mass.sum() == pytest.approx(bare + 2)
    both = simulated({"payload.mass": 2.0, "simulation.payload": 3.0})
    assert both.body_mass.sum() == pytest.approx(bare + 3)


def test_friction_reaches_its_joint_in_a_urdf_given_as_text():
    knee = {"joints.FL_calf_joint.friction": 0.5, "joints.FL_calf_joint.damping": 0.25}
    model = simulated(knee | {"robot_description": read_urdf(load_params("go2")).text})
    assert model.joint("FL_calf_joint").frictionloss == model.dof_frictionloss.sum() == 0.5
    assert model.joint("FL_calf_joint").damping == model.dof_damping.sum() == 0.25
