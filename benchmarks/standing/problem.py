"""The problem that every engine is given. It imports nothing that a peer's environment lacks.

Hard: the dynamics, the contacts, their friction and centre-of-pressure cones, the torque limits.
Weighted: the centre of mass (1), the base's orientation (0.1), the posture (1e-4) and the
contact forces per unit mass (1e-3).
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

DT, FRICTION = 1e-3, 0.6
KP_COM, KP_BASE, KP_POSTURE, KP_CONTACT = 50.0, 100.0, 50.0, 30.0
W_BASE, W_POSTURE, W_FORCE = 0.1, 1e-4, 1e-3


@dataclass
class Problem:
    """`urdf` has no shapes, and has a link at each contact, named in `feet`."""

    params: str
    urdf: str
    feet: list
    size: list | None  # of a sole
    radius: float
    q0: list
    effort: list
    armature: float

    def model(self):
        return pin.buildModelFromXML(self.urdf, pin.JointModelFreeFlyer())

    def corners(self):
        """Of a sole, about its centre."""
        return np.array(
            [[x * self.size[0], y * self.size[1], 0] for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
        )


def sway(t, amplitude, frequency):
    """The sideways offset of the centre of mass, and its first two derivatives."""
    w, y = 2 * np.pi * frequency, np.array([0.0, amplitude, 0.0])
    return y * np.sin(w * t), y * w * np.cos(w * t), -y * w * w * np.sin(w * t)
