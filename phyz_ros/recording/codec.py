"""The messages of the control loop, to and from bytes, without ROS.

Stamps are in nanoseconds and quaternions are xyzw. A decoder raises `MessageError` on bytes that
cannot be its message. The loop's decoders call no NumPy function: after a wait, each is slow.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array
from phyz_ros.params.motion import MAX_POINTS
from phyz_ros.recording.codec_cdr import LITTLE_ENDIAN, NANOSECONDS, MessageError, Reader, Writer

EMPTY = LITTLE_ENDIAN + b"\0"
_NO_COVARIANCE = np.zeros(36)
_STAMP_END = 12
_MOST_LAYOUTS = 64

Joints = tuple[int, tuple[str, ...], Array, Array, Array]


class _Layout(NamedTuple):
    """Where the numbers of a JointState lie, given its names and the sizes of its arrays."""

    names: tuple[str, ...]
    fields: struct.Struct  # the stamp and the three sizes
    sizes: tuple[int, ...]
    numbers: slice  # from the first double to the last
    store: memoryview  # takes those bytes, and is what the arrays look at
    arrays: tuple[Array, ...]


class JointStateDecoder:
    """sensor_msgs/JointState to (stamp, names, position, velocity, effort).

    A publisher repeats its names, so they are parsed once and then recognised by their bytes.
    The arrays are reused: they hold until the next call.
    """

    def __init__(self) -> None:
        self._names_end: dict[int, int] = {}
        self._layouts: dict[tuple[int, bytes, bytes], _Layout] = {}

    def __call__(self, data: bytes) -> Joints:
        size = len(data)
        end = self._names_end.get(size)
        layout = end and self._layouts.get((size, data[:2], data[_STAMP_END:end]))
        if not layout:
            return self._learn(data)
        names, fields, sizes, numbers, store, (position, velocity, effort) = layout
        found = fields.unpack_from(data, 4)
        if found[2:] != sizes:
            return self._learn(data)
        store[:] = data[numbers]
        return found[0] * NANOSECONDS + found[1], names, position, velocity, effort

    def _learn(self, data: bytes) -> Joints:
        reader = Reader(data)
        stamp, names = reader.header(), reader.strings()
        names_end = reader.at
        arrays, spans, pattern, known = [], [], "<iI", _STAMP_END
        for _ in range(3):
            count = reader.count()
            pattern, known = f"{pattern}{reader.at - 4 - known}xI", reader.at
            arrays.append(reader.doubles(count))
            spans.append((reader.at - 8 * count, count))
        if reader.order == "<":
            if len(self._layouts) >= _MOST_LAYOUTS:
                self._layouts.clear()
                self._names_end.clear()
            start = next((at for at, count in spans if count), reader.at)
            store = np.zeros(reader.at - start, np.uint8)
            views = tuple(store[at - start :][: 8 * count].view(float) for at, count in spans)
            sizes, numbers = tuple(map(len, arrays)), slice(start, reader.at)
            layout = _Layout(names, struct.Struct(pattern), sizes, numbers, store.data, views)
            self._names_end[len(data)] = names_end
            self._layouts[len(data), data[:2], data[_STAMP_END:names_end]] = layout
        return stamp, names, arrays[0], arrays[1], arrays[2]


class _NumbersDecoder:
    """A header, some strings and then a fixed count of doubles, which go into `_numbers`."""

    def __init__(self, strings: int, doubles: int) -> None:
        self._strings, self._numbers = strings, np.zeros(doubles)
        self._store = self._numbers.data.cast("B")
        self._shape, self._texts, self._span = (0, b""), b"", slice(0)

    def _read(self, data: bytes) -> None:
        if (len(data), data[:2]) == self._shape and data.startswith(self._texts, _STAMP_END):
            self._store[:] = data[self._span]
            return
        reader = Reader(data)
        reader.header()
        for _ in range(self._strings):
            reader.string()
        texts = data[_STAMP_END : reader.at]
        self._numbers[:] = reader.doubles(len(self._numbers))
        if reader.order == "<":
            self._shape, self._texts = (len(data), data[:2]), texts
            self._span = slice(reader.at - len(self._store), reader.at)


class OdometryDecoder(_NumbersDecoder):
    """nav_msgs/Odometry to (position, quaternion, linear, angular). The arrays are reused."""

    def __init__(self) -> None:
        super().__init__(strings=1, doubles=85)
        values = self._numbers
        self._parts = values[:3], values[3:7], values[43:46], values[46:49]

    def __call__(self, data: bytes) -> tuple[Array, Array, Array, Array]:
        self._read(data)
        return self._parts


class ImuDecoder(_NumbersDecoder):
    """sensor_msgs/Imu to (quaternion or None, angular velocity, acceleration), in reused arrays."""

    def __init__(self) -> None:
        super().__init__(strings=0, doubles=37)
        values = self._numbers
        self._parts = values[:4], values[13:16], values[25:28]

    def __call__(self, data: bytes) -> tuple[Array | None, Array, Array]:
        self._read(data)
        return (None, *self._parts[1:]) if self._numbers[4] == -1 else self._parts


class JointStateEncoder:
    """sensor_msgs/JointState with fixed names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = Writer().header(0, "").strings(names).done()[_STAMP_END:]

    def __call__(
        self, stamp: int, position: ArrayLike, velocity: ArrayLike = (), effort: ArrayLike = ()
    ) -> bytes:
        writer = Writer().time(stamp).put(self._names)
        return writer.sequence(position).sequence(velocity).sequence(effort).done()


