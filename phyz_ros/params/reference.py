"""Writes the tables of the parameter reference: `python -m phyz_ros.params.reference PAGE`."""

import json
import sys
from pathlib import Path

from phyz_ros.params.catalog import Group, Spec, groups

MARK = "<!-- The rest is generated: python -m phyz_ros.params.reference docs/parameters.md -->"
_TYPES = {bool: "bool", int: "integer", float: "number", str: "text"}


def with_reference(page: str) -> str:
    """The page, with what follows its mark written afresh from the schema."""
    return "\n\n".join([page.partition(MARK)[0] + MARK, *map(_section, groups())]) + "\n"


def _section(group: Group) -> str:
    title = f"`{'.'.join(group.path)}`" if group.path else "Top level"
    variant = f" with `type: {group.variant}`" if group.variant else ""
    rows = [_row(name, s) for name, s in group.specs.items() if not (variant and name == "type")]
    head = ["| Name | Type | Default | Live | Meaning |", "|---|---|---|---|---|"] if rows else []
    summary = [group.description, ""] if group.path else []
    return "\n".join([f"### {title}{variant}", "", *summary, *head, *rows]).rstrip()


def _row(name: str, spec: Spec) -> str:
    kind = f"list of {_TYPES[spec.kind]}" if spec.is_list else _TYPES[spec.kind]
    default = "unset" if spec.default is None else f"`{json.dumps(spec.default)}`"
    cells = [
        f"`{name}`",
        f"{kind}: {spec.allowed}" if spec.allowed else kind,
        "required" if spec.required else default,
        "yes" if spec.tunable else "",
        spec.description.replace("|", "\\|"),
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_reference(path.read_text("utf-8")), "utf-8")
