"""Feed the pipeline hostile measurements, and check every torque that comes out.

    python benchmarks/hostile.py [--cycles 1000000] [--seed 0]

Most cycles carry a wild but well-formed state, which reaches the QP. The rest have a field that is
garbage, empty or missing, or a clock that jumps. Every fault is reset at once. It exits non-zero on
a torque that is not finite or is past its limit, on an exception in the loop, or if fewer than
half of the cycles reached the QP.
"""

import argparse
import re
import sys
from collections import Counter
from itertools import product

import numpy as np
import pinocchio as pin

from phyz_ros import Jet, Pipeline
from phyz_ros.model.configured import stance_configuration

SETUPS = list(
    product(
        ["go2", "g1"],
        [("odometry", "states"), ("imu", "wrenches"), ("imu", "plan"), ("legs", "torques")],
    )
)
GARBAGE = [np.nan, np.inf, -np.inf, 1.7e308, -1e150, 9e8, -1e6, 1e3, 5e-324, 0.0]


class Adversary:
    """Draws one instant's messages after another."""

    def __init__(self, pipeline, seed):
        self.pipeline, self.random, self.t = pipeline, np.random.default_rng(seed), 0.0
        robot = pipeline.robot
        self.names, self.contacts = tuple(robot.joint_names), tuple(pipeline.params.contacts)
        self.stance = robot.positions(stance_configuration(robot, pipeline.params))
        self.change_scene()

    def change_scene(self):
        random = self.random
        self.wildness = random.choice([1e-3, 0.03, 0.3, 1.0])
        self.place = random.normal(size=3) * random.choice([1, 1e4])
        self.turn = random.uniform(-1, 1, 3) * [0.5, 0.5, 3]

    def noise(self, size, scale):
        return self.random.normal(0, scale * self.wildness, size)

    def spoiled(self, *fields):
        """The fields of a message, of which one is sometimes garbage."""
        random, fields = self.random, list(fields)
        if random.random() < 0.01:
            k, how = random.integers(len(fields)), random.integers(4)
            if how == 0:
                fields[k] = fields[k][: random.integers(len(fields[k]))]
            else:
                where = slice(None) if how == 1 else random.integers(len(fields[k]))
                fields[k][where] = random.choice(GARBAGE)
        return fields

    def send(self):
        """Pass one instant's messages, and return its time."""
        random, pipeline, limits = self.random, self.pipeline, self.pipeline.controller.limits
        self.t += random.choice([0.0, 0.02, 1.0, -30.0]) if random.random() < 0.01 else 1e-3
        t = random.choice(GARBAGE[:4]) if random.random() < 1e-3 else self.t
        count = len(self.names)
        quaternion = pin.Quaternion(pin.exp3(self.turn + self.noise(3, 0.02))).coeffs().copy()
        position = self.place + self.noise(3, 0.02)
        twist = self.noise(3, 2), self.noise(3, 4)
        pipeline.on_odometry(t, *self.spoiled(position, quaternion.copy(), *twist))
        felt = self.noise(3, 4), self.noise(3, 3) + [0, 0, 9.81]
        upright = np.r_[self.noise(3, 0.1), 1]
        pipeline.on_imu(t, *self.spoiled(upright, *felt))
        closed = 1.0 * (random.random(len(self.contacts)) > 0.5 * self.wildness)
        pipeline.on_contact_states(t, self.contacts, *self.spoiled(closed, 100 * closed))
        for name in self.contacts:
            pipeline.on_wrench(t, name, *self.spoiled(self.noise(3, 500), self.noise(3, 50)))
        if random.random() < 0.01:
            scale = random.choice([1, 1e6, 1e300])
            pipeline.set_reference(t, "com", Jet(self.noise((3, 3), scale)))
            pipeline.plan_contacts(t, random.random(len(self.contacts)) < 0.7)
        joints = np.clip(self.stance + self.noise(count, 1), limits.lower - 0.1, limits.upper + 0.1)
        fields = self.spoiled(joints, self.noise(count, 4), self.noise(count, 100))
        if random.random() > 0.005:
            pipeline.on_joint_states(t, self.names, *fields, random.choice([t, 0.0, t - 30]))
        return t


def attack(preset, base, contacts, cycles, seed):
    """Counts of the cycles that reached the QP and solved it, and of each kind of fault."""
    overrides = {"estimation.base": base, "estimation.contacts": contacts}
    pipeline, counts = Pipeline.from_file(preset, overrides), Counter()
    adversary, run = Adversary(pipeline, seed), pipeline.controller.run
    limit = pipeline.controller.limits.effort

    def counted():
        solved = run()
        counts.update(["reached the QP", *["solved"] * solved])
        return solved

    pipeline.controller.run = counted
    pipeline.activate(0.0)
    for _ in range(cycles):
        t = adversary.send()
        output = pipeline.cycle(t) if adversary.random.random() < 0.99 else pipeline.tick(t)
        pipeline.prepare()
        if output is not None:
            finite = np.isfinite(output.position).all() and np.isfinite(output.velocity).all()
            counts["unsafe"] += not (finite and (np.abs(output.torque) <= limit).all())
        if pipeline.state == "fault":
            counts["exceptions"] += pipeline.reason.startswith("internal error")
            kind = re.sub(r"'.*?'|-?\b\d[\d.e+]*", "_", pipeline.reason.split(";")[0])
            counts[f"fault: {kind}"] += 1
            adversary.change_scene()
            pipeline.reset(t)
            pipeline.activate(t)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cycles", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    each, total = -(-arguments.cycles // len(SETUPS)), Counter(unsafe=0, exceptions=0)
    for preset, sources in SETUPS:
        counts = attack(preset, *sources, each, arguments.seed)
        print(preset, *sources, f"{counts['reached the QP'] / each:.0%} reached the QP", flush=True)
        total.update(counts)
    for name, count in [("cycles", each * len(SETUPS)), *sorted(total.items(), reverse=True)]:
        print(f"{count:9} {name}")
    too_few = 2 * total["reached the QP"] < each * len(SETUPS)
    return int(too_few or total["unsafe"] > 0 or total["exceptions"] > 0)


if __name__ == "__main__":
    sys.exit(main())
