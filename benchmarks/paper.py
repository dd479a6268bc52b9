"""The experiment of the PV-OSIMr paper: operation counts by tracing, and wall-clock times."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from interleaving import one_core, print_table, race
from mechanisms import (
    ALLEGRO,
    ARMATURE,
    TALOS,
    TALOS_FEET,
    TALOS_WRISTS,
    Case,
    branched,
    corners,
    random_state,
    tips,
    welds,
    with_hands,
)
from rivals import ALGORITHMS, Work, operations

from phyz_ros import PhyzError, Robot
from phyz_ros.compiled import bind

STEMS, BRANCHES = (10, 30, 100, 300), (1, 2, 3, 5, 7, 10)
_CUBIC_LIMIT = 200  # degrees of freedom past which tracing the joint-space methods takes minutes


def humanoid_cases(body: str, hand: str, feet: Sequence[str], wrists: Sequence[str]) -> list[Case]:
    plain, handed = Robot.from_urdf(body, armature=ARMATURE), with_hands(body, hand, wrists)
    alone, fingers = Robot.from_urdf(hand, False, ARMATURE), tips(handed, "hand0/", "hand1/")
    return [
        Case("Foot welds", plain, welds(*feet)),
        Case("Four points a foot", plain, corners(*feet)),
        Case("Four welds", plain, welds(*feet, *wrists)),
        Case("Fingertips", handed, fingers),
        Case("Fingertips, foot welds", handed, welds(*feet) + fingers),
        Case("Fingertips, foot points", handed, corners(*feet) + fingers),
        Case("One hand, fixed", alone, tips(alone)),
    ]


def counts(case: Case) -> dict[str, int]:
    names = list(ALGORITHMS)[: None if case.robot.nv <= _CUBIC_LIMIT else -2]
    return {name: operations(ALGORITHMS[name], case.robot, case.contacts) for name in names}


def times(case: Case) -> dict[str, float]:
    """Microseconds for each compiled kernel, once all agree."""
    work, q = Work(case.robot, case.contacts), random_state(case.robot)[0]
    runs, m = [bind(algorithm, work) for algorithm in ALGORITHMS.values()], work.contacts.size
    results = np.empty((len(runs), m, m))
    for run, W in zip(runs, results, strict=True):
        run(q, W)
        np.testing.assert_allclose(W, results[0], atol=1e-6 * results[0].max())
    names = {f"run{k}": run for k, run in enumerate(runs)}
    measured = race([f"{name}(q, W)" for name in names], names | {"q": q, "W": results[0]}, 60)
    return dict(zip(ALGORITHMS, measured, strict=True))


def report(title: str, cases: list[Case]) -> list[list[dict[str, float]]]:
    """Print both tables, with each rival relative to PV-OSIMr, and return their figures."""
    tables = []
    for measure, unit, style in (counts, "operations", ",d"), (times, "microseconds", ".2f"):
        tables.append([measure(case) for case in cases])
        rows = []
        for (name, robot, contacts), figures in zip(cases, tables[-1], strict=True):
            ours = figures["PV-OSIMr"]
            rivals = [f"{figures[k] / ours - 1:+,.1%}" if k in figures else "" for k in ALGORITHMS]
            rows.append([name, robot.nv, sum(c.rows for c in contacts), f"{ours:{style}}"])
            rows[-1] += rivals[1:]
        print_table(f"{title}: {unit}", ["Case", "nv", "Rows", *ALGORITHMS], rows)
    return tables


def plot(file: Path, by_branches: list[list[dict]], by_stem: list[list[dict]]) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "phyz_ros"})
    figure, grid = plt.subplots(2, 2, figsize=(9, 6.5), sharex="col", layout="constrained")
    sweeps = [
        (BRANCHES, by_branches, "Branches a side, on a stem of 30"),
        (STEMS, by_stem, "Joints in the stem, with 5 branches a side"),
    ]
    for column, (sizes, tables, label) in zip(grid.T, sweeps, strict=True):
        for axes, table, unit in zip(column, tables, ("Operations", "Microseconds"), strict=True):
            for name, marker in zip(ALGORITHMS, "os^vDx", strict=True):
                figures = [row.get(name, np.nan) for row in table]
                axes.loglog(sizes, figures, f"-{marker}", label=name)
            axes.set_xticks(sizes, list(map(str, sizes)))
            axes.set_xticks([], minor=True)
            axes.set_ylabel(unit)
        column[1].set_xlabel(label)
    grid[0, 0].legend()
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--body", default=TALOS, help="a humanoid's URDF (default: Talos)")
    parser.add_argument("--feet", nargs=2, default=TALOS_FEET, metavar="LINK")
    parser.add_argument("--wrists", nargs=2, default=TALOS_WRISTS, metavar="LINK")
    parser.add_argument("--hand", default=ALLEGRO, help="a hand's URDF (default: Allegro)")
    parser.add_argument("--only", choices=["humanoid", "branched"])
    parser.add_argument("--plot", type=Path, help="draw the scaling here (needs matplotlib)")
    options = parser.parse_args()
    with one_core():
        if options.only != "branched":
            try:
                cases = humanoid_cases(options.body, options.hand, options.feet, options.wrists)
                report(f"{Path(options.body).stem} and {Path(options.hand).stem}", cases)
            except PhyzError as error:
                parser.error(str(error))
        if options.only != "humanoid":
            by_branches = report("More branches", [branched(30, count) for count in BRANCHES])
            by_stem = report("A longer stem", [branched(stem, 5) for stem in STEMS])
            if options.plot:
                plot(options.plot, by_branches, by_stem)


if __name__ == "__main__":
    main()
