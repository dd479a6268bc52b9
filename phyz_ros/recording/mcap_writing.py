"""An MCAP file that is written a chunk at a time, and is readable after any of them.

The `mcap` package takes several microseconds for each message. So a chunk's messages and their
index are laid out here with NumPy, and the package's records make the rest of the file.
"""

import contextlib
import os
import struct
import tempfile
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import zstandard
from mcap import records
from mcap.data_stream import RecordBuilder
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

_MESSAGE = np.dtype(
    [("op", "u1"), ("length", "<u8"), ("channel", "<u2"), ("count", "<u4"), ("times", "<u8", 2)]
)
_PREFIX = 9  # a record's opcode and length
_FIRST_RESERVE, _CHUNK_RESERVE = 1 << 16, 1 << 9  # bytes kept free for the summary


class _Written(NamedTuple):
    entry: records.ChunkIndex
    counts: dict[int, int]
    end: int


class McapWriter:
    """Channel k + 1 is `channels[k]`: a topic, its type's name, and that type's definition."""

    def __init__(
        self, path: Path, channels: Sequence[tuple[str, str, str]], notes: Mapping[str, dict]
    ) -> None:
        kinds = dict.fromkeys((name, text) for _, name, text in channels)
        ids = {name: number for number, (name, _) in enumerate(kinds, 1)}
        self._schemas = [
            records.Schema(id=ids[name], name=name, encoding="ros2msg", data=text.encode())
            for name, text in kinds
        ]
        self._channels = [
            records.Channel(number, topic, "cdr", {"offered_qos_profiles": ""}, ids[name])
            for number, (topic, name, _) in enumerate(channels, 1)
        ]
        head = MCAP0_MAGIC + _encode(records.Header("ros2", "phyz_ros"))
        self._notes = []
        for name, values in notes.items():
            note = _encode(records.Metadata(name, values))
            self._notes.append(records.MetadataIndex(len(head), len(note), name))
            head += note
        head += _encode(*self._schemas, *self._channels)
        self._head = len(head)
        self._compressor = zstandard.ZstdCompressor(level=1)
        self._chunks: list[_Written] = []
        self._file = open(path, "xb", buffering=0)  # noqa: SIM115
        self._reserve = tempfile.TemporaryFile(dir=path.parent, buffering=0)  # noqa: SIM115
        self._put(0, head)
        self._reserve.write(os.urandom(_FIRST_RESERVE))

    @property
    def statistics(self) -> records.Statistics:
        """Of what is on the disk."""
        counts: Counter[int] = Counter()
        for chunk in self._chunks:
            counts.update(chunk.counts)
        return records.Statistics(
            attachment_count=0,
            channel_count=len(self._channels),
            channel_message_counts=counts,
            chunk_count=len(self._chunks),
            message_count=counts.total(),
            message_end_time=max((c.entry.message_end_time for c in self._chunks), default=0),
            message_start_time=min((c.entry.message_start_time for c in self._chunks), default=0),
            metadata_count=len(self._notes),
            schema_count=len(self._schemas),
        )

    @property
    def _end(self) -> int:
        return self._chunks[-1].end if self._chunks else self._head

    def write(self, channels: Sequence[int], data: Sequence[bytes], times: Sequence[int]) -> None:
        """One chunk of any messages."""
        sizes = np.fromiter(map(len, data), np.int64, len(data))
        ids, stamps = np.array(channels), np.array(times, dtype=np.int64)
        parts: list[Any] = [None] * (2 * len(data))
        parts[::2] = _heads(ids, stamps, sizes).view(f"V{_MESSAGE.itemsize}").tolist()
        parts[1::2] = data
        self._chunk(b"".join(parts), ids, stamps, sizes)

    def write_table(self, times: Integers, columns: Mapping[int, Bytes]) -> None:
        """One chunk in which each channel has, for each time, a row of bytes as its message."""
        ids, stamps = np.tile(list(columns), len(times)), np.repeat(times, len(columns))
        sizes = np.tile([rows.shape[1] for rows in columns.values()], len(times))
        heads = _heads(ids, stamps, sizes).view(np.uint8).reshape(len(times), len(columns), -1)
        parts = [part for k, rows in enumerate(columns.values()) for part in (heads[:, k], rows)]
        self._chunk(np.hstack(parts).tobytes(), ids, stamps, sizes)

    def _chunk(self, body: bytes, ids: Integers, times: Integers, sizes: Integers) -> None:
        first, last = int(times.min()), int(times.max())
        packed = self._compressor.compress(body)
        chunk = _encode(records.Chunk("zstd", packed, last, first, zlib.crc32(body), len(body)))
        lengths = sizes + _MESSAGE.itemsize
        entries = np.column_stack([times, np.cumsum(lengths) - lengths]).astype("<u8")
        start = self._end
        listed = b""
        offsets, counts = {}, {}
        for channel in np.unique(ids).tolist():
            own = entries[ids == channel]
            offsets[channel], counts[channel] = start + len(chunk) + len(listed), len(own)
            head = struct.pack("<BQHI", Opcode.MESSAGE_INDEX, own.nbytes + 6, channel, own.nbytes)
            listed += head + own.tobytes()
        index = records.ChunkIndex(
            chunk_length=len(chunk),
            chunk_start_offset=start,
            compression="zstd",
            compressed_size=len(packed),
            message_end_time=last,
            message_index_length=len(listed),
            message_index_offsets=offsets,
            message_start_time=first,
            uncompressed_size=len(body),
        )
        self._reserve.write(os.urandom(_CHUNK_RESERVE))
        self._chunks.append(_Written(index, counts, self._put(start, chunk + listed)))

    def _put(self, offset: int, data: bytes) -> int:
        self._file.seek(offset)
        left = memoryview(data)
        while left:
            left = left[self._file.write(left) :]
        return offset + len(data)

    def sync(self) -> None:
        """Make what is written outlast a power cut."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Drop a chunk that was cut short, and write the summary in the space kept for it."""
        self._reserve.close()
        with self._file:
            self._file.truncate(self._end)
            try:
                self._put(self._end, self._summary())
            except OSError:
                with contextlib.suppress(OSError):
                    self._file.truncate(self._end)
                raise

    def _summary(self) -> bytes:
        data_end = _encode(records.DataEnd(0))
        start = self._end + len(data_end)
        summary = b""
        offsets = []
        groups: dict[Opcode, Sequence[records.McapRecord]] = {
            Opcode.SCHEMA: self._schemas,
            Opcode.CHANNEL: self._channels,
            Opcode.STATISTICS: [self.statistics],
            Opcode.CHUNK_INDEX: [chunk.entry for chunk in self._chunks],
            Opcode.METADATA_INDEX: self._notes,
        }
        for opcode, members in groups.items():
            if group := _encode(*members):
                offsets.append(records.SummaryOffset(opcode, start + len(summary), len(group)))
                summary += group
        footer = records.Footer(start, start + len(summary), 0)
        return data_end + summary + _encode(*offsets, footer) + MCAP0_MAGIC


def _heads(channels: Integers, times: Integers, sizes: Integers) -> NDArray[np.void]:
    heads = np.zeros(len(times), _MESSAGE)
    heads["op"], heads["length"] = Opcode.MESSAGE, sizes + _MESSAGE.itemsize - _PREFIX
    heads["channel"], heads["times"] = channels, times[:, None]
    return heads


def _encode(*members: records.McapRecord) -> bytes:
    builder = RecordBuilder()
    for record in members:
        record.write(builder)
    return bytes(builder.end())
