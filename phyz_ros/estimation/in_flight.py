"""The torques that have been sent, some of which have yet to act."""

from math import ceil

import numpy as np

from phyz_ros.compiled import LANES, Matrix, Struct, Vector, kernel, lanes, padded, zeros
from phyz_ros.dynamics.dense import copy


class InFlight(Struct):
    """A ring of commands, each with the time for which it was the latest."""

    torque: Matrix
    duration: Vector
    newest: int
    count: int

    def __init__(self, nv: int, delay: float, period: float) -> None:
        size = 2 * ceil(delay / period) + 4
        super().__init__(torque=zeros(size, padded(nv)), duration=zeros(size))


@kernel
def send(flight: InFlight, torque: Vector, duration: float) -> None:
    """Add a command, which is expected to be the latest for `duration`."""
    flight.newest = (flight.newest + 1) % len(flight.duration)
    flight.count = min(flight.count + 1, len(flight.duration))
    copy(flight.torque[flight.newest], torque)
    flight.duration[flight.newest] = duration


@kernel
def mean_torque(flight: InFlight, age: float, span: float, mean: Vector) -> None:
    """The mean of the commands between `age + span` and `age` seconds ago.

    The oldest that is kept stands for all before it.
    """
    for j in range(0, len(mean), LANES):
        mean[lanes(j)] = 0.0
    k, end, left = flight.newest, 0.0, flight.count
    while left and end < age + span:
        begin = end + (flight.duration[k] if left > 1 else np.inf)
        share = (min(begin, age + span) - max(end, age)) / span
        if share > 0:
            for j in range(0, len(mean), LANES):
                mean[lanes(j)] = mean[lanes(j)] + flight.torque[k, lanes(j)] * share
        k = k - 1 if k else len(flight.duration) - 1
        end = begin
        left -= 1
