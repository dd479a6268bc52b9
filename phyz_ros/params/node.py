"""Parameters that only the ROS nodes read."""

from typing import Annotated

from pydantic import Field

from phyz_ros.params.section import Section, structural


class NodeParams(Section):
    """What `phyz_controller` reports."""

    world_frame: str = structural("odom", "The frame_id of forces, markers and the base's state.")
    diagnostics_period: float = structural(
        1.0, "Time between diagnostics, s. A change of state is sent at once.", ge=0.1, le=60
    )


class RealtimeParams(Section):
    """Scheduling of the controller and the watchdog. What the system forbids is logged."""

    priority: int = structural(40, "SCHED_FIFO priority, or 0 for none.", ge=0, le=98)
    cpus: list[Annotated[int, Field(ge=0, le=4095)]] = structural(
        [], "The cores that the controller runs on. By default, any."
    )
    lock_memory: bool = structural(True, "Keep the process's pages out of swap.")


class WatchdogParams(Section):
    """`phyz_watchdog`, which damps the joints when the controller's commands stop."""

    required: bool = structural(True, "The controller activates only on its heartbeat.")
    timeout: float = structural(
        0.018, "Silence after which it takes over, s. At least four periods.", gt=0, le=10
    )


class SimulatorParams(Section):
    """How `phyz_simulator` runs. `simulation` describes what it simulates."""

    scenario: str = structural(
        "stand", "Scenarios whose references it publishes, such as sway,lift; or '' for none."
    )
    seconds: float | None = structural(
        None, "Simulated time until it prints its figures and exits, s. By default, never.", gt=0
    )
    lockstep: bool = structural(
        False, "Wait for a command before each step. The other nodes then need use_sim_time."
    )
    patience: float = structural(
        5.0, "Real time after which lockstep goes on without a command, s.", gt=0, le=600
    )
