"""The whole schema."""

from typing import Any

from pydantic import field_validator

from phyz_ros.errors import unknown
from phyz_ros.params.control import (
    AnyTask,
    CompensationParams,
    LimitParams,
    SolverParams,
    StanceParams,
    SwingParams,
)
from phyz_ros.params.inputs import EstimationParams, InputParams
from phyz_ros.params.motion import GaitParams, ReferenceParams
from phyz_ros.params.node import NodeParams, RealtimeParams, SimulatorParams, WatchdogParams
from phyz_ros.params.recording import RecordingParams
from phyz_ros.params.robot import (
    ActuationParams,
    ContactParams,
    JointParams,
    LinkParams,
    PayloadParams,
    RobotParams,
)
from phyz_ros.params.safety import OutputParams, SafetyParams
from phyz_ros.params.section import Section, structural
from phyz_ros.params.simulation import SimulationParams


class Params(Section):
    """Everything that a parameter file can say."""

    rate: float = structural(
        1000.0, "Rate of the joint states, and so of the loop, Hz.", ge=10, le=1e5
    )
    autostart: bool = structural(False, "Activate as soon as the inputs are complete.")
    robot: RobotParams
    joints: dict[str, JointParams] = {}
    links: dict[str, LinkParams] = {}
    payload: PayloadParams = PayloadParams()
    contacts: dict[str, ContactParams] = {}
    actuation: ActuationParams = ActuationParams()
    tasks: dict[str, AnyTask] = {}
    stance: StanceParams = StanceParams()
    swing: SwingParams = SwingParams()
    limits: LimitParams = LimitParams()
    compensation: CompensationParams = CompensationParams()
    solver: SolverParams = SolverParams()
    gait: GaitParams = GaitParams()
    references: ReferenceParams = ReferenceParams()
    simulation: SimulationParams = SimulationParams()
    inputs: InputParams = InputParams()
    estimation: EstimationParams = EstimationParams()
    safety: SafetyParams = SafetyParams()
    output: OutputParams = OutputParams()
    node: NodeParams = NodeParams()
    recording: RecordingParams = RecordingParams()
    realtime: RealtimeParams = RealtimeParams()
    watchdog: WatchdogParams = WatchdogParams()
    simulator: SimulatorParams = SimulatorParams()

    @field_validator("contacts", mode="before")
    @classmethod
    def _in_listed_order(cls, contacts: Any) -> Any:
        """ROS does not keep the order of a map, so `contacts.names` gives it."""
        if not isinstance(contacts, dict) or "names" not in contacts:
            return contacts
        names = contacts["names"]
        if not isinstance(names, list):
            raise ValueError(f"`names` must be a list, as in [{names}]")
        if not all(isinstance(name, str) and name not in ("", "names") for name in names):
            raise ValueError(f"`names` must be text, in quotes if need be; it is {names}")
        unlisted = [name for name in contacts if name != "names" and name not in names]
        if unlisted:
            raise ValueError(f"not in contacts.names: {unknown('contact', unlisted[0], names)}")
        if len(set(names)) < len(names):
            raise ValueError(f"`names` must list each contact once; it is {names}")
        return {name: contacts.get(name, {}) for name in names}
