"""`Delassus` and `Step` beside Pinocchio, through the public calls, in microseconds.

usage: python benchmarks/library.py [TABLE ...]   (delassus jacobians examples calls batches diff)

Pinocchio gets every advantage: its arguments are converted beforehand, it takes one proximal
iteration, and it is not charged for the derivatives of the integrator or for world-aligned axes.
"""

import os
import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np
import pinocchio as pin
from interleaving import one_core, print_table, race
from mechanisms import Case, example_cases, headline_cases, pinocchio_contacts, random_state

from phyz_ros import Delassus, Step, diff

DELASSUS = "delassus(q)", "computeDelassusMatrix(model, data, q, models, datas)"
FREE = "free.jacobians(q, v, tau)", "computeABADerivatives(model, data, q, v, tau)"
HELD = (
    "step.jacobians(q, v, tau)",
    "constraintDynamics(model, data, q, v, tau, models, datas, proximal);"
    "computeConstraintDynamicsDerivatives(model, data, models, datas, proximal)",
)
VERSUS = "phyz_ros", "Pinocchio", "Ratio"


def prepare(case: Case) -> dict[str, Any]:
    """The names that the timed statements use."""
    _, robot, contacts = case
    (q, v, tau), (models, datas) = random_state(robot), pinocchio_contacts(robot, contacts)
    model, data = robot.model, robot.model.createData()
    pin.initConstraintDynamics(model, data, models, datas)
    delassus = Delassus(robot, contacts)
    # Pinocchio's rows are in local axes, which leaves the eigenvalues as they are.
    ours, theirs = delassus(q), pin.computeDelassusMatrix(model, data, q, models, datas)
    spectra = [np.linalg.eigvalsh(np.atleast_2d(W), "U") for W in (ours, theirs)]
    np.testing.assert_allclose(*spectra, atol=1e-8 * spectra[0][-1], err_msg=case.name)
    return vars(pin) | {
        **{"q": q, "v": v, "tau": tau, "model": model, "data": data},
        **{"models": models, "datas": datas, "proximal": pin.ProximalSettings(1e-12, 1e-8, 1)},
        **{"delassus": delassus, "free": Step(robot), "step": Step(robot, contacts=contacts)},
    }


def versus(statements: tuple[str, str], names: dict[str, Any]) -> list[Any]:
    ours, theirs = race(statements, names)
    return [ours, theirs, f"{theirs / ours:.1f}x"]


def sizes(case: Case) -> list[Any]:
    return [case.name, case.robot.nv, sum(contact.rows for contact in case.contacts)]


def delassus() -> None:
    rows = (sizes(case) + versus(DELASSUS, prepare(case)) for case in headline_cases())
    print_table("Delassus matrix", ["Case", "nv", "Rows", *VERSUS], rows)


def jacobians() -> None:
    prepared = ((case.name, prepare(case)) for case in headline_cases())
    rows = ([name, *versus(FREE, names), *versus(HELD, names)] for name, names in prepared)
    print_table("Step Jacobians", ["Case", "Free", *VERSUS[1:], "Held", *VERSUS[1:]], rows)


def examples() -> None:
    rows = (sizes(case) + versus(DELASSUS, prepare(case)) for case in list(example_cases()))
    print_table("Delassus matrix, example-robot-data", ["Robot", "nv", "Rows", *VERSUS], rows)


def calls() -> None:
    ways = {
        "`delassus(q)`": "delassus(q)",
        "with `out=`": "delassus(q, out=W)",
        "with `active=` an array": "delassus(q, active=mask)",
        "with `active=` a list": "delassus(q, active=flags)",
        "q a list": "delassus(listed)",
        "q a strided view": "delassus(strided)",
        "`delassus.inertia(q)`": "delassus.inertia(q)",
        "with `damping=`": "delassus.inertia(q, damping=1e-6)",
        "`step(q, v, tau)`": "step(q, v, tau)",
        "`step.dynamics(q, v, tau)`": "step.dynamics(q, v, tau)",
        "Pinocchio's `computeDelassusMatrix`": DELASSUS[1],
        "Pinocchio's `constraintDynamics`": HELD[1].partition(";")[0],
    }
    cases, columns = headline_cases()[:3], []
    for case in cases:
        names = prepare(case)
        q, mask = names["q"], np.arange(len(case.contacts)) > 0
        names |= {"W": names["delassus"](q), "mask": mask, "flags": mask.tolist()}
        names |= {"listed": q.tolist(), "strided": q.repeat(2)[::2]}
        columns.append(race(ways.values(), names))
    header = ["Call", *(case.name for case in cases)]
    print_table("Other calls", header, zip(ways, *columns, strict=True))


def batches(count: int = 2000) -> None:
    def rows() -> Iterator[list[Any]]:
        for case in headline_cases()[:3:2]:
            names = prepare(case)
            states = zip(*(random_state(case.robot, k) for k in range(count)), strict=True)
            names |= dict(zip(("q", "v", "tau"), map(np.array, states), strict=True))
            for call in "delassus(q)", "step(q, v, tau)", "step.jacobians(q, v, tau)":
                names["out"] = eval(call, names)
                statements = call, f"{call[:-1]}, out=out)"
                everywhere = race(statements, names, 15)
                with one_core():
                    alone = race(statements, names, 15)
                yield [case.name, f"`{call}`", *(time / count for time in alone + everywhere)]

    cores = f"{len(os.sched_getaffinity(0))} cores"
    header = ["Case", "Call", "One core", "with `out=`", cores, "with `out=`"]
    print_table(f"Batches of {count}, for each state", header, rows())


def other_routines() -> None:
    routines = {
        "Step.jacobians": HELD[0],
        "directional_derivatives, 4": "diff.directional_derivatives(step, q, v, tau, directions)",
        "symbolic_step_jacobians": "diff.symbolic_step_jacobians(step, q, v, tau)",
        "semi_implicit_step_jacobians": "diff.semi_implicit_step_jacobians(step, q, v, tau)",
        "finite_diff_jacobians": "diff.finite_diff_jacobians(step, q, v, tau)",
    }
    cases, columns = headline_cases()[:3:2], []
    for case in cases:
        names = prepare(case) | {"diff": diff, "directions": np.ones((4, 3 * case.robot.nv))}
        began = perf_counter()
        eval(routines["symbolic_step_jacobians"], names)
        built = f"{perf_counter() - began:.1f} s"
        columns.append([*race(routines.values(), names, 20), built])
    labels = [*routines, "The first symbolic call"]
    header = ["Routine", *(case.name for case in cases)]
    print_table("Derivative routines", header, zip(labels, *columns, strict=True))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (delassus, jacobians, examples, calls, batches)}
    tables["diff"] = other_routines
    if not set(sys.argv[1:]) <= set(tables):
        sys.exit(__doc__)
    print(f"Pinocchio {pin.__version__}")
    for name in sys.argv[1:] or tables:
        if name == "batches":
            batches()
        else:
            with one_core():
                tables[name]()
