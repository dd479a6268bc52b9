"""What the process-level tests and the launch tests share: an outside node, and a robot on a stand.

They use rclpy's own typed messages, so they check the product's codec as well.
"""

import threading
import time
from functools import cache

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, ListParameters, SetParametersAtomically
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import serialize_message
from rclpy.signals import SignalHandlerOptions
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

from phyz_ros import Controller
from phyz_ros.model.configured import build_robot, stance_configuration
from phyz_ros.params.loading import load_params

PATIENCE = 60.0
RECORDED_TORQUE = 123.0
START_UP = 600.0  # with a first compilation, on a loaded computer
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
PRESET = load_params("go2")
ROBOT = build_robot(PRESET)
HARDWARE_ORDER = ROBOT.joint_names[::-1]
# A stall of the computer that runs the tests must not count as a fault.
LENIENT = {
    "rate": 100.0,
    "actuation.joints": HARDWARE_ORDER,
    "inputs.joint_timeout": 5.0,
    "inputs.timeout": 5.0,
    "safety.deadline": 5.0,
    "safety.stop_timeout": 2.0,
    "watchdog.timeout": 1.5,
    "node.diagnostics_period": 0.2,
    "realtime.priority": 0,
    "realtime.lock_memory": False,
}


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds:g} s for {what}"
        time.sleep(0.02)
    return result


class Probe:
    """A node in `namespace`, spun by its own thread, in the domain that the environment gives."""

    def __init__(self, namespace=""):
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", namespace=namespace, context=self._context)
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)
        self.controller = f"{self.node.get_namespace().rstrip('/')}/phyz_controller"
        self.commands = self.listen("effort_controller/commands", Float64MultiArray)
        self.states = self.listen("phyz_controller/state", String, LATCHED)
        self._diagnostics = self.listen("/diagnostics", DiagnosticArray)
        self._clients, self._open = {}, True
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._open:
            self.executor.spin_once(0.05)

    def close(self):
        self._open = False
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    def listen(self, topic, kind, qos=100):
        """A list to which each message is added."""
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def call(self, service, kind, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        assert self._clients[service].wait_for_service(START_UP), f"{service} never came"
        future = self._clients[service].call_async(kind.Request(**fields))
        wait_for(future.done, f"an answer from {service}", START_UP)
        return future.result()

    def transition(self, label, number=0):
        wanted = ChangeState.Request().transition
        wanted.label, wanted.id = label, number
        return self.call("phyz_controller/change_state", ChangeState, transition=wanted).success

    def lifecycle_state(self):
        return self.call("phyz_controller/get_state", GetState).current_state.label

    def activate(self):
        wait_for(lambda: self.transition("activate"), "an activation")
        self.wait_for_state("active")

    def reset(self):
        return self.call("phyz_controller/reset", Trigger)

    def set_parameters(self, values):
        changes = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        service = "phyz_controller/set_parameters_atomically"
        return self.call(service, SetParametersAtomically, parameters=changes).result

    def parameters(self):
        names = self.call("phyz_controller/list_parameters", ListParameters).result.names
        values = self.call("phyz_controller/get_parameters", GetParameters, names=names).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=True))

    def wait_for_state(self, start, seconds=PATIENCE):
        """The controller's state and reason, once they begin with `start`."""
        wait_for(lambda: self.states and self.states[-1].data.startswith(start), start, seconds)
        return self.states[-1].data

    def wait_for_diagnostic(self, text):
        """The next status of the controller whose message has `text`, and its values."""
        seen = len(self._diagnostics)

        def found():
            statuses = [status for array in self._diagnostics[seen:] for status in array.status]
            return [s for s in statuses if s.name == self.controller and text in s.message]

        status = wait_for(found, f"a diagnostic with {text!r}")[-1]
        return status, {pair.key: pair.value for pair in status.values}

    def next_commands(self, count):
        seen = len(self.commands)
        wait_for(lambda: len(self.commands) >= seen + count, f"{count} commands")
        return np.array([message.data for message in self.commands[seen : seen + count]])

    def wait_for_silence(self):
        """The last command, once none has come for a while."""

        def silent():
            seen = len(self.commands)
            time.sleep(0.7)
            return len(self.commands) == seen

        wait_for(silent, "the commands to stop")
        return np.array(self.commands[-1].data)


