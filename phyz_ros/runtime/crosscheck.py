"""The cross-check of a controller's Delassus matrix and step Jacobians against Pinocchio."""

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.control.controller import Controller
from phyz_ros.errors import CrossCheckError
from phyz_ros.runtime.oracle import Oracle

DELASSUS_TOLERANCE = 1e-8
JACOBIAN_TOLERANCE = 1e-6
_RANDOM_STATES = 8


class CrossCheck:
    """Errors are relative to a matrix's largest entry.

    Near straight knees the Jacobians are ill-conditioned in both programs, so their tolerance
    grows with the condition number of W. W itself is checked as strictly there as anywhere.
    """

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._oracle = Oracle(controller.robot, controller.contacts, 1 / controller.params.rate)
        self.largest_error = 0.0

    def on_random_states(self) -> None:
        """Check the controller's own kernels on random states and contact sets, then reset it."""
        controller, random = self._controller, np.random.default_rng(0)
        robot, count = controller.robot, len(controller.contacts)
        try:
            for k in range(_RANDOM_STATES):
                q = pin.integrate(
                    robot.model, pin.neutral(robot.model), random.uniform(-1, 1, robot.nv)
                )
                torque = controller.limits.effort * random.uniform(
                    -0.1, 0.1, len(robot.joint_names)
                )
                closed = random.random(count) < (0.5 if k % 2 else 1.0)
                controller.evaluate(q, random.normal(size=robot.nv), torque, closed.astype(float))
                if not controller.compensation.model.ready:
                    raise CrossCheckError("a joint moves no inertia: set robot.armature")
                self.on_live_state()
        finally:
            controller.reset()

    def on_live_state(self) -> None:
        """Check both matrices of the controller's last cycle, if that had a valid state."""
        controller = self._controller
        jacobians, point = controller.step_jacobians, controller.compensation.model
        if not point.ready:
            return
        q, v, closed = controller.problem.q, point.v, controller.problem.stance.load
        self._compare(
            "Delassus matrix",
            controller.delassus,
            self._oracle.delassus(q, closed),
            DELASSUS_TOLERANCE,
        )
        expected, condition = self._oracle.step_jacobians(point.q, v, point.tau, closed)
        # The kernels may rightly find a row redundant from a condition number of about 1e9 on.
        if condition < 1e9:
            self._compare(
                "step Jacobians", jacobians, expected, JACOBIAN_TOLERANCE + 1e-12 * condition
            )

    def _compare(self, name: str, ours: Array, expected: Array, tolerance: float) -> None:
        error = float(np.abs(ours - expected).max(initial=0.0) / np.abs(expected).max(initial=1e-9))
        self.largest_error = max(error, self.largest_error)
        if not error <= tolerance:
            raise CrossCheckError(
                f"the {name} and Pinocchio's differ by {error:.1e}; {tolerance:.1e} is allowed"
            )
