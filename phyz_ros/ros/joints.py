"""Joint states merged by name without the pipeline, whose kernels the watchdog must not load."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from phyz_ros.arrays import Array
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.recording.codec import JointStateDecoder


class Joints:
    """The last finite position of each joint, and its velocity, which may be NaN."""

    def __init__(self, robot: Robot, params: Params) -> None:
        count = len(robot.joint_names)
        self.position, self.velocity = np.full((2, count), np.nan)
        self._heard, self._stamps = np.zeros((2, count), dtype=np.int64)
        self._places = {name: place for place, name in enumerate(robot.joint_names)}
        self._continuous, self._inputs = robot.continuous, params.inputs
        self._period = 1 / params.rate
        self._decode, self._match = JointStateDecoder(), lru_cache(64)(self._find)

    @property
    def complete(self) -> bool:
        return bool(np.isfinite(self.position).all())

    def age(self, now: int) -> Array:
        """The time since each joint was heard of, s."""
        return np.asarray((now - self._heard) * 1e-9, dtype=float)

    def store(self, data: bytes, now: int, sent: int) -> None:
        """Take a JointState. `sent` is when DDS saw it published, for one that has no stamp."""
        stamp, names, position, velocity, _ = self._decode(data)
        if len(position) != len(names):
            return
        columns, joints = self._match(names)
        if not np.isfinite(position).all():
            good = np.isfinite(position[columns])
            columns, joints = columns[good], joints[good]
        if self._inputs.velocity == "differentiate":
            self._differentiate(joints, position[columns], stamp or sent)
        else:
            self.velocity[joints] = velocity[columns] if len(velocity) == len(names) else np.nan
        self.position[joints], self._heard[joints] = position[columns], now

    def _find(self, names: tuple[str, ...]) -> NDArray[np.int64]:
        known = [(k, self._places[name]) for k, name in enumerate(names) if name in self._places]
        return np.array(known, dtype=np.int64).reshape(-1, 2).T.copy()

    def _differentiate(self, joints: NDArray[np.int64], position: Array, stamp: int) -> None:
        """Stamps that repeat or run backwards count as one period apart, which damps no harder."""
        step = position - self.position[joints]
        step = np.where(self._continuous[joints], (step + np.pi) % (2 * np.pi) - np.pi, step)
        interval = np.maximum((stamp - self._stamps[joints]) * 1e-9, self._period)
        smoothing, before = self._inputs.velocity_filter, np.nan_to_num(self.velocity[joints])
        self.velocity[joints] = (smoothing * before + step) / (smoothing + interval)
        self._stamps[joints] = stamp
