"""The options that every subcommand takes, and the way that each one ends."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from phyz_ros.errors import PhyzError

ParamsArgument = Annotated[
    str, typer.Argument(metavar="PARAMS", help="A parameter file, or the name of a preset.")
]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print the result as one JSON object, on the last line.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Override a parameter. May be repeated."),
]


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    """The values of `--set`, by dotted name."""
    from phyz_ros.params.loading import parse_overrides

    return parse_overrides(assignments or [])


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap imports that need the optional dependencies `phyz_ros[name]`."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = f'pip install "phyz_ros[{name}]"'
        if name == "ros":  # the extra's builds crash beside a distribution's
            remedy = f"source your ROS 2 distribution or, only if you have none, {remedy}"
        raise PhyzError(f"{error.name} is not installed: {remedy}") from None


def finish(figures: Mapping[str, Any], as_json: bool, failure: str = "") -> None:
    """Print a command's figures. With a `failure`, say it and exit with status 1."""
    if failure:
        print(f"error: {failure}", file=sys.stderr)
    if as_json:
        outcome = {"ok": False, "error": failure} if failure else {"ok": True}
        print(json.dumps(_finite({**outcome, **figures})))
    else:
        width = max(map(len, figures), default=0)
        for name, value in figures.items():
            print(f"{name:<{width}}  {_readable(value)}")
    if failure:
        raise typer.Exit(1)


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _readable(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_readable, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
