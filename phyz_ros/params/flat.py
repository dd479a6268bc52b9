"""`Params` to and from the flat, dotted names that ROS uses, and changes to a running set."""

import os
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from reprlib import repr as short
from typing import Any

from pydantic import ValidationError

from phyz_ros.errors import ParameterError, unknown
from phyz_ros.params.catalog import CONTACT_ORDER, ENTRY, Group, Spec, groups, locate
from phyz_ros.params.rcl_yaml import Setting
from phyz_ros.params.robot import JointParams
from phyz_ros.params.schema import Params

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
_UNSET = ("null", "~")
_MOST_PROBLEMS = 10


class _Draft(dict[str, Any]):
    """A copy of a section that may be edited."""


def belongs_to_ros(name: str) -> bool:
    """Whether rclpy itself declares this parameter. Such names are accepted and passed over."""
    return name.partition(".")[0] in _ROS_OWN


def flatten(params: Params, joints: Iterable[str] = ()) -> dict[str, Any]:
    """Every value by dotted name; None is unset. `joints` get entries too, to tune them later."""
    tree = params.model_dump()
    tree["joints"] = {**{name: JointParams().model_dump() for name in joints}, **tree["joints"]}
    tree["contacts"] = {"names": list(params.contacts), **tree["contacts"]}
    return dotted(tree)


def dotted(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested maps, by dotted name."""
    flat = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat.update(dotted(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


def unflatten(values: Mapping[str, Any]) -> Params:
    """The inverse of `flatten`. A value may be a `Setting`, whose place is then named in errors."""
    settings = {
        name: value if isinstance(value, Setting) else Setting(value)
        for name, value in values.items()
        if not belongs_to_ros(name)
    }
    tree: dict[str, Any] = {"robot": {}}
    for name, setting in settings.items():
        path, candidates = locate(name)
        variant = settings.get(f"{name.rpartition('.')[0]}.type", Setting(None)).value
        _assign(tree, path, _find_spec(name, candidates, variant, setting.place), setting.value)
    return _validated(tree, settings)


def describe(params: Params, name: str) -> Spec:
    """The type, range and description of a dotted name, and whether it is tunable."""
    path, candidates = locate(name)
    variant = _value_at(params, (*path[:-1], "type"))
    if candidates and candidates[0].path[-1:] == (ENTRY,) and path[0] != "joints":
        entries = _value_at(params, path[:-2])
        if path[-2] not in entries:
            raise ParameterError(f"{name}: {unknown('entry', path[-2], entries)}")
    return _find_spec(name, candidates, variant)


def change(params: Params, changes: Mapping[str, Any]) -> Params:
    """`params` with all of the changes, or a ParameterError if one is invalid or structural.

    Only the sections that change are validated again. A structural parameter may be given the
    value that it has. Joint names are checked where the result meets the robot.
    """
    tree = dict(params)
    for name, value in changes.items():
        if belongs_to_ros(name):
            continue
        spec, path = describe(params, name), locate(name)[0]
        if spec.tunable:
            _assign(tree, path, spec, value)
            continue
        held = list(params.contacts) if name == CONTACT_ORDER else _value_at(params, path)
        if _plain(value, spec) != (spec.default if held is None else held):
            raise ParameterError(f"{name} is structural: change it in the file and start again")
    return _validated(tree, {})


def _value_at(node: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else getattr(node, key, None)
    return node


def _find_spec(name: str, candidates: list[Group], variant: Any, place: str = "") -> Spec:
    """The spec of a name, in the group for its entry's `type` if that is a known one."""
    section, _, leaf = name.rpartition(".")
    candidates = [group for group in candidates if group.variant == variant] or candidates
    for group in candidates:
        if leaf in group.specs:
            return group.specs[leaf]
    everywhere = [".".join((*group.path, key)) for group in groups() for key in group.specs]
    inside = [known for known in everywhere if known.startswith(f"{name}.")]
    inside += [f"{name}.{key}" for group in locate(f"{name}.x")[1] for key in group.specs]
    if inside and not (candidates and candidates[0].path[-1:] == (ENTRY,)):
        raise ParameterError(f"{place}{name} is a group, with names such as {inside[0]}")
    # The nearest name is sought within the section, where a long common prefix cannot hide it.
    if candidates and section:
        valid = dict.fromkeys(key for group in candidates for key in group.specs)
        raise ParameterError(f"{place}{name}: {unknown('parameter', leaf, valid)}")
    entry = ".".join(name.split(".")[1:-1]) or ENTRY
    valid = dict.fromkeys(known.replace(ENTRY, entry) for known in everywhere)
    raise ParameterError(place + unknown("parameter", name[:200], valid))


def _plain(value: Any, spec: Spec) -> Any:
    """A value from ROS, a file or Python, as the plain type that the schema takes."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, PurePath):
        return os.fspath(value)
    if spec.is_list and isinstance(value, list | tuple):
        return list(value) or (None if spec.optional else [])
    if spec.kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if value is None or (value in _UNSET and (spec.is_list or spec.kind is not str)):
        return [] if spec.is_list and not spec.optional else None
    return value


def _assign(tree: dict[str, Any], path: tuple[str, ...], spec: Spec, value: Any) -> None:
    """Set one leaf. Sections on the way are copied, since they may belong to a `Params`."""
    for key in path[:-1]:
        if not isinstance(tree.get(key), _Draft):
            tree[key] = _Draft(tree.get(key, {}))
        tree = tree[key]
    value = _plain(value, spec)
    if value is None:
        tree.pop(path[-1], None)
    else:
        tree[path[-1]] = value


def _validated(tree: dict[str, Any], settings: Mapping[str, Setting]) -> Params:
    try:
        return Params.model_validate(tree, strict=True)
    except ValidationError as error:
        problems = [_explain(problem, settings) for problem in error.errors()[:_MOST_PROBLEMS]]
        raise ParameterError("\n".join(dict.fromkeys(problems))) from None


def _explain(problem: Any, settings: Mapping[str, Setting]) -> str:
    """One of pydantic's findings, with the dotted name and the place in the file."""
    keys = [key for key in problem["loc"] if isinstance(key, str)]
    if keys[:1] == ["tasks"] and len(keys) > 2:
        del keys[2]  # pydantic puts the task's type after its name
    name, given, kind = ".".join(keys), problem["input"], problem["type"]
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must")
    if kind.startswith("union_tag"):
        types = [group.variant for group in locate(f"{name}.type")[1] if group.variant]
        given = given.get("type")
        reason = unknown("type", given, types) if given else f"needs a type: {', '.join(types)}"
    elif kind == "missing":
        reason = "is required"
    elif kind != "value_error":
        reason += f", not {short(given)}"
        if kind == "string_type":
            reason += " (quote it: ROS 2 reads y, no, on or 1 as a boolean or a number)"
        elif kind in ("float_type", "int_type", "bool_type") and isinstance(given, str):
            reason += " (ROS 2 reads it as text: use no quotes, units or decimal commas)"
    near = (name, name.rpartition(".")[0]) if name else ()
    places = (s for part in near for n, s in settings.items() if f"{n}.".startswith(f"{part}."))
    return f"{next(places, Setting(None)).place}{name or 'parameters'}: {reason}"
