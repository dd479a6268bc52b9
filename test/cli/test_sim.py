import json
import os
import subprocess
import sys

import pytest


def phyz(*arguments):
    """The exit status, the JSON object on the last line, and stderr."""
    headless = {k: v for k, v in os.environ.items() if not k.endswith("DISPLAY")}
    command = [sys.executable, "-m", "phyz_ros.cli", *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True, env=headless)
    assert "Traceback" not in result.stderr
    return result.returncode, json.loads(result.stdout.splitlines()[-1]), result.stderr


def test_two_commands_take_a_urdf_to_a_standing_robot(tmp_path):
    urdf = "package://example-robot-data/robots/a1_description/urdf/a1.urdf"
    assert phyz("init", urdf, "-o", tmp_path / "a1.yaml")[0] == 0
    options = ["--scenario", "stand", "--seconds", 1.5, "--payload", 2, "--yaw", 90]
    status, report, _ = phyz("sim", tmp_path / "a1.yaml", *options, "--set", "rate=500")
    assert (status, report["cycles"], report["fell"]) == (0, 750, False)
    assert report["normal_force"] == pytest.approx(9.81 * (13.741 + 2), rel=0.01)


def test_a_fall_is_a_failure_that_keeps_its_figures():
    status, report, errors = phyz("sim", "go2", "--payload", 200, "--set", "safety.max_slip=9")
    assert (status, report["ok"], report["fell"]) == (1, False, True)
    assert "touched the ground" in errors


def test_an_impossible_length_leaves_no_bag_in_the_way_of_the_next_run(tmp_path):
    status, report, _ = phyz("sim", "go2", "--seconds", "nan", "--record", tmp_path / "bag")
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert "a run lasts" in report["error"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["go3"], "did you mean 'go2'"),
        (["go2", "--scenario", "swing"], "unknown scenario"),
        (["go2", "--scenario", "press"], "type: force"),
        (["go2", "--payload", "-1"], "simulation.payload"),
        pytest.param(
            ["go2", "--viewer"],
            "needs a display",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be headless"),
        ),
    ],
)
def test_bad_input_is_one_message(arguments, cause):
    status, report, errors = phyz("sim", *arguments)
    assert status == 1
    assert cause in report["error"]
    assert cause in errors
