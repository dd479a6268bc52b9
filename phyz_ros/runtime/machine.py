"""The safety state machine, and the safe command that it sends while not in control."""

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.runtime.channels import GOOD, Channels
from phyz_ros.runtime.output import Output
from phyz_ros.safety.damping import Damper
from phyz_ros.safety.states import State


class Machine:
    """Which state the pipeline is in, and why.

    `controlling` is true while starting or active, `sending` while anything is to be published,
    and `armed` from an activation until the start.
    """

    def __init__(self, damper: Damper, channels: Channels, autostart: bool) -> None:
        self.damper, self._channels = damper, channels
        self.state, self.reason = State.INACTIVE, ""
        self.armed = autostart
        self.controlling = self.sending = self._stopping = self.emergency = False

    def activate(self) -> bool:
        """Ask for a start. A fault refuses."""
        self.armed = self.state in (State.INACTIVE, State.STOPPING)
        return self.state is not State.FAULT

    def control(self, state: State) -> None:
        """Enter `STARTING` or `ACTIVE`."""
        self.state, self.reason = state, ""
        self.controlling = self.sending = True
        self.armed = self._stopping = False

    def deactivate(self, t: float) -> None:
        """Damp until rest, send zero and fall silent. A fault stays latched."""
        self.armed = self.controlling = False
        if self.sending and not self._stopping:
            self._stopping = True
            self.damper.begin_stop(float(t))
        if self.state is not State.FAULT:
            self.state = State.STOPPING if self.sending else State.INACTIVE

    def trip(self, reason: str) -> None:
        """Latch a fault, keeping the first reason. A silent pipeline stays silent."""
        self.armed = self.controlling = False
        if self.state is not State.FAULT:
            self.state, self.reason = State.FAULT, reason

    def clear_fault(self, t: float) -> None:
        """Leave `FAULT` by way of a stop."""
        self.state, self.reason = State.INACTIVE, ""
        self.deactivate(t)

    def safe_command(self, t: float, sent: Array) -> Output | None:
        """Damping, or the zero that ends a stop, or None. Its torque is also written to `sent`."""
        if not self.sending:
            return None
        channels, measured = self._channels, self._channels.measured
        count = len(sent)
        with np.errstate(all="ignore"):
            age = np.where(channels.defect[:count] == GOOD, t - channels.heard[:count], np.inf)
        sent[:] = self.damper.torque(measured.velocity, age)
        if self._stopping and self.damper.stopped(float(t), measured.position):
            sent[:] = 0.0
            self.sending = self._stopping = False
            if self.state is State.STOPPING:
                self.state = State.INACTIVE
        return Output(np.array([sent, measured.position, np.zeros(count)]))
