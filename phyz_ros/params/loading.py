"""Parameter files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from phyz_ros.params.schema import Params


def load_params(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Params:
    """Read a preset or a ROS 2 parameter file, then apply overrides given by dotted name."""
    preset = Path(__file__).parents[2] / "config" / f"{source}.yaml"
    tree = YAML(typ="safe").load(preset if preset.exists() else Path(source))
    tree = tree["/**"]["ros__parameters"]
    for name, value in (overrides or {}).items():
        *path, leaf = name.split(".")
        section = tree
        for part in path:
            section = section.setdefault(part, {})
        section[leaf] = value
    return Params.model_validate(tree)
