"""Which blocks of a parameter file apply to a node."""

from difflib import get_close_matches
from fnmatch import fnmatchcase

from phyz_ros.errors import ParameterError, unknown
from phyz_ros.params.rcl_yaml import Block, Setting

NODE_NAMES = ("phyz_controller", "phyz_watchdog", "phyz_simulator")


def matches(key: str, node: str) -> bool:
    """Whether a key covers a node's full name. `*` is one level, and `**` any number."""
    names = node.split("/")[1:]
    reached = {0}
    for part in key.split("/")[1:]:
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(names) and fnmatchcase(names[i], part)}
    return len(names) in reached


def implied_node(blocks: list[Block], name: str) -> str:
    """The full name of the node `name` that the files are written for, when none is running."""
    keys = [block.key.value for block in blocks if block.key.value.endswith((f"/{name}", "*"))]
    exact = [key for key in keys if "*" not in key]
    spaces = {key.rpartition("/")[0].replace("/**", "") for key in exact or keys}
    if not exact:
        literal = {space for space in spaces if "*" not in space} - {""}
        spaces = literal or {space.replace("*", "any") for space in spaces} - {""}
    if len(spaces) > 1:
        raise ParameterError(
            f"the parameters are for several namespaces, {sorted(s or '/' for s in spaces)}: "
            "choose one with --set __ns=NAMESPACE"
        )
    return f"{''.join(spaces)}/{name}"


def settings_for(files: list[list[Block]], node: str) -> dict[str, Setting]:
    """What the files say to a node, given by its full name.

    As in rcl, blocks with one key merge, and the keys then apply in order of first appearance.
    """
    merged: dict[str, dict[str, Setting]] = {}
    for blocks in files:
        _check_keys([block.key for block in blocks], node)
        for key, settings in blocks:
            if matches(key.value, node):
                merged.setdefault(key.value, {}).update(settings)
    return {name: setting for block in merged.values() for name, setting in block.items()}


def _check_keys(keys: list[Setting], node: str) -> None:
    """Refuse a key that was surely meant for this node, and that ROS would silently pass over."""
    name = node.rpartition("/")[2]
    for key in keys:
        last = key.value.rpartition("/")[2]
        near = last.startswith("phyz") or get_close_matches(last, NODE_NAMES, cutoff=0.88)
        if near and name in NODE_NAMES and last not in NODE_NAMES:
            raise ParameterError(key.place + unknown("node", last, NODE_NAMES))
    named = [key for key in keys if key.value.endswith(f"/{name}")]
    # A file for the other nodes alone is in order: an overlay may tune only the controller.
    others = all(key.value.rpartition("/")[2] in NODE_NAMES for key in keys)
    candidates = named or ([] if others else keys)
    if candidates and not any(matches(key.value, node) for key in candidates):
        raise ParameterError(
            f"{candidates[0].place}the key {candidates[0].value!r} does not match the node "
            f"{node!r}; use '/**', which serves every node in every namespace"
        )
