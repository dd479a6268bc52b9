"""`phyz sim`."""

from contextlib import ExitStack
from typing import Annotated, Any

import typer

from phyz_ros.cli import runs
from phyz_ros.cli.shared import JsonOption, SetOption, extra, overrides
from phyz_ros.errors import InputError


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Short for --set simulation.NAME=VALUE")


def sim(
    params: runs.FirstArgument = None,
    scenario: Annotated[
        str,
        typer.Option(help="stand, sway, lift, press, walk or push; or several, as in sway,lift."),
    ] = "stand",
    seconds: Annotated[
        float | None, typer.Option(help="Simulated time. By default, the scenario's own.")
    ] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Watch it in real time.")] = False,
    record: runs.RecordOption = None,
    speed: Annotated[float | None, _option("Forward speed of walk, m/s.")] = None,
    turn: Annotated[float | None, _option("Turn of walk to the left, rad/s.")] = None,
    payload: Annotated[float | None, _option("Mass added at the base, kg.")] = None,
    yaw: Annotated[float | None, _option("Heading at the start, degrees.")] = None,
    crouch: Annotated[float | None, _option("Start this far below the stance, m.")] = None,
    slope: Annotated[float | None, _option("Rise of the ground ahead, degrees.")] = None,
    realistic: Annotated[bool, _option("Sensors as noisy as real ones.", "--realistic")] = False,
    seed: Annotated[int | None, _option("Seed of that noise.")] = None,
    output: runs.ReportOption = None,
    overlays: runs.OverlayOption = None,
    others: runs.CompareOption = None,
    sweeps: runs.SweepOption = None,
    jobs: runs.JobsOption = None,
    scheduler: runs.SchedulerOption = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the controller on a MuJoCo robot, in one process and without ROS."""
    from phyz_ros.offline.replay.variants import variants
    from phyz_ros.recording import wiring

    world = {
        "speed": speed,
        "turn_rate": turn,
        "payload": payload,
        "yaw_degrees": yaw,
        "crouch": crouch,
        "slope_degrees": slope,
        "realistic": realistic or None,
        "seed": seed,
    }
    given = {f"simulation.{name}": value for name, value in world.items() if value is not None}
    sources = [*filter(None, [params]), *(others or ())]
    compared = variants(sources, overlays or (), overrides(assignments) | given, sweeps or ())
    with extra("sim"):
        from phyz_ros.sim.loop import ClosedLoop, require_duration
    if seconds is not None:
        require_duration(seconds)  # before a bag is begun
    if len(compared) > 1 or scheduler:
        if record or viewer:
            raise InputError("--record and --viewer take one run; -o OUT records each of several")
        return runs.simulate_all(compared, scenario, seconds, output, jobs, scheduler, as_json)
    outputs = runs.Outputs(record, output)
    if viewer:
        from phyz_ros.sim.viewer import require_display, viewing

        require_display()
    loop = ClosedLoop(compared[0].params, scenario, visuals=viewer)
    with ExitStack() as stack:
        watchers: list[Any] = []
        if outputs.bag:
            stack.enter_context(wiring.record(loop.feed, outputs.bag))
        if viewer:
            show = stack.enter_context(viewing(loop.simulator))
            watchers.append(lambda _: show())
        progress = stack.enter_context(runs.progress_bar("simulating"))
        watchers.append(lambda _: progress(loop.elapsed / (seconds or loop.script.duration)))
        figures = loop.run(seconds, watchers)
    title = f"Simulation of {sources[0]}: {scenario}"
    return outputs.conclude(title, figures, loop.failure, as_json)
