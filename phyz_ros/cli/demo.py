"""`phyz demo`."""

import signal
from typing import Annotated

import typer

from phyz_ros.cli import runs
from phyz_ros.cli.shared import JsonOption, ParamsArgument, SetOption, extra, overrides
from phyz_ros.errors import ParameterError


def demo(
    source: ParamsArgument = "g1",
    scenario: Annotated[str, typer.Option(help="Scenarios, played in turn.")] = "sway,lift,walk",
    seconds: Annotated[
        float | None, typer.Option(help="Simulated time. By default, that of the scenarios.")
    ] = None,
    free_running: Annotated[
        bool,
        typer.Option(
            "--free-running", help="Do not wait for late commands. It needs a quiet computer."
        ),
    ] = False,
    record: runs.RecordOption = None,
    output: runs.ReportOption = None,
    overlays: runs.OverlayOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the simulator, the controller and the watchdog as three ROS 2 processes."""
    from phyz_ros.params.loading import load_params
    from phyz_ros.recording.topics import measured_topics
    from phyz_ros.ros.processes import run_simulation

    with extra("sim"):
        from phyz_ros.sim.scenarios import stages
        from phyz_ros.sim.simulator import Simulator
    with extra("ros"):
        import phyz_ros.ros.wire  # noqa: F401

    whole = sum(stage.duration for stage in stages(scenario))
    outputs = runs.Outputs(record, output)
    settings = {
        "autostart": True,
        "node.diagnostics_period": 0.25,
        "simulator.scenario": scenario,
        "simulator.seconds": whole if seconds is None else seconds,
        "simulator.lockstep": not free_running,
        "recording.bag": str(outputs.bag or ""),
        "recording.flight_seconds": 0,
    }
    if not free_running:
        settings |= {"realtime.priority": 0, "realtime.lock_memory": False}
    params = load_params([source, *(overlays or ())], settings | overrides(assignments))
    # What would make all three nodes fail, or wait for ever, is said once and at once.
    simulated = ["joint_states", *params.simulation.sensors]
    for topic in measured_topics(params):
        if not any(sensor.startswith(topic.role) for sensor in simulated):
            raise ParameterError(f"the controller needs {topic.name}: add it to simulation.sensors")
    Simulator(params)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    figures = run_simulation(params)
    failure = figures.pop("failure")
    outputs.conclude(f"Demo of {source}: {scenario}", figures, failure, as_json)
