"""What the pipeline adds to the controller's own time, with each source of state.

    python benchmarks/pipeline_overhead.py

A cycle is one instant's messages and `cycle`, for a robot that stands still. The controller is
replaced by a call that does nothing, so the figures are the pipeline's alone, in microseconds.
"""

from time import perf_counter_ns

import numpy as np

from phyz_ros import Pipeline
from phyz_ros.params.flat import change
from phyz_ros.sim.loop import feed
from phyz_ros.sim.simulator import Simulator

SOURCES = [
    ("odometry", "states", ["odometry", "contact_states"]),
    ("imu", "states", ["imu", "contact_states"]),
    ("legs", "states", ["contact_states"]),
    ("imu", "wrenches", ["imu", "wrenches"]),
    ("imu", "torques", ["imu"]),
]


def overhead(preset, base, contacts, sensors):
    """The median times of a cycle and of a change of one gain."""
    sources = {"estimation.base": base, "estimation.contacts": contacts}
    pipeline = Pipeline.from_file(preset, {**sources, "simulation.sensors": sensors})
    still, cycles, retunes = Simulator(pipeline.params, pipeline.robot).measure(), [], []
    pipeline.activate(0.0)
    feed(pipeline, still)
    pipeline.cycle(0.0)
    pipeline.controller.run = lambda: True
    for k in range(1, 5000):
        measured, began = still._replace(t=k * 1e-3), perf_counter_ns()
        feed(pipeline, measured)
        pipeline.cycle(measured.t)
        cycles.append(perf_counter_ns() - began)
    if pipeline.state != "active":
        raise SystemExit(f"{preset} is {pipeline.state}: {pipeline.reason}")
    for k in range(50):
        params, began = change(pipeline.params, {"tasks.com.kp": 60.0 + k}), perf_counter_ns()
        pipeline.retune(0.0, params)
        retunes.append(perf_counter_ns() - began)
    return np.median(cycles) / 1e3, np.median(retunes) / 1e3


if __name__ == "__main__":
    for preset in "go2", "g1":
        for base, contacts, sensors in SOURCES:
            cycle, retune = overhead(preset, base, contacts, sensors)
            print(f"{preset:4} {base:9} {contacts:9} cycle {cycle:5.1f}  retune {retune:5.0f}")
