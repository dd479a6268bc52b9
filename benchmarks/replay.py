"""How fast `phyz replay` is, and in how much memory, on a bag and on one a tenth as long.

    python benchmarks/replay.py [--seconds 600] [--robots go2 g1] [--keep FOLDER]

Each bag is a real `phyz sim` recording of a sway at 1 kHz, with every sensor and a reference in
every cycle. The replay is the whole command on one core: start-up, reading, the bag and the report.
Making the ten-minute bags takes far longer than replaying them, so `--keep` uses them again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PHYZ = [sys.executable, "-m", "phyz_ros.cli"]


def recording(folder: Path, robot: str, seconds: float) -> Path:
    bag = folder / f"{robot}_{seconds:g}"
    if not (bag / "report.html").exists():
        options = ["--scenario", "sway", "--seconds", str(seconds), "--record", str(bag)]
        subprocess.run([*PHYZ, "sim", robot, *options], check=True, stdout=subprocess.DEVNULL)
    return bag


def measure(bag: Path) -> dict[str, float]:
    core = {max(os.sched_getaffinity(0))}
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.Popen(
            [*PHYZ, "replay", str(bag), "-o", folder, "--json"],
            stdout=subprocess.PIPE,
            preexec_fn=lambda: os.sched_setaffinity(0, core),
        )
        figures = json.loads(process.stdout.read().splitlines()[-1])
        usage = os.wait4(process.pid, 0)[2]
        wall = time.perf_counter() - began
        if not (figures["ok"] and figures["identical"]):
            sys.exit(f"{bag} did not replay to its own torques: {figures}")
        page = Path(figures["report"]).stat().st_size / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    return {"wall": wall, "cpu": cpu, "memory": usage.ru_maxrss / 1024, "page": page}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=600.0)
    parser.add_argument("--robots", nargs="+", default=["go2", "g1"])
    parser.add_argument("--keep", type=Path, help="a folder in which the bags are kept")
    arguments = parser.parse_args()
    print("robot  bag s  wall s  x real time  CPU s  x by CPU  peak MB  report MB")
    with tempfile.TemporaryDirectory() as scratch:
        for robot in arguments.robots:
            results = []
            for seconds in (arguments.seconds / 10, arguments.seconds):
                found = measure(recording(arguments.keep or Path(scratch), robot, seconds))
                results.append(found)
                print(
                    f"{robot:5} {seconds:6g} {found['wall']:7.1f} {seconds / found['wall']:12.1f}"
                    f" {found['cpu']:6.1f} {seconds / found['cpu']:9.1f} {found['memory']:8.0f}"
                    f" {found['page']:10.1f}",
                    flush=True,
                )
            cpu, memory = (results[1][name] / results[0][name] for name in ("cpu", "memory"))
            print(f"{robot:5} ten times the length: {cpu:.1f}x the time, {memory:.2f}x the memory")


if __name__ == "__main__":
    main()
