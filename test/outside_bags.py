"""Bags written and read by `rosbags` alone, as another program's would be."""

from pathlib import Path

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
EPOCH = 1_700_000_000 * 10**9
COMMANDS = "/effort_controller/commands"


def make(kind, *fields):
    package, name = kind.split("/")
    return STORE.types[f"{package}/msg/{name}"](*fields)


def header(time):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(time, 10**9)), "")


def vector(values):
    return make("geometry_msgs/Vector3", *map(float, values))


def joint_state(time, names, *arrays):
    arrays = [np.array(array, dtype=float) for array in (*arrays, (), ())[:3]]
    return make("sensor_msgs/JointState", header(time), list(names), *arrays)


def imu(time, quaternion, angular, linear):
    exact, attitude = np.zeros(9), make("geometry_msgs/Quaternion", *quaternion)
    fields = attitude, exact, vector(angular), exact, vector(linear), exact
    return make("sensor_msgs/Imu", header(time), *fields)


def wrench(time, force):
    value = make("geometry_msgs/Wrench", vector(force), vector(np.zeros(3)))
    return make("geometry_msgs/WrenchStamped", header(time), value)


def write(path, messages, storage="MCAP", compression="NONE"):
    """`messages` are (topic, time, message). The storage is MCAP, SQLITE3 or ROS1."""
    if storage == "ROS1":
        bag, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        if compression != "NONE":
            bag.set_compression(bag.CompressionFormat[compression])
    else:
        plugin, store = rosbag2.StoragePlugin[storage], STORE
        bag = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        bag.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with bag:
        for topic, time, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=store)
            data = STORE.serialize_cdr(message, kind)
            data = STORE.cdr_to_ros1(data, kind) if storage == "ROS1" else data
            bag.write(connections[topic], time, data)
    return path


def read(path):
    """A bag's (topic, time, message), each decoded by the definition that the bag holds."""
    with AnyReader([Path(path)]) as bag:
        return [(c.topic, t, bag.deserialize(data, c.msgtype)) for c, t, data in bag.messages()]


def today(messages):
    """A simulation's messages, with the times and stamps of a computer's clock."""
    for _, _, message in messages:
        if hasattr(message, "header"):
            message.header.stamp.sec += EPOCH // 10**9
    return [(topic, EPOCH + time, message) for topic, time, message in messages]


def on(messages, topic):
    return [message for name, _, message in messages if name == topic]


def torques(path, topic=f"/replay{COMMANDS}"):
    with AnyReader([Path(path)]) as bag:
        wanted = [c for c in bag.connections if c.topic == topic]
        assert wanted
        return np.array([bag.deserialize(d, c.msgtype).data for c, _, d in bag.messages(wanted)])
