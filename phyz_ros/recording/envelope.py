"""`Envelope`: curves of any length in a fixed number of points, with every spike kept."""

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.recording.mcap_writing import Integers


class Envelope:
    """The least and greatest value of each column in each of `size` equal spans of time.

    The spans start `width` wide, and double whenever the time outgrows them. NaN is left out.
    """

    def __init__(self, columns: int, size: int, width: int) -> None:
        self._low, self._high = np.full((2, size + size % 2, columns), np.nan)
        self._width = width
        self._origin: int | None = None

    def add(self, times: Integers, rows: Array) -> None:
        """`times` never fall."""
        if self._origin is None:
            self._origin = int(times[0])
        times = times - self._origin
        sides = (self._low, np.fmin), (self._high, np.fmax)
        half = len(self._low) // 2
        while times[-1] // self._width >= len(self._low):
            self._width *= 2
            for side, extreme in sides:
                side[:half], side[half:] = extreme(side[::2], side[1::2]), np.nan
        spans, starts = np.unique(times // self._width, return_index=True)
        for side, extreme in sides:
            found = [extreme.reduce(part) for part in np.split(rows, starts[1:])]
            side[spans] = extreme(side[spans], found)

    def bounds(self) -> tuple[Array, Array]:
        """Both sides, without the spans in which the first column had no value."""
        filled = ~np.isnan(self._low[:, 0])
        return self._low[filled], self._high[filled]
