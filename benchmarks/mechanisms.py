"""The robots and contact sets on which the dynamics library is timed, counted and tested."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from phyz_ros import Contact, Robot
from phyz_ros.errors import ModelError
from phyz_ros.model.packages import locate
from phyz_ros.model.urdf import load_model

EXAMPLES = "package://example-robot-data/robots"
GO2 = f"{EXAMPLES}/go2_description/urdf/go2.urdf"
G1 = f"{EXAMPLES}/g1_description/urdf/g1_29dof_rev_1_0.urdf"
G1_WITH_HANDS = f"{EXAMPLES}/g1_description/urdf/g1_29dof_with_hand_rev_1_0.urdf"
TALOS = f"{EXAMPLES}/talos_data/robots/talos_reduced.urdf"
ALLEGRO = f"{EXAMPLES}/allegro_hand_description/urdf/allegro_right_hand.urdf"
TALOS_FEET = "left_sole_link", "right_sole_link"
TALOS_WRISTS = "arm_left_7_link", "arm_right_7_link"
G1_FEET = "left_ankle_roll_link", "right_ankle_roll_link"
LEGGED = (
    "a1 alex alexander anymal b1 bolt centauro g1 go1 go2 human hyq icub laikago quadruped romeo "
    "simple solo talos"
)
ARMATURE = 0.01


class Case(NamedTuple):
    name: str
    robot: Robot
    contacts: list[Contact]


def corners(*frames: str) -> list[Contact]:
    """Four points on each sole."""
    return [Contact.point(f, (x, y, 0)) for f in frames for x in (-0.1, 0.1) for y in (-0.05, 0.05)]


def welds(*frames: str) -> list[Contact]:
    return [Contact.weld(frame) for frame in frames]


def tips(robot: Robot, *containing: str) -> list[Contact]:
    """A point on the last link of each branch (or of those whose names contain one of these)."""
    model = robot.model
    links = {f.parentJoint: f.name for f in model.frames if f.type == pin.FrameType.BODY}
    ends = [j for j in range(1, model.njoints) if not len(model.children[j])]
    chosen = (j for j in ends if any(text in model.names[j] for text in containing or [""]))
    return [Contact.point(links[j], (0.01, 0.02, 0.03)) for j in chosen]


def with_hands(body: str, hand: str, wrists: Sequence[str]) -> Robot:
    """The body with a copy of the hand on each wrist. The names in a hand start with `hand`."""
    model = load_model(body, floating_base=True)
    for wrist in wrists:
        Robot(model).frame(wrist)  # refuses an unknown name
    for side, wrist in enumerate(wrists):
        part = load_model(hand, floating_base=False)
        for j in range(1, part.njoints):
            part.names[j] = f"hand{side}/{part.names[j]}"
        for k in range(1, part.nframes):
            part.frames[k].name = f"hand{side}/{k}/{part.frames[k].name}"
        model = pin.appendModel(model, part, model.getBodyId(wrist), pin.SE3.Identity())
    return Robot(model, ARMATURE)


def headline_cases() -> list[Case]:
    go2, g1, g1_hands, talos = (
        Robot.from_urdf(urdf, armature=ARMATURE) for urdf in (GO2, G1, G1_WITH_HANDS, TALOS)
    )
    handed = with_hands(TALOS, ALLEGRO, TALOS_WRISTS)
    return [
        Case("Go2, 4 points", go2, [Contact.point(f"{f}_foot") for f in ("FL", "FR", "RL", "RR")]),
        Case("G1, 8 points", g1, corners(*G1_FEET)),
        Case("G1, 2 welds", g1, welds(*G1_FEET)),
        Case("Talos, 8 points", talos, corners(*TALOS_FEET)),
        Case("Talos, 2 welds", talos, welds(*TALOS_FEET)),
        Case("G1 with hands, 14 points", g1_hands, corners(*G1_FEET) + tips(g1_hands, "hand")),
        Case("Talos with hands, 16 points", handed, corners(*TALOS_FEET) + tips(handed, "hand")),
    ]


def is_legged(urdf: Path) -> bool:
    return urdf.parts[-3].partition("_")[0] in LEGGED.split() and "arm" not in urdf.stem


def example_urdfs() -> list[Path]:
    return sorted(locate(EXAMPLES).glob("*/*/*.urdf"))


def example_cases() -> Iterator[Case]:
    """Each readable URDF of example-robot-data, with a point on every branch's tip."""
    for urdf in example_urdfs():
        flies = urdf.parts[-3].startswith(("borinot", "hector", "hextilt", "iris"))
        try:
            robot = Robot.from_urdf(urdf, is_legged(urdf) or flies, ARMATURE)
        except ModelError as error:
            print(f"left out: {urdf.name}: {str(error).rpartition(': ')[2]}")
            continue
        yield Case(f"{urdf.parts[-3].rpartition('_')[0]}/{urdf.stem}", robot, tips(robot))


def add_link(
    model: pin.Model, parent: int, joint: pin.JointModel, random: np.random.Generator
) -> int:
    """A random link of about 1 kg on a random mounting. Its frame is named `link<index>`."""
    index = model.njoints
    rotation = pin.exp3(random.normal(size=3))
    mounting = pin.SE3(rotation, random.uniform(-0.3, 0.3, 3))
    placement = mounting if joint.nv == 1 else pin.SE3.Identity()
    model.addJoint(parent, joint, placement, f"joint{index}")
    moments = rotation @ np.diag(random.uniform(0.02, 0.04, 3)) @ rotation.T
    body = pin.Inertia(random.uniform(0.5, 2), random.uniform(-0.1, 0.1, 3), moments)
    model.appendBodyToJoint(index, body, pin.SE3.Identity())
    frame = pin.Frame(f"link{index}", index, 0, pin.SE3.Identity(), pin.FrameType.BODY)
    model.addFrame(frame, False)
    return index


def branched(stem: int, branches: int, length: int = 7) -> Case:
    """A floating stem with `branches` chains at each end, and a weld at the tip of each."""
    model, random = pin.Model(), np.random.default_rng(0)

    def grow(link: int, count: int) -> int:
        for _ in range(count):
            link = add_link(model, link, pin.JointModelRZ(), random)
        return link

    base = add_link(model, 0, pin.JointModelFreeFlyer(), random)
    ends = [grow(base, stem // 2), grow(base, stem - stem // 2)]
    frames = [f"link{grow(end, length)}" for end in ends for _ in range(branches)]
    return Case(f"stem {stem}, {branches} a side", Robot(model), welds(*frames))


def random_state(robot: Robot, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """q, v and tau."""
    random, model = np.random.default_rng(seed), robot.model
    q = pin.integrate(model, pin.neutral(model), random.uniform(-1, 1, robot.nv))
    return q, random.normal(size=robot.nv), random.normal(size=robot.nv)


def pinocchio_contacts(
    robot: Robot, contacts: list[Contact]
) -> tuple[pin.StdVec_RigidConstraintModel, pin.StdVec_RigidConstraintData]:
    """The same contacts for Pinocchio's constrained routines, in their local axes."""
    models, datas = pin.StdVec_RigidConstraintModel(), pin.StdVec_RigidConstraintData()
    for contact in contacts:
        kind = pin.ContactType.CONTACT_3D if contact.rows == 3 else pin.ContactType.CONTACT_6D
        mount = robot.frame(contact.frame, contact.offset)
        models.append(pin.RigidConstraintModel(kind, robot.model, *mount, pin.LOCAL))
        datas.append(models[-1].createData())
    return models, datas
