"""Real ROS processes, on loopback in a domain of their own, and each test in its own namespace."""

import os
import uuid
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest

import phyz_ros
from phyz_ros.params.dump import dump_values
from phyz_ros.params.presets import parameter_file
from phyz_ros.ros.isolation import isolated
from phyz_ros.ros.processes import end_nodes, start_node


@pytest.fixture(scope="session")
def private_environment(tmp_path_factory):
    if not find_spec("rclpy"):
        pytest.skip("ROS 2 is not installed")
    paths = [str(Path(phyz_ros.__file__).parents[1]), os.environ.get("PYTHONPATH")]
    return isolated(os.environ) | {
        "ROS_LOG_DIR": str(tmp_path_factory.mktemp("ros_log")),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
    }


@pytest.fixture
def private_ros(private_environment):
    with mock.patch.dict(os.environ, private_environment, clear=True):
        yield f"/robot_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def probe(private_ros):
    from ros_probes import Probe

    probe = Probe(private_ros)
    yield probe
    probe.close()


@pytest.fixture
def start(private_ros, tmp_path):
    """`start(name, values)` runs a node on the go2 preset. `.log()` is what it has printed."""
    from ros_probes import LENIENT

    processes = []

    def start(name, values=None, file=None, arguments=()):
        overlay, log = (tmp_path / f"{len(processes)}.{kind}" for kind in ("yaml", "log"))
        overlay.write_text(dump_values(LENIENT | (values or {})))
        files = ["--params-file", str(file or parameter_file("go2")), "--params-file", str(overlay)]
        with log.open("w") as output:
            words = [*files, "-r", f"__ns:={private_ros}", *arguments]
            process = start_node(name, words, os.environ, stdout=output, stderr=output)
        process.log = log.read_text
        processes.append(process)
        return process

    yield start
    end_nodes(processes)
    for process in processes:
        print(process.log())
        assert "Traceback" not in process.log()
