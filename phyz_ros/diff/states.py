"""What the slower Jacobian routines share: the arguments and the errors of `Step.jacobians`."""

from collections.abc import Callable

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, mask, require_instance
from phyz_ros.dynamics.step import Step, StepJacobians
from phyz_ros.errors import InputError


def at_each_state(
    routine: Callable[[Array, Array, Array, Array], Array],
    step: Step,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    active: ArrayLike | None,
) -> StepJacobians:
    """`routine(q, v, tau, closed) -> [A B]` on one state or a batch, once the step accepts them.

    Its q is normalised, and has the base at the origin, where rounding is least.
    """
    require_instance("step", step, Step)
    robot, count = step.robot, len(step.contacts)
    batch = step(q, v, tau, active)[1].shape[:-1]
    closed = np.ones(count) if active is None else mask("active", active, count)
    q, v, tau = (np.broadcast_to(x, (*batch, np.shape(x)[-1])).astype(float) for x in (q, v, tau))
    if robot.floating_base:
        q[..., :3] = 0.0
    AB = np.empty((*batch, 2 * robot.nv, 3 * robot.nv))
    for k in np.ndindex(batch):
        AB[k] = routine(pin.normalize(robot.model, q[k].copy()), v[k], tau[k], closed)
    if not np.isfinite(AB).all():
        raise InputError("the Jacobians are not finite: the input is too large")
    return StepJacobians(AB)
