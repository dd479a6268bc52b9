"""`phyz init`, then stand and sway, on every quadruped and humanoid at hand.

usage: python benchmarks/robots.py [WORD ...]   (only URDFs whose path holds one of the words)

The robots are those of example-robot-data, and Atlas and Spot if PHYZ_TEST_DATA names a folder
that has them. The file that `init` writes is not edited. It exits with 1 if a robot that `init`
accepted falls or faults.
"""

import os
import sys
import tempfile
import time
from math import inf
from pathlib import Path

from phyz_ros.errors import PhyzError
from phyz_ros.model.packages import locate
from phyz_ros.offline.init.guess import draft_parameters
from phyz_ros.offline.init.options import Options
from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop

TRACKS_MM = 2
FAMILIES = (
    "a1 alex alexander anymal_b_simple anymal_c_simple b1 bolt centauro g1 go1 go2 human hyq icub "
    "laikago quadruped romeo simple_humanoid solo talos"
)


def urdfs() -> list[tuple[str, Path]]:
    """Each URDF with its family. Those of one family are variants of one robot."""
    root = locate("package://example-robot-data/robots")
    found = [
        (family, path)
        for family in FAMILIES.split()
        for path in sorted(root.glob(f"{family}_d*/*/*.urdf"))
    ]
    if data := os.environ.get("PHYZ_TEST_DATA"):
        found += [(n, p) for n in ("atlas", "spot") for p in Path(data).glob(f"urdf/{n}/*.urdf")]
    return found


def try_robot(urdf: Path, folder: Path) -> tuple[float, str]:
    """Its worse error in mm, infinite after a fall or a fault, and its cells of the table."""
    began, file = time.perf_counter(), folder / "robot.yaml"
    draft = draft_parameters(str(urdf), Options(), {})
    draft.write(file, force=True)
    cells, errors = [f"{time.perf_counter() - began:.1f}", str(len(draft.warnings))], []
    for scenario in ("stand", "sway"):
        loop = ClosedLoop(load_params(file), scenario)
        figures = loop.run()
        cells.append(loop.failure or f"{figures['com_rms_mm']:.2f}")
        errors.append(inf if loop.failure else figures["com_rms_mm"])
    return max(errors), " | ".join(cells)


def main(words: list[str]) -> int:
    print("| Robot | URDF | init, s | Guesses to check | Stand, mm RMS | Sway, mm RMS |")
    print("|---|---|---|---|---|---|")
    standing, refusals, failures = set(), [], 0
    for family, urdf in urdfs():
        if words and not any(word in f"{family}/{urdf.name}" for word in words):
            continue
        try:
            with tempfile.TemporaryDirectory() as folder:
                error, cells = try_robot(urdf, Path(folder))
        except PhyzError as refusal:
            refusals.append(f"- {urdf.name}: {refusal}")
            continue
        print(f"| {family} | {urdf.name} | {cells} |", flush=True)
        standing |= {family} if error < TRACKS_MM else set()
        failures += error == inf
    print(f"\n{len(standing)} distinct robots track within {TRACKS_MM} mm; {failures} files fail.")
    if not os.environ.get("PHYZ_TEST_DATA"):
        print("Atlas and Spot are skipped: PHYZ_TEST_DATA does not name the folder of their URDFs.")
    print("\nRefused:\n")
    print("\n".join(refusals))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
