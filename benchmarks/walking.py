"""Walking in MuJoCo: long runs, pushes met with steps, and the cost of a cycle.

    python benchmarks/walking.py [--only walks|pushes|cycle] [--seconds 60] [--seeds 10] [ROBOT ...]

Walks use the built-in estimator, realistic sensors and 2 ms of delay, and by default go in circles
on a 5 degree slope (`--cases` has others). Each row is the worst of its seeds.
Pushes last 0.1 s and meet a perfect state; the figure is the hardest, in m/s, up to which
every one in steps of 0.05 ends with the robot at rest and its legs never touching.
"""

import argparse
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from phyz_ros import Pipeline
from phyz_ros.offline.init.guess import draft_parameters
from phyz_ros.offline.init.options import Options
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop, feed
from phyz_ros.sim.simulator import Simulator
from phyz_ros.sim.strides import Strides

REAL = {"simulation.realistic": True, "estimation.base": "imu", "actuation.delay": 0.002}
COMMANDS = {"go2": (1.0, 0.5), "g1": (0.4, 0.3), "talos": (0.2, 0.2), "anymal_c": (0.6, 0.4)}
FIRST_PUSH = {"go2": (1.1, 0.7), "g1": (0.45, 0.45)}  # borne without a step


def show(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(*titles):
    print()
    show(*titles)
    show(*["---"] * len(titles))


def source_of(robot, folder):
    """ANYmal C walks on what `phyz init` writes, and the others on their presets."""
    if robot != "anymal_c":
        return robot
    path = Path(folder) / "anymal_c.yaml"
    draft_parameters(load_params(robot).robot.urdf, Options(), {}).write(path, force=True)
    return path


def walk(source, seconds, **world):
    overrides = {f"simulation.{name}": value for name, value in world.items()}
    loop = ClosedLoop(load_params(source, REAL | overrides), "walk")
    strides = Strides(loop)
    loop.run(seconds, [strides])
    return {"failed": bool(loop.failure), **strides.summary()}


def walks(robots, seconds, seeds, cases):
    table(
        *("Robot", "Case", "Failed", "Speed, m/s", "Turn, rad/s", "Clearance, mm"),
        *("Slip, mm", "Depth, mm", "Leg gap, mm"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for robot in robots:
            source, (speed, turn) = source_of(robot, folder), COMMANDS[robot]
            worlds = {
                "straight": {},
                "turning": {"turn_rate": turn},
                "uphill": {"slope_degrees": 5.0},
                "circling": {"turn_rate": turn, "slope_degrees": 5.0},
            }
            for case in cases:
                world = {"speed": speed, **worlds[case]}
                runs = [walk(source, seconds, seed=seed, **world) for seed in range(seeds)]
                of = {name: [run[name] for run in runs] for name in runs[0]}
                show(
                    robot,
                    case,
                    f"{sum(of['failed'])} of {seeds}",
                    *(f"{min(of[k]):.3f} to {max(of[k]):.3f}" for k in ("forward", "turn")),
                    f"{min(of['clearance_mm']):.0f}",
                    f"{max(of['slip_mm']):.1f}",
                    f"{max(of['depth_mm']):.1f}",
                    f"{min(of['leg_gap_mm']):.0f}",
                )


def recovers(robot, push):
    world = {"simulation.push": list(push), "simulation.push_time": 0.3}
    loop = ClosedLoop(load_params(robot, world), "push")
    strides = Strides(loop)

    def at_rest(loop):
        still = loop.elapsed > 1 and np.abs(loop.simulator.v[:6]).max() < 0.02
        return still and not loop.pipeline.motion.walking

    loop.run(10.0, [strides, at_rest])
    return not loop.failure and at_rest(loop) and strides.summary()["leg_gap_mm"] > 0


def pushes(robots):
    table("Robot", "Forward", "Sideways")
    for robot in (robot for robot in robots if robot in FIRST_PUSH):
        hardest = []
        for axis, size in enumerate(FIRST_PUSH[robot]):
            while recovers(robot, size * np.eye(3)[axis]):
                size += 0.05
            hardest.append(f"{size - 0.05:.2f}")
        show(robot, *hardest)


def recording(robot, overrides, speed):
    """A pipeline's inputs over 3 s in closed loop."""
    params = load_params(robot, overrides)
    simulator, pipeline, inputs = Simulator(params), Pipeline(params), []
    pipeline.activate(0.0)
    for _ in range(3000):
        inputs.append(simulator.measure())
        if output := answer(pipeline, inputs[-1], speed):
            simulator.command(output.torque)
        simulator.step()
    assert pipeline.state == "active"
    return params, inputs, speed


def answer(pipeline, measured, speed):
    if round(measured.t * 1e3) % 50 == 0:
        pipeline.command_velocity(measured.t, speed, 0.0, 0.0)
    output = pipeline.cycle(measured.t) if feed(pipeline, measured) else None
    pipeline.prepare()
    return output


def cycle(robots):
    """Both replay their inputs in turn, 100 cycles at a time, so that they share any load."""
    table("Robot", "Standing on odometry, us", "Walking on the estimator, us", "Ratio")
    for robot in robots:
        shared = {"actuation.delay": 0.002, "simulation.realistic": True}
        runs = [
            recording(robot, shared | {"simulation.sensors": ["contact_states", "odometry"]}, 0.0),
            recording(
                robot, REAL | {"simulation.sensors": ["contact_states", "imu"]}, COMMANDS[robot][0]
            ),
        ]
        pipelines, times = [Pipeline(params) for params, _, _ in runs], np.zeros((2, 3000))
        for pipeline in pipelines:
            pipeline.activate(0.0)
        for start in range(0, 3000, 100):
            for pipeline, (_, inputs, speed), taken in zip(pipelines, runs, times, strict=True):
                for k in range(start, start + 100):
                    began = perf_counter()
                    answer(pipeline, inputs[k], speed)
                    taken[k] = perf_counter() - began
        assert pipelines[1].motion.walking
        standing, walking = 1e6 * np.median(times[:, 1000:], axis=1)
        show(robot, f"{standing:.1f}", f"{walking:.1f}", f"{walking / standing:.2f}")


def main():
    cases = ["straight", "turning", "uphill", "circling"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("robots", nargs="*", default=list(COMMANDS), help=", ".join(COMMANDS))
    parser.add_argument("--only", choices=["walks", "pushes", "cycle"])
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cases", nargs="+", choices=cases, default=["circling"])
    given = parser.parse_args()
    if given.only in (None, "cycle"):
        cycle(given.robots)
    if given.only in (None, "pushes"):
        pushes(given.robots)
    if given.only in (None, "walks"):
        walks(given.robots, given.seconds, given.seeds, given.cases)


if __name__ == "__main__":
    main()
