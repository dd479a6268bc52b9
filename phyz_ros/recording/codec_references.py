"""Reference messages to and from the jets that the pipeline takes.

A trajectory of one point is the reference for now, with its derivatives. An empty one gives None,
which clears the reference. A quaternion of all zeros leaves the orientation out.
"""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import unknown
from phyz_ros.jet import Jet
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import MessageError


def by_name(kind: str, names: Sequence[str], columns: Array, order: Sequence[str]) -> Array:
    """One column for each name, put in `order`. Each of those must be there, and no other."""
    for name in names:
        if name not in order:
            raise MessageError(unknown(kind, name, order))
    if sorted(names) != sorted(order) or columns.shape[1] != len(names):
        raise MessageError(f"it must have one value for each {kind}: {', '.join(order)}")
    return columns[:, [names.index(name) for name in order]]


def decode_pose(data: bytes, rotation: bool) -> Jet:
    """A PoseStamped as a position or, with `rotation`, a position and a rotation vector."""
    return Jet([_place(codec.decode_stamped(data, 7), rotation)])


def decode_force(data: bytes) -> Jet:
    return Jet([codec.decode_stamped(data, 6)[:3]])


def decode_pose_trajectory(data: bytes, rotation: bool) -> Jet | None:
    _, _, points = codec.decode_trajectory(data, multi_dof=True)
    if not points:
        return None
    point = _only(points)
    if len(point.position) != 7:
        raise MessageError("a point must have one transform")
    place = _place(point.position, rotation)
    return Jet(np.vstack([place, _derivatives(point, 6)[:, : len(place)]]))


def decode_joint_trajectory(data: bytes, joint_names: Sequence[str]) -> Jet | None:
    _, names, points = codec.decode_trajectory(data, multi_dof=False)
    if not points:
        return None
    point = _only(points)
    rows = np.vstack([point.position, _derivatives(point, len(point.position))])
    return Jet(by_name("joint", names, rows, joint_names))


def encode_pose_trajectory(stamp: int, name: str, jet: Jet | None) -> bytes:
    """The inverse of `decode_pose_trajectory`."""
    points = []
    if jet is not None:
        rows = np.zeros((3, 6))
        rows[: len(jet), : jet.dim] = jet.data[:3]
        quaternion = pin.Quaternion(pin.exp3(rows[0, 3:])).coeffs() if jet.dim == 6 else np.zeros(4)
        points.append(codec.Point(np.concatenate([rows[0, :3], quaternion]), rows[1], rows[2], 0))
    return codec.encode_trajectory(stamp, [name], points, multi_dof=True)


def encode_velocity(stamp: int, velocity: Array) -> bytes:
    """A TwistStamped from forward, left and turn."""
    return codec.encode_stamped(stamp, "", velocity[:2], np.zeros(3), velocity[2:])


def _only(points: list[codec.Point]) -> codec.Point:
    if len(points) > 1:
        raise MessageError(f"a trajectory may have one point, not {len(points)}")
    return points[0]


def _derivatives(point: codec.Point, size: int) -> Array:
    rows = np.zeros((2, size))
    for row, given in zip(rows, (point.velocity, point.acceleration), strict=True):
        if len(given) not in (0, size):
            raise MessageError("a point's velocities or accelerations do not match its positions")
        row[: len(given)] = given
    return rows


def _place(pose: Array, rotation: bool) -> Array:
    quaternion = pose[3:]
    if not (rotation and quaternion.any()):
        return pose[:3]
    if not 0.9 < np.linalg.norm(quaternion) < 1.1:
        raise MessageError("its quaternion is far from unit length")
    return np.concatenate([pose[:3], pin.log3(pin.Quaternion(quaternion).normalized().matrix())])
