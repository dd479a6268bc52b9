"""The report: one HTML page, which loads nothing, on one run or on several side by side."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from phyz_ros import __version__
from phyz_ros.arrays import Array
from phyz_ros.recording.bag_writing import writing
from phyz_ros.recording.digest import Curves
from phyz_ros.recording.playback import Event

REPORT_FILE = "report.html"


@dataclass
class Run:
    """The outcome of one replay or simulation. `failure` is why it failed, if it did."""

    label: str = ""
    figures: dict[str, Any] = field(default_factory=dict)
    failure: str = ""
    events: list[Event] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    curves: Curves | None = None


def figure_names(runs: Sequence[Run]) -> list[str]:
    """Of all the runs' figures, in their order."""
    return list({name: None for run in runs for name in run.figures})


def readable(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value != value:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def write_report(path: Path, title: str, runs: Sequence[Run], closed_loop: bool) -> None:
    """Names and messages, whatever they hold, reach the page as text."""
    loader = PackageLoader("phyz_ros.recording", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["readable"] = readable
    page = environment.get_template("report.html").render(
        title=title,
        runs=runs,
        closed_loop=closed_loop,
        figures=figure_names(runs),
        data=[_data(run) for run in runs],
        plotly=get_plotlyjs(),
        script=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"),
        version=__version__,
    )
    with writing(path):
        path.touch(exist_ok=False)
        try:
            path.write_text(page, encoding="utf-8", errors="replace")
        except BaseException:
            path.unlink()  # half a page shows nothing
            raise


def _data(run: Run) -> dict[str, Any]:
    faults = [event.seconds for event in run.events if event.kind == "fault"]
    data: dict[str, Any] = {"label": run.label, "faults": faults}
    if run.curves:
        names, low, high = run.curves
        data |= {"groups": list(names.items()), "from": low[:, 0].tolist()}
        data |= {"to": high[:, 0].tolist(), "low": _packed(low), "high": _packed(high)}
    return data


def _packed(side: Array) -> str:
    """Column after column, in single precision."""
    with np.errstate(over="ignore"):
        return base64.b64encode(side[:, 1:].T.astype("<f4").tobytes()).decode()
