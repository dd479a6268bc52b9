"""Serves one engine: a JSON request a line on standard input, a JSON answer a line back."""

import gc
import json
import os
import sys
from importlib import import_module
from time import perf_counter_ns

import numpy as np
import pinocchio as pin

from standing.problem import DT, Problem, sway


class Worker:
    def __init__(self, name):
        self.make = import_module(f"standing.{name}_engine").Engine

    def load(self, problem):
        self.problem = Problem(**problem)

    def begin(self, amplitude, frequency, switching):
        """Start a sway in which the robot accelerates exactly as the engine expects."""
        self.engine, self.model = self.make(self.problem), self.problem.model()
        self.data = self.model.createData()
        self.shape = amplitude, frequency
        self.switching = switching
        self.k, self.q, self.v = 0, np.array(self.problem.q0), np.zeros(self.model.nv)
        self.home = pin.centerOfMass(self.model, self.data, self.q).copy()

    def sway(self, cycles):
        """Rows of: microseconds to the torque, then to the end; error in mm; whether solved."""
        engine, rows = self.engine, []
        for k in range(self.k, self.k + cycles):
            offset, velocity, acceleration = sway(k * DT, *self.shape)
            engine.aim(self.home + offset, velocity, acceleration)
            active = None
            if self.switching:  # the first foot is let go for 10 of every 40 cycles
                active = np.arange(len(self.problem.feet)) >= (k % 40 >= 30)
            start = perf_counter_ns()
            result = engine.cycle(k * DT, self.q, self.v, active)
            answered = perf_counter_ns()
            engine.prepare()
            end = perf_counter_ns()
            ok, _, a = engine.read(result)
            com = pin.centerOfMass(self.model, self.data, self.q)
            error = np.linalg.norm(com - self.home - offset)
            rows.append([(answered - start) / 1e3, (end - start) / 1e3, 1e3 * error, float(ok)])
            if ok and not self.switching:
                self.v = self.v + DT * a
                self.q = pin.integrate(self.model, self.q, DT * self.v)
        self.k += cycles
        return rows

    def simulate(self, friction=0.0, overrides=None, **run):
        from standing.scene import Scene

        return Scene(self.problem, friction).run(self.make(self.problem, overrides), **run)


def main():
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # what the libraries print is no answer
    worker = Worker(sys.argv[1])
    gc.disable()
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(worker, method)(**arguments)), file=answers)


if __name__ == "__main__":
    main()
