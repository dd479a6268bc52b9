"""A robot's measurements of one instant as the messages that its drivers would publish."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from phyz_ros.params.schema import Params
from phyz_ros.recording import codec
from phyz_ros.recording.topics import sensor_topics

_encoder = cache(codec.JointStateEncoder)


class SensorEncoder:
    """Takes the simulator's `Measurement`. All joints go to the first of `inputs.joint_topics`."""

    def __init__(self, params: Params, root_link: str) -> None:
        self.topics = sensor_topics(params)
        self._names = {(t.role, t.subject): t.name for t in reversed(self.topics)}
        self._frames = {name: contact.frame or name for name, contact in params.contacts.items()}
        self._root, self._imu_frame = root_link, params.inputs.imu_frame or root_link

    def __call__(self, stamp: int, measured: Any) -> Iterator[tuple[str, bytes]]:
        """Each message with its topic, the joint states last."""
        names = self._names
        if contacts := measured.contact_states:
            data = _encoder(contacts.names)(stamp, contacts.closed, (), contacts.force)
            yield names["contact_states", ""], data
        for contact, force, torque in measured.wrenches:
            data = codec.encode_stamped(stamp, self._frames[contact], force, torque)
            yield names["wrench", contact], data
        if odometry := measured.odometry:
            pose, twist = [*odometry[0], *odometry[1]], odometry[2:]
            yield names["odometry", ""], codec.encode_odometry(stamp, self._root, pose, twist)
        if imu := measured.imu:
            yield names["imu", ""], codec.encode_imu(stamp, self._imu_frame, *imu)
        if joints := measured.joint_states:
            yield names["joint_states", ""], _encoder(joints.names)(stamp, *joints[1:])
