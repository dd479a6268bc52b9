import json
import subprocess
import sys

import pytest
import typer

from phyz_ros.cli import nodes
from phyz_ros.cli.shared import extra, finish, overrides
from phyz_ros.errors import PhyzError


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "phyz_ros.cli", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "Usage: phyz" in result.stdout
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "pinocchio", "mujoco", "pydantic", "rclpy"}


def test_set_gives_typed_values():
    typed = overrides(["a.b=1e-3", "c=[1.0, 2.0]", "d=true", "e=x=y"])
    assert typed == {"a.b": 0.001, "c": [1.0, 2.0], "d": True, "e": "x=y"}


@pytest.mark.parametrize("assignment", ["rate", "=3", "rate=[1"])
def test_a_malformed_set_is_refused(assignment):
    with pytest.raises(PhyzError):
        overrides([assignment])


def test_a_failure_keeps_its_figures_in_strict_json(capsys):
    with pytest.raises(typer.Exit) as stop:
        finish({"cycles": 3, "rms": float("nan")}, as_json=True, failure="it fell")
    assert stop.value.exit_code == 1
    expected = {"ok": False, "error": "it fell", "cycles": 3, "rms": None}
    assert json.loads(capsys.readouterr().out) == expected


def test_a_missing_dependency_names_its_extra():
    with pytest.raises(PhyzError, match=r"phyz_ros\[sim\]"), extra("sim"):
        __import__("a_module_that_is_not_installed")


@pytest.mark.parametrize("node", [nodes.controller, nodes.watchdog, nodes.simulator])
def test_a_node_without_ros_says_where_to_get_it(node, monkeypatch):
    monkeypatch.setitem(sys.modules, "rclpy", None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with pytest.raises(SystemExit, match=r"source your ROS 2 distribution or.*phyz_ros\[ros\]"):
        node()
