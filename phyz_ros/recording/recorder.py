"""`Recorder`: the control loop's end of a recording.

The loop only fills a pipe, and never waits for it. A process of its own, the scribe, does the
rest, so that no disk can delay a command and the recording outlives a controller that is killed.
"""

import contextlib
import fcntl
import logging
import os
import pickle
import select
import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

from phyz_ros.errors import PhyzError
from phyz_ros.recording.bag_writing import new_folder
from phyz_ros.recording.feed import CYCLE, EVENT, TICK, Feed
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.scribe import Batch, Orders
from phyz_ros.recording.topics import measured_topics
from phyz_ros.recording.wiring import (
    LASTING,
    full_name,
    params_file,
    recorded_topics,
    recording_note,
)
from phyz_ros.safety.states import State

_PERIOD = 0.005  # s between batches
_PIPE_SIZE = 1 << 20
_MOST_UNSENT = 1 << 28
_PATIENCE = 10.0  # s for the scribe to finish
_log = logging.getLogger(__name__)
_used: set[Path] = set()  # a node that is configured again records beside its last bag


class Recorder:
    """Becomes the tap of a new feed, if `recording` asks for a bag or for flight records."""

    def __init__(self, feed: Feed, resolve: Callable[[str], str] = full_name) -> None:
        params = feed.pipeline.params
        self._feed = feed
        wanted = params.recording
        self._scribe: subprocess.Popen[bytes] | None = None
        self._records: list[Record] = []
        self._unsent = bytearray()
        self._due = 0.0
        self._faulted = False
        if not (wanted.bag or wanted.flight_seconds):
            return
        topics = recorded_topics(feed, resolve)
        passing = [*measured_topics(params), CYCLE, TICK]
        orders = Orders(
            bag=_new_bag(Path(wanted.bag).expanduser()) if wanted.bag else None,
            flight_folder=Path(wanted.flight_folder or _log_folder()).expanduser(),
            flight_seconds=wanted.flight_seconds,
            topics=topics,
            note=recording_note(topics),
            params=params_file(params),
            passing={feed.commands.topic, *(topic.name for topic in passing)},
            events=EVENT.name,
            lasting=LASTING,
        )
        source, self._pipe = os.pipe()
        self._scribe = subprocess.Popen(
            [sys.executable, "-c", "from phyz_ros.recording.scribe import main; main()"],
            stdin=source,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the controller's, which then ends the recording
        )
        os.close(source)
        os.set_blocking(self._pipe, False)
        with contextlib.suppress(OSError):
            fcntl.fcntl(self._pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self._send(orders)
        append = self._records.append
        feed.tap = lambda *record: append(record)

    def drain(self) -> None:
        """Pass the records on, at once if there is a new fault. Call it when the command is out."""
        pipeline = self._feed.pipeline
        changed = (pipeline.state is State.FAULT) is not self._faulted
        if self._scribe and (changed or monotonic() >= self._due):
            self._send_batch(pipeline.sending)

    def _send_batch(self, driving: bool) -> None:
        pipeline = self._feed.pipeline
        faulted = pipeline.state is State.FAULT
        fault = (pipeline.reason or "a fault") if faulted and not self._faulted else ""
        batch: Batch = self._records, fault, driving
        self._send(batch)
        self._records.clear()
        self._faulted, self._due = faulted, monotonic() + _PERIOD

    def _send(self, message: Any) -> None:
        self._unsent += pickle.dumps(message)
        self._write()
        if len(self._unsent) > _MOST_UNSENT:
            self._give_up("the disk does not keep up")

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._pipe, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._give_up("its process has ended")

    def _give_up(self, reason: str) -> None:
        _log.error("recording has stopped, and control goes on: %s", reason)
        self._detach()

    def _detach(self) -> None:
        self._feed.tap = self._scribe = None
        self._unsent.clear()
        os.close(self._pipe)

    def close(self) -> None:
        """Wait until all is written."""
        scribe, deadline = self._scribe, monotonic() + _PATIENCE
        if scribe is None:
            return
        self._send_batch(driving=False)
        while self._unsent and monotonic() < deadline:
            select.select([], [self._pipe], [], 0.1)
            self._write()
        if self._scribe:
            self._detach()
        with contextlib.suppress(subprocess.TimeoutExpired):
            scribe.wait(_PATIENCE)


def _new_bag(path: Path) -> Path:
    names = (path.with_name(f"{path.name}_{n}") if n > 1 else path for n in count(1))
    unused = next(name for name in names if name not in _used)
    try:
        new_folder(unused)
    except OSError as error:
        raise PhyzError(f"cannot record into {unused}: {error.strerror}") from None
    _used.add(unused)
    return unused


def _log_folder() -> str:
    """As rcl chooses it."""
    return os.environ.get("ROS_LOG_DIR") or f"{os.environ.get('ROS_HOME') or '~/.ros'}/log"
