"""How soon `phyz --help` answers and the controller gives its first torque, and in what memory.

    python benchmarks/startup.py [PRESET]

The controller and its watchdog are launched at a robot that is already publishing: once with an
empty cache, and then with the cache that this leaves. Memory is locked, as it is by default.
It exits with 1 if a figure is past its limit.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

from interleaving import print_table
from ros_rig import Nodes, StillRobot

HELP_RUNS, WARM_RUNS = 9, 3
# A stall is not to end the run, and start-up has no use for a priority.
SETTINGS = {
    "realtime.priority": 0,
    "watchdog.timeout": 1.0,
    "inputs.joint_timeout": 1.0,
    "inputs.timeout": 1.0,
}


class Start(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    locked: bool


def help_times():
    """Wall and CPU seconds. It runs the installed command, which is what users type."""
    command = [Path(sys.executable).with_name("phyz"), "--help"]
    began = perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("phyz --help failed")
    return perf_counter() - began, usage.ru_utime + usage.ru_stime


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(process, field):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", status)[1]) * 1024 / 1e6


def start(nodes, robot):
    began = perf_counter()
    controller, watchdog = nodes.start("controller"), nodes.start("watchdog")
    robot.wait_for_commands(controller)
    wall, cpu = perf_counter() - began, cpu_seconds(controller)
    robot.run(2.0)
    if robot.state != "active":
        raise SystemExit(f"the controller did not stay active: {robot.state}")
    result = Start(wall, cpu, megabytes(controller, "VmHWM"), megabytes(controller, "VmLck") > 0)
    for process in controller, watchdog:
        process.terminate()
        while process.poll() is None:
            robot.run(0.1)
    robot.run(0.5)  # their last commands are not the next start's first
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="g1")
    given = parser.parse_args()
    helps = [help_times() for _ in range(HELP_RUNS)]
    with Nodes(given.preset, SETTINGS) as nodes, tempfile.TemporaryDirectory() as cache:
        robot = StillRobot(nodes.params)
        os.environ["PHYZ_CACHE"] = cache
        cold = start(nodes, robot)
        warm = [start(nodes, robot) for _ in range(WARM_RUNS)]
    figures = [
        ("`phyz --help`, s", *map(median, zip(*helps, strict=True)), 0.3),
        ("First torque, warm, s", median(s.wall for s in warm), median(s.cpu for s in warm), 5),
        ("First torque, empty cache, s", cold.wall, cold.cpu, 120),
        ("Peak memory, warm, MB", max(s.peak_mb for s in warm), None, 500),
        ("Peak memory, empty cache, MB", cold.peak_mb, None, 500),
    ]
    rows = [
        [name, f"{value:.3g}", "" if cpu is None else f"{cpu:.3g}", limit]
        for name, value, cpu, limit in figures
    ]
    title = f"Start-up of {given.preset}, memory {'locked' if cold.locked else 'not locked'}"
    print_table(title, ["Figure", "Measured", "CPU seconds", "Limit"], rows)
    return int(any(value > limit for _, value, _, limit in figures))


if __name__ == "__main__":
    sys.exit(main())
