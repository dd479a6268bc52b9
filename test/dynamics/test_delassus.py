"""The Delassus matrix and the operational-space inertia, against Pinocchio's terms."""

import numpy as np
import pinocchio as pin
import pytest
from hypothesis import assume, given
from mechanisms import branched, pinocchio_contacts, random_state, welds
from random_trees import (
    condition,
    contact_axes,
    contact_jacobian,
    mass_matrix,
    random_robot,
    relative_error,
    scenes,
    seeded,
)
from scipy.linalg import block_diag

from phyz_ros import Contact, Delassus, PhyzError, Robot
from phyz_ros.runtime.oracle import Oracle


def dense_delassus(scene):
    q = scene.state[0]
    J = contact_jacobian(scene.robot, scene.contacts, q)
    J *= np.repeat(scene.active, [contact.rows for contact in scene.contacts])[:, None]
    return J @ np.linalg.solve(mass_matrix(scene.robot, q), J.T)


@seeded(200)
@given(scenes(most=6))
def test_random_trees_match_the_dense_product_and_the_oracle(scene):
    robot, contacts, active, (q, _, _) = scene
    delassus = Delassus(robot, contacts)
    delassus(random_state(robot, 1)[0], ~active)
    W = delassus(q, active, out=np.full(delassus.shape, np.nan))
    assert relative_error(W, dense_delassus(scene)) < 1e-10
    assert relative_error(W, Oracle(robot, contacts, 1e-3).delassus(q, active)) < 1e-10
    assert np.array_equal(W, W.T)


@seeded(40)
@given(scenes(depth_first=True))
def test_random_trees_match_pinocchios_own_algorithm(scene):
    robot, contacts, _, (q, _, _) = scene
    assume(contacts)
    held = pinocchio_contacts(robot, contacts)
    upper = np.triu(pin.computeDelassusMatrix(robot.model, robot.model.createData(), q, *held))
    axes = zip(contacts, contact_axes(robot, contacts, q), strict=True)
    R = block_diag(*(rotation for contact, rotation in axes for _ in range(contact.rows // 3)))
    expected = R @ (upper + np.triu(upper, 1).T) @ R.T
    assert relative_error(Delassus(robot, contacts)(q), expected) < 1e-10


@seeded(100)
@given(scenes())
def test_inertia_is_the_pseudo_inverse_or_the_damped_inverse(scene):
    delassus, q, W = Delassus(*scene[:2]), scene.state[0], dense_delassus(scene)
    closed = np.repeat(scene.active, [contact.rows for contact in scene.contacts])
    damped = np.linalg.inv(W + 1e-3 * np.eye(len(W))) * np.outer(closed, closed)
    assert relative_error(delassus.inertia(q, scene.active, 1e-3), damped) < 1e-8
    assume(len(W) and condition(W) < 1e7)
    expected = np.linalg.pinv(W, 1e-12, hermitian=True)
    assert relative_error(delassus.inertia(q, scene.active), expected) < 1e-7


def test_a_damping_lost_in_rounding_is_refused_for_redundant_contacts():
    robot = random_robot(0, 4, floating=True)
    delassus = Delassus(robot, welds("link3", "link3"))
    with pytest.raises(PhyzError, match="damping"):
        delassus.inertia(random_state(robot)[0], damping=1e-30)


@pytest.mark.parametrize("angle", [0.0, np.pi / 4, -np.pi, 1e3, -1e6, 1e9, 1e15, -1e300])
def test_a_joint_may_have_turned_any_number_of_times(angle):
    _, robot, contacts = branched(2, 1, 3)
    q, delassus = random_state(robot)[0], Delassus(robot, contacts)
    q[7::2] = angle
    expected = Oracle(robot, contacts, 1e-3).delassus(q, np.ones(2))
    assert relative_error(delassus(q), expected) < 1e-13


@pytest.mark.parametrize("scale", [-1.0, 1.001, 1e-3, 50.0])
def test_the_quaternion_is_normalised(scale):
    robot = random_robot(0, 8, floating=True)
    delassus, q = Delassus(robot, welds("link9")), random_state(robot)[0]
    assert relative_error(delassus(np.r_[q[:3], q[3:7] * scale, q[7:]]), delassus(q)) < 1e-13


def test_a_fixed_base_may_be_mounted_ten_kilometres_from_the_origin():
    near = random_robot(1, 7, floating=False, bushy=0)
    model = near.model.copy()
    model.jointPlacements[1].translation += [1e4, -1e4, 0]
    q, contacts = random_state(near)[0], welds("link7")
    assert relative_error(Delassus(Robot(model), contacts)(q), Delassus(near, contacts)(q)) < 1e-10


def test_a_thousand_joints_give_a_positive_matrix_that_another_contact_leaves_unchanged():
    _, robot, contacts = branched(986, 1)
    q, probe = random_state(robot)[0], Contact.weld("link1")
    W = Delassus(robot, [*contacts, probe])(q)
    assert np.linalg.eigvalsh(W)[0] > 0
    assert relative_error(W[:12, :12], Delassus(robot, contacts)(q)) < 1e-10
