"""The preflight: each check in turn, stopping where the rest would mean nothing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from phyz_ros.errors import ParameterError, PhyzError
from phyz_ros.model.configured import build_robot
from phyz_ros.offline.preflight.finding import Finding, listed
from phyz_ros.offline.preflight.loop import review_loop
from phyz_ros.offline.preflight.model import review_model
from phyz_ros.offline.preflight.stance import review_stance
from phyz_ros.params.flat import flatten
from phyz_ros.params.loading import Source, load_params
from phyz_ros.params.schema import Params


@dataclass
class Preflight:
    """The table's rows, the figures behind them, and the parameters if they could be read."""

    findings: list[Finding] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    params: Params | None = None

    @property
    def failures(self) -> list[Finding]:
        """The rows that rule out a start."""
        return [finding for finding in self.findings if finding.status == "fail"]


def preflight(source: Source, overrides: Mapping[str, Any] | None = None) -> Preflight:
    """Check parameter files and the robot that they describe. A defect is a row, not an error."""
    report = Preflight()
    check = "parameters"
    try:
        report.params = params = load_params(source, overrides)
        report.findings += _review_parameters(params, source, overrides or {})
        check = "model"
        robot = build_robot(params)
        report.figures |= {"mass_kg": robot.mass, "joints": len(robot.joint_names)}
        report.findings += list(review_model(robot, params))
        check = "stance"
        report.findings += review_stance(robot, params)
        check = "controller"
        report.findings += review_loop(robot, params, report.figures)
    except PhyzError as error:
        report.findings += [Finding(check, "fail", line) for line in str(error).splitlines()]
    return report


def _review_parameters(
    params: Params, source: Source, overrides: Mapping[str, Any]
) -> Iterator[Finding]:
    counts = f"{len(params.contacts)} contacts and {len(params.tasks)} tasks"
    yield Finding("parameters", "ok", f"{counts} at {params.rate:g} Hz")
    if params.output.mode == "effort" and not params.actuation.joints:
        detail = "the nodes need actuation.joints: the `joints` of the hardware's controller"
        yield Finding("parameters", "warn", detail)
    if "__node" in overrides:
        return
    try:
        theirs = flatten(load_params(source, overrides, "phyz_watchdog"))
    except ParameterError as error:
        yield Finding("parameters", "warn", f"phyz_watchdog would not start: {error}")
        return
    # The watchdog's damping goes to the same motors, so it needs the same robot.
    shared = ("rate", "robot", "joints", "links", "actuation", "output")
    ours = flatten(params)
    names = [name for name in {**ours, **theirs} if name.partition(".")[0] in shared]
    if differ := [name for name in names if ours.get(name) != theirs.get(name)]:
        detail = f"phyz_watchdog would get another {listed(differ)}: put each under the key '/**'"
        yield Finding("parameters", "fail" if "actuation.joints" in differ else "warn", detail)
