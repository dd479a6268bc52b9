"""`Trace`: what the pipeline did in each cycle of a playback, in blocks of rows.

A cycle costs one copy of the controller's memory. All else is worked out a block at a time.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.control.tasks.posture import PostureTask
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.mcap_writing import Bytes, Integers
from phyz_ros.recording.playback import Playback
from phyz_ros.safety.states import State

SOLVER = ("status", "iterations", "binding", "conditioning")
STATES = list(State)
_CONTROLLING = State.STARTING, State.ACTIVE
_UNITS = {"force": ("N", ""), "momentum": ("", "kg m^2/s")}  # of the linear and angular errors
_AXES = ("fx", "fy", "fz", "tx", "ty", "tz")


class Block(NamedTuple):
    """Successive commands in one state. `columns` has a matrix for each group of `Trace.names`.

    What only a solution has is NaN while the pipeline damps.
    """

    times: Integers
    controlling: bool
    commands: Bytes
    columns: dict[str, Array]
    matrices: list[Array]  # if asked for, and controlling: W and [A B], each flat in a row


class Trace:
    """Call `add` for each step of the playback that has a command, and `flush` at the end."""

    def __init__(self, playback: Playback, sink: Callable[[Block], None], matrices: bool) -> None:
        self._playback, self._sink, self._matrices = playback, sink, matrices
        self._pipeline = pipeline = playback.pipeline
        self._controller = controller = pipeline.controller
        self._size = 64 if matrices else 1024
        self._rows: list[tuple[Any, ...]] = []
        self._recorded: dict[int, Array | None] = {}  # None: the very bytes that were replayed
        self._kind: tuple[State, int] = State.INACTIVE, 0
        self._reach = round(1.5e9 / pipeline.params.rate)
        self.unmatched = 0  # recorded commands for which the replay had none
        playback.on_recorded = self._on_recorded

        solver, stance = controller.solver, controller.problem.stance
        self._errors = self._error_parts()
        memory = {
            "limit": solver.limits.effort,
            "wrench": controller.solution.contact_forces,
            "measured": controller.state.normal_force,
            "closed": controller.state.closed,
            "base": controller.state.q[: 7 * pipeline.robot.floating_base],
            "positions": controller.problem.positions,
            "cone": stance.cone,
            "multiplier": solver.start.multiplier if solver.from_active_set else solver.whitened.y,
        }
        for name, task in controller.tasks.items():
            goal = task.goal.reference if isinstance(task, PostureTask) else task.goal.error
            memory[f"goal {name}"] = goal[0]
        self._layout = np.dtype([(name, float, array.shape) for name, array in memory.items()])
        self._views = [array.data.cast("B") for array in memory.values() if array.size]

        joints, contacts = list(pipeline.robot.joint_names), controller.contact_names
        driven = [name for name, on in zip(joints, controller.limits.actuated, strict=True) if on]
        self.names: dict[str, list[str]] = {
            **dict.fromkeys(("torque", "recorded", "limit"), joints),
            "difference": ["largest"],
            "error": list(self._errors),
            "wrench": [f"{name}.{axis}" for name in contacts for axis in _AXES],
            **dict.fromkeys(("force", "measured_force", "margin", "closed"), contacts),
            "binding": [
                *(f"torque limit of {name}" for name in driven),
                *(f"{kind} of {name}" for name in contacts for kind in ("normal force", "cone")),
                *(f"joint limit of {name}" for name in driven),
            ],
            "solver": list(SOLVER),
            "base": ["height (m)", "tilt (rad)"] if pipeline.robot.floating_base else [],
            "state": list(map(str, STATES)),
            "time": ["cycle"],
        }

    def _error_parts(self) -> dict[str, tuple[str, slice]]:
        """Each error's label, with its task and its lanes."""
        parts = {}
        for name, task in self._controller.tasks.items():
            if isinstance(task, PostureTask):
                parts[f"{name} (rad)"] = name, slice(len(task.joints))
            units = _UNITS.get(getattr(task.params, "type", ""), ("m", "rad"))
            for unit, lanes in zip(units, (slice(0, 3), slice(3, 6)), strict=True):
                if task.goal.axes[0, lanes].any():
                    parts[f"{name} ({unit})"] = name, lanes
        return parts

    def add(self, time: int) -> None:
        playback, solution = self._playback, self._controller.solution
        command = playback.command
        kind = self._pipeline.state, len(command or b"")
        if kind != self._kind or len(self._rows) >= self._size:
            self.flush()
            self._kind = kind
        self._rows.append(
            (
                time,
                command,
                playback.feed.output,
                b"".join(self._views),
                (solution.status, solution.iterations, solution.binding, solution.conditioning),
                playback.busy,
                self._matrices and (self._controller.delassus, self._controller.step_jacobians),
            )
        )

    def _on_recorded(self, record: Record) -> None:
        last = len(self._rows) - 1
        if last < 0 or last in self._recorded or record[2] - self._rows[last][0] > self._reach:
            self.unmatched += 1
        elif record[1] == self._rows[last][1]:
            self._recorded[last] = None
        elif (torque := self._playback.recorded_torque(record)) is not None:
            self._recorded[last] = torque

    def flush(self) -> None:
        rows, recorded = self._rows, self._recorded
        self._rows, self._recorded = [], {}
        if not rows:
            return
        times, commands, outputs, memories, figures, busy, pairs = zip(*rows, strict=True)
        state, count = self._kind[0], len(rows)
        memory = np.frombuffer(b"".join(memories), self._layout)
        torque = np.array([output.torque for output in outputs])
        theirs = np.full_like(torque, np.nan)
        theirs[list(recorded)] = torque[list(recorded)]
        for row, other in recorded.items():
            if other is not None:
                theirs[row] = other
        with np.errstate(all="ignore"):
            columns = {
                "torque": torque,
                "recorded": theirs,
                "limit": memory["limit"],
                "difference": np.abs(torque - theirs).max(axis=1, keepdims=True),
                "measured_force": memory["measured"],
                "closed": memory["closed"],
                "base": _height_and_tilt(memory["base"]),
                "state": np.tile([float(state is each) for each in STATES], (count, 1)),
                "time": 1e6 * np.array(busy)[:, None],
            }
            controlling = state in _CONTROLLING
            matrices = []
            if controlling:
                columns |= self._of_solution(memory) | {"solver": np.array(figures, dtype=float)}
                if self._matrices:
                    matrices = [np.reshape(each, (count, -1)) for each in zip(*pairs, strict=True)]
        ordered = {
            group: columns[group] if group in columns else np.full((count, len(names)), np.nan)
            for group, names in self.names.items()
        }
        sent = np.frombuffer(b"".join(commands), np.uint8).reshape(count, -1)
        self._sink(Block(np.array(times), controlling, sent, ordered, matrices))

    def _of_solution(self, memory: Any) -> dict[str, Array]:
        count, problem = len(memory), self._controller.problem
        first, wrench, cone = problem.stance.first, memory["wrench"], memory["cone"]
        force, margin = np.empty((2, count, len(first) - 1))
        for e in range(len(first) - 1):
            # A face's slack, as a share of what it would be if the force were along the normal.
            faces = cone[:, first[e] : first[e + 1], :6]
            slack, centred = (faces @ np.stack([wrench[:, e], faces[:, 0]], axis=2)).T
            force[:, e] = slack[0]
            least = (slack[1:] / centred[1:]).min(axis=0) / slack[0]
            margin[:, e] = np.where(slack[0] > 1e-4 * problem.stance.weight, least, np.nan)
        torques, cones = problem.count, problem.count + first
        starts = [*range(torques), *(row + k for row in cones[:-1] for k in (0, 1))]
        starts += range(cones[-1], cones[-1] + torques)
        binds = np.abs(memory["multiplier"]) > 1e-9
        errors = np.empty((count, len(self._errors)))
        for k, (name, lanes) in enumerate(self._errors.values()):
            errors[:, k] = self._error(name, memory[f"goal {name}"][:, lanes], memory["positions"])
        return {
            "error": errors,
            "wrench": wrench.reshape(count, -1),
            "force": force,
            "margin": margin,
            "binding": np.logical_or.reduceat(binds, starts, axis=1).astype(float),
        }

    def _error(self, name: str, goal: Array, positions: Array) -> Array:
        """A spatial error's length, or a posture's largest."""
        task = self._controller.tasks[name]
        if not isinstance(task, PostureTask):
            return np.sqrt(np.einsum("ij,ij->i", goal, goal))
        error = goal - positions[:, task.joints]
        turning = np.asarray(self._pipeline.robot.continuous, dtype=bool)[task.joints]
        error[:, turning] = (error[:, turning] + np.pi) % (2 * np.pi) - np.pi
        return np.abs(error).max(axis=1)


def _height_and_tilt(pose: Array) -> Array:
    if not pose.shape[1]:
        return pose
    half = np.hypot(pose[:, 3], pose[:, 4])
    return np.column_stack([pose[:, 2], 2 * np.arcsin(np.minimum(half, 1.0))])
