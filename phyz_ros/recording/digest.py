"""`Digest`: a trace of any length as the figures and the curves of a report."""

from collections import deque
from math import nan
from typing import Any, NamedTuple

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.recording.envelope import Envelope
from phyz_ros.recording.playback import Playback
from phyz_ros.recording.trace import Block

POINTS = 2048  # of a curve
_NOT_DRAWN = ("wrench",)
_MICROSECONDS = np.geomspace(1, 1e6, 1201)  # edges of the cycle times' histogram, 1% apart


class Curves(NamedTuple):
    """The first column is the time, s. The others are those of `names`, group by group."""

    names: dict[str, list[str]]
    low: Array
    high: Array


class Digest:
    """Its memory does not grow. The cycles just before the first fault are kept one by one."""

    def __init__(self, playback: Playback, names: dict[str, list[str]], points: int) -> None:
        self._playback, self._detail = playback, points // 2
        self._names = {group: each for group, each in names.items() if group not in _NOT_DRAWN}
        width = 1 + sum(map(len, self._names.values()))
        self._envelope = Envelope(width, points, round(1e9 / playback.pipeline.params.rate))
        self._recent: deque[Array] = deque()
        self._before_fault: Array | None = None
        self.cycles = self._solved_for = self._unsolved = self._compared = self._cut = 0
        self._torque_squares = self._difference_squares = 0.0
        self._error_squares = np.zeros(len(names["error"]))
        self._times = np.zeros(len(_MICROSECONDS) + 1, dtype=np.int64)

    def add(self, block: Block) -> None:
        columns, playback = block.columns, self._playback
        seconds = (block.times - playback.bag.start)[:, None] * 1e-9
        rows = np.hstack([seconds, *(columns[group] for group in self._names)])
        self._envelope.add(block.times, rows)
        self.cycles += len(rows)
        self._torque_squares += float(np.square(columns["torque"]).mean(axis=1).sum())
        differences = np.square(columns["torque"] - columns["recorded"]).mean(axis=1)
        self._compared += int(np.count_nonzero(~np.isnan(differences)))
        self._cut = int(np.isnan(differences[-1]))  # a bag may end between a cycle and its command
        self._difference_squares += float(np.nansum(differences))
        if block.controlling:
            self._solved_for += len(rows)
            self._unsolved += int(np.count_nonzero(columns["solver"][:, 0]))
            self._error_squares += np.nansum(np.square(columns["error"]), axis=0)
            bins = np.searchsorted(_MICROSECONDS, columns["time"][:, 0])
            self._times += np.bincount(bins, minlength=len(self._times))
        if self._before_fault is None:
            if self._recent and playback.faults and not block.controlling:
                self._before_fault = np.vstack(self._recent)[-self._detail :]
            self._recent.append(rows)
            while sum(map(len, self._recent)) - len(self._recent[0]) >= self._detail:
                self._recent.popleft()

    def curves(self) -> Curves:
        low, high = self._envelope.bounds()
        detail = self._before_fault
        if detail is None and self._playback.faults and self._recent:
            detail = np.vstack(self._recent)[-self._detail :]
        if detail is not None:
            # A span that the detail covers only in part stays, and the detail yields to it.
            before, after = low[:, 0] < detail[0, 0], high[:, 0] > detail[-1, 0]
            start, stop = high[before, 0].max(initial=-1.0), low[after, 0].min(initial=np.inf)
            detail = detail[(detail[:, 0] > start) & (detail[:, 0] < stop)]
            low, high = (np.vstack([s[before], detail, s[after & ~before]]) for s in (low, high))
        return Curves(self._names, low, high)

    def figures(self, unmatched: int) -> dict[str, Any]:
        """`unmatched` counts the recorded commands for which the replay had none."""
        if not self.cycles:
            return {"cycles": 0}
        sizes = np.cumsum([1, *map(len, self._names.values())])[:-1]
        low, high = self._envelope.bounds()
        time = high[-1, 0] - low[0, 0]
        least, most = (
            dict(zip(self._names, np.split(side, sizes, axis=1)[1:], strict=True))
            for side in (low, high)
        )
        size = np.fmax(-least["torque"], most["torque"])
        share = np.divide(size, most["limit"], np.zeros_like(size), where=most["limit"] > 0)
        figures: dict[str, Any] = {"cycles": self.cycles, "seconds": float(time)}
        if self._compared:
            paired = self._compared + self._cut == self.cycles and not unmatched
            largest = float(np.fmax.reduce(most["difference"], axis=None))
            figures |= {
                "identical": largest == 0 and paired,
                "difference_max": largest,
                "difference_rms": (self._difference_squares / self._compared) ** 0.5,
            }
        errors = np.sqrt(self._error_squares / max(self._solved_for, 1))
        return figures | {
            "torque_rms": (self._torque_squares / self.cycles) ** 0.5,
            "torque_peak_share": float(share.max()),
            **{
                f"error_rms {name}": float(error)
                for name, error in zip(self._names["error"], errors, strict=True)
                if error
            },
            "cone_margin_min": float(np.fmin.reduce(least["margin"], axis=None, initial=nan)),
            "unsolved": self._unsolved,
            "faults": self._playback.faults,
            "cycle_p50_us": self._percentile(0.5),
            "cycle_p99_us": self._percentile(0.99),
        }

    def _percentile(self, share: float) -> float:
        if not self._solved_for:
            return nan
        place = int(np.searchsorted(np.cumsum(self._times), share * self._solved_for))
        return float(_MICROSECONDS[min(place, len(_MICROSECONDS) - 1)])
