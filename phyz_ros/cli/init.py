"""`phyz init`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from phyz_ros.cli.shared import JsonOption, SetOption, finish, overrides
from phyz_ros.errors import InputError


def _option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="In place of a guess")


def _items(text: str) -> list[str]:
    return text.replace(",", " ").split()


def init(
    urdf: Annotated[str, typer.Argument(help="A URDF or xacro file, or a package:// URL.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The parameter file to write.")],
    force: Annotated[bool, typer.Option("--force", help="Replace it if it exists.")] = False,
    rate: Annotated[float, typer.Option(help="Rate of the joint states, Hz.")] = 1000.0,
    xacro_arg: Annotated[
        list[str] | None, typer.Option(metavar="NAME:=VALUE", help="For xacro. May be repeated.")
    ] = None,
    feet: Annotated[str, _option("The links of the feet.", "LINK,LINK")] = "",
    sole: Annotated[
        str, _option("A sole's size, and its centre from the ankle, m.", "L,W[,AHEAD,BELOW]")
    ] = "",
    foot_radius: Annotated[float | None, _option("Radius of round feet, m.")] = None,
    height: Annotated[float | None, _option("Height of the root link in the stance, m.")] = None,
    srdf: Annotated[Path | None, _option("Take the stance and passive joints from it.")] = None,
    pose: Annotated[str, _option("The SRDF's group_state to take.", "NAME")] = "",
    lock: Annotated[str, _option("Joints that something else holds.", "JOINT,JOINT")] = "",
    passive: Annotated[str, _option("Joints that have no motor.", "JOINT,JOINT")] = "",
    armature: Annotated[float | None, _option("Rotor inertia at each joint, kg m^2.")] = None,
    effort_limit: Annotated[float | None, _option("Where the URDF has no real one, N m.")] = None,
    up: Annotated[str, _option("The root link's axis that points up, such as -y.", "AXIS")] = "z",
    fixed_base: Annotated[bool, _option("The robot is bolted down.", None, "--fixed-base")] = False,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a commented parameter file on which a new robot stands."""
    from phyz_ros.offline.init.draft import check_free
    from phyz_ros.offline.init.guess import draft_parameters
    from phyz_ros.offline.init.options import Options

    check_free(output, force, urdf)
    try:
        sizes = [float(number) for number in _items(sole)]
    except ValueError:
        raise InputError(f"--sole takes numbers, such as 0.2,0.1; not {sole!r}") from None
    options = Options(
        feet=_items(feet),
        sole=sizes or None,
        foot_radius=foot_radius,
        height=height,
        srdf=srdf,
        pose=pose,
        lock=_items(lock),
        passive=_items(passive),
        armature=armature,
        effort_limit=effort_limit,
        rate=rate,
        fixed_base=fixed_base,
        up=up,
        xacro_args=xacro_arg or [],
    )
    draft = draft_parameters(urdf, options, overrides(assignments))
    draft.write(output, force)
    for warning in draft.warnings:
        print(f"check: {warning}", file=sys.stderr)
    warnings = {"warnings": draft.warnings} if as_json else {}
    finish({"wrote": str(output), **draft.summary, **warnings}, as_json)
