"""`Channels`: when each input was last heard, what was wrong with it, and the cycle's clock.

There is one channel for each joint, then one for the base, then one for each contact.
"""

import math

import numpy as np

from phyz_ros.compiled import Indices, Struct, Vector, indices, inline, kernel
from phyz_ros.estimation.measurements import Measurements
from phyz_ros.params.schema import Params

GOOD, UNHEARD, NO_POSITION, NO_VELOCITY, NOT_FINITE, NO_ROTATION, NO_GRAVITY, JUMPED = range(8)
_DEFECTS = {
    UNHEARD: "has not been received",
    NO_POSITION: "has no finite position",
    NO_VELOCITY: "has no finite velocity (inputs.velocity: differentiate works without one)",
    NOT_FINITE: "is not finite",
    NO_ROTATION: "has a quaternion that is zero or far from unit length",
    NO_GRAVITY: "has no gravity in its acceleration, which must read 9.8 m/s^2 at rest",
    JUMPED: "jumped by more than safety.max_jump",
}
_LARGEST = 1e9  # no sensor means a larger number, and its square would swamp every sum
_LATEST = 1e11  # s: a time past this is garbage, and would leave the clock no precision
_LEAST_PERIODS = 3


class Channels(Struct):
    """Times are the driver's, which may be set back. `measured.t` runs on through that."""

    measured: Measurements
    heard: Vector  # when the last good reading came
    timeout: Vector
    defect: Indices  # of the last reading
    needed: Indices  # the channels that this configuration reads
    period: float
    latest: float  # the latest time at which they were looked at
    cycled: float  # the time of the last cycle
    set_back: float  # by how much the driver's clock has been, in all
    imu_samples: int  # since the last cycle

    def __init__(self, params: Params, joint_names: list[str]) -> None:
        source, contacts = params.estimation, list(params.contacts)
        topics = ", ".join(params.inputs.joint_topics)
        base = {"odometry": "odom", "imu": "imu"}.get(source.base)
        labels = [f"{topics}: joint {name!r}" for name in joint_names]
        labels.append(base if base and params.robot.floating_base else "")
        if source.contacts == "wrenches":
            labels += params.inputs.wrench_topics or [f"{name}/wrench" for name in contacts]
        elif source.contacts == "states":
            labels += [f"contact_states: contact {name!r}" for name in contacts]
        count = len(joint_names) + 1 + len(contacts)
        super().__init__(
            measured=Measurements(len(joint_names), len(contacts)),
            heard=np.full(count, -np.inf),
            timeout=np.zeros(count),
            defect=indices([UNHEARD] * count),
            needed=indices([channel for channel, label in enumerate(labels) if label]),
            period=1 / params.rate,
            latest=-np.inf,
            cycled=-np.inf,
        )
        self._labels = labels

    def retune(self, params: Params) -> None:
        """Take new timeouts."""
        least = _LEAST_PERIODS * self.period
        self.timeout[:] = max(params.inputs.timeout, least)
        self.timeout[: len(self.measured.position)] = max(params.inputs.joint_timeout, least)

    def forget_jump(self) -> None:
        """Once a jump of the odometry has been acted on, take the next pose as it comes."""
        base = len(self.measured.position)
        if self.defect[base] == JUMPED:
            self.defect[base], self.heard[base] = UNHEARD, -np.inf

    def complaints(self, t: float) -> list[str]:
        """One sentence for each input that is missing, stale or defective, led by its topic."""
        found = (
            [] if abs(t) < _LATEST or t == self.latest else [f"the time, {t:g}, is not in seconds"]
        )
        for channel in self.needed:
            label, age = self._labels[channel], float(t) - float(self.heard[channel])
            if self.defect[channel] != GOOD:
                found.append(f"{label} {_DEFECTS[self.defect[channel]]}")
            elif not abs(age) <= self.timeout[channel]:
                found.append(f"{label} is stale, {1e3 * age:.0f} ms old")
        return found


@inline
def plausible(value: float) -> bool:
    """False for NaN, infinity and numbers that can only be garbage."""
    return abs(value) < _LARGEST


@inline
def hear(c: Channels, channel: int, t: float, defect: int) -> bool:
    """Note a reading, and say whether it is good."""
    c.defect[channel] = defect
    if defect == GOOD:
        c.heard[channel] = t
    return defect == GOOD


@kernel
def complete(c: Channels, t: float) -> bool:
    """Whether every needed input is good and fresh at `t`."""
    if not abs(t) < _LATEST:
        return False
    if t < c.latest - c.timeout[0]:
        # The clock was set back. What was heard before keeps its age, and one period has passed.
        step = c.latest + c.period - t
        for channel in range(len(c.heard)):
            if c.heard[channel] > t:
                c.heard[channel] = min(c.heard[channel] - step, t)
        c.cycled -= step
        c.set_back += step
        c.latest = t
    c.latest = max(c.latest, t)
    good = True
    for k in range(len(c.needed)):
        channel = c.needed[k]
        good &= c.defect[channel] == GOOD and abs(t - c.heard[channel]) <= c.timeout[channel]
    return good


def begin_cycle(c: Channels, t: float) -> bool:
    """Move the clock on to `t`, and say whether the inputs are complete."""
    good, m = complete(c, t), c.measured
    m.dt = c.latest - c.cycled if math.isfinite(c.cycled) else c.period
    m.t = c.latest + c.set_back
    m.odometry_age = max(c.latest - c.heard[len(m.position)], 0.0)
    c.cycled = c.latest
    c.imu_samples = 0
    return good
