"""Our reading of parameter files, against that of a real rclpy node."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from phyz_ros.errors import ParameterError
from phyz_ros.params.dump import dump
from phyz_ros.params.flat import unflatten
from phyz_ros.params.loading import load_params, load_settings
from phyz_ros.params.presets import presets

pytestmark = pytest.mark.skipif(not find_spec("rclpy"), reason="needs rclpy")

NODE = """
import json, sys, rclpy
rclpy.init(args=[])
results = []
for files in json.load(sys.stdin):
    arguments = ["--ros-args", *(word for file in files for word in ("--params-file", file))]
    try:
        node = rclpy.create_node("phyz_controller", namespace="/robot", cli_args=arguments,
                                 start_parameter_services=False, enable_rosout=False)
    except Exception:
        results.append(None)
        continue
    results.append({name: one.value for name, one in node._parameter_overrides.items()})
    node.destroy_node()
print(json.dumps(results))
"""
SCALARS = """100 1e-3 1.0e-3 1E3 .5 5. +5 -0 010 08 0x1F 0b11 1_000 1,5 1e 1e999 1e-320 0e0 .inf
    -.Inf .NaN nan Infinity 9223372036854775807 9223372036854775808 y N yes On OFF True tRue ~ null
    '1' "y" '' 12:30 2024-01-02 [1,2] [a,'1'] [y,n] [1e-3,2.]"""
REFUSED = ["[1, 2.0]", "[x, y, z]", "", "[[1], [2]]", "&a 1\n    b: *a", "{}\n    b: 1", "[1"]
KEYS = ["/**", "/*/*", "/robot/*", "/**/phyz_controller", "robot/phyz_controller", "/robot/**"]
KEYS += ["/*", "/robot/*/*", "/other/**", "/robot/phyz_watchdog"]


def block(key, value):
    return f"{key}:\n  ros__parameters:\n    a: {value}\n"


@pytest.fixture
def both(tmp_path):
    """For each list of file texts: what rcl gives a node, and what we do. None is a refusal."""

    def ours(files):
        try:
            settings = load_settings(files, node="/robot/phyz_controller")
        except ParameterError:
            return None
        return {name: setting.value for name, setting in settings.items()}

    def both(cases):
        files = [[f"{tmp_path}/{i}_{j}.yaml" for j in range(len(c))] for i, c in enumerate(cases)]
        for names, texts in zip(files, cases, strict=True):
            for name, text in zip(names, texts, strict=True):
                (tmp_path / name).write_bytes(text.encode())
        alone = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
        alone |= {"ROS_DOMAIN_ID": "91", "ROS_STATIC_PEERS": ""}
        run = subprocess.run(
            [sys.executable, "-c", NODE],
            input=json.dumps(files),
            env=os.environ | alone,
            capture_output=True,
            text=True,
            check=True,
        )
        return json.loads(run.stdout.splitlines()[-1]), [ours(names) for names in files]

    return both


def test_scalars_get_the_same_type_and_value(both):
    cases = [[block("/**", text)] for text in [*SCALARS.split(), "!!str 1"]]
    theirs, ours = both([*cases, ["\ufeff" + block("/**", "1e-3").replace("\n", "\r\n")]])
    assert None not in theirs
    assert list(map(repr, ours)) == list(map(repr, theirs))


def test_what_rcl_refuses_is_refused(both):
    cases = [[block("/**", text)] for text in REFUSED] + [[block("phyz_*", 1)], ["a: 1"]]
    theirs, ours = both(cases)
    assert theirs == ours == [None] * len(cases)


def test_node_keys_and_layers_apply_in_the_same_order(both):
    named = "/robot/phyz_controller"
    cases = [[block("/**/*", 1) + block(key, 2)] for key in KEYS]
    cases += [[block(named, 1) + block("/**", 2)], [block(named, 1), block("/**", 2)]]
    cases += [[block("/**", 1) + block(named, 2), block("/**", 3)]]
    cases += [["robot:\n  phyz_controller:\n    ros__parameters:\n      a.b: {c: 1, d.e: 2}"]]
    theirs, ours = both(cases)
    assert None not in theirs
    assert ours == theirs


def test_presets_and_dumps_mean_the_same_to_rcl(both):
    odd = ["arm.1", "y", "1e3", "ns::knee", "left leg"]
    tuned = {f"joints.{name}.stance": 1e-9 for name in odd} | {"robot.passive_joints": odd}
    expected = [*map(load_params, presets()), load_params("g1", tuned | {"tasks.com.axes": "y"})]
    texts = [*(path.read_text() for path in presets().values()), dump(expected[-1])]
    theirs, _ = both([[text] for text in texts])
    assert [unflatten(values) for values in theirs] == expected
