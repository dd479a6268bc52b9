"""Stand-ins for joint limits that a URDF leaves out or fills with a placeholder."""

import numpy as np

from phyz_ros.offline.init.draft import Draft
from phyz_ros.offline.init.feet import Foot, toes, wheels
from phyz_ros.offline.init.legs import Anatomy, leg_length
from phyz_ros.offline.preflight.finding import listed
from phyz_ros.params.robot import JointParams

_GRAVITY = 9.81


def mend_limits(draft: Draft, body: Anatomy, feet: list[Foot], given: float | None) -> list[str]:
    """Put estimates into the draft. Returns the joints to lock: wheels, toes and the useless.

    `given` is the effort limit to use wherever the URDF's is of no use.
    """
    robot, params = body.robot, draft.params()
    legs = {joint: foot for foot in feet for joint in foot.leg.joints}
    in_feet = wheels(body, feet) + toes(body, feet)
    spare, weak, stuck = [], [], []
    for index, name in enumerate(robot.joint_names):
        joint = index + 1 + robot.floating_base
        own = params.joints.get(name, JointParams())
        needed = _effort_needed(body, joint, legs.get(joint))
        effort = robot.effort_limit[index]
        set_by_user = bool(own.effort_limit) or name in params.robot.passive_joints
        no_effort = effort <= 0 and not set_by_user
        lower = robot.lower_limit[index] if own.lower_limit is None else own.lower_limit
        upper = robot.upper_limit[index] if own.upper_limit is None else own.upper_limit
        no_range = not lower < upper
        useless = no_range or (no_effort and given is None)
        if name in in_feet or (useless and feet and joint not in legs):
            spare.append(name)
            continue
        if no_effort or (not set_by_user and _is_placeholder(effort, needed)):
            weak.append(name)
            draft.values[f"joints.{name}.effort_limit"] = given or float(f"{needed:.2g}")
        if no_range:
            stuck.append(name)
            draft.values[f"joints.{name}.lower_limit"] = -3.14
            draft.values[f"joints.{name}.upper_limit"] = 3.14
    if weak and given is None:
        draft.warn(
            "joints",
            f"the URDF has no real effort limit for {listed(weak)}, so it is estimated from the "
            "robot's weight. Give the motors' own with --effort-limit or joints.NAME.effort_limit.",
        )
    if stuck:
        draft.warn(
            "joints",
            f"the URDF gives no range to {listed(stuck)}, so a whole turn is assumed. "
            "Set joints.NAME.lower_limit and upper_limit.",
        )
    return spare


def _is_placeholder(effort: float, needed: float) -> bool:
    """A power of ten from 1000 up that is far beyond any use, or no number at all."""
    round_number = effort >= 1000 and np.log10(effort) % 1 == 0
    return bool(not effort < 1e6 or (round_number and effort > 20 * needed))


def _effort_needed(body: Anatomy, joint: int, foot: Foot | None) -> float:
    """A leg carries the robot on a bent knee; any other joint, thrice what it could hold out."""
    model, turns = body.model, body.axis(joint).any()
    if foot:
        lever = 0.35 * leg_length(body, foot.leg, foot.centre)
        return _GRAVITY * body.robot.mass * (lever if turns else 2.0)
    load = 0.0
    for part in model.subtrees[joint]:
        centre = body.pose(part).act(model.inertias[part].lever)
        lever = max(float(np.linalg.norm(centre - body.origin(joint))), 0.05)
        load += _GRAVITY * model.inertias[part].mass * (lever if turns else 1.0)
    return max(3 * load, 0.1)
