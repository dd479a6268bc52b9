"""The controller and its watchdog on a MuJoCo robot, on loopback in a domain of their own."""

from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown

from launch import LaunchDescription
from phyz_ros.ros.launching import common_arguments, is_on, isolate, node, switch


def nodes(context):
    given, lockstep = context.launch_configurations, is_on(context, "lockstep")
    values = {
        "autostart": is_on(context, "autostart"),
        "use_sim_time": lockstep,
        "simulator.lockstep": lockstep,
        "simulator.scenario": given["scenario"],
    }
    if given["seconds"]:
        values["simulator.seconds"] = float(given["seconds"])
    return [
        node(context, "phyz_simulator", values, on_exit=Shutdown()),
        node(context, "phyz_watchdog", values),
        node(context, "phyz_controller", values),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            *common_arguments(params="g1"),
            DeclareLaunchArgument(
                "scenario", default_value="sway,lift", description="Scenarios, played in turn."
            ),
            DeclareLaunchArgument(
                "seconds", default_value="", description="End after this simulated time."
            ),
            switch("lockstep", True, "The simulator waits for each command."),
            switch("autostart", True, "Configure, and activate once the inputs are complete."),
            OpaqueFunction(function=isolate),
            OpaqueFunction(function=nodes),
        ]
    )
