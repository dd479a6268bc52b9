"""The states of the safety state machine."""

from enum import Enum


class State(str, Enum):
    """What the pipeline is doing. Each state equals its name in lower case."""

    INACTIVE = "inactive"  # silent
    STARTING = "starting"  # rising from the measured pose to the stance
    ACTIVE = "active"
    STOPPING = "stopping"  # damping until rest, then zero torque
    FAULT = "fault"  # damping, latched until a reset

    def __str__(self) -> str:
        return str(self.value)
