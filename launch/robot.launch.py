"""The controller and its watchdog, for a real robot whose drivers run already.

Neither node's exit ends the launch: the watchdog must outlive the controller.
"""

from launch.actions import OpaqueFunction

from launch import LaunchDescription
from phyz_ros.ros.launching import common_arguments, is_on, node, switch


def nodes(context):
    values = {name: is_on(context, name) for name in ("autostart", "use_sim_time")}
    return [node(context, "phyz_watchdog", values), node(context, "phyz_controller", values)]


def generate_launch_description():
    return LaunchDescription(
        [
            *common_arguments(),
            switch("autostart", False, "Configure, and activate once the inputs are complete."),
            switch("use_sim_time", False, "Take the time from /clock, as with Gazebo."),
            OpaqueFunction(function=nodes),
        ]
    )
