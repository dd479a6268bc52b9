"""`BagWriter`: a new rosbag2 folder that holds one MCAP file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from phyz_ros import __version__
from phyz_ros.errors import InputError, PhyzError
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.mcap_writing import Bytes, Integers, McapWriter
from phyz_ros.recording.rosbags_reading import typestore

FORMAT = 1  # see "The bag format" in docs/replay.md. Every earlier one must stay readable
NOTE = "phyz_ros"
METADATA_FILE, PARAMS_FILE = "metadata.yaml", "params.yaml"
_CHUNK_MESSAGES = 4096

Topics = Mapping[str, tuple[str, str]]  # the name and the type in the bag, by the caller's name


class WriteError(PhyzError):
    """The disk is full, or otherwise refuses."""


def require_new(folder: Path) -> None:
    """Nothing is ever overwritten. An empty folder counts as new."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already, and is never overwritten: choose another name")


def new_folder(path: str | Path) -> Path:
    folder = Path(path)
    require_new(folder)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in an error of the disk."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"cannot write {path}: {error.strerror or error}; what was written is kept"
        ) from None


class BagWriter:
    """Use it in a `with`: whatever ends that, the bag is left readable.

    `note` is kept in the MCAP file, and `params`, the text of a parameter file, beside it.
    """

    def __init__(
        self,
        path: str | Path,
        topics: Topics,
        note: Mapping[str, str] | None = None,
        params: str = "",
    ) -> None:
        self.path = new_folder(path)
        self._topics = list(dict.fromkeys(topics.values()))
        self._ids = {key: self._topics.index(topic) + 1 for key, topic in topics.items()}
        self._file = self.path / f"{self.path.resolve().name}_0.mcap"
        self._held: list[Record] = []
        channels = [
            (name, kind, typestore().generate_msgdef(kind, ros_version=2)[0])
            for name, kind in self._topics
        ]
        about = {"format": str(FORMAT), "version": __version__, **(note or {})}
        with writing(self.path):
            self._mcap = McapWriter(self._file, channels, {NOTE: about})
            if params:
                (self.path / PARAMS_FILE).write_text(params, encoding="utf-8")

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def add(self, topic: str, data: bytes, time: int) -> None:
        """Take one message. It is a feed's `tap`."""
        self._held.append((topic, data, time))
        if len(self._held) >= _CHUNK_MESSAGES:
            self.flush()

    def extend(self, records: Iterable[Record]) -> None:
        for record in records:
            self.add(*record)

    def add_table(self, times: Integers, columns: Mapping[str, Bytes]) -> None:
        """For each time, one message on each topic: a row of bytes."""
        self.flush()
        with writing(self.path):
            self._mcap.write_table(times, {self._ids[key]: rows for key, rows in columns.items()})

    def flush(self, sync: bool = False) -> None:
        """Write the messages so far and, with `sync`, wait until the disk has them."""
        held, self._held = self._held, []
        with writing(self.path):
            if held:
                topics, data, times = zip(*held, strict=True)
                self._mcap.write([self._ids[topic] for topic in topics], data, times)
            if sync:
                self._mcap.sync()

    def close(self) -> None:
        try:
            self.flush()
        finally:
            with writing(self.path):
                self._mcap.close()
                (self.path / METADATA_FILE).write_text(self._metadata(), encoding="utf-8")

    def _metadata(self) -> str:
        """In rosbag2's version 5, which Humble and all later releases read."""
        figures = self._mcap.statistics

        def span() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": figures.message_start_time},
                "duration": {"nanoseconds": figures.message_end_time - figures.message_start_time},
                "message_count": figures.message_count,
            }

        plain = {"serialization_format": "cdr", "offered_qos_profiles": ""}
        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **span(),
            "topics_with_message_count": [
                {
                    "topic_metadata": {"name": name, "type": kind, **plain},
                    "message_count": figures.channel_message_counts.get(number, 0),
                }
                for number, (name, kind) in enumerate(self._topics, 1)
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._file.name],
            "files": [{"path": self._file.name, **span()}],
        }
        return yaml.safe_dump({"rosbag2_bagfile_information": information}, sort_keys=False)
