"""Sway in the free-running simulator, with the default trips, and watch the nodes' memory.

python benchmarks/ros_soak.py [PRESET] [--seconds 600]
"""

import argparse
import json
import re
import sys
import time
from pathlib import Path

from ros_rig import Nodes

START_UP = 5.0  # s of control before memory is first read


def resident_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="g1")
    parser.add_argument("--seconds", type=float, default=600.0)
    parser.add_argument("--priority", type=int, default=40, help="SCHED_FIFO, or 0 for none")
    given = parser.parse_args()
    overrides = {
        "simulator.scenario": "sway",
        "simulator.seconds": given.seconds,
        "realtime.priority": given.priority,
    }
    with Nodes(given.preset, overrides) as nodes:
        watched = {name: nodes.start(name) for name in ("controller", "watchdog")}
        simulator = nodes.start("simulator")
        samples = []
        while simulator.poll() is None:
            samples.append({name: resident_megabytes(node) for name, node in watched.items()})
            time.sleep(1.0)
        figures = json.loads(simulator.communicate()[0].splitlines()[-1])
    settled = samples[-max(round(figures.get("seconds", 0) - START_UP), 1) :]
    for name in watched:
        sizes = [sample[name] for sample in settled]
        figures[f"{name}_mb"], figures[f"{name}_growth_mb"] = max(sizes), max(sizes) - min(sizes)
    print(json.dumps(figures))
    sys.exit(figures["failure"] or None)


if __name__ == "__main__":
    main()