def standing_messages(speed=0.0, random=None):
    """A Go2 in its stance, by topic. `random` shuffles the joints."""
    q = stance_configuration(ROBOT, PRESET)
    order = random.permutation(12) if random else range(12)
    odometry = Odometry()
    odometry.pose.pose.position.z = float(q[2])
    return {
        "odom": odometry,
        "contact_states": JointState(name=list(PRESET.contacts), position=[1.0] * 4),
        "joint_states": JointState(
            name=[ROBOT.joint_names[j] for j in order] + ["not_in_the_model"],
            position=[*(q[7 + j] for j in order), 0.0],
            velocity=[speed] * 13,
        ),
    }


@cache
def standing_torque():
    """What the library computes for that robot, in the hardware's order."""
    controller = Controller(load_params("go2", LENIENT))
    q = stance_configuration(ROBOT, PRESET)
    return controller.update(0.0, q, np.zeros(ROBOT.nv)).torque[::-1]


class Stand:
    """Publishes a Go2 that never leaves its stance. Its joints report `speed`."""

    def __init__(self, probe):
        self.speed, self.muted = 0.0, set()
        self._random = np.random.default_rng(0)
        self._publishers = {
            topic: probe.node.create_publisher(type(message), topic, 10)
            for topic, message in standing_messages().items()
        }
        probe.node.create_timer(1 / LENIENT["rate"], self._publish)

    def _publish(self):
        for topic, message in standing_messages(self.speed, self._random).items():
            if topic not in self.muted:
                self._publishers[topic].publish(message)


def assert_stands(probe):
    wait_for(
        lambda: np.allclose(probe.next_commands(5), standing_torque(), atol=0.05),
        "the torques of the stance",
    )


def is_damping(torques):
    """Whether commands brake joints that move forwards. A late joint state gives zero."""
    return (torques <= 0).all() and (torques < 0).all(axis=1).any()


def assert_damps(probe, stand):
    stand.speed = 0.05
    wait_for(lambda: is_damping(probe.next_commands(10)), "damping")


def assert_balances(probe):
    """Two simulated seconds of sway: the base moves sideways and keeps its height."""
    probe.wait_for_state("active", START_UP)
    poses = probe.listen("odom", Odometry, 1)

    def seconds():
        first, last = (poses[k].header.stamp for k in (0, -1))
        return last.sec - first.sec + 1e-9 * (last.nanosec - first.nanosec)

    wait_for(lambda: poses and seconds() > 2.5, "the simulation to advance", START_UP)
    places = np.array([[p.x, p.y, p.z] for p in (pose.pose.pose.position for pose in poses)])
    assert probe.states[-1].data == "active"
    assert 0.03 < np.ptp(places[:, :2], axis=0).max() < 0.1
    assert np.ptp(places[:, 2]) < 0.02


def write_bag(path, seconds):
    """A recording of that robot, with commands that are not to be played."""
    messages = standing_messages() | {
        "effort_controller/commands": Float64MultiArray(data=[RECORDED_TORQUE] * 12)
    }
    store = get_typestore(Stores.ROS2_JAZZY)
    with Writer(path, version=8) as bag:
        records = []
        for topic, message in messages.items():
            kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
            connection = bag.add_connection(f"/{topic}", kind, typestore=store)
            records.append((connection, serialize_message(message)))
        for step in range(round(seconds * LENIENT["rate"])):
            for order, (connection, data) in enumerate(records):
                bag.write(connection, round(1e9 * (1 + step / LENIENT["rate"])) + order, data)