class ArrayEncoder:
    """std_msgs/Float64MultiArray of a fixed shape, row-major. Labels give it a `layout`."""

    def __init__(self, shape: Sequence[int], labels: Sequence[str] = ()) -> None:
        writer = Writer().count(len(labels))
        for axis, label in enumerate(labels):
            writer.string(label).count(shape[axis]).count(int(np.prod(shape[axis:])))
        size = int(np.prod(shape))
        self._prefix = writer.count(0).count(size).put(b"", 8 if size else 1).done()

    def __call__(self, values: Array) -> bytes:
        return self._prefix + values.tobytes()


def decode_array(data: bytes) -> Array:
    """The numbers of a std_msgs/Float64MultiArray, flat."""
    reader = Reader(data)
    for _ in range(reader.count()):
        reader.string()
        reader.skip(8, 4)
    reader.count()
    return reader.sequence()


def encode_odometry(
    stamp: int, child: str, pose: ArrayLike, twist: ArrayLike, frame: str = "odom"
) -> bytes:
    writer = Writer().header(stamp, frame).string(child)
    return writer.doubles(pose, _NO_COVARIANCE, twist, _NO_COVARIANCE).done()


def encode_imu(
    stamp: int, frame: str, quaternion: ArrayLike | None, angular: ArrayLike, linear: ArrayLike
) -> bytes:
    exact = _NO_COVARIANCE[:9]
    orientation = ([0, 0, 0, 1, -1], exact[1:]) if quaternion is None else (quaternion, exact)
    return Writer().header(stamp, frame).doubles(*orientation, angular, exact, linear, exact).done()


def decode_stamped(data: bytes, size: int) -> Array:
    """The numbers of a WrenchStamped or TwistStamped (6), or of a PoseStamped (7)."""
    reader = Reader(data)
    reader.header()
    return reader.doubles(size)


def encode_stamped(stamp: int, frame: str, *values: ArrayLike) -> bytes:
    return Writer().header(stamp, frame).doubles(*values).done()


def decode_bool(data: bytes) -> bool:
    return Reader(data).boolean()


def encode_bool(value: bool) -> bytes:
    return LITTLE_ENDIAN + bytes([value])


def decode_clock(data: bytes) -> int:
    return Reader(data).time()


def encode_clock(time: int) -> bytes:
    return Writer().time(time).done()


def decode_string(data: bytes) -> str:
    return Reader(data).string()


def encode_string(text: str) -> bytes:
    return Writer().string(text).done()


class Point(NamedTuple):
    """One point of a trajectory. What the sender left out is an empty array.

    In a MultiDOFJointTrajectory each joint has 7 numbers of position and 6 of each derivative.
    """

    position: Array
    velocity: Array
    acceleration: Array
    time: int


def decode_trajectory(
    data: bytes, multi_dof: bool
) -> tuple[int, tuple[str, ...], list[int], list[Array | None]]:
    """trajectory_msgs/JointTrajectory or MultiDOFJointTrajectory to (stamp, names, times, tables).

    The tables are positions, velocities and accelerations, one row a point, or None where some
    point has none.
    """
    reader = Reader(data)
    stamp, names, count = reader.header(), reader.strings(), reader.count()
    if count > MAX_POINTS:
        raise MessageError(f"a trajectory may have {MAX_POINTS} points, not {count}")
    effort = () if multi_dof else (1,)
    fields, times = reader.timed_sequences(count, _widths(multi_dof) + effort)
    tables = map(reader.table, ("positions", "velocities", "accelerations"), fields)
    return stamp, names, times, list(tables)


def encode_trajectory(
    stamp: int, names: Sequence[str], points: Sequence[Point], multi_dof: bool
) -> bytes:
    writer = Writer().header(stamp, "odom" if multi_dof else "").strings(names).count(len(points))
    for point in points:
        for values, width in zip(point[:3], _widths(multi_dof), strict=True):
            writer.sequence(values, width)
        if not multi_dof:
            writer.count(0)  # effort
        writer.time(point.time)
    return writer.done()


def _widths(multi_dof: bool) -> tuple[int, int, int]:
    return (7, 6, 6) if multi_dof else (1, 1, 1)
