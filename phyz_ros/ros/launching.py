"""What the launch files share."""

import json
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    SetEnvironmentVariable,
    UnsetEnvironmentVariable,
)
from launch_ros.actions import Node

from phyz_ros.params.loading import load_params
from phyz_ros.params.presets import parameter_file
from phyz_ros.params.schema import Params
from phyz_ros.ros.isolation import isolated

_EXIT_TIME = "130"  # s before launch escalates: past the longest safety.stop_timeout, twice


def common_arguments(params: str | None = None) -> list[DeclareLaunchArgument]:
    """`params` is the default of that argument. Without one it is required."""
    return [
        DeclareLaunchArgument(
            "params", default_value=params, description="A parameter file, or a preset's name."
        ),
        DeclareLaunchArgument(
            "overlay", default_value="", description="A second file, whose values win."
        ),
        DeclareLaunchArgument("namespace", default_value="", description="Of every node."),
    ]


def switch(name: str, default: bool, description: str) -> DeclareLaunchArgument:
    """An argument that is true or false."""
    return DeclareLaunchArgument(
        name, default_value=json.dumps(default), choices=["true", "false"], description=description
    )


def is_on(context: Any, name: str) -> bool:
    return bool(context.launch_configurations[name] == "true")


def _files(context: Any) -> list[str]:
    """A missing file raises. launch would only warn, and start the node without it."""
    given = (context.launch_configurations[name] for name in ("params", "overlay"))
    return [str(parameter_file(source)) for source in given if source]


def launched_params(context: Any) -> Params:
    """The parameters that the controller will read."""
    return load_params(_files(context), {"__ns": context.launch_configurations["namespace"]})


def node(context: Any, name: str, values: dict[str, Any], **options: Any) -> Node:
    """One of this package's nodes, with the files of the arguments and then `values`."""
    arguments = [word for file in _files(context) for word in ("--params-file", file)]
    for key, value in values.items():
        arguments += ["-p", f"{key}:={json.dumps(value)}"]
    return Node(
        package="phyz_ros",
        executable=name,
        namespace=context.launch_configurations["namespace"] or None,
        ros_arguments=arguments,
        additional_env={"OPENBLAS_NUM_THREADS": "1"},
        sigterm_timeout=_EXIT_TIME,
        output="screen",
        **options,
    )


def isolate(context: Any) -> list[Any]:
    """Actions after which no process of this launch can reach a robot."""
    before = dict(context.environment)
    after = isolated(before)
    return [
        *(UnsetEnvironmentVariable(name) for name in before if name not in after),
        *(SetEnvironmentVariable(n, text) for n, text in after.items() if before.get(n) != text),
        LogInfo(msg=f"on loopback, in ROS_DOMAIN_ID {after['ROS_DOMAIN_ID']}"),
    ]
