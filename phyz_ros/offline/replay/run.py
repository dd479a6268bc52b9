"""One bag through one set of parameters."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from phyz_ros.errors import PhyzError
from phyz_ros.offline.replay.outputs import CycleTable, ResultBag
from phyz_ros.params.flat import change
from phyz_ros.params.schema import Params
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.digest import POINTS, Digest
from phyz_ros.recording.playback import Playback, Selection
from phyz_ros.recording.report import Run
from phyz_ros.recording.trace import Block, Trace

INTERRUPTED = "interrupted"
Progress = Callable[[float], None]  # takes the share that is done


@dataclass(frozen=True)
class Options:
    """`phyz replay`'s options. `points` is the length of the report's curves."""

    selection: Selection = field(default_factory=Selection)
    keep_going: bool = False
    cross_check: bool = False
    csv: bool = False
    matrices: bool = False
    points: int = POINTS


def replay(
    bag: str | Path,
    params: Params,
    folder: Path | None = None,
    options: Options | None = None,
    progress: Progress | None = None,
) -> Run:
    """Replay a bag and, given a folder, write `bag/` and perhaps `cycles.csv` into it.

    A bag that cannot be replayed raises. A fault, Ctrl-C or a full disk is the run's `failure`,
    and leaves the figures and the files of the cycles before it.
    """
    options = options or Options()
    if options.cross_check:
        params = change(params, {"safety.crosscheck_period": 1e-12})
    with Bag(bag) as opened:
        playback = Playback(opened, params, options.selection, options.keep_going)
        playback.on_progress = progress
        began = time.perf_counter()
        stack = ExitStack()
        files: list[ResultBag | CycleTable] = []

        def sink(block: Block) -> None:
            digest.add(block)
            if folder and not files:
                result = ResultBag(folder / "bag", playback, options.matrices)
                files.append(stack.enter_context(closing(result)))
                if options.csv:
                    files.append(CycleTable(folder / "cycles.csv", playback, trace.names))
            for file in files:
                file.add(block)

        trace = Trace(playback, sink, options.matrices)
        digest = Digest(playback, trace.names, options.points)
        try:
            with stack:
                failure = _play(playback, trace)
        except PhyzError as error:
            failure = str(error)
        figures = digest.figures(trace.unmatched)
        if not digest.cycles:
            return Run("", figures, failure or playback.why_silent(), remarks=playback.remarks)
        figures["real_time_factor"] = figures["seconds"] / (time.perf_counter() - began)
        if options.cross_check:
            figures["crosscheck_error"] = playback.pipeline.crosscheck.largest_error
        failure = failure or _faults(playback)
        return Run("", figures, failure, playback.events, playback.remarks, digest.curves())


def _play(playback: Playback, trace: Trace) -> str:
    add = trace.add
    failure = ""
    try:
        for now in playback:
            if playback.command:
                add(now)
    except KeyboardInterrupt:
        failure = INTERRUPTED
    trace.flush()
    return failure


def _faults(playback: Playback) -> str:
    first = next((event for event in playback.events if event.kind == "fault"), None)
    if first is None:
        return ""
    more = f" (and {playback.faults - 1} more)" if playback.faults > 1 else ""
    return f"fault at {first.seconds:.3f} s: {first.detail}{more}"
