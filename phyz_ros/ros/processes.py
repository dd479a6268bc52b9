"""The nodes as child processes, on loopback in a domain of their own. This imports no ROS."""

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from phyz_ros.errors import PhyzError
from phyz_ros.params.dump import dump
from phyz_ros.params.schema import Params
from phyz_ros.ros.isolation import isolated

_PR_SET_PDEATHSIG = 1
_EXIT_TIME = 15.0  # s


def start_node(
    name: str, arguments: Iterable[str], environment: Mapping[str, str], **options: Any
) -> "subprocess.Popen[str]":
    """Start `phyz_NAME`. It hears no Ctrl-C of the terminal, and ends if this thread does."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        [sys.executable, "-m", f"phyz_ros.ros.{name}", "--ros-args", *arguments],
        env={"OPENBLAS_NUM_THREADS": "1", **environment},
        text=True,
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        **options,
    )


def end_nodes(processes: Iterable["subprocess.Popen[str]"]) -> None:
    """Ask each to end, in turn, and kill one that does not."""
    for process in processes:
        process.send_signal(signal.SIGTERM)
        process.send_signal(signal.SIGCONT)
        try:
            process.wait(_EXIT_TIME)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def run_simulation(params: Params) -> dict[str, Any]:
    """Run the three nodes for `simulator.seconds`, and give the simulator's figures."""
    running: dict[str, subprocess.Popen[str]] = {}
    with tempfile.TemporaryDirectory(prefix="phyz_") as folder:
        file = Path(folder, "params.yaml")
        file.write_text(dump(params), encoding="utf-8")
        environment = isolated(os.environ) | {"ROS_LOG_DIR": folder}
        environment.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "[{name}] {message}")
        print(f"on loopback, in ROS_DOMAIN_ID {environment['ROS_DOMAIN_ID']}", file=sys.stderr)
        sim_time = str(params.simulator.lockstep).lower()
        arguments = ["--params-file", str(file), "-p", f"use_sim_time:={sim_time}"]
        try:
            for name in ("simulator", "controller", "watchdog"):
                running[name] = start_node(name, arguments, environment, stdout=subprocess.PIPE)
            while not (ended := [name for name in running if running[name].poll() is not None]):
                time.sleep(0.05)
            last = running[ended[0]]
            lines = last.communicate()[0].splitlines()
        finally:
            end_nodes(running.values())
    if ended[0] != "simulator" or not lines or not lines[-1].startswith("{"):
        raise PhyzError(f"phyz_{ended[0]} ended with status {last.returncode}")
    figures: dict[str, Any] = json.loads(lines[-1])
    return figures
