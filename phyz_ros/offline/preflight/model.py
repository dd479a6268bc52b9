"""What is odd about a model that loads: its inertias, and limits that nobody measured."""

from collections.abc import Iterator

import numpy as np

from phyz_ros.model.configured import joint_limits
from phyz_ros.model.robot import Robot
from phyz_ros.model.urdf import Urdf
from phyz_ros.offline.preflight.finding import Finding, listed
from phyz_ros.params.schema import Params

_ROUNDING = 1e-3  # URDFs give moments to a few digits
_NEGLIGIBLE = 1e-7  # kg m^2: the token inertia of a sensor's or a dummy link


def review_model(robot: Robot, params: Params) -> Iterator[Finding]:
    """The model's summary, then its inertias and its limits."""
    limits = joint_limits(robot, params)
    parts = [f"{robot.model.name}, {robot.mass:.4g} kg"]
    parts.append("floating base" if robot.floating_base else "fixed base")
    parts.append(f"{np.count_nonzero(limits.actuated)} driven joints")
    if params.robot.passive_joints:
        parts.append(f"passive: {listed(params.robot.passive_joints)}")
    if robot.locked_joints:
        parts.append(f"locked, so something else must hold them: {listed([*robot.locked_joints])}")
    yield Finding("model", "ok", "; ".join(parts))
    size = _size(robot)
    if robot.urdf:
        yield from _or_ok("inertias", _odd_inertias(robot.urdf, size), "every link's is possible")
    yield from _or_ok("limits", _odd_limits(robot, params, size), "none looks like a placeholder")


def _or_ok(check: str, warnings: Iterator[str], otherwise: str) -> list[Finding]:
    return [Finding(check, "warn", text) for text in warnings] or [Finding(check, "ok", otherwise)]


def _size(robot: Robot) -> float:
    """The longest path from the root to a joint or a centre of mass, m."""
    model = robot.model
    paths = [0.0]
    longest = 0.0
    for joint in range(1, model.njoints):
        parent = model.parents[joint]
        step = np.linalg.norm(model.jointPlacements[joint].translation) if parent else 0.0
        paths.append(paths[parent] + float(step))
        longest = max(longest, paths[-1] + float(np.linalg.norm(model.inertias[joint].lever)))
    return max(longest, 0.1)


def _odd_inertias(urdf: Urdf, size: float) -> Iterator[str]:
    impossible, oversized = [], []
    for name in urdf.links:
        mass, _, inertia = urdf.inertia(name)
        least, middle, most = np.linalg.eigvalsh(inertia)
        if most - least - middle > _ROUNDING * abs(most) + _NEGLIGIBLE:
            impossible.append(name)
        elif most > mass * size**2 + 1e3 * _NEGLIGIBLE:
            oversized.append(name)
    if impossible:
        yield (
            f"no body can have the inertia of {listed(impossible)}, where one principal moment "
            f"exceeds the sum of the others: set links.{impossible[0]}.inertia"
        )
    if oversized:
        yield (
            f"the inertia of {listed(oversized)} would need mass spread wider than the robot: "
            f"set links.{oversized[0]}.inertia"
        )
    carried = {urdf.link_of(joint, "parent") for joint in urdf.joints}
    tips = [urdf.link_of(joint, "child") for joint in urdf.movable_joints]
    if massless := [link for link in tips if link not in carried and not urdf.inertia(link)[0]]:
        yield f"no mass in the moving link {listed(massless)}: set links.{massless[0]}.mass"


def _odd_limits(robot: Robot, params: Params, size: float) -> Iterator[str]:
    limits = joint_limits(robot, params)
    effort = limits.effort / params.limits.torque_scale
    # More than holds five times the robot's weight at full stretch, or for a slide, fifty times.
    weight = robot.mass * np.linalg.norm(robot.model.gravity.linear)
    slides = [joint.shortname().startswith("JointModelP") for joint in robot.model.joints]
    ample = weight * np.where(slides[1 + robot.floating_base :], 50, 5 * size)
    alike = len(effort) > 1 and len(set(effort[limits.actuated])) == 1
    huge = (effort > np.maximum(ample, 50)) | (alike & (effort >= 1000))
    names = np.array(robot.joint_names)
    if huge.any():
        yield (
            f"an effort limit of {effort[huge][0]:g} on a {robot.mass:.3g} kg robot looks like a "
            f"placeholder, and protects nothing, at {listed(names[huge].tolist())}: "
            f"set joints.{names[huge][0]}.effort_limit from the motor's data"
        )
    if (fast := limits.actuated & (limits.velocity >= 1000)).any():
        yield (
            f"no real velocity limit, so no overspeed trip, at {listed(names[fast].tolist())}: "
            f"set joints.{names[fast][0]}.velocity_limit"
        )
