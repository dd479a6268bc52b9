"""`phyz replay`, and recording and comparing with `phyz sim`, as a user runs them."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from html import unescape

import numpy as np
import outside_bags as outside
import pytest
from outside_bags import COMMANDS, torques

from phyz_ros.model.packages import locate
from phyz_ros.params.dump import dump_values
from phyz_ros.params.presets import parameter_file

PHYZ = [sys.executable, "-m", "phyz_ros.cli"]
EXTRAS = ["mujoco", "rclpy", "casadi", "distributed", "dask"]
SWEEP = ["--sweep", "tasks.com.kp=20,50"]
TIMINGS = ("cycle_us", "cycle_p50_us", "cycle_p99_us", "real_time_factor")


def phyz(*arguments, without=(), folder=None):
    """The exit status, and the JSON object on the last line."""
    code = f"import sys; sys.modules.update(dict.fromkeys({list(without)}))\n"
    code += "from phyz_ros.cli.main import main; main()"
    command = [sys.executable, "-c", code, *map(str, arguments), "--json"]
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    result = subprocess.run(
        command, capture_output=True, text=True, cwd=folder, env=os.environ | paths
    )
    assert "Traceback" not in result.stderr
    return result.returncode, json.loads(result.stdout.splitlines()[-1])


def repeatable(report):
    return [{k: v for k, v in run.items() if k not in TIMINGS} for run in report["runs"]]


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "walk"
    status, report = phyz("sim", "go2", "--scenario", "sway", "--seconds", 0.5, "--record", path)
    assert (status, report["cycles"], report["report"]) == (0, 500, str(path / "report.html"))
    return path


def test_a_recording_replays_with_no_extra_installed_and_is_never_overwritten(bag, tmp_path):
    status, report = phyz("replay", bag, "-o", tmp_path / "out", without=EXTRAS)
    assert (status, report["cycles"], report["identical"]) == (0, 500, True)
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["bag", "report.html"]

    before = {file: file.read_bytes() for file in bag.iterdir()}
    for arguments in (["replay", bag, "-o", bag], ["sim", "go2", "--record", bag]):
        status, report = phyz(*arguments)
        assert status == 1
        assert "never overwritten" in report["error"]
    assert {file: file.read_bytes() for file in bag.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--remap", "odom"], "INPUT:=TOPIC"),
        (["--remap", "odom:=/vicon"], "has no /vicon"),
        (["--start", "nan"], "nothing lies"),
        (["--scheduler", "tcp://127.0.0.1:1"], "phyz_ros[cluster]"),
    ],
)
def test_bad_input_is_one_message_and_leaves_no_folder(bag, tmp_path, options, cause):
    status, report = phyz("replay", bag, "-o", tmp_path / "out", *options, without=EXTRAS)
    assert status == 1
    assert cause in report["error"]
    assert not (tmp_path / "out").exists()


def test_a_sweep_over_two_bags_goes_on_past_one_that_is_refused(bag, tmp_path):
    outside.write(tmp_path / "chat", [("/chat", 1, outside.make("std_msgs/String", "hello"))])
    status, report = phyz(
        "replay", bag, "chat", "--params", "go2", *SWEEP, "-o", "out", folder=tmp_path
    )
    assert status == 1
    assert [run.get("identical") for run in report["runs"]] == [False, True, None, None]
    assert "/chat" in report["runs"][3]["error"]
    assert np.array_equal(torques(tmp_path / "out/run_2/bag"), torques(bag, COMMANDS))


def test_a_sweep_gives_the_same_results_on_a_dask_cluster(bag, tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is not installed")
    local = phyz("replay", bag, *SWEEP, "-o", tmp_path / "local")[1]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        address = cluster.scheduler_address
        status, remote = phyz(
            "replay", bag, *SWEEP, "-o", tmp_path / "dask", "--scheduler", address
        )
        assert cluster.scheduler.n_tasks >= 2
    assert (status, repeatable(remote)) == (0, repeatable(local))
    for run in ("run_1", "run_2"):
        here, there = (tmp_path / name / run / "bag/bag_0.mcap" for name in ("local", "dask"))
        assert here.read_bytes() == there.read_bytes()


def test_a_simulated_comparison_closes_the_loop_under_an_overlay(tmp_path):
    (tmp_path / "load.yaml").write_text(dump_values({"simulation.payload": 3.0}))
    (tmp_path / "slow.yaml").write_text(dump_values({"rate": 500.0}))
    options = ["--params", "go2+slow.yaml", "--overlay", "load.yaml", "--seconds", 1, "-o", "out"]
    status, report = phyz("sim", "go2", *options, folder=tmp_path)
    assert (status, [run["cycles"] for run in report["runs"]]) == (0, [1000, 500])
    for run in report["runs"]:
        assert run["normal_force"] == pytest.approx(157.8 + 3 * 9.81, rel=0.03)
    assert len(torques(tmp_path / "out/run_2/recording", COMMANDS)) == 500
    assert "go2+slow.yaml" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_recording_is_a_whole_bag(tmp_path, number):
    command = [*PHYZ, "sim", "go2", "--seconds", "600", "--record", str(tmp_path / "bag")]
    file = tmp_path / "bag/bag_0.mcap"
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (file.exists() and file.stat().st_size > 100_000):
            time.sleep(0.02)
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert len(torques(tmp_path / "bag", COMMANDS)) > 100


MARKUP = "=1+<img src=x onerror=document['title']='run'></script><b>%{x}"


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    """A comparison in which a joint, a topic and a bag all have markup and a formula as names."""
    folder = tmp_path_factory.mktemp("names")
    urdf = locate("package://example-robot-data/robots/go2_description/urdf/go2.urdf").read_text()
    (folder / "go2.urdf").write_text(urdf.replace("FL_hip_joint", MARKUP.replace("<", "&lt;")))
    text = parameter_file("go2").read_text().replace("FL_hip_joint", json.dumps(MARKUP))
    (folder / "go2.yaml").write_text(text)
    own = ["--set", "robot.urdf=go2.urdf"]
    assert (
        phyz("sim", "go2.yaml", *own, "--seconds", 0.1, "--record", "=2+<i>", folder=folder)[0] == 0
    )
    outside.write(folder / "other", [(MARKUP, 1, outside.make("std_msgs/String", ""))])
    options = ["--params", "go2.yaml", *own, "--csv", "-o", "out"]
    assert phyz("replay", "=2+<i>", "other", *options, folder=folder)[1]["cycles"] == 100
    return folder / "out"


def test_a_formula_stays_text_in_the_tables(hostile):
    cells = []
    for name in ("summary.csv", "run_1/cycles.csv"):
        with open(hostile / name, newline="") as file:
            cells += [cell for row in csv.reader(file) for cell in row]
    assert f"torque.{MARKUP}" in cells
    assert any("=2+<i>" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_markup_stays_text_in_the_report(hostile):
    page = (hostile / "report.html").read_text()
    assert MARKUP in unescape(page)
    assert "<img src=x" not in page
    assert "=2+<i>" not in page


def test_a_browser_draws_the_report_and_shows_markup_as_text(hostile, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    quiet = "gpu quic background-networking component-update sync"
    options = ["--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet.split())]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    options += [f"--user-data-dir={tmp_path}", "--virtual-time-budget=5000", "--dump-dom"]
    command = [browser, *options, (hostile / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=300).stdout
    charts = page[page.index("<main") : page.index("</main>")]
    assert "<title>Replay of 2 bags</title>" in page
    assert charts.count("js-plotly-plot") >= 10
    assert f">{MARKUP.replace('<', '&lt;').replace('>', '&gt;')}</text>" in charts
