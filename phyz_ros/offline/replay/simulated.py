"""Runs in which the loop is closed. Their curves come from replaying what they recorded."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from phyz_ros.errors import PhyzError
from phyz_ros.offline.replay.run import Options, replay
from phyz_ros.params.loading import load_params
from phyz_ros.params.schema import Params
from phyz_ros.recording.bag_writing import PARAMS_FILE
from phyz_ros.recording.digest import POINTS
from phyz_ros.recording.report import Run
from phyz_ros.recording.wiring import record


def simulate(
    params: Params, scenario: str, seconds: float | None, bag: Path | None, points: int = POINTS
) -> Run:
    """One simulation. Without a bag to record into, it has figures but no curves."""
    from phyz_ros.sim.loop import ClosedLoop

    loop = ClosedLoop(params, scenario)
    with record(loop.feed, bag) if bag else nullcontext():
        figures = loop.run(seconds)
    if not bag:
        return Run("", figures, loop.failure)
    return explained(bag, figures, loop.failure, points)


def explained(bag: Path, figures: Mapping[str, Any], failure: str, points: int = POINTS) -> Run:
    """A closed loop's own figures and failure, with what a replay of its recording adds."""
    try:
        run = replay(bag, load_params(bag / PARAMS_FILE), options=Options(points=points))
    except PhyzError as error:  # it stopped before there was anything to replay
        return Run("", dict(figures), failure or str(error))
    of_the_replay = ("difference_max", "difference_rms", "real_time_factor")
    added = {k: v for k, v in run.figures.items() if k not in (*figures, *of_the_replay)}
    if added.pop("identical", True) and run.curves:
        names, low, high = run.curves
        groups = [group for group, each in names.items() for _ in each]
        repeated = [k for k, group in enumerate(groups, 1) if group in ("recorded", "difference")]
        low[:, repeated] = high[:, repeated] = float("nan")
    run.figures, run.failure = {**figures, **added}, failure or run.failure
    return run
