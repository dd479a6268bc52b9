"""`Estimator`: the estimators that the parameters choose, in the order in which they run."""

import math
from collections.abc import Callable

from phyz_ros.arrays import Array
from phyz_ros.compiled import bind, zeros
from phyz_ros.errors import ParameterError
from phyz_ros.estimation.contact_forces import ContactForces, from_torques, from_wrenches
from phyz_ros.estimation.contact_set import ContactDetector, from_forces, from_states
from phyz_ros.estimation.estimate import Estimate, from_odometry
from phyz_ros.estimation.kalman import KalmanFilter, from_imu
from phyz_ros.estimation.level_ground import LevelGround, from_level_ground
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params


class Estimator:
    """Call each of `steps` once a cycle, while the inputs are complete, to fill `estimate`.

    `asked` is the controller's last contact wrenches and `sent` the last command, both shared.
    """

    def __init__(
        self, estimate: Estimate, robot: Robot, params: Params, asked: Array, sent: Array
    ) -> None:
        self.estimate, self.sent = estimate, sent
        self._retunes = [estimate.retune]
        self._from_legs = params.estimation.base == "legs"
        base = self._base(robot, params)
        source = params.estimation.contacts
        if params.contacts and source in ("wrenches", "torques"):
            forces = ContactForces(estimate, robot, params, sent)
            self._retunes.append(forces.retune)
            self.contacts = ContactDetector(estimate, robot, asked, forces.load)
            feel = bind(from_wrenches if source == "wrenches" else from_torques, forces)
            self.steps = [base, feel, bind(from_forces, self.contacts)]
        else:
            self.contacts = ContactDetector(estimate, robot, asked, zeros(0))
            self.steps = [bind(from_states, self.contacts), base]
        self._retunes.append(self.contacts.retune)
        self.retune(params)

    def _base(self, robot: Robot, params: Params) -> Callable[[], None]:
        source = params.estimation.base
        if source == "odometry" or not robot.floating_base:
            return bind(from_odometry, self.estimate)
        if not params.contacts:
            raise ParameterError(f"estimation.base: {source} needs contacts, and there are none")
        if source == "legs":
            return bind(from_level_ground, LevelGround(self.estimate, robot, params))
        kalman = KalmanFilter(self.estimate, robot, params)
        self._retunes.append(kalman.retune)
        return bind(from_imu, kalman)

    def restart(self) -> None:
        """Have the base's estimator start afresh, as it does after a long gap."""
        self.estimate.measured.elapsed = math.inf

    def expect_start(self) -> None:
        """Until control starts, anyone may have moved the feet, and the legs alone cannot tell."""
        if self._from_legs:
            self.restart()

    def retune(self, params: Params) -> None:
        """Take new values of the tunable parameters."""
        for retune in self._retunes:
            retune(params)
