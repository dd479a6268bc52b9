"""What becomes of each movable joint: it is driven, passive or locked, and never free by chance."""

from collections import Counter

from phyz_ros.errors import ParameterError, unknown
from phyz_ros.model.urdf import Mimic, Urdf
from phyz_ros.params.schema import Params


def locked_positions(urdf: Urdf, params: Params) -> dict[str, float]:
    """The joints to take out of the model, each with its position.

    These are `robot.locked_joints`, and every mimic joint that `actuation.joints` and
    `robot.passive_joints` do not list. A mimic joint is locked where its leader's stance puts it.
    """
    movable, mimics = urdf.movable_joints, urdf.mimics()
    _check_lists(params, movable, mimics)
    kept = {*params.actuation.joints, *params.robot.passive_joints}
    locked = {*params.robot.locked_joints, *mimics.keys() - kept}
    for name in _bearing_joints(urdf, params):
        if name in locked and name in mimics and name not in params.robot.locked_joints:
            leader = _followed(name, mimics).leader
            if leader not in locked and leader in movable:
                raise ParameterError(
                    f"mimic joint {name!r} carries a contact, so it cannot be held still while "
                    f"{leader!r} moves: list both in robot.locked_joints or, if it has a motor "
                    "of its own, list it in actuation.joints"
                )

    own_stance = params.joints.keys() & params.robot.locked_joints

    def position(name: str) -> float:
        leader, multiplier, offset = _followed(name, {} if name in own_stance else mimics)
        return (
            multiplier * (params.joints[leader].stance if leader in params.joints else 0) + offset
        )

    return {name: position(name) for name in movable if name in locked}


def _followed(name: str, mimics: dict[str, Mimic]) -> Mimic:
    """A joint in terms of the independent one at the end of its chain of mimics, or of itself."""
    total = Mimic(name, 1.0, 0.0)
    for _ in range(len(mimics) + 1):
        if total.leader not in mimics:
            return total
        leader, multiplier, offset = mimics[total.leader]
        total = Mimic(
            leader, total.multiplier * multiplier, total.offset + total.multiplier * offset
        )
    raise ParameterError(f"mimic joint {name!r} follows a loop of mimic joints in the URDF")


def _bearing_joints(urdf: Urdf, params: Params) -> list[str]:
    """The joints between the root and a contact."""
    carriers = {urdf.link_of(joint, "child"): joint for joint in urdf.joints}
    bearing = []
    for name, contact in params.contacts.items():
        frame = contact.frame or name
        joint = carriers.get(frame) if frame in urdf.links else frame
        while joint in urdf.joints:
            bearing.append(joint)
            joint = carriers.get(urdf.link_of(joint, "parent"))
    return bearing


def _check_lists(params: Params, movable: list[str], mimics: dict[str, Mimic]) -> None:
    driven, passive = params.actuation.joints, params.robot.passive_joints
    lists = {
        "actuation.joints": driven,
        "robot.passive_joints": passive,
        "robot.locked_joints": params.robot.locked_joints,
        "joints": list(params.joints),
    }
    for parameter, names in lists.items():
        for name, count in Counter(names).items():
            if name not in movable:
                raise ParameterError(f"{parameter}: {unknown('movable joint', name, movable)}")
            if count > 1:
                raise ParameterError(f"{parameter} lists {name!r} {count} times")
    for name in params.robot.locked_joints:
        if name in driven or name in passive:
            other = "actuation.joints" if name in driven else "robot.passive_joints"
            raise ParameterError(
                f"joint {name!r} is in robot.locked_joints, so nothing here may drive or free it: "
                f"take it out of {other}"
            )
    placed = {*driven, *passive, *params.robot.locked_joints, *mimics}
    if driven and (forgotten := [name for name in movable if name not in placed]):
        raise ParameterError(
            f"no torque would reach {', '.join(forgotten)}: list each in actuation.joints, in "
            "robot.locked_joints if something else holds it, or in robot.passive_joints"
        )
