"""The safe command: joint damping, and the decision that the robot has come to rest."""

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.params.schema import Params
from phyz_ros.safety.gains import joint_scales, loop_delay, stable_gains

_REST_WINDOW = 0.25  # s


class Damper:
    """The safe command of the controller and of the watchdog, in the order of the model's joints.

    `effort` is each joint's torque limit, and zero for a passive joint.
    """

    def __init__(self, model: pin.Model, effort: Array, params: Params) -> None:
        self._scales = joint_scales(model)
        self._stable = stable_gains(model, loop_delay(params))
        self._fresh = 1 / params.rate + params.safety.latency
        self._driver_damps = params.output.mode == "joint_state"
        self.retune(effort, params)
        self.begin_stop(0.0)

    def retune(self, effort: Array, params: Params) -> None:
        """Take new torque limits and tunable parameters."""
        self._effort, self._safety = effort, params.safety
        self.gains = np.minimum(self._stable, effort / (params.safety.damping_speed * self._scales))

    def torque(self, velocity: Array, age: Array | float) -> Array:
        """`-gain * velocity` within the limits. `age` is the time since each velocity came, s.

        A velocity that is stale or not finite gives zero: held, its torque would drive the joint
        backwards. So does every joint of a driver with its own PD, which does the damping.
        """
        usable = np.isfinite(velocity) & (age <= self._fresh) & (not self._driver_damps)
        with np.errstate(over="ignore"):
            wanted = self.gains * np.where(usable, -velocity, 0.0)
        torque: Array = np.clip(wanted, -self._effort, self._effort)
        return torque

    def begin_stop(self, t: float) -> None:
        """Start the wait for rest."""
        self._began = self._still_since = t
        self._anchor = np.full(len(self._scales), np.nan)

    def stopped(self, t: float, position: Array) -> bool:
        """Whether to end with zero torque: the joints have rested, or the time is up.

        Rest is judged on positions, which are far less noisy than velocities.
        """
        self._began = min(self._began, t)  # the clock may have been set back
        reach = self._safety.rest_speed * _REST_WINDOW * self._scales
        if t < self._still_since or not (np.abs(position - self._anchor) <= reach).all():
            self._anchor, self._still_since = position.copy(), t
        rested = t - self._still_since >= _REST_WINDOW
        return rested or not t - self._began < self._safety.stop_timeout
