"""Joint states, merged by name from any number of publishers."""

import math

import numpy as np

from phyz_ros.compiled import Indices, Struct, Vector, indices, inline
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.runtime.channels import GOOD, NO_POSITION, NO_VELOCITY, Channels, hear, plausible


class JointInputs(Struct):
    """What storing a joint state needs. A message that names the `lead` joint starts a cycle."""

    channels: Channels
    continuous: Indices
    stamp: Vector  # of each joint's last position
    received: Vector  # when that came
    lead: int
    differentiate: bool
    smoothing: float

    def __init__(self, channels: Channels, robot: Robot, params: Params) -> None:
        count = len(robot.joint_names)
        feet = [robot.frame(c.frame or name)[0] for name, c in params.contacts.items()]
        super().__init__(
            channels=channels,
            continuous=indices(robot.continuous),
            stamp=np.full(count, np.nan),
            received=np.full(count, -np.inf),
            lead=max(feet[0] - 1 - robot.floating_base, 0) if feet else 0,
            differentiate=params.inputs.velocity == "differentiate",
            smoothing=params.inputs.velocity_filter,
        )


@inline
def _interval(s: JointInputs, joint: int, t: float, stamp: float) -> float:
    """The time since a joint's last position: by the stamps if they moved on plausibly."""
    c, stamped = s.channels, stamp - s.stamp[joint]
    if 0.1 * c.period <= stamped <= c.timeout[joint]:
        return stamped
    waited = t - s.received[joint]
    return waited if waited >= 0 else c.period


@inline
def _derivative(s: JointInputs, joint: int, position: float, interval: float) -> float:
    """The low-passed rate of a joint's position, or NaN at the first one after a silence."""
    c, m = s.channels, s.channels.measured
    if not interval <= c.timeout[joint]:
        m.velocity[joint] = 0.0
        return math.nan
    step = position - m.position[joint]
    if s.continuous[joint]:
        step -= 2 * math.pi * math.floor(step / (2 * math.pi) + 0.5)
    interval = max(interval, 0.5 * c.period)  # messages that queued up come all at once
    return (s.smoothing * m.velocity[joint] + step) / (s.smoothing + interval)


def store_joints(
    s: JointInputs,
    t: float,
    stamp: float,
    joints: Indices,
    position: Vector,
    velocity: Vector,
    effort: Vector,
) -> bool:
    """Store one message, whose k-th name is joint `joints[k]`, and say whether to run a cycle.

    A field that is not as long as the names counts as absent.
    """
    c, m, count = s.channels, s.channels.measured, len(joints)
    known = leads = False
    for k in range(count):
        joint = joints[k]
        if joint < 0:
            continue
        known = True
        leads |= joint == s.lead
        m.effort[joint] = effort[k] if len(effort) == count and plausible(effort[k]) else math.nan
        if len(position) != count or not plausible(position[k]):
            hear(c, joint, t, NO_POSITION)
            continue
        interval = _interval(s, joint, t, stamp)
        if joint == s.lead:
            m.elapsed += interval
        if s.differentiate:
            speed = _derivative(s, joint, position[k], interval)
        else:
            speed = velocity[k] if len(velocity) == count else math.nan
        m.position[joint], s.stamp[joint], s.received[joint] = position[k], stamp, t
        if hear(c, joint, t, GOOD if plausible(speed) else NO_VELOCITY):
            m.velocity[joint] = speed
    return leads or (known and abs(t - c.cycled) > 1.5 * c.period)
