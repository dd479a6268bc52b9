"""The problem that every engine is given. It imports nothing that a peer's environment lacks.

Hard: the dynamics, the contacts, their friction and centre-of-pressure cones, the torque limits.
Weighted: the centre of mass, the base's orientation, the posture, and the contact forces per unit
mass.
"""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin

DT, FRICTION, KP_CONTACT = 1e-3, 0.6, 30.0
# Each task's weight, stiffness and damping, where a peer is not given those of a parameter file.
PEER_TUNING = {
    "com": (1.0, 50.0, 2 * 50**0.5),
    "frame": (0.1, 100.0, 20.0),
    "posture": (1e-4, 50.0, 2 * 50**0.5),
    "force_regularization": (1e-3, 0.0, 0.0),
}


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
    tuning: dict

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
