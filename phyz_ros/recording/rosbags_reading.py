"""SQLite and ROS 1 bag files through `rosbags`, with the face of `McapFile`."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from phyz_ros.errors import InputError
from phyz_ros.recording.mcap_reading import Record

_BATCH = 4096
typestore = cache(lambda store=Stores.ROS2_JAZZY: get_typestore(store))


class RosbagsFile:
    """ROS 1 messages come out as ROS 2's bytes."""

    def __init__(self, path: Path, label: str, stack: ExitStack) -> None:
        self._label, self._ros1 = label, path.suffix != ".db3"
        self.notes: dict[str, dict[str, str]] = {}
        self.losses: dict[str, None] = {}
        self.topics: dict[str, tuple[str, int]] = {}
        try:
            reader: Any = stack.enter_context((rosbag1 if self._ros1 else rosbag2).Reader(path))
        except (rosbag1.ReaderError, rosbag2.ReaderError) as error:
            advice = "; `rosbag reindex` mends one that was not closed" if self._ros1 else ""
            raise InputError(f"{label} cannot be read: {str(error).rstrip('.')}{advice}") from None
        self._reader = reader
        for each in reader.connections:
            count = each.msgcount + self.topics.get(each.topic, ("", 0))[1]
            self.topics[each.topic] = each.msgtype, count
        filled = reader.message_count > 0
        self.start: int | None = reader.start_time if filled else None
        self.end: int | None = reader.end_time - 1 if filled else None
        journal = Path(f"{path}-wal")
        if journal.exists() and journal.stat().st_size:
            self.losses[
                f"{label} was not closed: the messages in {journal.name} are left out "
                "until sqlite3 has opened the file once"
            ] = None

    def batches(self, topics: Mapping[str, str], start: int, stop: int) -> Iterator[list[Record]]:
        """Messages from `start` to before `stop`, each under the name that `topics` gives it."""
        records = self._records(topics, start, stop)
        while batch := list(islice(records, _BATCH)):
            yield batch

    def _records(self, topics: Mapping[str, str], start: int, stop: int) -> Iterator[Record]:
        wanted = [each for each in self._reader.connections if each.topic in topics]
        time = self.start or 0
        try:
            for each, time, data in self._reader.messages(wanted, start, stop) if wanted else ():
                yield topics[each.topic], _cdr(data, each.msgtype) if self._ros1 else data, time
        except Exception as error:  # each decompressor, and SQLite, has its own
            seconds = (time - (self.start or 0)) / 1e9
            self.losses[
                f"{self._label} is damaged ({error}): all after {seconds:.3f} s is lost"
            ] = None


def _cdr(data: bytes, kind: str) -> bytes:
    """A message that is not of its type becomes one that the codec refuses."""
    try:
        return bytes(typestore().ros1_to_cdr(data, kind))
    except SerdeError:
        return b""
