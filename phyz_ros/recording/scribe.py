"""The process that writes what a `Recorder` sends: the whole run, and the seconds before a fault.

It reads its `Orders` and then batches from its standard input, and ends when that does.
"""

import logging
import os
import pickle
import signal
import sys
import time
from collections import deque
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from phyz_ros.errors import PhyzError
from phyz_ros.recording.backlog import Backlog
from phyz_ros.recording.bag_writing import BagWriter, Topics
from phyz_ros.recording.codec_cdr import NANOSECONDS
from phyz_ros.recording.mcap_reading import Record

Batch = tuple[list[Record], str, bool]  # records; the reason of a new fault; commands are going out

_SYNC_PERIOD = 1.0  # s
_MOST_HELD = 1 << 28  # bytes, should the node's clock stand still
_log = logging.getLogger(__name__)


class Orders(NamedTuple):
    """`passing` are the topics whose messages mean nothing once they are old."""

    bag: Path | None
    flight_folder: Path
    flight_seconds: float
    topics: Topics
    note: dict[str, str]
    params: str
    passing: set[str]
    events: str
    lasting: tuple[str, ...]


class FlightRecorder:
    """Holds the last `flight_seconds` of records, and a backlog of those before."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._backlog = Backlog(orders.events, orders.lasting)
        self._held: deque[tuple[list[Record], int]] = deque()
        self._size = 0

    def add(self, records: list[Record]) -> None:
        if not records:
            return
        size = sum(len(data) + 128 for _, data, _ in records)
        self._held.append((records, size))
        self._size += size
        oldest = records[-1][2] - self._orders.flight_seconds * NANOSECONDS
        while self._held and (self._held[0][0][-1][2] < oldest or self._size > _MOST_HELD):
            dropped, size = self._held.popleft()
            self._size -= size
            for record in dropped:
                if record[0] not in self._orders.passing:
                    self._backlog.add(record)

    def write(self, fault: str) -> None:
        orders = self._orders
        stem = time.strftime("phyz_fault_%Y-%m-%d_%H-%M-%S")
        paths = (orders.flight_folder / (f"{stem}_{n}" if n > 1 else stem) for n in count(1))
        note = orders.note | {"backlog": self._backlog.dumps(), "fault": fault}
        try:
            path = next(path for path in paths if not path.exists())
            with BagWriter(path, orders.topics, note, orders.params) as bag:
                for records, _ in self._held:
                    bag.extend(records)
                bag.flush(sync=True)
        except (PhyzError, OSError) as error:
            _log.error("no flight record: %s", error)
        else:
            _log.warning("the last seconds are in a bag: phyz replay %s --keep-going -o OUT", path)


class _Run:
    """The bag of the whole run. Should its disk fail, the flight recorder goes on."""

    def __init__(self, orders: Orders) -> None:
        self._bag: BagWriter | None = None
        self._sync_due = 0.0
        try:
            if orders.bag:
                self._bag = BagWriter(orders.bag, orders.topics, orders.note, orders.params)
        except (PhyzError, OSError) as error:
            _log.error("not recording: %s", error)

    def add(self, records: list[Record], urgent: bool) -> None:
        if not self._bag:
            return
        try:
            self._bag.extend(records)
            if urgent or time.monotonic() >= self._sync_due:
                self._sync_due = time.monotonic() + _SYNC_PERIOD
                self._bag.flush(sync=True)
        except PhyzError as error:
            _log.error("recording has stopped: %s", error)
            self.close()

    def close(self) -> None:
        bag, self._bag = self._bag, None
        try:
            if bag:
                bag.close()
        except PhyzError as error:
            _log.error("%s", error)


def _messages(pipe: BinaryIO) -> Iterator[Any]:
    try:
        while True:
            yield pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return


def main() -> None:
    logging.basicConfig(format="[phyz_recorder] %(message)s")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # the controller's stop is still to be recorded
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))  # whatever the controller has
    messages = _messages(sys.stdin.buffer)
    for orders in messages:
        run = _Run(orders)
        driving = False
        flight = FlightRecorder(orders) if orders.flight_seconds else None
        for records, fault, driving in messages:  # noqa: B007
            run.add(records, bool(fault))
            if flight:
                flight.add(records)
                if fault:
                    flight.write(fault)
        run.close()
        if flight and driving:
            flight.write("the controller died while it drove the robot")
