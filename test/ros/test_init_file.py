"""The file that `phyz init` writes, given unedited to the nodes and so to rcl."""

import json
import subprocess
import sys

from made_up_robots import crawler


def test_the_nodes_sway_a_new_robot_on_it(private_ros, tmp_path):
    urdf, params = tmp_path / "robot.urdf", tmp_path / "robot.yaml"
    urdf.write_text(crawler(effort=1000).replace('"to_n3"', '"no"').replace('"n6"', '"left/1"'))
    for command in (["init", urdf, "-o", params], ["demo", params, "--seconds", "2"]):
        words = [sys.executable, "-m", "phyz_ros.cli", *command, "--json"]
        done = subprocess.run(words, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
    figures = json.loads(done.stdout.splitlines()[-1])
    assert (figures["cycles"], figures["fell"]) == (2000, False)
    assert figures["com_rms_mm"] < 2
