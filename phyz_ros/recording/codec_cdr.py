"""Plain CDR, the byte format of ROS 2 messages on the wire and in bags.

Four bytes name the byte order. After them each number is aligned to its own size, a string is its
length and its bytes with a closing zero, and a sequence is its length and its items.
"""

import struct
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError

LITTLE_ENDIAN = b"\x00\x01\x00\x00"
NANOSECONDS = 10**9
_ORDERS = {b"\x00\x00": ">", b"\x00\x01": "<"}
_COUNTS = {order: struct.Struct(order + "I").unpack_from for order in "<>"}
_TIMES = {order: struct.Struct(order + "iI").unpack_from for order in "<>"}


class MessageError(InputError):
    """The bytes are not a message of the expected type."""


class Reader:
    """Takes the fields of one message in order. It never reads past the end."""

    __slots__ = ("at", "data", "order")

    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 4
        try:
            self.order = _ORDERS[data[:2]]
        except KeyError:
            raise MessageError(f"not plain CDR: it starts with {data[:2]!r}") from None

    def skip(self, size: int, alignment: int = 1) -> int:
        """Pass `size` aligned bytes, and return where they start."""
        start = self.at + (4 - self.at) % alignment
        self.at = start + size
        if self.at > len(self.data):
            raise MessageError(f"cut short: {len(self.data)} bytes of at least {self.at}")
        return start

    def boolean(self) -> bool:
        return self.data[self.skip(1)] != 0

    def count(self) -> int:
        return int(_COUNTS[self.order](self.data, self.skip(4, 4))[0])

    def time(self) -> int:
        """A Time or a Duration, in nanoseconds."""
        seconds, rest = _TIMES[self.order](self.data, self.skip(8, 4))
        return int(seconds * NANOSECONDS + rest)

    def string(self) -> str:
        start = self.skip(self.count())
        return self.data[start : self.at - 1].decode(errors="replace")

    def strings(self) -> tuple[str, ...]:
        return tuple(self.string() for _ in range(self.count()))

    def header(self) -> int:
        """A Header's stamp, in nanoseconds."""
        stamp = self.time()
        self.skip(self.count())
        return stamp

    def doubles(self, count: int) -> Array:
        """A fresh array of the next `count` numbers. An empty one is not aligned."""
        start = self.skip(8 * count, 8 if count else 1)
        return np.frombuffer(self.data, self.order + "f8", count, start).astype(float)

    def sequence(self) -> Array:
        return self.doubles(self.count())

    def timed_sequences(
        self, items: int, widths: Sequence[int]
    ) -> tuple[list[list[bytes]], list[int]]:
        """Items that are a sequence of each width and then a time: the bytes of each, by field.

        A planner sends hundreds between two cycles, so this loop calls no method.
        """
        data, at = self.data, self.at + -self.at % 4
        read_count, read_time = _COUNTS[self.order], _TIMES[self.order]
        fields: list[tuple[int, list[bytes]]] = [(8 * width, []) for width in widths]
        times = []
        try:
            for _ in range(items):
                for item_size, rows in fields:
                    size = item_size * read_count(data, at)[0]
                    start = at + 4 + at % 8 if size else at + 4
                    at = start + size
                    rows.append(data[start:at])
                seconds, rest = read_time(data, at)
                times.append(seconds * NANOSECONDS + rest)
                at += 8
        except struct.error:
            raise MessageError(f"cut short: {len(data)} bytes of more than {at}") from None
        self.at = at
        return [rows for _, rows in fields], times

    def table(self, name: str, rows: list[bytes]) -> Array | None:
        """One of those fields as a read-only matrix, or None if any row is empty."""
        sizes = set(map(len, rows))
        if not sizes or 0 in sizes:
            return None
        if len(sizes) > 1:
            raise MessageError(f"its {name} differ in length from point to point")
        return np.ndarray((len(rows), sizes.pop() // 8), self.order + "f8", b"".join(rows))


class Writer:
    """Builds one little-endian message, field by field."""

    __slots__ = ("data",)

    def __init__(self) -> None:
        self.data = bytearray(LITTLE_ENDIAN)

    def put(self, field: bytes, alignment: int = 1) -> "Writer":
        self.data += bytes((4 - len(self.data)) % alignment) + field
        return self

    def count(self, count: int) -> "Writer":
        return self.put(count.to_bytes(4, "little"), 4)

    def time(self, nanoseconds: int) -> "Writer":
        return self.put(struct.pack("<iI", *divmod(nanoseconds, NANOSECONDS)), 4)

    def string(self, text: str) -> "Writer":
        encoded = text.encode() + b"\0"
        return self.count(len(encoded)).put(encoded)

    def strings(self, texts: Sequence[str]) -> "Writer":
        self.count(len(texts))
        for text in texts:
            self.string(text)
        return self

    def header(self, stamp: int, frame: str) -> "Writer":
        return self.time(stamp).string(frame)

    def doubles(self, *parts: ArrayLike) -> "Writer":
        numbers = packed(parts)
        return self.put(numbers, 8 if numbers else 1)

    def sequence(self, values: ArrayLike, width: int = 1) -> "Writer":
        return self.count(np.size(values) // width).doubles(values)

    def done(self) -> bytes:
        return bytes(self.data)


def packed(parts: Iterable[ArrayLike]) -> bytes:
    """Arrays as little-endian doubles, one after the other, each row by row."""
    return b"".join([np.asarray(part, "<f8").tobytes() for part in parts])
