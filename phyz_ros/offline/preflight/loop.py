"""The controller itself: its matrices against Pinocchio's, and its cycle against the period."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from phyz_ros.errors import CrossCheckError
from phyz_ros.model.configured import stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.offline.preflight.finding import Finding, Status
from phyz_ros.params.schema import Params
from phyz_ros.runtime.pipeline import Pipeline

_CYCLES = 1000
_SECONDS = 1.0


def review_loop(robot: Robot, params: Params, figures: dict[str, float]) -> Iterator[Finding]:
    """Run the controller in the stance. What is measured is also written into `figures`."""
    try:
        pipeline = Pipeline(params, robot)  # built as the node builds it, cross-check included
    except CrossCheckError as error:
        yield Finding("cross-check", "fail", str(error))
        return
    controller = pipeline.controller
    figures["crosscheck_error"] = largest = pipeline.crosscheck.largest_error
    detail = f"W and the step Jacobians are within {largest:.1e} of Pinocchio's"
    yield Finding("cross-check", "ok", detail)

    q = stance_configuration(robot, params)
    period = 1 / params.rate
    speeds = np.random.default_rng(0).normal(0, 0.01, (_CYCLES, robot.nv))
    controller.update(0.0, q, np.zeros(robot.nv))
    controller.prepare()
    times = []
    unsolved = []
    deadline = perf_counter() + _SECONDS
    for cycle, v in enumerate(speeds, start=1):
        start = perf_counter()
        command = controller.update(cycle * period, q, v)
        controller.prepare()
        times.append(perf_counter() - start)
        if not command.ok:
            unsolved.append(command.status)
        if start > deadline:
            break
    if unsolved:
        detail = f"{len(unsolved)} of {len(times)} QPs in the stance were not solved: {unsolved[0]}"
        yield Finding("controller", "fail", detail)
    median, slow = np.percentile(times, [50, 99])
    figures |= {"cycle_p50_us": 1e6 * median, "cycle_p99_us": 1e6 * slow}
    detail = (
        f"{1e6 * median:.0f} us, and {1e6 * slow:.0f} at p99, of a {1e6 * period:.0f} us period"
    )
    tight = max(2 * median, slow) > period
    status: Status = "fail" if median > period else "warn" if tight else "ok"
    mend = "" if status == "ok" else ": lower `rate`, lock joints, or free a core"
    yield Finding("cycle time", status, detail + mend)
