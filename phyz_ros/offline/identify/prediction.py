"""`Predictor`: each stretch's error in velocity, and its Jacobian by the rollout's adjoint."""

from collections.abc import Sequence

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.diff.rollout.engine import Engine, RolloutError
from phyz_ros.diff.rollout.passes import Tape
from phyz_ros.diff.rollout.rollouts import ConvexContactRollout
from phyz_ros.model.robot import Robot
from phyz_ros.offline.identify.stretches import DURATION, STEPS, Stretch, feet
from phyz_ros.offline.identify.unknowns import Unknowns
from phyz_ros.params.schema import Params

_STILL, SLIDING_SPEED = 0.02, 0.1  # rad/s or m/s: dry friction builds up between these


def _drag(stretch: Stretch) -> Array:
    """The torque lost for a unit of dry friction, of damping, and of the two slow terms.

    It follows the measured speeds, whose signs are surer than the predicted ones'.
    """
    direction = np.tanh(stretch.speed / _STILL)
    creep = np.tanh(stretch.speed / SLIDING_SPEED) - direction
    return np.array([direction, stretch.speed, 1 - direction**2, creep])


class Predictor:
    """Rolls stretches out from their measured start, under their torques, on their held feet."""

    def __init__(self, robot: Robot, params: Params, unknowns: Unknowns) -> None:
        self._robot, self._unknowns = robot, unknowns
        self._rollout = ConvexContactRollout(robot, (), (), (), DURATION / STEPS, feet(params))

    def _roll(
        self, stretch: Stretch, values: Array, offset: Array | float = 0.0
    ) -> tuple[Engine, Tape]:
        friction = values[self._unknowns.inertial :].reshape(4, 1, -1)
        controls = np.zeros((STEPS, self._robot.nv))
        lost = (friction * _drag(stretch)).sum(axis=0)
        controls[:, self._robot.base_dofs :] = stretch.torque + offset - lost
        self._rollout.held = stretch.closed
        engine = self._rollout.engine()
        return engine, engine.forward(stretch.q0, stretch.v0, controls)

    def errors(self, stretches: Sequence[Stretch], values: Array) -> list[Array]:
        """In each stretch's modes, at its end. Infinite where the rollout diverges."""
        self._rollout.inertias = self._unknowns.inertias(values)
        errors = []
        for stretch in stretches:
            try:
                errors.append(stretch.modes @ (self._roll(stretch, values)[1].v[-1] - stretch.v1))
            except RolloutError:
                errors.append(np.full(len(stretch.modes), np.inf))
        return errors

    def jacobian(
        self, stretches: Sequence[Stretch], x: Array, offsets: Array
    ) -> tuple[Array, Array]:
        """Of all the errors, in x and in a constant torque: one backward pass for each error.

        It is taken with a row of `offsets` added to each stretch's torques. Both of those
        torques are shares of the effort limits.
        """
        unknowns, first = self._unknowns, self._robot.base_dofs
        values = unknowns.values(x)
        by_x, bodies_by_x = unknowns.derivatives(x)
        self._rollout.inertias = unknowns.inertias(values)
        rows, by_torque = [], []
        spread = np.diag(by_x)[unknowns.inertial :]
        still = np.zeros((1, self._robot.nv))
        for stretch, offset in zip(stretches, offsets, strict=True):
            engine, tape = self._roll(stretch, values, offset * unknowns.effort)
            drag = _drag(stretch)
            for mode in stretch.modes:
                found = engine.backward(tape, still, mode[None])
                torques = found["controls"][:, first:]
                friction = -(drag * torques).sum(axis=1).ravel() * spread
                rows.append(np.concatenate([found["inertias"].ravel() @ bodies_by_x, friction]))
                by_torque.append(torques.sum(axis=0) * unknowns.effort)
        return np.array(rows), np.array(by_torque)
