"""`Bag`: any recording, as a folder or a bare file, in MCAP, SQLite or ROS 1's format."""

import heapq
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import yaml
import zstandard

from phyz_ros.errors import InputError
from phyz_ros.recording.bag_writing import FORMAT, METADATA_FILE, NOTE
from phyz_ros.recording.mcap_reading import MAX_CHUNK, McapFile, Record
from phyz_ros.recording.rosbags_reading import RosbagsFile

FOREVER = 2**63 - 1
_SUFFIXES = (".mcap", ".db3", ".bag", ".mcap.zstd", ".db3.zstd")


class Bag:
    """Use it in a `with`. Times are nanoseconds, and `start` and `end` are those of messages.

    `topics` has the type and the count of each topic that has messages. `note` is what phyz_ros
    keeps in a bag that it wrote, and is empty for any other.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._stack = ExitStack()
        self._losses: list[str] = []
        try:
            opened = self._open_all(self._listed())
        except BaseException:
            self.close()
            raise
        self._opened = opened
        self._files = sorted((f for f in opened if f.start is not None), key=lambda f: f.start)
        self.start: int = self._files[0].start if self._files else 0
        self.end: int = max((file.end for file in self._files), default=0)
        self.topics: dict[str, tuple[str, int]] = {}
        for file in self._files:
            for name, (kind, count) in file.topics.items():
                if count:
                    self.topics[name] = kind, count + self.topics.get(name, ("", 0))[1]
        self.note: dict[str, str] = opened[0].notes.get(NOTE, {})
        version = self.note.get("format", "1")
        if not (version.isdecimal() and int(version) <= FORMAT):
            raise InputError(
                f"{self.path} has bag format {version}, and this phyz_ros reads up to {FORMAT}: "
                "upgrade it"
            )

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()

    @property
    def losses(self) -> list[str]:
        """A sentence for each part that is known, so far, to be missing or damaged."""
        return self._losses + [loss for file in self._opened for loss in file.losses]

    def messages(
        self, topics: Mapping[str, str] | None = None, start: int = 0, stop: int = FOREVER
    ) -> Iterator[Record]:
        """(topic, CDR bytes, time) in the order of time. `topics` picks topics and renames them."""
        names = {name: name for name in self.topics} if topics is None else topics
        each = [
            chain.from_iterable(map(_unpacked, file.batches(names, start, stop)))
            for file in self._files
        ]
        if any(later.start < file.end for file, later in pairwise(self._files)):
            return heapq.merge(*each, key=itemgetter(2))
        return chain.from_iterable(each)

    def _listed(self) -> list[Path]:
        """The files, with the numbers in their names in order."""
        path = self.path.parent if self.path.name == METADATA_FILE else self.path
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist")
        found = sorted(path.iterdir(), key=_natural) if path.is_dir() else [path]
        files = [file for file in found if file.name.endswith(_SUFFIXES) and file.is_file()]
        if not files:
            raise InputError(f"{path} is not a bag: that is a .mcap, .db3 or .bag, or their folder")
        # A recorder that stopped while compressing leaves both.
        files = [f for f in files if f.suffix != ".zstd" or f.with_suffix("") not in files]
        if not path.is_dir() or all(file.suffix == ".bag" for file in files):
            return files
        try:
            listing = yaml.safe_load((path / METADATA_FILE).read_bytes())
            names = listing["rosbag2_bagfile_information"]["relative_file_paths"]
            listed = [path / Path(name).name for name in names]
        except (OSError, yaml.YAMLError, LookupError, TypeError):
            self._losses.append(
                f"{METADATA_FILE} is missing or unreadable, so the recording may have been cut "
                "off: every bag file in the folder is read"
            )
            return files
        self._losses += [f"{file.name} is missing" for file in listed if not file.exists()]
        return [file for file in listed if file.exists()] or files

    def _open_all(self, paths: list[Path]) -> list[Any]:
        """A file that cannot be opened is a loss, unless it is the only one."""
        opened, errors = [], []
        for path in paths:
            try:
                opened.append(self._open(path))
            except InputError as error:
                errors.append(str(error))
        if not opened:
            raise InputError(f"{self.path}: {errors[0]}")
        self._losses += errors
        return opened

    def _open(self, path: Path) -> McapFile | RosbagsFile:
        label = path.name
        if path.suffix == ".zstd":
            plain = Path(self._stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
            with open(path, "rb") as packed, open(plain, "wb") as target:
                try:
                    reader = zstandard.ZstdDecompressor().stream_reader(packed)
                    shutil.copyfileobj(reader, target)
                except zstandard.ZstdError as error:
                    if not target.tell():
                        raise InputError(f"{label} cannot be read: {error}") from None
                    self._losses.append(f"{label} is damaged: {error}")
            path = plain
        if path.suffix == ".mcap":
            return McapFile(path, label)
        return RosbagsFile(path, label, self._stack)


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) for part in re.split(r"(\d+)", path.name)]


def _unpacked(batch: list[Record]) -> list[Record]:
    """rosbag2 can compress each message. No CDR starts as zstd's frames do."""
    if not (batch and batch[0][1].startswith(zstandard.FRAME_HEADER)):
        return batch
    decompress = zstandard.ZstdDecompressor().decompress

    def unpack(data: bytes) -> bytes:
        try:
            return decompress(data) if zstandard.frame_content_size(data) < MAX_CHUNK else b""
        except zstandard.ZstdError:
            return b""

    return [(topic, unpack(data), time) for topic, data, time in batch]
