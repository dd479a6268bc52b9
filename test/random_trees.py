"""Random mechanisms with contacts, and what Pinocchio's own routines say of them."""

from typing import NamedTuple

import numpy as np
import pinocchio as pin
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from mechanisms import add_link, corners, pinocchio_contacts, random_state

from phyz_ros import Contact, Robot


def continuous_joint(axis):
    """Pinocchio's Python interface can give one an oblique axis only through a URDF."""
    x, y, z = axis
    model = pin.buildModelFromXML(
        '<robot name="r"><link name="a"/><link name="b"/><joint name="j" type="continuous">'
        f'<parent link="a"/><child link="b"/><axis xyz="{x} {y} {z}"/></joint></robot>'
    )
    return pin.JointModel(model.joints[1])


JOINTS = [
    lambda axis: pin.JointModelRX(),
    lambda axis: pin.JointModelRUBY(),
    lambda axis: pin.JointModelPZ(),
    pin.JointModelRevoluteUnaligned,
    continuous_joint,
    pin.JointModelPrismaticUnaligned,
]
GROUPS = {
    "point": lambda frame, at: [Contact.point(frame, at)],
    "weld": lambda frame, at: [Contact.weld(frame, at)],
    "duplicate": lambda frame, at: [Contact.point(frame, at)] * 2,
    "edge": lambda frame, at: [Contact.point(frame, at), Contact.point(frame, -at)],
    "line": lambda frame, at: [Contact.point(frame, at * k) for k in (1, 2, -1)],
    "corners": lambda frame, at: corners(frame),
}


def seeded(examples):
    quiet = list(HealthCheck)
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=quiet,
    )


class Scene(NamedTuple):
    robot: Robot
    contacts: list
    active: np.ndarray
    state: tuple

    @property
    def closed(self):
        return [contact for contact, on in zip(self.contacts, self.active, strict=True) if on]


def random_robot(seed, joints, floating, bushy=0.3, depth_first=False):
    random, model = np.random.default_rng(seed), pin.Model()
    model.addFrame(pin.Frame("link0", 0, 0, pin.SE3.Identity(), pin.FrameType.BODY))
    last = add_link(model, 0, pin.JointModelFreeFlyer(), random) if floating else 0
    for _ in range(joints):
        choices = list(model.supports[last]) if depth_first and last else range(last + 1)
        parent = int(random.choice(choices[floating:])) if random.random() < bushy else last
        axis = random.normal(size=3)
        joint = JOINTS[random.integers(len(JOINTS))](axis / np.linalg.norm(axis))
        last = add_link(model, parent, joint, random)
    return Robot(model, random.uniform(0, 0.1, joints) * random.integers(2))


@st.composite
def scenes(draw, groups=tuple(GROUPS), joints=(0, 24), most=4, depth_first=False):
    seed, floating = draw(st.integers(0, 2**32)), draw(st.booleans())
    random = np.random.default_rng(seed)
    count = int(random.integers(max(joints[0], not floating), joints[1] + 1))
    robot = random_robot(seed, count, floating, draw(st.sampled_from([0.2, 0.6])), depth_first)
    contacts = []
    for group in draw(st.lists(st.sampled_from(groups), max_size=most)):
        link = random.integers(floating or depth_first, robot.model.njoints)
        contacts += GROUPS[group](f"link{link}", random.uniform(-0.2, 0.2, 3))
    contacts = [contacts[k] for k in random.permutation(len(contacts))]
    active = random.random(len(contacts)) < draw(st.sampled_from([1.0, 0.7]))
    return Scene(robot, contacts, active, random_state(robot, seed))


def relative_error(ours, expected):
    assert ours.shape == expected.shape
    return np.abs(ours - expected).max(initial=0) / np.abs(expected).max(initial=1e-9)


def condition(W):
    """Over the eigenvalues that are not rounding error."""
    values = np.linalg.eigvalsh(W)
    values = values[values > 1e-14 * values.max(initial=0)]
    return values[-1] / values[0] if len(values) else 1.0


def contact_axes(robot, contacts, q):
    """The world orientation of each contact's frame."""
    poses, mounts = robot.joint_poses(q), (robot.frame(c.frame, c.offset) for c in contacts)
    return [(poses[joint] * mount).rotation for joint, mount in mounts]


def pinocchio_step(robot, contacts, dt, q, v, tau):
    """The acceleration, the world-aligned wrenches and [A B], for independent contacts."""
    model, data, n = robot.model, robot.model.createData(), robot.nv
    models, datas = pinocchio_contacts(robot, contacts)
    pin.initConstraintDynamics(model, data, models, datas)
    a = pin.constraintDynamics(model, data, q, v, tau, models, datas).copy()
    parts = pin.computeConstraintDynamicsDerivatives(model, data, models, datas)[:3]
    dv = dt * np.hstack([np.reshape(part, (n, n)) for part in parts]) + np.eye(n, 3 * n, n)
    carry, jacobian = (np.reshape(d, (n, n)) for d in pin.dIntegrate(model, q, dt * (v + dt * a)))
    dq = carry @ np.eye(n, 3 * n) + dt * jacobian @ dv
    forces = [
        np.r_[axes @ held.contact_force.linear, axes @ held.contact_force.angular]
        for axes, held in zip(contact_axes(robot, contacts, q), datas, strict=True)
    ]
    return a, np.reshape(forces, (-1, 6)), np.vstack([dq, dv])


def contact_jacobian(robot, contacts, q):
    model, data, blocks = robot.model, robot.model.createData(), [np.zeros((0, robot.nv))]
    pin.computeJointJacobians(model, data, q)
    for contact in contacts:
        joint, mount = robot.frame(contact.frame, contact.offset)
        J = pin.getFrameJacobian(model, data, joint, mount, pin.LOCAL_WORLD_ALIGNED)
        blocks.append(J.reshape(6, -1)[: contact.rows])
    return np.vstack(blocks)


def mass_matrix(robot, q):
    """Column by column from inverse dynamics, which is right however the tree is numbered."""
    model, data, rest = robot.model, robot.model.createData(), np.zeros(robot.nv)
    weight = pin.rnea(model, data, q, rest, rest).copy()
    return np.array([pin.rnea(model, data, q, rest, a) - weight for a in np.eye(robot.nv)])
