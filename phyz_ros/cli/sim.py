"""`phyz sim`."""

from contextlib import ExitStack
from typing import Annotated, Any

import typer

from phyz_ros.cli.runs import RecordOption
from phyz_ros.cli.shared import JsonOption, ParamsArgument, SetOption, extra, finish, overrides


def _option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Short for --set simulation.NAME=VALUE")


def sim(
    params: ParamsArgument,
    scenario: Annotated[
        str, typer.Option(help="stand, sway, lift or press; or several, as in sway,lift.")
    ] = "stand",
    seconds: Annotated[
        float | None, typer.Option(help="Simulated time. By default, the scenario's own.")
    ] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Watch it in real time.")] = False,
    record: RecordOption = None,
    payload: Annotated[float | None, _option("Mass added at the base, kg.")] = None,
    yaw: Annotated[float | None, _option("Heading at the start, degrees.")] = None,
    crouch: Annotated[float | None, _option("Start this far below the stance, m.")] = None,
    slope: Annotated[float | None, _option("Rise of the ground ahead, degrees.")] = None,
    realistic: Annotated[bool, _option("Sensors as noisy as real ones.", "--realistic")] = False,
    seed: Annotated[int | None, _option("Seed of that noise.")] = None,
    assignments: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the controller on a MuJoCo robot, in one process and without ROS."""
    from rich.console import Console
    from rich.progress import Progress

    from phyz_ros.params.loading import load_params
    from phyz_ros.recording import wiring

    world = {
        "payload": payload,
        "yaw_degrees": yaw,
        "crouch": crouch,
        "slope_degrees": slope,
        "realistic": realistic or None,
        "seed": seed,
    }
    given = {f"simulation.{name}": value for name, value in world.items() if value is not None}
    loaded = load_params(params, {**overrides(assignments), **given})
    with extra("sim"):
        from phyz_ros.sim.loop import ClosedLoop
    if viewer:
        from phyz_ros.sim.viewer import require_display, viewing

        require_display()
    loop, console = ClosedLoop(loaded, scenario, visuals=viewer), Console(stderr=True)
    with ExitStack() as stack:
        watchers: list[Any] = []
        if record:
            stack.enter_context(wiring.record(loop.feed, record))
        if viewer:
            show = stack.enter_context(viewing(loop.simulator))
            watchers.append(lambda _: show())
        if console.is_terminal:
            bar = stack.enter_context(Progress(console=console, transient=True))
            task = bar.add_task("simulating", total=seconds or loop.script.duration)
            watchers.append(lambda _: bar.update(task, completed=loop.elapsed))
        figures = loop.run(seconds, watchers)
    finish(figures, as_json, loop.failure)
