"""Starts the engines, and poses them the problem that a parameter file describes."""

import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ET
from dataclasses import asdict
from pathlib import Path

from phyz_ros.model.configured import build_robot, joint_limits, stance_configuration
from phyz_ros.params.loading import load_params
from standing.problem import PEER_TUNING, Problem

HERE = Path(__file__).resolve().parents[1]
PEERS = Path(os.environ.get("PHYZ_PEERS") or HERE.parent / ".peers")


def _remove(parent, *tags):
    for element in [element for element in parent if element.tag in tags]:
        parent.remove(element)


def pose_problem(source, same_qp=False):
    """With `same_qp`, the peers get the file's weights, gains and sole margin too."""
    params = load_params(source)
    robot = build_robot(params)
    tree = ET.fromstring(robot.urdf.text)
    _remove(tree, "mujoco")
    for link in tree.findall("link"):
        _remove(link, "visual", "collision")
    for name, contact in params.contacts.items():
        ET.SubElement(tree, "link", name=f"{name}_contact")
        joint = ET.SubElement(tree, "joint", name=f"{name}_mount", type="fixed")
        ET.SubElement(joint, "parent", link=contact.frame or name)
        ET.SubElement(joint, "child", link=f"{name}_contact")
        ET.SubElement(joint, "origin", xyz=" ".join(map(str, contact.offset)))
    size, tuning = contact.size, PEER_TUNING
    if same_qp:
        size = size and [side - 2 * params.stance.sole_margin for side in size]
        tuning = {
            t.type: (t.weight, getattr(t, "kp", 0.0), getattr(t, "damping", 0.0))
            for t in params.tasks.values()
        }
    return Problem(
        params=str(source),
        urdf=ET.tostring(tree, encoding="unicode"),
        feet=[f"{name}_contact" for name in params.contacts],
        size=size,
        radius=contact.radius,
        q0=stance_configuration(robot, params).tolist(),
        effort=joint_limits(robot, params).effort.tolist(),
        armature=params.robot.armature,
        tuning=tuning,
    )


class Remote:
    """An engine in its own process and environment, since each peer needs its own Pinocchio."""

    def __init__(self, name):
        self.name = name
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        python = Path(sys.executable) if name == "phyz" else PEERS / name / "bin" / "python"
        if not python.exists():
            raise SystemExit(f"{python} is missing: run benchmarks/peers.sh")
        if name != "phyz":
            for variable in "LD_LIBRARY_PATH", "PYTHONPATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE":
                environment.pop(variable, None)
        self.process = subprocess.Popen(
            [python, "-m", "standing.worker", name],
            cwd=HERE,
            env=environment,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def __call__(self, method, **arguments):
        print(json.dumps([method, arguments]), file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            raise SystemExit(f"{self.name} stopped")
        return json.loads(answer)

    def load(self, problem):
        self("load", problem=asdict(problem))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
