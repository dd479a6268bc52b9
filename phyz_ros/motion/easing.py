"""A smooth way from rest to rest."""

import numpy as np

from phyz_ros.arrays import Array


def ease(t: float, start: float, duration: float) -> Array:
    """A minimum-jerk move from 0 to 1, and its first two derivatives."""
    s = min(max((t - start) / duration, 0.0), 1.0)
    value = s**3 * (10 - 15 * s + 6 * s * s)
    velocity, acceleration = 30 * (s - s * s) ** 2, 60 * s * (1 - s) * (1 - 2 * s)
    return np.array([value, velocity / duration, acceleration / duration**2])
