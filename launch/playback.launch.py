"""The controller and its watchdog on a bag's inputs, on loopback in a domain of their own.

This shows the live topics in RViz or PlotJuggler. `phyz replay` gives repeatable torques.
"""

from pathlib import Path, PurePosixPath

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO

from launch import LaunchDescription
from phyz_ros.errors import InputError
from phyz_ros.recording.topics import WATCHDOG, input_topics
from phyz_ros.ros.launching import common_arguments, isolate, launched_params, node


def player(context):
    """It plays the controller's inputs alone: recorded commands would pass for new ones."""
    given, params = context.launch_configurations, launched_params(context)
    bag = Path(given["bag"]).expanduser()
    if not bag.exists():
        raise InputError(f"there is no bag at {bag}")
    topics = [
        str(PurePosixPath("/", given["namespace"], topic.name.replace("~", "phyz_controller")))
        for topic in input_topics(params)
        if topic is not WATCHDOG
    ]
    options = ["--clock", f"{params.rate:g}", "--rate", given["rate"], "--topics", *topics]
    return ExecuteProcess(
        cmd=["ros2", "bag", "play", str(bag), *options], output="screen", on_exit=Shutdown()
    )


def nodes(context):
    values = {"autostart": True, "use_sim_time": True}
    controller = node(context, "phyz_controller", values, on_exit=Shutdown())
    waiting = [player(context)]

    def play_once_configured(event):
        return waiting.pop() if waiting and b"configured" in event.text else None

    return [
        RegisterEventHandler(OnProcessIO(target_action=controller, on_stderr=play_once_configured)),
        node(context, "phyz_watchdog", values),
        controller,
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="The recording."),
            *common_arguments(),
            DeclareLaunchArgument("rate", default_value="1.0", description="Speed of playback."),
            OpaqueFunction(function=isolate),
            OpaqueFunction(function=nodes),
        ]
    )
