"""The largest damping gains that a delayed loop bears."""

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.params.schema import Params

_POSES = 64
# dv/dt = -k v(t - T) is stable while k T < pi / 2. This leaves a gain margin of two.
_GAIN_TIMES_DELAY = np.pi / 4
_PRISMATIC_LEVER = 0.1  # m


def joint_scales(model: pin.Model) -> Array:
    """What one radian in a parameter stands for at each joint: 1 rad, or 0.1 m if it slides."""
    kinds = [joint.shortname() for joint in list(model.joints)[1:] if joint.nv == 1]
    return np.array([_PRISMATIC_LEVER if k.startswith("JointModelP") else 1.0 for k in kinds])


def loop_delay(params: Params) -> float:
    """The time from a joint's motion to the end of the damping torque that answers it, s."""
    period = 1 / params.rate
    delay = params.actuation.delay + period + params.safety.latency
    if params.inputs.velocity == "differentiate":
        delay += params.inputs.velocity_filter + period / 2
    return delay


def stable_gains(model: pin.Model, delay: float) -> Array:
    """A gain for each joint, N m s/rad, such that damping all of them `delay` late is stable.

    Each gain is proportional to the least inertia that the joint meets with all others free,
    `1 / (M^-1)_jj`. Coupled joints have faster modes than any one alone, so each gain is then
    divided by its row's sum in the normalised `|M^-1|`, which bounds the eigenvalues of `K M^-1`.
    Contacts only add inertia.
    """
    count = len(joint_scales(model))
    data, random = model.createData(), np.random.default_rng(0)
    lower = np.clip(model.lowerPositionLimit, -np.pi, np.pi)
    upper = np.clip(model.upperPositionLimit, lower, np.pi)
    poses = [pin.neutral(model), *random.uniform(lower, upper, (_POSES, model.nq))]
    inverses = []
    for q in poses:
        upper_half = np.triu(pin.computeMinverse(model, data, pin.normalize(model, q)))
        inverse = upper_half + np.triu(upper_half, 1).T
        inverses.append(np.abs(inverse[model.nv - count :, model.nv - count :]))
    mobility = np.array(inverses)
    root = np.sqrt(np.einsum("pjj->pj", mobility).max(axis=0))
    fastest = (mobility @ (1 / root)).max(axis=0) * root
    gains: Array = np.nan_to_num(_GAIN_TIMES_DELAY / delay / fastest)
    return gains
