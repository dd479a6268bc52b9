"""Torque limits, and joint position and velocity limits as bounds on acceleration."""

import numpy as np

from phyz_ros.compiled import Struct, Vector, inline, zeros
from phyz_ros.model.configured import JointLimits
from phyz_ros.params.control import LimitParams

_RETURN_SPEED = 0.5  # at which a joint that is past a limit comes back, rad/s or m/s


class Limits(Struct):
    """One entry a joint."""

    horizon: float
    softness: float  # a joint limit gives way by this times a variable of unit cost
    effort: Vector
    velocity: Vector
    lower: Vector
    upper: Vector

    def __init__(self, joints: int) -> None:
        super().__init__(
            **{name: zeros(joints) for name in ("effort", "velocity", "lower", "upper")}
        )

    def tune(self, limits: JointLimits, params: LimitParams) -> None:
        """Take the values that may change while running."""
        self.horizon, self.softness = params.horizon, 1 / np.sqrt(params.weight)
        self.effort[:], self.velocity[:] = limits.effort, limits.velocity
        self.lower[:], self.upper[:] = limits.lower, limits.upper


@inline
def _allowed_speed(limits: Limits, j: int, distance: float) -> float:
    fastest = limits.velocity[j]
    return max(min(distance / (4.0 * limits.horizon), fastest), -min(_RETURN_SPEED, fastest))


@inline
def acceleration_bounds(
    limits: Limits, j: int, position: float, speed: float
) -> tuple[float, float]:
    """Bounds under which a joint meets its limits no faster than a critically damped spring.

    The lower is never above the upper, wherever the joint is.
    """
    down = _allowed_speed(limits, j, position - limits.lower[j])
    up = _allowed_speed(limits, j, limits.upper[j] - position)
    return (-down - speed) / limits.horizon, (up - speed) / limits.horizon
