"""The topics that feed the pipeline and carry its commands, as the parameters imply them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.errors import ParameterError
from phyz_ros.params.schema import Params
from phyz_ros.recording import codec

JOINT_STATE = "sensor_msgs/msg/JointState"
ARRAY = "std_msgs/msg/Float64MultiArray"
BOOL = "std_msgs/msg/Bool"
EMPTY = "std_msgs/msg/Empty"
STRING = "std_msgs/msg/String"
ODOMETRY = "nav_msgs/msg/Odometry"
IMU = "sensor_msgs/msg/Imu"
POSE = "geometry_msgs/msg/PoseStamped"
TWIST = "geometry_msgs/msg/TwistStamped"
WRENCH = "geometry_msgs/msg/WrenchStamped"
JOINT_TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
POSE_TRAJECTORY = "trajectory_msgs/msg/MultiDOFJointTrajectory"


class Topic(NamedTuple):
    """`Feed` hands its messages to the method `_on_ROLE`. `subject` is a contact or a task."""

    name: str
    type: str
    role: str
    subject: str = ""


EMERGENCY_STOP = Topic("emergency_stop", BOOL, "emergency_stop")
WATCHDOG = Topic("watchdog/tripped", BOOL, "watchdog")
CMD_VEL = Topic("cmd_vel", TWIST, "cmd_vel")
SCHEDULE = Topic("~/planned_contacts/trajectory", JOINT_TRAJECTORY, "schedule")
PLANNED_CONTACTS = Topic("~/planned_contacts", JOINT_STATE, "planned_contacts")


def token(name: str) -> str:
    """A contact's or a task's name as part of a topic's: ROS takes few characters there."""
    cleaned = re.sub(r"[\W_]+", "_", name, flags=re.ASCII)
    return f"_{cleaned}" if cleaned[:1].isdigit() else cleaned


def sensor_topics(params: Params) -> list[Topic]:
    """Every measurement that a robot may publish. Joint states come last, as drivers send them."""
    given = params.inputs.wrench_topics
    if given and len(given) != len(params.contacts):
        raise ParameterError(
            f"inputs.wrench_topics has {len(given)} topics for {len(params.contacts)} contacts"
        )
    wrenches = given or [f"{token(name)}/wrench" for name in params.contacts]
    return [
        Topic("contact_states", JOINT_STATE, "contact_states"),
        *(Topic(t, WRENCH, "wrench", c) for t, c in zip(wrenches, params.contacts, strict=True)),
        Topic("odom", ODOMETRY, "odometry"),
        Topic("imu", IMU, "imu"),
        *(Topic(name, JOINT_STATE, "joint_states") for name in params.inputs.joint_topics),
    ]


def measured_topics(params: Params) -> list[Topic]:
    """The measurements that these parameters need."""
    roles = {"joint_states"}
    if params.robot.floating_base:
        roles.add(params.estimation.base)
    if params.contacts:
        sensed = {"states": "contact_states", "wrenches": "wrench"}
        roles.add(sensed.get(params.estimation.contacts, ""))
    return [topic for topic in sensor_topics(params) if topic.role in roles]


def reference_topics(params: Params) -> list[Topic]:
    """The topics of each task, and of each contact while it is open."""
    kinds = dict.fromkeys(params.contacts, "frame") | {n: t.type for n, t in params.tasks.items()}
    topics = []
    for name, kind in kinds.items():
        stem = f"~/references/{token(name)}"
        if kind in ("com", "frame"):
            topics.append(Topic(stem, POSE, "pose", name))
            topics.append(Topic(f"{stem}/trajectory", POSE_TRAJECTORY, "pose_trajectory", name))
        elif kind == "posture":
            topics.append(Topic(f"{stem}/trajectory", JOINT_TRAJECTORY, "joint_trajectory", name))
        elif kind == "force":
            topics.append(Topic(stem, WRENCH, "force", name))
    return topics


def input_topics(params: Params) -> list[Topic]:
    """All that the controller subscribes to, in the order in which it reads them."""
    commands = [EMERGENCY_STOP, WATCHDOG, CMD_VEL, PLANNED_CONTACTS, SCHEDULE]
    topics = [*commands, *reference_topics(params), *measured_topics(params)]
    names = [topic.name for topic in topics]
    for name in names:
        if names.count(name) > 1:
            raise ParameterError(f"two inputs would share the topic {name!r}: rename one")
    return topics


def matrix_encoders(contact_rows: int, nv: int) -> dict[str, codec.ArrayEncoder]:
    """Those of W and of [A B], by topic."""
    return {
        "~/delassus": codec.ArrayEncoder((contact_rows,) * 2, ("contact_row", "contact_column")),
        "~/step_jacobians": codec.ArrayEncoder((2 * nv, 3 * nv), ("next_q_v", "q_v_torque")),
    }


class Commands:
    """The command topic. It turns arrays in the order of `joint_names` into the hardware's."""

    def __init__(self, params: Params, joint_names: Sequence[str]) -> None:
        driven = [name for name in joint_names if name not in params.robot.passive_joints]
        self.names = tuple(params.actuation.joints or driven)
        self.named = params.output.mode == "joint_state"
        self.topic = "joint_commands" if self.named else "effort_controller/commands"
        self.type = JOINT_STATE if self.named else ARRAY
        self._order = np.array([list(joint_names).index(name) for name in self.names])
        self._count, self._in_order = len(joint_names), self.names == tuple(joint_names)
        self._array = codec.ArrayEncoder([len(self.names)])
        self._encode, self._decode = codec.JointStateEncoder(self.names), codec.JointStateDecoder()

    def encode(self, stamp: int, torque: Array, position: Array, velocity: Array) -> bytes:
        order = self._order
        if not self.named:
            return self._array(torque if self._in_order else torque[order])
        known = position[order] if np.isfinite(position[order]).all() else ()
        return self._encode(stamp, known, velocity[order], torque[order])

    def torque(self, data: bytes) -> Array:
        """The torques in a command, in the order of `joint_names`."""
        names = self.names
        if self.named:
            _, names, _, _, values = self._decode(data)
        else:
            values = codec.decode_array(data)
        if names != self.names or len(values) != len(names):
            raise codec.MessageError(f"a command must have the {len(self.names)} actuation.joints")
        torque = np.zeros(self._count)
        torque[self._order] = values
        return torque
