"""How soon the safe command comes after the controller is killed or frozen at a random moment.

    python benchmarks/ros_takeover.py [PRESET] [--trials 100]

Trials alternate between SIGKILL and SIGSTOP. A frozen controller is then thawed, and the commands
that are not damping are counted.
"""

import argparse
import json
import os
import signal
import threading
import time

import numpy as np
from ros_rig import Nodes, StillRobot

from phyz_ros.recording import codec
from phyz_ros.recording.topics import EMPTY
from phyz_ros.ros.handover import RESET_TOPIC
from phyz_ros.ros.wire import Outlet

SPEED = 0.01  # rad/s at every joint, so that damping is negative at every joint


def collect(robot, seconds):
    """Each command of the next `seconds`, as (time, torques)."""
    commands = []
    robot.run(seconds, until=commands.extend)
    return [(when, robot.commands.torque(data)) for when, data in commands]


def trial(robot, controller, number, wait):
    """The delay in ms, infinite if nothing came, and the stale commands after a thaw."""
    struck, scheduling = [], (os.sched_getscheduler(0), os.sched_getparam(0))

    def strike():
        os.sched_setscheduler(0, *scheduling)  # or it could be preempted between the next two lines
        struck.append(time.perf_counter())
        controller.send_signal(number)

    threading.Timer(wait, strike).start()  # it fires at any point of the period
    damped = [when for when, torque in collect(robot, wait + 0.5) if (torque < 0).all()]
    controller.send_signal(signal.SIGCONT)
    stale = sum(bool((torque > 0).any()) for _, torque in collect(robot, 0.3))
    return 1e3 * (damped[0] - struck[0]) if damped else np.inf, stale


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="g1")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--priority", type=int, default=40, help="SCHED_FIFO, or 0 for none")
    given = parser.parse_args()
    random, results, early = np.random.default_rng(0), [], 0
    with Nodes(given.preset, {"realtime.priority": given.priority}) as nodes:
        robot = StillRobot(nodes.params)
        robot.move(SPEED)
        reset = Outlet(robot.node, RESET_TOPIC, EMPTY)
        nodes.start("watchdog")
        while len(results) < given.trials:
            controller = nodes.start("controller")
            robot.wait_for_commands(controller)
            number = (signal.SIGKILL, signal.SIGSTOP)[len(results) % 2]
            delay, stale = trial(robot, controller, number, random.uniform(0.2, 0.5))
            if delay < 0:
                early += 1  # something tripped before the signal, so there was nothing to time
            else:
                results.append((delay, stale))
            print(f"{number.name}: {delay:.1f} ms, {stale} stale", flush=True)
            controller.kill()
            robot.run(0.1)
            reset.send(codec.EMPTY)
            robot.run(1.0)
    delays, stale = np.array(results).T
    p50, p99 = np.percentile(delays, [50, 99], method="higher")
    figures = {
        "trials": len(results),
        "never_arrived": int(np.isinf(delays).sum()),
        "p50_ms": p50,
        "p99_ms": p99,
        "max_ms": delays.max(),
        "most_stale_commands": int(stale.max()),
        "trips_before_the_signal": early,
        "sched_fifo": bool(given.priority) and not robot.refused,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
