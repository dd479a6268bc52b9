"""`Figures`: how a run went, judged from the simulator's truth."""

from math import nan, sqrt
from typing import Any

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.sim.posing import centre_of_mass, heading
from phyz_ros.sim.scenarios import BLEND_TIME, Targets
from phyz_ros.sim.simulator import Simulator


class Figures:
    """Make one when the script starts, and `add` each cycle before the simulator steps.

    `q` is the configuration that the script was made from, where that was an estimate: the world
    of an estimator has its own origin and heading, and errors are measured in the true one.
    """

    def __init__(self, simulator: Simulator, q: Array | None = None) -> None:
        self._simulator = simulator
        robot, true = simulator.robot, simulator.q
        believed = true if q is None else q
        self._rotation = rotation = heading(robot, true) @ heading(robot, believed).T
        self._origin = centre_of_mass(robot, true) - rotation @ centre_of_mass(robot, believed)
        self._data = robot.model.createData()
        self._start, self._start_com = simulator.t, simulator.com
        self._squares = np.zeros((2, 2))  # sum and count, while blending in and after it
        self._lift = 0.0
        self.cycles = 0

    def add(self, targets: Targets) -> None:
        """Count a cycle in which `targets` were asked for."""
        simulator = self._simulator
        self.cycles += 1
        if targets.com is not None:
            error = self._com() - self._rotation @ targets.com.data[0] - self._origin
            self._squares[int(simulator.t - self._start >= BLEND_TIME)] += error @ error, 1
        if simulator.contact_names:
            self._lift = max(self._lift, float(simulator.clearances.max()))

    def _com(self) -> Array:
        """The robot's own centre of mass: the references know nothing of a payload."""
        simulator = self._simulator
        if not simulator.params.simulation.payload:
            return simulator.com
        return np.array(pin.centerOfMass(simulator.robot.model, self._data, simulator.q))

    def summary(self) -> dict[str, Any]:
        """The figures so far. The first second is left out of `com_rms_mm` in a longer run."""
        simulator = self._simulator
        total, count = self._squares[int(self._squares[1, 1] > 0)]
        seconds = simulator.t - self._start
        distance = float(np.linalg.norm((simulator.com - self._start_com)[:2]))
        return {
            "cycles": self.cycles,
            "seconds": seconds,
            "com_rms_mm": 1e3 * sqrt(total / count) if count else nan,
            "mean_speed": distance / seconds if seconds else 0.0,
            "foot_lift_mm": 1e3 * self._lift,
            "normal_force": float(simulator.normal_forces.sum()),
            "fell": bool(simulator.fall),
        }
