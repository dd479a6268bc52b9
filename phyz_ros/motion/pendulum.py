"""The linear inverted pendulum, whose flat output is the centre of mass c.

At height h, with omega^2 = g / h:  c'' = omega^2 (c - ZMP).
"""

from typing import Any, NamedTuple

import numpy as np

from phyz_ros.arrays import real_array, require_instance
from phyz_ros.compiled import inline
from phyz_ros.errors import InputError
from phyz_ros.jet import Jet


@inline
def capture_point(position: Any, velocity: Any, omega: float) -> Any:
    """Where the ZMP must be held to bring the pendulum to rest."""
    return position + velocity * (1.0 / omega)


@inline
def acceleration(position: Any, zmp: Any, omega: float) -> Any:
    """The dynamics."""
    return (position - zmp) * (omega * omega)


class PendulumState(NamedTuple):
    """Jets of the horizontal state (x, y, x', y'), and of the points and force that go with it."""

    state: Jet
    zmp: Jet
    capture_point: Jet
    ground_force: Jet  # x, y and z


class Pendulum:
    """A point mass, kg, at a constant height over level ground, m."""

    def __init__(self, height: float, mass: float = 1.0, gravity: float = 9.81) -> None:
        for name, value in ("height", height), ("mass", mass), ("gravity", gravity):
            if not 0 < real_array(f"a pendulum's {name}", value, ()) < np.inf:
                raise InputError(f"a pendulum's {name} must be above zero, not {value}")
        self.mass, self.gravity, self.omega = mass, gravity, float(np.sqrt(gravity / height))

    def flat_to_state(self, com: Jet) -> PendulumState:
        """From a horizontal jet of order n >= 2. The ZMP and the force have order n - 2."""
        require_instance("com", com, Jet)
        if com.dim != 2 or com.order < 2:
            raise InputError(
                f"the flat output needs dim 2 and order 2 or more, not {com.dim} and {com.order}"
            )
        c = com.data
        lift = self.gravity * np.eye(len(c) - 2, 1)
        return PendulumState(
            Jet(np.hstack([c[:-1], c[1:]])),
            Jet(c[:-2] - c[2:] / self.omega**2),
            Jet(capture_point(c[:-1], c[1:], self.omega)),
            Jet(self.mass * np.hstack([c[2:], lift])),
        )

    def prolong(self, com: Jet, zmp: Jet) -> Jet:
        """The inverse: the flat output's jet, from its position and velocity and the ZMP's jet."""
        require_instance("com", com, Jet)
        require_instance("zmp", zmp, Jet)
        if com.dim != zmp.dim:
            raise InputError(f"the two jets must have one dim, not {com.dim} and {zmp.dim}")

        def following(c: Jet) -> Any:
            return acceleration(c[c.order - 1], zmp[c.order - 1], self.omega)

        return com.truncate(1).prolong(following, len(zmp))
