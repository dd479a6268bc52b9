"""phyz_ros beside TSID around MuJoCo, with joint friction, delay and pushes.

    python benchmarks/robustness.py [PARAMS ...] [--only sway|push]

Sway figures are the RMS error in mm of a 3 cm, 0.5 Hz sway; `lost` is a fall or a foot that
moved. Pushes are the hardest that the robot takes without a step, in m/s, found by bisection.
"""

import argparse

import numpy as np
from standing.engines import Remote, pose_problem

NO_DELAY, NO_DISTURBANCE = {"compensation.delay": False}, {"compensation.disturbance": False}
VARIANTS = {
    "phyz_ros": {},
    "without delay compensation": NO_DELAY,
    "without the disturbance estimate": NO_DISTURBANCE,
    "without either": NO_DELAY | NO_DISTURBANCE,
}


def sway_error(engine, overrides, delay=0, told=None, friction=0.0):
    overrides = overrides | {"actuation.delay": (delay if told is None else told) / 1e3}
    return engine(
        "simulate", seconds=10, amplitude=0.03, delay=delay, friction=friction, overrides=overrides
    )


def longest_delay(engine, overrides):
    """In steps of 10 ms, up to 200."""
    good, bad = 0, 21
    while bad - good > 1:
        middle = (good + bad) // 2
        lost = sway_error(engine, overrides, delay=10 * middle) is None
        good, bad = (good, middle) if lost else (middle, bad)
    return 10 * good


def sway_row(engine, overrides):
    cases = [
        {},
        {"friction": 0.01},
        {"delay": 20},
        {"delay": 20, "told": 14},
        {"delay": 20, "told": 26},
    ]
    errors = [sway_error(engine, overrides, **case) for case in cases]
    return ["lost" if e is None else f"{e:.2f}" for e in errors] + [
        str(longest_delay(engine, overrides))
    ]


def hardest_push(engine, axis):
    good, bad = 0.0, 2.0
    for _ in range(9):
        middle = (good + bad) / 2
        lost = engine("simulate", seconds=3, push=(middle * np.eye(3)[axis]).tolist()) is None
        good, bad = (good, middle) if lost else (middle, bad)
    return f"{good:.3f}"


def show(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("params", nargs="*", default=["go2", "g1", "talos"])
    parser.add_argument("--only", choices=["sway", "push"])
    arguments = parser.parse_args()
    with Remote("phyz") as ours, Remote("tsid") as tsid:

        def each_robot():
            for source in arguments.params:
                for engine in ours, tsid:
                    engine.load(pose_problem(source))
                yield source

        if arguments.only != "push":
            show(
                "Robot",
                "Controller",
                "Ideal",
                "1% friction",
                "20 ms",
                "Told 14",
                "Told 26",
                "Longest delay, ms",
            )
            show(*["---"] * 8)
            for robot in each_robot():
                show(robot, "TSID", *sway_row(tsid, {}))
                for variant, overrides in VARIANTS.items():
                    show(robot, variant, *sway_row(ours, overrides))
            print()
        if arguments.only != "sway":
            show("Robot", "Forward", "TSID", "Sideways", "TSID")
            show(*["---"] * 5)
            for robot in each_robot():
                show(
                    robot,
                    *(hardest_push(engine, axis) for axis in (0, 1) for engine in (ours, tsid)),
                )


if __name__ == "__main__":
    main()
