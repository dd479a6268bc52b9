"""From a URDF and the user's options to a `Draft`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pinocchio as pin

from phyz_ros.errors import ModelError
from phyz_ros.model.configured import build_robot, joint_limits, read_urdf, stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.offline.init.contacts import declare_contacts
from phyz_ros.offline.init.draft import Draft, rounded
from phyz_ros.offline.init.feet import Foot, ball_foot, flat_foot, toes, wheels
from phyz_ros.offline.init.legs import AXES, Anatomy, Leg, find_legs, named_legs, why_no_legs
from phyz_ros.offline.init.limits import mend_limits
from phyz_ros.offline.init.options import Options
from phyz_ros.offline.init.srdf import Srdf
from phyz_ros.offline.init.stance import Stance, find_stance, inner_bounds
from phyz_ros.offline.preflight.finding import listed
from phyz_ros.params.schema import Params
from phyz_ros.sim.hulls import hulls
from phyz_ros.sim.posing import centre_of_mass
from phyz_ros.sim.shapes import Shapes, transformed


def draft_parameters(urdf: str, options: Options, overrides: Mapping[str, Any]) -> Draft:
    """Work out a parameter file for the robot, or raise a `PhyzError` that says what is lacking."""
    draft = Draft(overrides)
    srdf = Srdf(options.srdf) if options.srdf else None
    draft.values |= {
        "rate": options.rate,
        "robot.urdf": urdf,
        "robot.xacro_args": options.xacro_args,
        "robot.floating_base": not options.fixed_base,
        "robot.armature": 0.01 if options.armature is None else options.armature,
        "robot.locked_joints": options.lock,
        "robot.passive_joints": options.passive,
    }
    body = _load(draft, options, srdf)
    legs = _find_legs(body, options)
    in_legs = [body.model.names[joint] for leg in legs for joint in leg.joints]
    pose_name, pose = srdf.pose(options.pose, in_legs) if srdf else ("", {})
    body = _pose_locked_joints(draft, body, legs, pose)
    feet = [_find_foot(body, leg, len(legs), options) for leg in legs]
    feet = declare_contacts(draft, body, feet)
    spare = mend_limits(draft, body, feet, options.effort_limit)
    stance = _stand(draft, body, feet, spare, pose, options.height)
    if pose:
        draft.comments["joints"].append(f"The posture starts from the SRDF's {pose_name!r}.")
    _lock(draft, body, feet, spare)
    _add_tasks(draft, body, stance)
    draft.complete = True
    robot = build_robot(params := draft.params())
    _check_clearance(robot, params, body.geometry)
    actuated = joint_limits(robot, params).actuated
    draft.values["actuation.joints"] = np.array(robot.joint_names)[actuated].tolist()
    draft.summary |= {"mass": robot.mass, "joints": int(actuated.sum())}
    return draft


def _load(draft: Draft, options: Options, srdf: Srdf | None) -> Anatomy:
    robot = build_robot(draft.params())
    if options.up != "z":
        turn = pin.Quaternion.FromTwoVectors(AXES[options.up], AXES["z"]).matrix()
        draft.add_link("phyz_base", robot.root_link, pin.SE3(turn, np.zeros(3)))
        draft.warn("robot", "the URDF is a copy with an upright root link, phyz_base, added.")
        robot = build_robot(draft.params())
    if followers := [name for name in robot.locked_joints if name not in options.lock]:
        draft.comments["robot"].append(f"Mimic joints are held still: {listed(followers)}.")
    if srdf:
        passive = [name for name in srdf.passive if name in robot.joint_names]
        draft.values["robot.passive_joints"] = list(dict.fromkeys(options.passive + passive))
    if options.armature is None:
        # Guess low: too much armature multiplies the gains of a light robot's joints.
        draft.values["robot.armature"] = float(f"{np.clip(robot.mass / 1500, 1e-3, 1e-2):.1g}")
    return Anatomy(robot, Shapes(robot.urdf or draft.params().robot.urdf))


def _find_legs(body: Anatomy, options: Options) -> list[Leg]:
    if not body.robot.floating_base:
        for name in ("feet", "sole", "foot_radius", "height"):
            if getattr(options, name) not in (None, []):
                raise ModelError(
                    f"--{name.replace('_', '-')} is for a floating base; "
                    "add a bolted robot's contacts by hand"
                )
        return []
    legs = named_legs(body.robot, options.feet) if options.feet else find_legs(body)
    if not legs:
        raise ModelError(why_no_legs(body))
    if len(legs) < 3 and not options.sole and min(len(leg.joints) for leg in legs) < 4:
        ends = listed([body.model.names[leg.foot] for leg in legs])
        raise ModelError(
            f"the legs that end at {ends} have no ankles, and a robot cannot stand still on "
            f"{len(legs)} points. If it has more feet, name them all with --feet"
        )
    return legs


def _pose_locked_joints(
    draft: Draft, body: Anatomy, legs: list[Leg], pose: dict[str, float]
) -> Anatomy:
    """Hold each joint of --lock where the pose has it, within its range. Gives the new anatomy.

    Those that carry a foot or are part of one stay at zero, where a sole is level.
    """
    params = draft.params()
    if not params.robot.locked_joints:
        return body
    urdf = read_urdf(params)
    for name, link in params.links.items():
        urdf.set_inertia(name, link)
    whole = Robot(urdf.model(floating_base=False))
    model = whole.model
    feet = [model.getJointId(body.model.names[leg.foot]) for leg in legs]
    bearing = {
        model.names[j] for foot in feet for j in (*model.supports[foot], *model.subtrees[foot])
    }
    for name in params.robot.locked_joints:
        if name in bearing or name in urdf.mimics():
            continue
        k = whole.joint_index(name)
        if position := _within(pose.get(name, 0.0), whole.lower_limit[k], whole.upper_limit[k]):
            draft.values[f"joints.{name}.stance"] = position
    return Anatomy(build_robot(draft.params()), body.geometry)


def _find_foot(body: Anatomy, leg: Leg, count: int, options: Options) -> Foot:
    if options.sole or count < 3:
        if options.foot_radius is not None:
            raise ModelError("--foot-radius is for three feet or more; a biped takes --sole")
        return flat_foot(body, leg, options.sole)
    return ball_foot(body, leg, options.foot_radius)


def _stand(
    draft: Draft,
    body: Anatomy,
    feet: list[Foot],
    spare: list[str],
    pose: dict[str, float],
    height: float | None,
) -> Stance:
    """Write the posture. The `spare` joints will be locked, so their limits do not matter."""
    robot = body.robot
    unused = {"effort_limit": 1e9, "lower_limit": -1e9, "upper_limit": 1e9}
    params = draft.params(**{f"joints.{j}.{k}": v for j in spare for k, v in unused.items()})
    limits = joint_limits(robot, params)
    start = np.array([pose.get(name, 0.0) for name in robot.joint_names])
    for name in spare:
        k = robot.joint_index(name)
        start[k] = _within(start[k], robot.lower_limit[k], robot.upper_limit[k])
    start[[robot.joint_index(name) for name in toes(body, feet)]] = 0.0
    held = np.array([f"joints.{name}.stance" in draft.overrides for name in robot.joint_names])
    for k in np.flatnonzero(held).tolist():  # the other joints make way for these
        name = robot.joint_names[k]
        start[k] = params.joints[name].stance
        if not limits.lower[k] <= start[k] <= limits.upper[k]:
            raise ModelError(
                f"joints.{name}.stance is {start[k]:g}, outside the joint's range of "
                f"{limits.lower[k]:g} to {limits.upper[k]:g}"
            )
    lower, upper = (np.where(held, start, limit) for limit in (limits.lower, limits.upper))
    limits = replace(limits, lower=lower, upper=upper)
    if feet:
        stance = find_stance(body, feet, limits, start, bool(pose), height)
        draft.summary["height"] = stance.height
    else:
        q = robot.configuration(positions := np.clip(start, *inner_bounds(limits)))
        gravity = pin.computeGeneralizedGravity(robot.model, robot.model.createData(), q)
        stance = Stance(positions, 0.0, np.array(gravity))
    for name, position in zip(robot.joint_names, rounded(stance.positions), strict=True):
        if position:
            draft.values[f"joints.{name}.stance"] = position
    load = np.abs(stance.torque) / np.where(limits.actuated, limits.effort, np.inf)
    worst = int(np.argmax(load))
    draft.summary["torque_share"] = float(load[worst])
    if load[worst] > 1:
        name = robot.joint_names[worst]
        raise ModelError(
            f"joint {name!r} needs {abs(stance.torque[worst]):.3g} N m to stand, and its effort "
            f"limit is {limits.effort[worst]:g}. If the motor is stronger, pass "
            f"--set joints.{name}.effort_limit=VALUE; else give a stance with --height or --srdf"
        )
    return stance


def _lock(draft: Draft, body: Anatomy, feet: list[Foot], spare: list[str]) -> None:
    """Add the `spare` joints to those that the user locked. None of them stays passive."""
    given = draft.params().robot
    lists = {
        "robot.locked_joints": given.locked_joints + spare,
        "robot.passive_joints": [name for name in given.passive_joints if name not in spare],
    }
    for parameter, joints in lists.items():
        draft.overrides.pop(parameter, None)
        draft.values[parameter] = joints
    in_feet = wheels(body, feet) + toes(body, feet)
    reasons = {
        "they have no effort limit or no range": [name for name in spare if name not in in_feet],
        "a wheel stands as a foot": wheels(body, feet),
        "they are within a sole": toes(body, feet),
    }
    for reason, joints in reasons.items():
        if joints:
            draft.warn("robot", f"{listed(joints)} get no torque, as {reason}: hold them still.")


def _check_clearance(robot: Robot, params: Params, shapes: Shapes) -> None:
    if not robot.floating_base:
        return
    q = stance_configuration(robot, params)
    poses = robot.joint_poses(q)
    for hull in hulls(robot, params, shapes, q):
        lowest = transformed(poses[hull.joint], hull.vertices)[:, 2].min()
        if lowest < 0 and not hull.foot:
            raise ModelError(
                f"the link {hull.link!r} would be {-1e3 * lowest:.0f} mm in the ground: give a "
                "taller stance with --height or --srdf, or name the right feet with --feet"
            )


def _add_tasks(draft: Draft, body: Anatomy, stance: Stance) -> None:
    """Stiffness follows the pendulum that the robot is, and stays well below the loop's rate."""
    ceiling = (draft.params().rate / 10) ** 2

    def task(name: str, kind: str, weight: float, **more: Any) -> None:
        values = {"type": kind, "weight": float(f"{weight:.2g}"), **more}
        if "kp" in more:
            values["kp"] = float(f"{min(more['kp'], ceiling):.2g}")
        draft.values |= {f"tasks.{name}.{key}": value for key, value in values.items()}

    if not body.robot.floating_base:
        task("posture", "posture", 1.0, kp=100.0)
        return
    q = body.robot.configuration(stance.positions)
    height = stance.height + centre_of_mass(body.robot, q)[2]
    stiffness = 50 * max(1.0, 0.3 / height)
    task("com", "com", 1.0, kp=stiffness)
    task("base", "frame", 0.1 * min(1.0, height / 0.3) ** 2, kp=2 * stiffness, position_axes="")
    if len(draft.params().contacts) == 2:  # a quadruped's trunk is too low for its swing to help
        draft.values["tasks.base.give_way"] = 0.002
    task("posture", "posture", 1e-4 * min(1.0, height / 0.3) ** 2, kp=50.0)
    task("forces", "force_regularization", 1e-3)


def _within(position: float, lower: float, upper: float) -> float:
    """The nearest position in a range. One whose ends are swapped says nothing."""
    return float(np.clip(position, lower, upper)) if lower <= upper else position
