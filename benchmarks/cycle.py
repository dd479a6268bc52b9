"""`Controller.update` beside TSID and PlaCo, on the same problem and in one run.

    python benchmarks/cycle.py [PARAMS ...] [--cycles N]

The engines take turns of 1,000 cycles on one core, so that noise falls on all alike. Each sways
its centre of mass by 3 cm on a robot that accelerates as the engine expects: gently, or so fast
that the contact cones bind. `switch` lets go of a foot or takes it back, 50 times a second.
"""

import argparse
import os
from contextlib import ExitStack

import numpy as np
from interleaving import one_core, race
from library import DELASSUS, HELD, prepare
from mechanisms import Case
from standing.engines import Remote, pose_problem

from phyz_ros.model.configured import build_contacts, build_robot
from phyz_ros.params.loading import load_params

ENGINES, TURN, WARM_UP = ("phyz", "tsid", "placo"), 1000, 1000
COLUMNS = (
    "Robot;Motion;phyz_ros;TSID;PlaCo;Speed-up;Whole cycle;Peer and Pinocchio;Error, mm;Unsolved"
)


def measure(engines, cycles, **motion):
    for engine in engines:
        engine("begin", **motion)
    rows = {engine.name: [] for engine in engines}
    for _ in range(0, WARM_UP + cycles, TURN):
        for engine in engines:
            rows[engine.name] += engine("sway", cycles=TURN)
    return {name: np.array(values[WARM_UP:]) for name, values in rows.items()}


def pinocchio_time(source):
    """What a peer's user would add for the Delassus matrix and the constrained derivatives."""
    params = load_params(source)
    names = prepare(Case(source, build_robot(params), build_contacts(params)))
    return sum(race([DELASSUS[1], HELD[1]], names))


def table_row(robot, motion, rows, matrices):
    times = {name: np.percentile(values[:, 0], [50, 99]) for name, values in rows.items()}
    peer = np.minimum(times["tsid"], times["placo"])
    cells = [robot, motion, *("{:.0f} / {:.0f}".format(*times[name]) for name in ENGINES)]
    cells += ["{:.1f} / {:.1f}".format(*peer / times["phyz"])]
    cells += [f"{np.median(rows['phyz'][:, 1]):.0f}", f"{peer[0] + matrices:.0f}"]
    cells.append(", ".join(f"{np.sqrt(np.mean(rows[name][:, 2] ** 2)):.2f}" for name in ENGINES))
    cells.append(", ".join(f"{(rows[name][:, 3] == 0).sum()}" for name in ENGINES))
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("params", nargs="*", default=["go2", "g1", "talos"])
    parser.add_argument("--cycles", type=int, default=12_000)
    arguments = parser.parse_args()
    print(f"| {' | '.join(COLUMNS.split(';'))} |")
    print("|---" * 10 + "|")
    with one_core(), ExitStack() as stack:
        engines = [stack.enter_context(Remote(name)) for name in ENGINES]
        for source in arguments.params:
            robot = os.path.basename(source).removesuffix(".yaml")
            problem = pose_problem(source, same_qp=True)
            matrices = pinocchio_time(source)
            for engine in engines:
                engine.load(problem)
            motions = {
                "gentle": (0.03, 0.5),
                "hard": (0.03, 1.2 if problem.size else 2.2),
                "switch": (0, 0),
            }
            for motion, (amplitude, frequency) in motions.items():
                rows = measure(
                    engines,
                    arguments.cycles,
                    amplitude=amplitude,
                    frequency=frequency,
                    switching=motion == "switch",
                )
                print(table_row(robot, motion, rows, matrices), flush=True)


if __name__ == "__main__":
    main()
