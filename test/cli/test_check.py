"""`phyz check`, as a user runs it."""

import json

import pytest
from typer.testing import CliRunner

from phyz_ros.cli.main import app
from phyz_ros.offline.preflight import loop
from phyz_ros.params.presets import presets
from phyz_ros.runtime.oracle import Oracle

SLOW = ["--set", "rate=20"]  # a period that a loaded machine also meets


def check(*arguments):
    """The exit status, the JSON, and the text of each check's failures and warnings."""
    run = CliRunner().invoke(app, ["check", *map(str, arguments), "--json"], catch_exceptions=False)
    result = json.loads(run.stdout.splitlines()[-1])
    rows = [row for row in result["checks"] if row["status"] != "ok"]
    return run.exit_code, result, "\n".join(" ".join(row.values()) for row in rows)


def edited(tmp_path, old, new):
    path = tmp_path / "robot.yaml"
    path.write_text(presets()["go2"].read_text().replace(old, new))
    return path


@pytest.mark.parametrize("name", presets())
def test_every_preset_passes_every_check(name):
    status, result, complaints = check(name, *SLOW)
    assert (status, result["ok"]) == (0, True), complaints
    checks = {"parameters", "model", "inertias", "limits", "stance", "cross-check", "cycle time"}
    assert {row["check"] for row in result["checks"]} == checks
    assert 0 < result["crosscheck_error"] < 1e-6
    assert 0 < result["cycle_p50_us"] <= result["cycle_p99_us"]


def test_the_table_shows_text_as_it_was_typed():
    run = CliRunner().invoke(app, ["check", "go2", "--set", "payload.link=[bold]tray"])
    assert run.exit_code == 1
    assert "model       fail    unknown frame '[bold]tray'" in run.stdout


def test_a_file_that_rcl_would_refuse_is_named_with_its_line(tmp_path):
    path = edited(tmp_path, "rate: 1000.0", "payload.com: [0, 0.0, 0.1]")
    line = path.read_text().splitlines().index("    payload.com: [0, 0.0, 0.1]") + 1
    status, result, complaints = check(path)
    assert (status, result["ok"]) == (1, False)
    assert complaints.startswith(f"parameters fail {path}:{line}: payload.com mixes")


def test_an_overlay_is_checked_with_its_base(tmp_path):
    (tmp_path / "load.yaml").write_text("/**:\n  ros__parameters:\n    payload.mass: 400.0\n")
    status, result, complaints = check("go2", tmp_path / "load.yaml", *SLOW)
    assert (status, round(result["mass_kg"])) == (1, 416)
    assert "stance fail needs" in complaints


def test_a_file_that_the_watchdog_cannot_use_is_pointed_out(tmp_path):
    assert "phyz_watchdog would not start" in check(edited(tmp_path, "/**", "phyz_controller"))[2]
    order = "/phyz_watchdog:\n  ros__parameters:\n    actuation.joints: [FL_calf_joint]\n"
    (tmp_path / "order.yaml").write_text(order)
    status, _, complaints = check("go2", tmp_path / "order.yaml", *SLOW)
    assert status == 1
    assert "fail phyz_watchdog would get another actuation.joints" in complaints


@pytest.mark.parametrize("name", ["tasks.base.frame", "inputs.imu_frame"])
def test_an_unknown_frame_fails(name):
    status, _, complaints = check("go2", "--set", f"{name}=bse", "--set", "estimation.base=imu")
    assert status == 1
    assert "controller fail unknown frame 'bse'; did you mean 'base'" in complaints


def test_a_mismatch_with_pinocchio_fails(monkeypatch):
    true = Oracle.delassus
    monkeypatch.setattr(Oracle, "delassus", lambda *arguments: 1.001 * true(*arguments))
    status, _, complaints = check("go2", *SLOW)
    assert status == 1
    assert "cross-check fail the Delassus matrix" in complaints


def test_a_cycle_longer_than_the_period_fails(monkeypatch):
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop, "perf_counter", lambda: 0.002 * next(ticks))
    status, _, complaints = check("go2")
    assert status == 1
    assert "cycle time fail 2000 us" in complaints
