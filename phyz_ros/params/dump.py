"""Writing parameter files that rcl and `load_params` read alike."""

from collections.abc import Mapping
from typing import Any

import yaml

from phyz_ros.params.catalog import locate
from phyz_ros.params.flat import flatten
from phyz_ros.params.rcl_yaml import PARAMETERS_KEY, scalar
from phyz_ros.params.schema import Params


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        plain = scalar(text) == text and text.isprintable() and not set(text) & set(":?")
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def dump(params: Params) -> str:
    """The text of a parameter file that loads as `params`."""
    return dump_values(flatten(params))


def dump_values(values: Mapping[str, Any]) -> str:
    """The text of a file, such as an overlay, with these plain Python values by dotted name."""
    tree: dict[str, Any] = {}
    for name, value in values.items():
        if value is None:
            continue
        if isinstance(value, list) and set(map(type, value)) == {int, float}:
            value = list(map(float, value))  # rcl refuses a list of two types
        *sections, leaf = locate(name)[0]
        if sections and "." in sections[-1]:  # rcl misreads a map under a key with a dot
            leaf = f"{sections.pop()}.{leaf}"
        node = tree
        for key in sections:
            node = node.setdefault(key, {})
        node[leaf] = value
    return yaml.dump(
        {"/**": {PARAMETERS_KEY: tree}},
        Dumper=_Dumper,
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
        width=100,
    )
