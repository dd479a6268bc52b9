"""From joint states published to torques received, beside a stock rclpy node that does nothing.

    python benchmarks/ros_latency.py [PRESET] [--cycles 60000] [--rate 1000] [--priority 40]

The stock node has typed subscriptions to the joint states and the odometry, an empty callback and
the default executor. The controller also reads contact states, and its watchdog runs.
"""

import argparse
import gc
import json
import subprocess
import sys

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from ros_rig import Nodes, StillRobot
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from phyz_ros.ros.realtime import enter_real_time

# A stall is to be counted as a late cycle, and not to end the run.
NO_TRIPS = {"watchdog.timeout": 1.0, "inputs.joint_timeout": 1.0, "inputs.timeout": 1.0}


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
    rclpy.spin(node)


def measure(robot, process, cycles):
    robot.wait_for_commands(process)
    robot.run(1.0)
    latencies = np.empty(cycles)
    for cycle in range(cycles):
        sent, commands = robot.step(patience=0.1)
        latencies[cycle] = 1e6 * (commands[0][0] - sent) if commands else 1e5
    p50, p99, p999 = np.percentile(latencies, [50, 99, 99.9])
    late = float(np.mean(latencies > 1e6 * robot.period))
    return {"p50_us": p50, "p99_us": p99, "p99.9_us": p999, "percent_over_period": 100 * late}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="g1")
    parser.add_argument("--cycles", type=int, default=60_000)
    parser.add_argument("--rate", type=float, default=1000.0)
    parser.add_argument("--priority", type=int, default=40, help="SCHED_FIFO, or 0 for none")
    parser.add_argument("--stock-joints", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.stock_joints:
        return stock_node(given.stock_joints, given.priority)
    overrides = {"rate": given.rate, "realtime.priority": given.priority, **NO_TRIPS}
    with Nodes(given.preset, overrides) as nodes:
        robot = StillRobot(nodes.params)
        options = [f"--stock-joints={len(robot.commands.names)}", f"--priority={given.priority}"]
        with subprocess.Popen([sys.executable, __file__, *options]) as process:
            try:
                stock = measure(robot, process, given.cycles)
            finally:
                process.kill()
        robot.run(0.5)
        nodes.start("watchdog")
        ours = measure(robot, nodes.start("controller"), given.cycles)
        if robot.state != "active":
            raise SystemExit(f"the controller did not stay active: {robot.state}")
    fifo = bool(given.priority) and not robot.refused
    for name, figures in (("stock rclpy", stock), ("phyz_controller", ours)):
        print(f"{name:16}", *(f"{key} {value:7.2f}" for key, value in figures.items()), sep="  ")
    ratio = ours["p50_us"] / stock["p50_us"]
    print(json.dumps({"p50_ratio": ratio, "sched_fifo": fifo, "stock": stock, "phyz": ours}))
    return None


if __name__ == "__main__":
    main()
