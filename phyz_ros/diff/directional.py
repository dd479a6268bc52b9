"""Derivatives of the step along chosen directions."""

from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array, require_instance
from phyz_ros.dynamics.step import Step
from phyz_ros.errors import InputError


def directional_derivatives(
    step: Step,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    directions: ArrayLike,
    active: ArrayLike | None = None,
) -> Array:
    """The exact change (dq', dv') along each direction (dq, dv, dtau), in the tangent space.

    `directions` is one row of 3 nv entries or a stack of them, and the result has a row of 2 nv
    for each. All directions share one closed-form linearisation, which costs a few steps.
    """
    require_instance("step", step, Step)
    rows, width = finite_array("directions", directions), 3 * step.robot.nv
    if rows.ndim not in (1, 2) or rows.shape[-1] != width:
        wanted = f"({width},) or (count, {width})"
        raise InputError(f"directions must have shape {wanted}, not {rows.shape}")
    return rows @ step.jacobians(q, v, tau, active).matrix.swapaxes(-1, -2)
