"""What the launch tests share."""

import os
import tempfile
import unittest
from pathlib import Path

import launch_testing.actions
import pytest
from ament_index_python.packages import get_packages_with_prefixes
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from ros_probes import Probe

from launch import LaunchDescription
from phyz_ros.params.dump import dump_values

PREFIX = get_packages_with_prefixes().get("phyz_ros") if os.getenv("AMENT_PREFIX_PATH") else None
needs_install = pytest.mark.skipif(not PREFIX, reason="launch needs a colcon install: colcon test")
_folder = tempfile.TemporaryDirectory(prefix="phyz_")
SCRATCH = Path(_folder.name)


def describe(name, values, before=(), **arguments):
    """The installed launch file on the go2 preset, with `values` as its overlay."""
    overlay = SCRATCH / f"{name}.yaml"
    overlay.write_text(dump_values(values))
    source = PythonLaunchDescriptionSource(f"{PREFIX}/share/phyz_ros/launch/{name}.launch.py")
    arguments = {"params": "go2", "overlay": str(overlay), **arguments}
    included = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return LaunchDescription([*before, included, launch_testing.actions.ReadyToTest()])


def open_probe(case: unittest.TestCase, namespace=""):
    """A probe in the domain of the launch, which has changed this process's environment."""
    assert os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert int(os.environ["ROS_DOMAIN_ID"]) > 101
    probe = Probe(namespace)
    case.addCleanup(probe.close)
    return probe
