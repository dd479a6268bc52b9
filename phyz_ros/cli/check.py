"""`phyz check`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from phyz_ros.cli.shared import JsonOption, SetOption, extra, finish, overrides

if TYPE_CHECKING:
    from phyz_ros.offline.preflight.finding import Finding

_Files = Annotated[
    list[str],
    typer.Argument(metavar="PARAMS...", help="A parameter file or a preset, then any overlays."),
]
_COLOURS = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def check(
    params: _Files,
    live: Annotated[
        bool, typer.Option("--live", help="Also listen to the robot's topics. It sends no command.")
    ] = False,
    namespace: Annotated[str, typer.Option(help="The robot's ROS namespace, for --live.")] = "/",
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a parameter file and its robot: the model, the stance and the cycle time."""
    from phyz_ros.offline.preflight.checks import preflight

    report = preflight(params, overrides(assignments))
    if live and report.params and not report.failures:
        with extra("ros"):
            from phyz_ros.ros.live import live_findings

        report.findings += live_findings(report.params, namespace)
    failure = "; ".join(f"{row.check}: {row.detail}" for row in report.failures)
    if as_json:
        finish({**report.figures, "checks": list(map(asdict, report.findings))}, True, failure)
    else:
        _print_table(report.findings)
        finish({}, False, failure)


def _print_table(findings: list["Finding"]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # in a log or a pipe, a row stays on one line
    table = Table("Check", "Result", Column("Detail", overflow="fold"), box=None, pad_edge=False)
    for row in findings:
        table.add_row(row.check, Text(row.status, _COLOURS[row.status]), Text(row.detail))
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()))
