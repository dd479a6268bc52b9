"""The messages of an MCAP file in the order of time, also if it is cut short or damaged.

The `mcap` package decodes every record but the messages, for which it is too slow.
"""

import io
import struct
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

from phyz_ros.errors import InputError

Record = tuple[str, bytes, int]  # topic, message, nanoseconds

MAX_CHUNK = 1 << 30
_RUN = 1 << 20  # messages outside chunks are read in runs of this many bytes
_PREFIX = struct.Struct("<BQ")
_MESSAGE = struct.Struct("<BQH4xQ8x")
_CHUNK = struct.Struct("<QQQII")
_DAMAGE = (McapError, struct.error, ValueError, RuntimeError, zstandard.ZstdError)
_TIME = itemgetter(2)


class _Span(NamedTuple):
    """A chunk, or a run of messages outside any. `length` is what the file has of it."""

    first: int
    last: int
    offset: int
    length: int
    chunked: bool
    whole: bool = True


class McapFile:
    """`topics` has each topic's type and count. `losses` grows as damage is met."""

    def __init__(self, path: Path, label: str) -> None:
        self._path, self._label = path, label
        self.notes: dict[str, dict[str, str]] = {}
        self.losses: dict[str, None] = {}
        self._spans: list[_Span] = []
        self._channels: dict[int, records.Channel] = {}
        self._types: dict[int, str] = {}
        self._counts: Mapping[int, int] = {}
        with open(path, "rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise InputError(f"{label} is not an MCAP file")
            unread = self._scan(file, path.stat().st_size)
            known = self._counts and self._counts.keys() <= self._channels.keys()
            if unread is not None or not known:
                self._count(file)
        self._spans.sort(key=lambda span: span.first)
        self.start = self._spans[0].first if self._spans else None
        self.end = max((span.last for span in self._spans), default=None)
        if unread is not None:
            seconds = ((self.end or 0) - (self.start or 0)) / 1e9
            kept = f"its first {seconds:.3f} s" if self._spans else "nothing"
            self.losses[
                f"{label} is cut short at byte {path.stat().st_size - unread}: "
                f"{kept} can be read, and all that followed is lost"
            ] = None
        self.topics: dict[str, tuple[str, int]] = {}
        for number, channel in self._channels.items():
            kind = self._types.get(channel.schema_id, "no type")
            if channel.message_encoding != "cdr":
                kind += f" as {channel.message_encoding}"
            count = self._counts.get(number, 0) + self.topics.get(channel.topic, ("", 0))[1]
            self.topics[channel.topic] = kind, count

    def _scan(self, file: BinaryIO, size: int) -> int | None:
        """Find the spans. Without a footer, return how many bytes at the end are no record."""
        at, spans = file.tell(), self._spans
        while at + _PREFIX.size <= size:
            file.seek(at)
            head = file.read(_PREFIX.size + _CHUNK.size)
            opcode, length = _PREFIX.unpack_from(head)
            end = at + _PREFIX.size + length
            try:
                if opcode == Opcode.CHUNK:
                    first, last = _CHUNK.unpack_from(head, _PREFIX.size)[:2]
                    spans.append(_Span(first, last, at, min(end, size) - at, True, end <= size))
                    end = min(end, size)
                elif not opcode or end > size:
                    if spans and (run := spans[-1]).offset + run.length == at and not run.chunked:
                        spans[-1] = run._replace(length=run.length + len(head))  # see `_read`
                    break
                elif opcode == Opcode.FOOTER:
                    return None
                elif opcode == Opcode.MESSAGE:
                    time = _MESSAGE.unpack_from(head)[3]
                    run = _Span(time, time, at, 0, False)
                    if spans and not spans[-1].chunked and end - spans[-1].offset < _RUN:
                        run = spans.pop()
                    first, last = min(run.first, time), max(run.last, time)
                    spans.append(_Span(first, last, run.offset, end - run.offset, False))
                elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.METADATA, Opcode.STATISTICS):
                    file.seek(at + _PREFIX.size)
                    self._learn(opcode, file.read(length))
            except _DAMAGE:
                break
            at = end
        return max(size - at, 0)

    def _learn(self, opcode: int, body: bytes) -> None:
        stream = ReadDataStream(io.BytesIO(body))
        if opcode == Opcode.SCHEMA:
            schema = records.Schema.read(stream)
            self._types[schema.id] = schema.name
        elif opcode == Opcode.CHANNEL:
            channel = records.Channel.read(stream)
            self._channels[channel.id] = channel
        elif opcode == Opcode.METADATA:
            note = records.Metadata.read(stream)
            self.notes[note.name] = note.metadata
        elif opcode == Opcode.STATISTICS:
            self._counts = records.Statistics.read(stream).channel_message_counts

    def _count(self, file: BinaryIO) -> None:
        """With no summary, the channels and the times are known only by reading everything."""
        counts: Counter[Any] = Counter()
        every = {number: number for number in range(1 << 16)}
        spans = []
        for span in self._spans:
            if found := self._read(file, span, every):
                counts.update(map(itemgetter(0), found))
                times = list(map(_TIME, found))
                spans.append(span._replace(first=min(times), last=max(times)))
        self._counts, self._spans = counts, spans

    def _read(self, file: BinaryIO, span: _Span, names: Mapping[int, Any]) -> list[Record]:
        """The messages of one span on the channels in `names`, in the file's order."""
        found: list[Record] = []
        append, unpack, name_of, head = found.append, _MESSAGE.unpack_from, names.get, _MESSAGE.size
        try:
            data, at = _contents(file, span), 0
            size, message = len(data), int(Opcode.MESSAGE)
            while at + head <= size:
                opcode, length, channel, time = unpack(data, at)
                end = at + 9 + length
                if end > size:
                    break
                if opcode != message:
                    if not opcode:  # a power cut left zeros, which may begin in the last message
                        return found[:-1]
                    self._learn(opcode, data[at + 9 : end])
                elif (name := name_of(channel)) is not None:
                    append((name, data[at + head : end], time))
                at = end
        except _DAMAGE:
            if span.whole:
                start = min(other.first for other in self._spans)
                self.losses[
                    f"{self._label} is damaged: its messages from {(span.first - start) / 1e9:.3f} "
                    f"to {(span.last - start) / 1e9:.3f} s are lost"
                ] = None
        return found

    def batches(self, topics: Mapping[str, str], start: int, stop: int) -> Iterator[list[Record]]:
        """Messages from `start` to before `stop`, each under the name that `topics` gives it.

        Those of one time keep the file's order. Only chunks that overlap are held together.
        """
        names = {n: topics[c.topic] for n, c in self._channels.items() if c.topic in topics}
        spans = [span for span in self._spans if span.last >= start and span.first < stop]
        held: list[Record] = []
        with open(self._path, "rb") as file:
            for span, horizon in zip(spans, [s.first for s in spans[1:]] + [stop], strict=False):
                held += self._read(file, span, names)
                held.sort(key=_TIME)
                begin, cut = (bisect_left(held, time, key=_TIME) for time in (start, horizon))
                yield held[begin:cut]
                del held[: max(begin, cut)]


def _contents(file: BinaryIO, span: _Span) -> bytes:
    """A span's records. Of a chunk that is cut short, as many as can be unpacked."""
    if span.length > MAX_CHUNK:
        raise ValueError("too large")
    file.seek(span.offset)
    data = file.read(span.length)
    if not span.chunked:
        return data
    _, _, size, checksum, letters = _CHUNK.unpack_from(data, _PREFIX.size)
    at = _PREFIX.size + _CHUNK.size
    compression, data = data[at : at + letters], data[at + letters + 8 :]
    if size > MAX_CHUNK:
        raise ValueError("too large")
    if compression == b"zstd":
        data = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read(size)
    elif compression == b"lz4":
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, size)
    elif compression:
        raise ValueError("unknown compression")
    if span.whole and (len(data) != size or checksum not in (0, zlib.crc32(data))):
        raise ValueError("wrong checksum")
    return data
