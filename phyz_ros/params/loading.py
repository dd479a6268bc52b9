"""From parameter files and overrides to `Params`, the same for a node and for offline tools."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from phyz_ros.errors import ParameterError
from phyz_ros.params.catalog import locate
from phyz_ros.params.flat import dotted, unflatten
from phyz_ros.params.node_keys import NODE_NAMES, implied_node, matches, settings_for
from phyz_ros.params.presets import parameter_file
from phyz_ros.params.rcl_yaml import Setting, read_file, read_value
from phyz_ros.params.schema import Params

Source = str | Path | Sequence[str | Path]


def load_params(
    source: Source, overrides: Mapping[str, Any] | None = None, node: str = NODE_NAMES[0]
) -> Params:
    """Read a preset or a ROS 2 parameter file, or several in order, then apply overrides.

    An override has a dotted name. A map as its value replaces that whole group. `node` is a full
    name such as /robot/phyz_controller, or a bare one, whose namespace the files then imply. The
    overrides `__ns` and `__node` choose the namespace and the name, as they do in ROS.
    """
    return unflatten(load_settings(source, overrides, node))


def load_settings(
    source: Source, overrides: Mapping[str, Any] | None = None, node: str = NODE_NAMES[0]
) -> dict[str, Setting]:
    """What `load_params` validates, by dotted name. It includes ROS's own, such as use_sim_time."""
    sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(one, str | os.PathLike) for one in sources):
        raise ParameterError(f"parameters come from a preset's name or a path, not {source!r:.60}")
    if not isinstance(overrides or {}, Mapping):
        raise ParameterError("overrides must map dotted names to values, as {'rate': 500} does")
    paths = [parameter_file(one) for one in sources]
    files = [read_file(path) for path in paths]
    overrides = dict(overrides or {})
    node = str(overrides.pop("__node", node))
    if "__ns" in overrides:
        node = f"/{overrides.pop('__ns')}/{node.rpartition('/')[2]}".replace("//", "/")
    if not node.startswith("/"):
        node = implied_node([block for blocks in files for block in blocks], node)
    settings = settings_for(files, node.replace("//", "/"))
    if paths and not settings:
        raise ParameterError(
            f"{paths[0]} has no parameters for {node}; under the key '/**' they serve every node"
        )
    for name, value in overrides.items():
        if isinstance(value, Mapping):
            settings = {n: s for n, s in settings.items() if not n.startswith(f"{name}.")}
        settings.update({n: Setting(leaf) for n, leaf in dotted({name: value}).items()})
    if "robot_description" in settings:
        settings["robot.urdf"] = settings.pop("robot_description")
    if "robot.urdf" in settings:
        settings["robot.urdf"] = _anchored(settings["robot.urdf"])
    return settings


def _anchored(urdf: Setting) -> Setting:
    """Make a path absolute: from the file that gave it or, for an override, the working folder."""
    text = os.fspath(urdf.value) if isinstance(urdf.value, Path) else urdf.value
    if not isinstance(text, str) or not text or "<" in text or "://" in text:
        return urdf
    folder = urdf.file.parent if urdf.file else Path.cwd()
    return urdf._replace(value=str(folder / os.path.expanduser(text)))


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Overrides from `NAME=VALUE` or `NAME:=VALUE` text. Values are typed as in a file."""
    overrides = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        name = name.removesuffix(":").strip()
        if not (name and equals):
            raise ParameterError(f"{assignment!r} is not of the form NAME=VALUE")
        path, groups = locate(name)
        spec = next((g.specs[path[-1]] for g in groups if path[-1] in g.specs), None)
        is_text = name == "robot_description" or (spec and spec.kind is str and not spec.is_list)
        try:
            as_typed = is_text and not text.startswith(("'", '"'))
            overrides[name] = text if as_typed else read_value(text)
        except ParameterError as error:
            raise ParameterError(f"{name}: {error}") from None
    return overrides


def ros_arguments(argv: Sequence[str], node: str) -> tuple[list[str], dict[str, Any]]:
    """The `--params-file` files and the `-p` overrides of a command line, for `load_params`.

    A node that loads these itself finds a URDF relative to its file, and gets errors with their
    lines. It also escapes a trap in rcl, where `kp:=2.5` does not replace an earlier `kp: 100`.
    """
    files, assignments = [], []
    inside = False
    for flag, value in zip(argv, argv[1:], strict=False):
        inside = flag == "--ros-args" or (inside and flag != "--")
        if inside and flag == "--params-file":
            files.append(value)
        elif inside and flag in ("-p", "--param"):
            name, _, text = value.partition(":=")
            target, _, name = name.rpartition(":")
            if not target or matches(f"/**/{target.lstrip('/')}", node):
                assignments.append(f"{name}={text}")
    return files, parse_overrides(assignments)
