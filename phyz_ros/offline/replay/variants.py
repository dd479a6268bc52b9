"""The sets of parameters that are to be compared."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from phyz_ros.errors import InputError, ParameterError
from phyz_ros.params.loading import load_params, load_settings, parse_overrides
from phyz_ros.params.schema import Params

MOST_RUNS = 500
_VALUE = re.compile(r"(?:\[[^\]]*\]|[^,])+")  # a comma inside a list does not end it


class Variant(NamedTuple):
    """The label says how it differs from the others."""

    label: str
    params: Params


def variants(
    sources: Sequence[str],
    overlays: Sequence[str | Path] = (),
    overrides: Mapping[str, Any] | None = None,
    sweeps: Sequence[str] = (),
) -> list[Variant]:
    """Each source with each combination of the sweeps' values, all checked before any runs.

    A source is a file or a preset, or several joined by `+`, which are layered. On every source
    go the overlays, then the overrides, then the swept values.
    """
    if not sources:
        raise ParameterError("give a parameter file, or the name of a preset")
    axes = [_assignments(sweep) for sweep in sweeps]
    names = [next(iter(parse_overrides(axis[:1]))) for axis in axes]
    for name in names:
        if names.count(name) > 1:
            raise ParameterError(f"{name} is swept twice: give all its values in one --sweep")
    require_few(len(sources) * math.prod(map(len, axes)))
    found = []
    for source in sources:
        layers = [source] if Path(source).exists() else source.split("+")
        settings = load_settings([*layers, *overlays], overrides)
        if "robot.urdf" not in (*settings, *names):
            raise ParameterError(
                f"{source} has no robot.urdf. If it is an overlay, write --overlay {source} "
                f"or --params BASE+{source}: several --params are compared, not layered"
            )
        for assignments in product(*axes):
            values = {**(overrides or {}), **parse_overrides(assignments)}
            params = load_params([*layers, *overlays], values)
            named = [source] if len(sources) > 1 else []
            found.append(Variant(", ".join([*named, *assignments]), params))
    return found


def require_few(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"that would be {runs} runs: at most {MOST_RUNS} are compared at once")


def _assignments(sweep: str) -> list[str]:
    name, _, listed = sweep.partition("=")
    values = [value.strip() for value in _VALUE.findall(listed) if value.strip()]
    if not (name and values):
        raise ParameterError(f"--sweep {sweep!r} is not of the form NAME=a,b,c")
    return [f"{name.removesuffix(':').strip()}={value}" for value in values]
