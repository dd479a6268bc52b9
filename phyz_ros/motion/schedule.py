"""When each contact is planned to be closed."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError
from phyz_ros.motion.references import columns_of, timed_rows
from phyz_ros.motion.trajectory import Trajectory


def switches(
    t: float, schedule: Trajectory, contacts: Sequence[str], present: Array, ramp_time: float
) -> deque[tuple[float, Array]]:
    """Each change of the mask from `present` on, with its time.

    A contact opens `ramp_time` before its point's time, so that it is unloaded and free by then.
    """
    times, positions = timed_rows(schedule)
    columns = columns_of("contact", schedule.names, contacts, positions.shape[1])
    if -1 in columns:
        raise InputError(f"it must have one value for each contact: {', '.join(contacts)}")
    if not (np.abs(positions - 0.5) < 1.0).all():
        raise InputError("its positions must be 1 for a contact that may be closed, or else 0")
    masks = np.vstack([present, positions[:, columns]]) > 0.5
    changes = np.flatnonzero((masks[1:] != masks[:-1]).any(axis=1))
    moments = np.union1d(times[changes], times[changes] - ramp_time)
    # The rows in force from each moment until a ramp later. The margin absorbs rounding.
    now, soon = (np.searchsorted(times, moments + lead + 1e-9) for lead in (0.0, ramp_time))
    opened = np.vstack([np.zeros(len(contacts)), np.cumsum(~masks, axis=0)])
    return deque(zip(t + moments, 1.0 * (opened[soon + 1] == opened[now]), strict=True))
