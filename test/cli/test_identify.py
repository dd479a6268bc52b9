import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from identify_runs import recorded

from phyz_ros.params.dump import dump
from phyz_ros.params.loading import load_params
from phyz_ros.recording.wiring import record
from phyz_ros.sim.loop import ClosedLoop


def identify(folder, *arguments):
    command = [sys.executable, "-m", "phyz_ros.cli", "identify", *map(str, arguments)]
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    result = subprocess.run(command, capture_output=True, text=True, cwd=folder, env=environment)
    assert "Traceback" not in result.stderr
    return result


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("bags") / "sway", 4, {"simulation.payload": 2.5})


def test_it_writes_an_overlay_beside_any_earlier_one(bag, tmp_path):
    (tmp_path / "identified.yaml").write_text("mine")
    report = json.loads(identify(tmp_path, bag, "--params", "go2", "--json").stdout)
    assert report["added_mass_kg"] == pytest.approx(2.5, rel=0.03)
    assert report["error_after"] < report["error_before"]
    assert load_params(["go2", tmp_path / report["wrote"]]).payload.mass == report["added_mass_kg"]
    assert (tmp_path / "identified.yaml").read_text() == "mine"


def test_an_output_that_exists_is_refused(bag, tmp_path):
    (tmp_path / "fit.yaml").write_text("mine")
    result = identify(tmp_path, bag, "--params", "go2", "-o", "fit.yaml")
    assert (result.returncode, (tmp_path / "fit.yaml").read_text()) == (1, "mine")
    assert "never overwritten" in result.stderr


def test_a_value_that_would_hide_the_overlays_is_named(bag, tmp_path):
    own = "phyz_controller: {ros__parameters: {payload: {mass: 1.0}}}\n"
    (tmp_path / "robot.yaml").write_text(dump(load_params("go2")) + own)
    result = identify(tmp_path, bag, "--params", "robot.yaml")
    assert "sets payload.mass under a node's own key" in result.stderr


@pytest.mark.parametrize("limp", [True, False])
def test_a_robot_that_lies_or_is_braked_still_is_not_determined(tmp_path, limp):
    world = {"simulation.realistic": True, "simulation.payload": 2.0}
    loop = ClosedLoop(load_params("go2", world))
    simulator, sender = loop.simulator, loop._sender
    if limp:
        for _ in range(4000):
            simulator.command(-0.5 * np.clip(simulator.v[6:], -20, 20))
            simulator.step()
        assert "touched the ground" in simulator.fall
    with record(loop.feed, tmp_path / "bag"):
        for _ in range(4000):
            time = round(simulator.t * 1e9)
            sender.answer(time, sender.encode(time, simulator.measure()))
            simulator.step()
    assert "added_mass_kg" in (text := identify(tmp_path, "bag", "--params", "go2").stdout)
    assert all(line.endswith("not determined") for line in text.splitlines())
    report = json.loads(identify(tmp_path, "bag", "--params", "go2", "--json").stdout)
    assert (report["status"], report["added_mass_kg"]) == ("not determined", None)
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]
