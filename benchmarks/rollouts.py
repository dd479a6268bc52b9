"""What a rollout's gradient costs, in forward rollouts, and how its memory grows.

usage: python benchmarks/rollouts.py

The robot is held in its stance by recorded feedback torques, on all its feet. The peer is the
same backward pass from Python on Pinocchio's ABA derivatives, which has no contacts and no
gradient in the inertias. Then `phyz identify` is timed on noisy 20 s recordings of Go2.
It exits with 1 if a gradient costs more than six forward rollouts, or `identify` takes a minute.
"""

import json
import subprocess
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from timeit import Timer

import numpy as np
import pinocchio as pin
from interleaving import one_core, print_table

from phyz_ros.diff import (
    AdjointRollout,
    CollisionMesh,
    ContactSetup,
    ConvexContactRollout,
    FinalStateObjective,
    GroundContact,
    adjoint_rollout_gradient,
    convex_adjoint_gradient,
    convex_rollout_objective,
    rollout_objective,
)
from phyz_ros.model.configured import build_robot, stance_configuration, support_points
from phyz_ros.params.loading import load_params
from phyz_ros.recording.wiring import record
from phyz_ros.sim.loop import ClosedLoop

MOST_RATIO, LENGTHS = 6, (10, 100, 1000)
LAWS = {
    "penalty": (AdjointRollout, rollout_objective, adjoint_rollout_gradient),
    "impulse": (ConvexContactRollout, convex_rollout_objective, convex_adjoint_gradient),
}
SPEED = FinalStateObjective(lambda q, v: v @ v / 2, lambda q, v: (None, v))


def standing(preset: str, kind: type, steps: int) -> AdjointRollout | ConvexContactRollout:
    """A rollout whose torques are those of a PD law on the stance, found one step at a time."""
    params = load_params(preset)
    robot = build_robot(params)
    stance, rest = stance_configuration(robot, params), np.zeros(robot.nv)
    feet = [
        CollisionMesh(contact.frame or name, support_points(contact), contact.radius)
        for name, contact in params.contacts.items()
    ]
    ground = GroundContact(stiffness=2e3 * robot.mass, damping=30.0)
    rollout = kind(robot, stance, rest, rest[None], contact=ContactSetup(ground, feet))
    controls = np.zeros((steps, robot.nv))
    for torque in controls:
        torque[6:] = 20 * robot.mass * (stance - rollout.q0)[7:] - 4 * rollout.v0[6:]
        rollout.controls = torque[None]
        path = rollout.trajectory()
        rollout.q0, rollout.v0 = path.q[1], path.v[1]
    rollout = replace(rollout, q0=stance, v0=rest, controls=controls)
    assert abs(rollout.trajectory().q[-1, 2] - stance[2]) < 0.01, "the robot fell"
    return rollout


def pinocchio_gradient(rollout: AdjointRollout | ConvexContactRollout, data: pin.Data) -> None:
    """In q0, v0 and the controls, of a robot that falls freely."""
    model, dt, states = rollout.robot.model, rollout.dt, [(rollout.q0, rollout.v0)]
    torque = np.zeros(model.nv)
    for _ in rollout.controls:
        q, v = states[-1]
        v = v + dt * pin.aba(model, data, q, v, torque)
        states.append((pin.integrate(model, q, dt * v), v))
    dq, dv, du = np.zeros(model.nv), states[-1][1], []
    for (q, v), (_, v_next) in zip(states[-2::-1], states[:0:-1], strict=True):
        carry, jacobian = pin.dIntegrate(model, q, dt * v_next)
        by_q, by_v, by_torque = pin.computeABADerivatives(model, data, q, v, torque)
        w = dv + dt * dq @ jacobian
        dq, dv = dq @ carry + dt * w @ by_q, w + dt * w @ by_v
        du.append(dt * w @ by_torque)


def measure(preset: str, law: str, steps: int) -> tuple[float, list]:
    kind, value, gradient = LAWS[law]
    rollout = standing(preset, kind, steps)
    data = rollout.robot.model.createData()
    pairs = (value, SPEED), (gradient, SPEED), (pinocchio_gradient, data)
    # A long rollout is sure to be pre-empted on a busy machine, so this counts processor time.
    timers = [Timer(partial(call, rollout, last), timer=time.thread_time) for call, last in pairs]
    rounds = [[timer.timeit(1) for timer in timers] for _ in range(max(21, 3000 // steps))]
    forward, full, peer = (1e6 * np.median(rounds, axis=0) / steps).tolist()
    tracemalloc.start()
    gradient(rollout, SPEED)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return full / forward, [preset, law, steps, forward, full, full / forward, peer, peak // steps]


def identified(mass: float) -> list:
    """The whole command, as its own process, on a payload that lies off centre."""
    place = [0.08, -0.04, 0.1]
    world = {"simulation.realistic": True, "payload.mass": mass, "payload.com": place}
    with tempfile.TemporaryDirectory() as folder:
        loop = ClosedLoop(load_params("go2", world), "sway")
        with record(loop.feed, f"{folder}/bag"):
            loop.run(20.0)
        command = [sys.executable, "-m", "phyz_ros.cli", "identify"]
        arguments = [f"{folder}/bag", "--params", "go2", "-o", f"{folder}/fit.yaml", "--json"]
        began = time.perf_counter()
        text = subprocess.check_output(command + arguments)
        seconds = time.perf_counter() - began
        found = load_params(["go2", f"{folder}/fit.yaml"])
    offset = 1e3 * float(np.linalg.norm(np.subtract(found.payload.com, place)[:2]))
    return [mass, 100 * abs(json.loads(text)["added_mass_kg"] / mass - 1), offset, seconds]


def main() -> int:
    with one_core():
        found = [measure(p, law, n) for p in ("go2", "g1") for law in LAWS for n in LENGTHS]
    header = ["Robot", "Law", "Steps", "Forward", "Gradient", "Ratio", "Pinocchio", "Bytes a step"]
    print_table("Microseconds a step", header, (row for _, row in found))
    fits = [identified(mass) for mass in (1.0, 2.5, 4.0)]
    header = ["Payload, kg", "Mass error, %", "Horizontal error, mm", "s"]
    print_table("phyz identify", header, fits)
    return int(max(ratio for ratio, _ in found) > MOST_RATIO or max(f[-1] for f in fits) > 60)


if __name__ == "__main__":
    sys.exit(main())
