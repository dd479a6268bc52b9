"""The codec against two independent ones: rclpy's, and rosbags' for big-endian bytes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import MessageError

serialization = pytest.importorskip("rclpy.serialization", reason="ROS 2 is not installed")
geometry = pytest.importorskip("geometry_msgs.msg")
nav = pytest.importorskip("nav_msgs.msg")
rosgraph = pytest.importorskip("rosgraph_msgs.msg")
sensor = pytest.importorskip("sensor_msgs.msg")
std = pytest.importorskip("std_msgs.msg")
trajectory = pytest.importorskip("trajectory_msgs.msg")
to_bytes, from_bytes = serialization.serialize_message, serialization.deserialize_message

STORE = get_typestore(Stores.ROS2_JAZZY)
STAMP = 1_700_000_000_123_456_789
quick = settings(max_examples=200, deadline=None, derandomize=True)
texts = st.text("abé_1", max_size=9)
numbers = st.lists(st.floats(), max_size=5)


def big_endian(message):
    kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
    definition = STORE.get_msgdef(kind)  # the store's own reader refuses rclpy's spare bytes
    parsed, _ = definition.deserialize_cdr_le(to_bytes(message)[4:], 0, definition.cls, STORE)
    return bytes(STORE.serialize_cdr(parsed, kind, little_endian=False))


either_order = pytest.mark.parametrize("encode", [to_bytes, big_endian])


def stamped(message, frame=""):
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(STAMP, 10**9)
    message.header.frame_id = frame
    return message


def fill(target, fields, values):
    for field, value in zip(fields, values, strict=True):
        setattr(target, field, float(value))


def odometry(child="base"):
    message = stamped(nav.Odometry(child_frame_id=child), "odom")
    fill(message.pose.pose.position, "xyz", [1, 2, 3])
    fill(message.pose.pose.orientation, "xyzw", [4, 5, 6, 7])
    fill(message.twist.twist.linear, "xyz", [8, 9, 10])
    fill(message.twist.twist.angular, "xyz", [11, 12, 13])
    return message


def imu():
    message = stamped(sensor.Imu(), "torso")
    fill(message.orientation, "xyzw", [1, 2, 3, 4])
    fill(message.angular_velocity, "xyz", [5, 6, 7])
    fill(message.linear_acceleration, "xyz", [8, 9, 10])
    return message


def joint_state():
    return stamped(sensor.JointState(name=["a", "bc"], position=[1.0, 2.0], velocity=[3.0, 4.0]))


def path():
    points = [trajectory.JointTrajectoryPoint(positions=[1.0, 2.0], accelerations=[3.0, 4.0])]
    points[0].time_from_start.nanosec = 5
    return stamped(trajectory.JointTrajectory(joint_names=["a", "b"], points=points * 2))


@quick
@given(st.lists(st.tuples(texts, st.lists(texts, max_size=4), numbers, numbers, numbers)))
def test_one_decoder_reads_any_series_of_joint_states_in_either_byte_order(series):
    decode = codec.JointStateDecoder()
    for frame, names, position, velocity, effort in series * 2:
        message = sensor.JointState(name=names, position=position, velocity=velocity, effort=effort)
        for encode in (to_bytes, to_bytes, big_endian):
            found = decode(encode(stamped(message, frame)))
            assert found[:2] == (STAMP, tuple(names))
            np.testing.assert_equal([list(a) for a in found[2:]], [position, velocity, effort])


def test_messages_of_one_size_are_told_apart_by_their_names_and_their_arrays():
    decode = codec.JointStateDecoder()
    cases = [(["a", "b"], "velocity"), (["b", "a"], "velocity"), (["a", "b"], "effort")]
    for names, field in cases * 2:
        message = sensor.JointState(name=names, position=[1.0, 2.0], **{field: [3.0, 4.0]})
        _, found, _, velocity, effort = decode(to_bytes(message).ljust(96, b"\0"))
        assert found == tuple(names)
        assert (list(velocity), list(effort)) == (list(message.velocity), list(message.effort))


@quick
@given(st.lists(texts, max_size=4), numbers, numbers, numbers)
def test_rclpy_reads_encoded_joint_states(names, position, velocity, effort):
    data = codec.JointStateEncoder(names)(STAMP, position, velocity, effort)
    found = from_bytes(data, sensor.JointState)
    assert (found.header, found.name) == (joint_state().header, names)
    arrays = [list(found.position), list(found.velocity), list(found.effort)]
    np.testing.assert_equal(arrays, [position, velocity, effort])


@either_order
@pytest.mark.parametrize("child", ["", "a", "base", "base_link"])
def test_odometry(encode, child):
    decode = codec.OdometryDecoder()
    for earlier in (
        nav.Odometry(),
        odometry("ab"),
        stamped(nav.Odometry(child_frame_id=child), "odom"),
    ):
        decode(to_bytes(earlier))
        found = np.concatenate(decode(encode(odometry(child))))
        assert list(found) == list(range(1, 14))
    data = codec.encode_odometry(STAMP, child, found[:7], found[7:])
    assert from_bytes(data, nav.Odometry) == odometry(child)


@either_order
def test_imu_with_and_without_orientation(encode):
    message, decode = imu(), codec.ImuDecoder()
    found = decode(encode(message))
    assert list(np.concatenate(found)) == list(range(1, 11))
    assert from_bytes(codec.encode_imu(STAMP, "torso", *found), sensor.Imu) == message
    message.orientation_covariance[0] = -1
    assert decode(encode(message))[0] is None
    without = from_bytes(codec.encode_imu(STAMP, "torso", None, *found[1:]), sensor.Imu)
    assert without.orientation_covariance[0] == -1
    assert without.linear_acceleration == message.linear_acceleration


@either_order
def test_small_messages(encode):
    wrench, clock = stamped(geometry.WrenchStamped(), "foot"), rosgraph.Clock()
    fill(wrench.wrench.force, "xyz", [1, 2, 3])
    fill(wrench.wrench.torque, "xyz", [4, 5, 6])
    clock.clock = wrench.header.stamp
    assert list(codec.decode_stamped(encode(wrench), 6)) == [1, 2, 3, 4, 5, 6]
    assert from_bytes(codec.encode_stamped(STAMP, "foot", range(1, 7)), type(wrench)) == wrench
    assert codec.decode_clock(encode(clock)) == STAMP
    assert from_bytes(codec.encode_clock(STAMP), rosgraph.Clock) == clock
    assert codec.decode_string(encode(std.String(data="é\n"))) == "é\n"
    assert from_bytes(codec.encode_string("é\n"), std.String).data == "é\n"
    assert from_bytes(codec.EMPTY, std.Empty) == std.Empty()
    for value in (False, True):
        assert codec.decode_bool(encode(std.Bool(data=value))) is value
        assert from_bytes(codec.encode_bool(value), std.Bool).data is value


@either_order
def test_a_matrix_is_row_major_with_a_labelled_layout(encode):
    matrix = np.asfortranarray(np.arange(6.0).reshape(2, 3))
    found = from_bytes(codec.ArrayEncoder((2, 3), ["r", "col"])(matrix), std.Float64MultiArray)
    assert [(d.label, d.size, d.stride) for d in found.layout.dim] == [("r", 2, 6), ("col", 3, 3)]
    assert list(found.data) == list(codec.decode_array(encode(found))) == [0, 1, 2, 3, 4, 5]


@either_order
def test_trajectories(encode):
    stamp, names, times, tables = codec.decode_trajectory(encode(path()), multi_dof=False)
    assert (stamp, names, times) == (STAMP, ("a", "b"), [5, 5])
    np.testing.assert_equal(tables, [[[1, 2]] * 2, None, [[3, 4]] * 2])
    points = [codec.Point(tables[0][0], np.empty(0), tables[2][0], 5)] * 2
    assert from_bytes(codec.encode_trajectory(stamp, names, points, False), type(path())) == path()

    pose = codec.Point(np.arange(7.0), np.arange(7.0, 13), np.empty(0), 9)
    data = codec.encode_trajectory(STAMP, ["com"], [pose], multi_dof=True)
    message = from_bytes(data, trajectory.MultiDOFJointTrajectory)
    (point,) = message.points
    assert (point.transforms[0].rotation.w, point.velocities[0].angular.z) == (6, 12)
    assert (point.accelerations, point.time_from_start.nanosec) == ([], 9)
    found = codec.decode_trajectory(encode(message), multi_dof=True)
    np.testing.assert_equal(found[2:], ([9], [[pose.position], [pose.velocity], None]))


@either_order
@pytest.mark.parametrize("name", ["a", "ab", "abcd", "abcdefg"])
def test_trajectory_points_may_differ_in_what_they_leave_out(encode, name):
    random = np.random.default_rng(0)
    values, points = random.normal(size=(30, 1)), []
    for k, value in enumerate(values.tolist()):
        extras = [key for key in ("velocities", "effort") if random.random() < 0.5]
        fields = dict.fromkeys(["positions", "accelerations", *extras], value)
        points.append(trajectory.JointTrajectoryPoint(**fields))
        points[-1].time_from_start.sec = k
    message = trajectory.JointTrajectory(joint_names=[name], points=points)
    _, _, times, tables = codec.decode_trajectory(encode(message), multi_dof=False)
    assert times == [k * 10**9 for k in range(30)]
    np.testing.assert_equal(tables, [values, None, values])

    points[7].positions = [1.0, 2.0]
    with pytest.raises(MessageError, match="differ"):
        codec.decode_trajectory(encode(message), multi_dof=False)


DECODERS = [
    (codec.JointStateDecoder(), joint_state),
    (codec.OdometryDecoder(), odometry),
    (codec.ImuDecoder(), imu),
    (codec.decode_array, lambda: std.Float64MultiArray(data=[1.0, 2.0])),
    (lambda data: codec.decode_trajectory(data, multi_dof=False), path),
]


@pytest.mark.parametrize(("decode", "build"), DECODERS)
def test_every_truncation_is_refused(decode, build):
    data = big_endian(build())
    decode(data)
    for size in range(len(data)):
        with pytest.raises(MessageError):
            decode(data[:size])


@pytest.mark.parametrize(("decode", "build"), DECODERS)
def test_a_corrupted_byte_gives_a_message_or_a_refusal(decode, build):
    data, refused = to_bytes(build()), 0
    for index in range(len(data)):
        try:
            decode(data[:index] + b"\xff" + data[index + 1 :])
        except MessageError:
            refused += 1
    assert 2 < refused < len(data)
