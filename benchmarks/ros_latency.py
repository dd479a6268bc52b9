"""From joint states published to torques received, beside a stock rclpy node that does nothing.

    python benchmarks/ros_latency.py [PRESET] [--cycles 60000] [--rate 1000] [--priority 40]

The stock node has typed subscriptions to the joint states and the odometry, an empty callback and
the default executor. The controller also reads contact states, and its watchdog runs. The bare
node is the controller's transport alone: it takes every message, decodes none and answers at once.
"""

import argparse
import contextlib
import gc
import json
import subprocess
import sys
from collections import defaultdict

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.qos import qos_profile_sensor_data
from ros_rig import Nodes, StillRobot
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from phyz_ros.recording.codec import ArrayEncoder
from phyz_ros.recording.topics import ARRAY, JOINT_STATE, ODOMETRY
from phyz_ros.ros.process import IDLE_WAIT, plain_node, run
from phyz_ros.ros.processes import end_nodes
from phyz_ros.ros.realtime import enter_real_time
from phyz_ros.ros.wire import LATEST, QUEUED, Inbox, Outlet, RclError

# A stall is to be counted as a late cycle, and not to end the run.
NO_TRIPS = {"watchdog.timeout": 1.0, "inputs.joint_timeout": 1.0, "inputs.timeout": 1.0}
TURN = 5000  # cycles


def stock_node(joints, priority):
    rclpy.init(args=[])
    node = rclpy.create_node("stock")
    command = Float64MultiArray(data=[0.0] * joints)
    publisher = node.create_publisher(Float64MultiArray, "effort_controller/commands", 1)
    node.create_subscription(Odometry, "odom", lambda _: None, qos_profile_sensor_data)
    node.create_subscription(
        JointState, "joint_states", lambda _: publisher.publish(command), qos_profile_sensor_data
    )
    enter_real_time(priority, [], lock_memory=False)
    gc.enable()  # its executor makes cycles of garbage for every message
    with contextlib.suppress(ExternalShutdownException, RclError):
        rclpy.spin(node)


def bare_node(joints, priority):
    def answer(stop):
        node, command = plain_node("bare"), ArrayEncoder([joints])(np.zeros(joints))
        inbox, outlet = Inbox(node), Outlet(node, "effort_controller/commands", ARRAY)
        inbox.add("odom", ODOMETRY, LATEST, False)
        inbox.add("contact_states", JOINT_STATE, LATEST, False)
        inbox.add("joint_states", JOINT_STATE, QUEUED, True)
        enter_real_time(priority, [], lock_memory=False)
        while not stop.asked:
            for triggers, _, _ in inbox.take(IDLE_WAIT):
                if triggers:
                    outlet.send(command)
        return 0

    run("bare", answer)


YARDSTICKS = {"stock": stock_node, "bare": bare_node}


def measure(robot, process, cycles):
    robot.wait_for_commands(process)
    robot.run(1.0)
    latencies = np.empty(cycles)
    for cycle in range(cycles):
        sent, commands = robot.step(patience=0.1)
        latencies[cycle] = 1e6 * (commands[0][0] - sent) if commands else 1e5
    return latencies


def take_turns(nodes, robot, cycles, priority):
    """Each node's latencies over one turn. Short turns share out the machine's slow spells."""
    for name in YARDSTICKS:
        options = ["--be", name, str(len(robot.commands.names)), f"--priority={priority}"]
        with subprocess.Popen([sys.executable, __file__, *options]) as process:
            try:
                yield name, measure(robot, process, cycles)
            finally:
                process.terminate()
        robot.run(0.5)
    ours = [nodes.start("watchdog"), nodes.start("controller")]
    yield "phyz", measure(robot, ours[-1], cycles)
    if robot.state != "active":
        raise SystemExit(f"the controller did not stay active: {robot.state}")
    end_nodes(reversed(ours))
    robot.run(0.5)


def summary(latencies, period):
    p50, p99, p999 = np.percentile(latencies, [50, 99, 99.9])
    late = float(np.mean(np.greater(latencies, 1e6 * period)))
    return {"p50_us": p50, "p99_us": p99, "p99.9_us": p999, "percent_over_period": 100 * late}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="g1")
    parser.add_argument("--cycles", type=int, default=60_000)
    parser.add_argument("--rate", type=float, default=1000.0)
    parser.add_argument("--priority", type=int, default=40, help="SCHED_FIFO, or 0 for none")
    parser.add_argument("--be", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.be:
        return YARDSTICKS[given.be[0]](int(given.be[1]), given.priority)
    overrides = {"rate": given.rate, "realtime.priority": given.priority, **NO_TRIPS}
    with Nodes(given.preset, overrides) as nodes:
        robot, latencies = StillRobot(nodes.params), defaultdict(list)
        for done in range(0, given.cycles, TURN):
            cycles = min(TURN, given.cycles - done)
            for name, measured in take_turns(nodes, robot, cycles, given.priority):
                latencies[name].extend(measured)
    rows = {name: summary(measured, robot.period) for name, measured in latencies.items()}
    fifo = bool(given.priority) and not robot.refused
    for name, figures in rows.items():
        print(f"{name:6}", *(f"{key} {value:7.2f}" for key, value in figures.items()), sep="  ")
    ratio = rows["phyz"]["p50_us"] / rows["stock"]["p50_us"]
    print(json.dumps({"p50_ratio": ratio, "sched_fifo": fifo, **rows}))
    return None


if __name__ == "__main__":
    main()
