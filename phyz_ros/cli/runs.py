"""What `replay`, `sim` and `demo` share in recording, comparing and reporting."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from phyz_ros.cli.shared import extra, finish

if TYPE_CHECKING:
    from phyz_ros.offline.replay.variants import Variant
    from phyz_ros.recording.report import Run

_RECORDING = "recording"  # a simulation's folder within OUT


def _comparing(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Comparing", **more)


FirstArgument = Annotated[
    str | None, typer.Argument(metavar="PARAMS", help="A parameter file, or the name of a preset.")
]
RecordOption = Annotated[
    Path | None,
    typer.Option(metavar="BAG", help="Record into this new folder, and put a report there."),
]
ReportOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="OUT", help="A new folder for a report and recordings."),
]
OverlayOption = Annotated[
    list[str] | None,
    typer.Option(
        "--overlay", metavar="FILE", help="Lay this file over the parameters of all runs."
    ),
]
CompareOption = Annotated[
    list[str] | None,
    _comparing("A file or a preset, or layers as in go2+fit.yaml. Each is one run.", "--params"),
]
SweepOption = Annotated[
    list[str] | None,
    _comparing("One run a value. Several sweeps multiply.", "--sweep", metavar="NAME=a,b,c"),
]
JobsOption = Annotated[int | None, _comparing("Runs at once. By default, one a core.", min=1)]
SchedulerOption = Annotated[
    str | None, _comparing("Run on this Dask scheduler's workers.", metavar="ADDRESS")
]


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share done. Only a terminal shows anything."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def output_folder(path: Path | None) -> Iterator[None]:
    """Make a new folder, and take it away again if nothing came to be written."""
    from phyz_ros.recording.bag_writing import new_folder

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    made = path and not path.exists()
    if path:
        new_folder(path)
    try:
        yield
    finally:
        if path and made and not any(path.iterdir()):
            path.rmdir()


def run_jobs(
    jobs: Sequence[Callable[[], "Run"]],
    labels: Sequence[str],
    workers: int | None,
    scheduler: str | None,
) -> list["Run"]:
    from phyz_ros.offline.replay.batch import run_all

    with extra("cluster"):
        if scheduler:
            import distributed  # noqa: F401
    with progress_bar(f"{len(jobs)} runs") as progress:
        runs = run_all(jobs, workers, scheduler, progress)
    for k, (run, label) in enumerate(zip(runs, labels, strict=True), 1):
        run.label = f"({k}) {label}" if len(runs) > 1 else label
    return runs


def conclude(
    runs: Sequence["Run"], folder: Path | None, title: str, closed_loop: bool, as_json: bool
) -> None:
    """Write the report, if there is a folder and something to draw. Print, and end the command."""
    from phyz_ros.offline.replay.outputs import write_summary
    from phyz_ros.recording.bag_writing import WriteError
    from phyz_ros.recording.report import REPORT_FILE, write_report

    several = len(runs) > 1
    written = {}
    failures = [f"{r.label}: {r.failure}" if several else r.failure for r in runs if r.failure]
    remarks = list(dict.fromkeys(remark for run in runs for remark in run.remarks))
    for remark in remarks:
        print(f"warning: {remark}", file=sys.stderr)
    if folder and any(run.curves for run in runs):
        try:
            if several:
                write_summary(folder / "summary.csv", runs)
            write_report(folder / REPORT_FILE, title, runs, closed_loop)
            written["report"] = str(folder / REPORT_FILE)
        except WriteError as error:
            failures.append(str(error))
    figures: dict[str, Any] = {} if several else runs[0].figures
    if as_json and several:
        each = [
            {"label": r.label, "ok": not r.failure, "error": r.failure, **r.figures} for r in runs
        ]
        figures = {"cycles": sum(run.figures.get("cycles", 0) for run in runs), "runs": each}
    elif several:
        _print_table(runs)
    if as_json:
        figures = figures | {"warnings": remarks}
    finish(figures | written, as_json, "\n".join(failures))


def _print_table(runs: Sequence["Run"]) -> None:
    """A column a run, in as many tables as the width of a terminal needs."""
    from phyz_ros.recording.report import figure_names, readable

    names = figure_names(runs)
    width = max(map(len, names), default=0)
    print(*(run.label for run in runs), sep="\n")
    for first in range(0, len(runs) if names else 0, 6):
        some = runs[first : first + 6]
        rows = [(name, [readable(run.figures.get(name)) for run in some]) for name in names]
        print()
        for name, cells in [("", [f"({first + k + 1})" for k in range(len(some))]), *rows]:
            print(f"{name:<{width}}", *(f"{cell:>10}" for cell in cells))


class Outputs:
    """Where one run of `sim` or `demo` records and reports. A report needs a recording."""

    def __init__(self, record: Path | None, output: Path | None) -> None:
        from phyz_ros.recording.bag_writing import require_new

        for folder in filter(None, (record, output)):
            require_new(folder)
        self.bag = record or (output and output / _RECORDING)
        self._folder = output or record
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    def conclude(self, title: str, figures: dict[str, Any], failure: str, as_json: bool) -> None:
        if not (self.bag and self._folder):
            return finish(figures, as_json, failure)
        from phyz_ros.offline.replay.simulated import explained

        self._folder.mkdir(parents=True, exist_ok=True)
        return conclude([explained(self.bag, figures, failure)], self._folder, title, True, as_json)


def simulate_all(
    compared: Sequence["Variant"],
    scenario: str,
    seconds: float | None,
    output: Path | None,
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    from phyz_ros.offline.replay.batch import points_each, run_folders
    from phyz_ros.offline.replay.simulated import simulate

    count = len(compared)
    folders: Sequence[Path | None] = run_folders(output, count) if output else [None] * count
    jobs = [
        partial(simulate, each.params, scenario, seconds, f and f / _RECORDING, points_each(count))
        for each, f in zip(compared, folders, strict=True)
    ]
    with output_folder(output):
        runs = run_jobs(jobs, [each.label for each in compared], workers, scheduler)
        conclude(runs, output, f"Simulations: {scenario}", True, as_json)
