"""`phyz identify`."""

import math
import os
import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phyz_ros.cli.runs import OverlayOption
from phyz_ros.cli.shared import JsonOption, SetOption, finish, overrides
from phyz_ros.errors import InputError

if TYPE_CHECKING:
    from phyz_ros.offline.identify.identification import Estimate, Identification

NOT_DETERMINED = "not determined"


def _option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar)


def identify(
    bag: Annotated[Path, typer.Argument(help="A recording of the robot in motion.")],
    source: Annotated[str, _option("A parameter file, or a preset.", "FILE", "--params")],
    output: Annotated[
        Path | None, _option("A new file. By default identified.yaml.", "OVERLAY", "--output", "-o")
    ] = None,
    links: Annotated[str, _option("Fit their inertias, in place of a payload.", "LINK,LINK")] = "",
    friction: Annotated[bool, _option("Fit the joints' friction too.")] = True,
    torques: Annotated[str, _option("From effort or commands; auto prefers effort.")] = "auto",
    overlays: OverlayOption = None,
    remap: Annotated[list[str] | None, _option("As for replay.", "INPUT:=TOPIC")] = None,
    namespace: Annotated[str | None, _option("As for replay.")] = None,
    start: Annotated[float, _option("As for replay.")] = 0.0,
    end: Annotated[float, _option("As for replay.")] = math.inf,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fit a payload or links' inertias, and joint friction, to a recording."""
    from phyz_ros.offline.identify import identification
    from phyz_ros.offline.identify.recording import read_recording
    from phyz_ros.offline.replay.variants import variants
    from phyz_ros.params.flat import flatten
    from phyz_ros.recording.playback import Selection
    from phyz_ros.recording.wiring import parse_remaps

    output = _free_name(output)
    given = overrides(assignments)
    layers = overlays or []
    params = variants([source], layers, given)[0].params
    selection = Selection(start, end, parse_remaps(remap or ()), namespace)
    recording = read_recording(bag, params, selection, torques)
    result = identification.identify(recording, params, links.replace(",", " ").split(), friction)
    if result.overlay:
        result.write(output)
        others = {name: value for name, value in given.items() if name not in result.overlay}
        loaded = flatten(variants([source], [*layers, output], others)[0].params)
        if hidden := [name for name, value in result.overlay.items() if loaded[name] != value]:
            result.remarks.append(
                f"{source} sets {', '.join(hidden)} under a node's own key, which wins over the "
                "overlay: move that under '/**'"
            )
    for remark in result.remarks:
        print(f"warning: {remark}", file=sys.stderr)
    figures = _as_json(result) if as_json else _as_text(result)
    errors = {
        "error_before": result.error_before,
        "error_after": result.error_after,
        "error_overlay": result.error_overlay,
        "stretches_fitted": result.fitted,
        "stretches_held_out": result.held_out,
        "wrote": str(output) if result.overlay else None,
    }
    finish(figures | {k: v for k, v in errors.items() if as_json or v}, as_json)


def _free_name(output: Path | None) -> Path:
    if output is None:
        names = (Path(f"identified{f'-{k}' * (k > 1)}.yaml") for k in count(1))
        return next(name for name in names if not os.path.lexists(name))
    if os.path.lexists(output):
        raise InputError(f"{output} exists already, and is never overwritten: choose another name")
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: the folder {output.parent} does not exist")
    return output


def _as_json(result: "Identification") -> dict[str, Any]:
    mass, spread = result.added_mass or (None, None)
    return {
        "status": "determined" if result.added_mass else NOT_DETERMINED,
        "added_mass_kg": mass,
        "added_mass_standard_error_kg": spread,
        "determined": {name: found._asdict() for name, found in result.determined.items()},
        "not_determined": result.not_determined,
        "warnings": result.remarks,
    }


def _as_text(result: "Identification") -> dict[str, Any]:
    def shown(found: "Estimate | None") -> str:
        return f"{found.value:.4f} +/- {found.standard_error:.4f}" if found else NOT_DETERMINED

    lines = {"added_mass_kg": shown(result.added_mass)}
    lines |= {name: shown(found) for name, found in result.determined.items()}
    for name in result.not_determined:
        if name.startswith("joints."):
            lines[f"{name.rpartition('.')[2]} of unlisted joints"] = NOT_DETERMINED
        else:
            lines[name] = NOT_DETERMINED
    return lines
