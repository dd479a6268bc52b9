"""`phyz replay`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from phyz_ros.cli import runs
from phyz_ros.cli.shared import JsonOption, SetOption, overrides
from phyz_ros.errors import InputError


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def replay(
    bags: Annotated[
        list[Path], typer.Argument(metavar="BAG...", help="A bag's folder, or a bare file.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="A new folder for the results.")
    ],
    sources: runs.CompareOption = None,
    overlays: runs.OverlayOption = None,
    remap: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT:=TOPIC", help="Read an input from this topic of the bag."),
    ] = None,
    namespace: Annotated[
        str | None, typer.Option(help="The robot's. By default, that of its joint states.")
    ] = None,
    start: Annotated[float, typer.Option(help="Seconds from the bag's first message.")] = 0.0,
    end: Annotated[float, typer.Option(help="Likewise.", show_default=False)] = math.inf,
    keep_going: Annotated[bool, _flag("--keep-going", "Resume after a fault.")] = False,
    cross_check: Annotated[bool, _flag("--cross-check", "Every cycle, with Pinocchio.")] = False,
    csv: Annotated[bool, _flag("--csv", "Also write cycles.csv.")] = False,
    matrices: Annotated[bool, _flag("--matrices", "Add each W and [A B] to the bag.")] = False,
    sweeps: runs.SweepOption = None,
    jobs: runs.JobsOption = None,
    scheduler: runs.SchedulerOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the controller over a recording, by default with the parameters recorded in it."""
    from phyz_ros.offline.replay import batch, run, variants
    from phyz_ros.recording.playback import Selection
    from phyz_ros.recording.wiring import parse_remaps

    planned = [
        (bag, variant)
        for bag in bags
        for variant in variants.variants(
            sources or [_recorded_params(bag)], overlays or (), overrides(assignments), sweeps or ()
        )
    ]
    variants.require_few(len(planned))
    selection = Selection(start, end, parse_remaps(remap or ()), namespace)
    points = batch.points_each(len(planned))
    options = run.Options(selection, keep_going, cross_check, csv, matrices, points)
    folders = batch.run_folders(output, len(planned))
    with runs.output_folder(output):
        if len(planned) == 1 and not scheduler:
            with runs.progress_bar("replaying") as progress:
                done = [run.replay(bags[0], planned[0][1].params, output, options, progress)]
        else:
            work = [
                partial(run.replay, bag.absolute(), variant.params, folder, options)
                for (bag, variant), folder in zip(planned, folders, strict=True)
            ]
            labels = [
                ", ".join(filter(None, [str(bag) if len(bags) > 1 else "", variant.label]))
                for bag, variant in planned
            ]
            done = runs.run_jobs(work, labels, jobs, scheduler)
        title = f"Replay of {bags[0] if len(bags) == 1 else f'{len(bags)} bags'}"
        runs.conclude(done, output, title, False, as_json)


def _recorded_params(bag: Path) -> str:
    from phyz_ros.recording.bag_writing import PARAMS_FILE

    file = (bag.parent if bag.is_file() else bag) / PARAMS_FILE
    if not file.exists():
        cause = f"has no {PARAMS_FILE}: give --params" if bag.exists() else "does not exist"
        raise InputError(f"{bag} {cause}")
    return str(file)
