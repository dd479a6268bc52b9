"""The files that a replay writes beside its report: the bag, and tables."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.recording import codec
from phyz_ros.recording.bag_writing import BagWriter, writing
from phyz_ros.recording.codec_cdr import NANOSECONDS
from phyz_ros.recording.mcap_writing import Bytes, Integers
from phyz_ros.recording.playback import Playback
from phyz_ros.recording.report import Run, figure_names
from phyz_ros.recording.topics import ARRAY, JOINT_STATE, WRENCH, matrix_encoders, token
from phyz_ros.recording.trace import SOLVER, Block
from phyz_ros.recording.wiring import full_name

_NAMESPACE, _SOLVER_TOPIC = "/replay", "~/solver"
_NOT_TABLED = ("difference", "time")  # a clock's reading would differ from one replay to the next


class ResultBag:
    """Torques, forces and solver figures, on topics that no robot listens to."""

    def __init__(self, path: Path, playback: Playback, matrices: bool) -> None:
        pipeline, commands = playback.pipeline, playback.feed.commands
        self._commands = commands.topic
        self._contacts = [f"~/contacts/{token(name)}/wrench" for name in pipeline.params.contacts]
        self._wrench = codec.encode_stamped(0, pipeline.params.node.world_frame, np.zeros(6))
        self._solver = codec.JointStateEncoder(SOLVER)(0, np.zeros(len(SOLVER)))
        encoders = matrix_encoders(len(pipeline.controller.delassus), pipeline.robot.nv)
        self._matrices = encoders if matrices else {}
        kinds = {commands.topic: commands.type, _SOLVER_TOPIC: JOINT_STATE}
        kinds |= dict.fromkeys(self._contacts, WRENCH) | dict.fromkeys(self._matrices, ARRAY)
        topics = {name: (full_name(name, _NAMESPACE), kind) for name, kind in kinds.items()}
        self._bag = BagWriter(path, topics)

    def add(self, block: Block) -> None:
        times = block.times
        table = {self._commands: block.commands}
        if block.controlling:
            # After the positions come the lengths of two empty arrays.
            table[_SOLVER_TOPIC] = _stamped(self._solver, times, block.columns["solver"], 8)
            for e, topic in enumerate(self._contacts):
                wrench = block.columns["wrench"][:, 6 * e : 6 * e + 6]
                table[topic] = _stamped(self._wrench, times, wrench, 0)
            for (topic, encode), rows in zip(self._matrices.items(), block.matrices, strict=True):
                encoded = b"".join(map(encode, rows))
                table[topic] = np.frombuffer(encoded, np.uint8).reshape(len(times), -1)
        self._bag.add_table(times, table)

    def close(self) -> None:
        self._bag.close()


def _stamped(message: bytes, times: Integers, values: Array, tail: int) -> Bytes:
    """Copies of a message, each with its own stamp, and its own numbers before the last bytes."""
    rows = np.tile(np.frombuffer(message, np.uint8), (len(times), 1))
    rows[:, 4:12] = np.column_stack(np.divmod(times, NANOSECONDS)).astype("<u4").view(np.uint8)
    end = len(message) - tail
    rows[:, end - 8 * values.shape[1] : end] = np.ascontiguousarray(values, "<f8").view(np.uint8)
    return rows


class CycleTable:
    """One row a command. Each number reads back as the very double that it was."""

    def __init__(self, path: Path, playback: Playback, names: dict[str, list[str]]) -> None:
        self._path, self._start = path, playback.bag.start
        self._groups = [group for group in names if group not in _NOT_TABLED]
        labels = [f"{group}.{name}" for group in self._groups for name in names[group]]
        _write_table(path, [["time", *labels]])

    def add(self, block: Block) -> None:
        seconds = (block.times - self._start)[:, None] / NANOSECONDS
        rows = np.hstack([seconds, *(block.columns[group] for group in self._groups)])
        text = "".join([",".join(map(repr, row)) + "\r\n" for row in rows.tolist()])
        with writing(self._path), open(self._path, "ab", buffering=0) as file:
            whole = file.tell()
            data = memoryview(text.replace("nan", "").encode())
            try:
                while data:
                    data = data[file.write(data) :]
            except BaseException:
                file.truncate(whole)  # a number that is cut short would read as another
                raise


def write_summary(path: Path, runs: Sequence[Run]) -> None:
    """One row a run."""
    names = figure_names(runs)
    rows = [[run.label, *map(run.figures.get, names), run.failure] for run in runs]
    _write_table(path, [["run", *names, "failure"], *rows])


def _write_table(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with writing(path), open(path, "x", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """A spreadsheet takes text for a formula if it starts with one of these."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
