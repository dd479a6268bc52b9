"""What the three executables share: start-up, signals, parameters and the way out."""

import argparse
import logging
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from phyz_ros.errors import ParameterError, PhyzError
from phyz_ros.params.flat import unflatten
from phyz_ros.params.loading import load_settings, ros_arguments
from phyz_ros.params.schema import Params
from phyz_ros.recording.codec import decode_string
from phyz_ros.recording.topics import STRING
from phyz_ros.ros.transport import shares_memory, udp_only
from phyz_ros.ros.wire import LATCHED, Inbox, Outlet, RclError

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
MILLISECOND = 10**6
IDLE_WAIT = 20 * MILLISECOND  # no signal ends a wait, so none is longer than this


class Stop:
    """Notes Ctrl-C, SIGTERM and a closed terminal. A second signal changes nothing.

    rclpy's own handler would close the context before the last command could be sent.
    """

    def __init__(self) -> None:
        self.asked = False
        for number in _SIGNALS:
            signal.signal(number, self._ask)

    def _ask(self, *_: Any) -> None:
        self.asked = True


def run(name: str, body: Callable[[Stop], int]) -> NoReturn:
    """Run an executable. What a user can mend is one message and exit status 1."""
    logging.basicConfig(format=f"[{name}] %(message)s")
    logging.getLogger("phyz_ros.compiled").setLevel(logging.INFO)
    stop = Stop()
    folder = tempfile.TemporaryDirectory(prefix="phyz_")
    if rclpy.get_rmw_implementation_identifier().startswith("rmw_fastrtps"):
        os.environ.update(udp_only(os.environ, Path(folder.name, "fastdds.xml")))
    try:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except (RclError, RuntimeError) as error:
            load_settings(*ros_arguments(sys.argv, f"/{name}"), node=name)  # it says more
            raise ParameterError(f"ROS refuses the command line: {error}") from None
        status = body(stop)
    except PhyzError as error:
        print(f"[{name}] error: {error}", file=sys.stderr)
        status = 1
    except InterruptedError:
        status = 0
    finally:
        for number in _SIGNALS:  # Python drops its handlers on the way out
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
        folder.cleanup()
    sys.exit(status)


def plain_node(name: str, namespace: str | None = None) -> Node:
    """A node with no services. Given a `namespace`, it takes nothing from the command line."""
    return Node(
        name,
        namespace=namespace,
        use_global_arguments=namespace is None,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
    )


def node_params(node: Node, stop: Stop) -> Params:
    """The parameters of the command line, read as the offline tools read them.

    Without `robot.urdf`, this waits for the model on the topic `robot_description`.
    """
    if shares_memory():
        node.get_logger().warning(
            "your Fast DDS settings use shared memory, through which a frozen process can block "
            "the others: give this node UDP alone"
        )
    name = node.get_fully_qualified_name()
    files, overrides = ros_arguments(sys.argv, name)
    if not files and not overrides:
        raise ParameterError("no parameters: add --ros-args --params-file FILE")
    options = argparse.ArgumentParser(allow_abbrev=False)
    options.add_argument("--record", metavar="BAG", help="the controller records into this folder")
    if bag := options.parse_known_args(remove_ros_args()[1:])[0].record:
        overrides["recording.bag"] = bag
    settings: dict[str, Any] = load_settings(files, overrides, name)
    params = unflatten({"robot.urdf": "", **settings})
    if params.output.mode == "effort" and not params.actuation.joints:
        raise ParameterError(
            "actuation.joints is required: the command has no names, so only this list, "
            "equal to the `joints` of the hardware's controller, says which torque is whose"
        )
    if params.robot.urdf:
        return params
    return unflatten({**settings, "robot.urdf": _description(node, stop)})


def _description(node: Node, stop: Stop) -> str:
    topic = node.resolve_topic_name("robot_description")
    node.get_logger().info(f"robot.urdf is not set: waiting for {topic} (transient local)")
    inbox = Inbox(node)
    inbox.add(topic, STRING, LATCHED, None)
    while not (received := inbox.take(IDLE_WAIT)):
        if stop.asked:
            raise InterruptedError
    inbox.close()
    return decode_string(received[0][1])


def flush(*outlets: Outlet) -> None:
    """Stay until the last messages have left. Best-effort readers acknowledge nothing."""
    time.sleep(0.05)
    for outlet in outlets:
        outlet.publisher.wait_for_all_acked(Duration(seconds=0.25))


def abandon() -> NoReturn:
    """Exit at once, since a thread that is compiling cannot be joined."""
    sys.stderr.flush()
    os._exit(0)
