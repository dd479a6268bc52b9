"""The contact set: a contact is closed if the plan allows it and the sensors do not deny it."""

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.compiled import Matrix, Struct, Vector, zeros
from phyz_ros.estimation.estimate import Estimate
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.spatial import dot3, vector_at

_PRESSED = 1.5  # times the closing force: asked for this much, a foot on the ground must be felt


class ContactDetector(Struct):
    """Without a plan, every contact is planned to be closed."""

    estimate: Estimate
    planned: Vector
    controlling: bool
    has_sensors: bool  # of force, on a floating base
    asked: Matrix  # the wrenches that the QP last chose
    load: Vector  # the measured or estimated forces
    loaded: Vector  # whether each is above its threshold, with hysteresis
    unfelt: Vector  # how long each contact has been pressed without being felt
    landing: Vector  # how much longer each is pressed down without touching
    close_force: float
    open_force: float
    patience: float

    def __init__(self, estimate: Estimate, robot: Robot, asked: Array, load: Array) -> None:
        count = len(estimate.stance)
        super().__init__(estimate=estimate, asked=asked, load=load, planned=np.ones(count))
        self.loaded, self.unfelt, self.landing = zeros(count), zeros(count), zeros(count)
        self._weight = 9.81 * robot.mass

    def retune(self, params: Params) -> None:
        """Take new thresholds."""
        self.has_sensors = params.estimation.contacts == "wrenches" and params.robot.floating_base
        self.close_force = params.estimation.close_force * self._weight
        self.open_force = params.estimation.open_force * self._weight
        self.patience = params.estimation.contact_patience + params.actuation.delay


def from_states(d: ContactDetector) -> None:
    """Contact states are believed at once. Without them, every contact reads as touching.

    Only a contact that the plan has just closed is pressed down for a while regardless: its swing
    may have ended a little above the ground, where it would hover for ever.
    """
    estimate, m = d.estimate, d.estimate.measured
    for e in range(len(d.planned)):
        d.landing[e] = max(d.landing[e] - m.dt, 0.0) if d.planned[e] else d.patience
        estimate.stance[e] = d.planned[e] * m.touching[e]
        estimate.closed[e] = d.planned[e] if d.landing[e] and d.controlling else estimate.stance[e]
        estimate.normal_force[e] = m.normal_force[e]


def from_forces(d: ContactDetector) -> None:
    """A contact opens once it has been pressed for a while and no force was felt.

    A low force alone proves nothing: the controller may have unloaded the foot, and if that opened
    it, nothing would ever press it down again. Only a foot that is felt counts as a stance foot.
    A robot whose force sensors feel nothing at all hangs in the air, and starts with its feet open.
    """
    estimate, carried = d.estimate, 0.0
    for e in range(len(d.planned)):
        carried += d.load[e]
    hanging = d.has_sensors and carried < d.close_force
    for e in range(len(d.planned)):
        d.loaded[e] = 1.0 * (d.load[e] > (d.open_force if d.loaded[e] else d.close_force))
        if not d.controlling:
            d.unfelt[e] = np.inf if hanging else 0.0
        elif d.loaded[e] or not d.planned[e]:
            d.unfelt[e] = 0.0
        elif dot3(vector_at(d.asked[e], 0), estimate.normal[e]) > _PRESSED * d.close_force:
            d.unfelt[e] += estimate.measured.dt
        estimate.closed[e] = d.planned[e] * (d.unfelt[e] <= d.patience)
        estimate.stance[e] = d.planned[e] * (d.loaded[e] if d.controlling else 1.0)
