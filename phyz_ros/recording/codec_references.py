"""The messages of references and walking commands."""

from collections.abc import Sequence

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import unknown
from phyz_ros.jet import Jet
from phyz_ros.motion.trajectory import Trajectory
from phyz_ros.recording import codec
from phyz_ros.recording.codec_cdr import NANOSECONDS, MessageError

_MAX_SKEW = 10.0  # s: a stamp farther off is from another clock


def by_name(kind: str, names: Sequence[str], columns: Array, order: Sequence[str]) -> Array:
    """One column for each name, put in `order`. Each of those must be there, and no other."""
    for name in names:
        if name not in order:
            raise MessageError(unknown(kind, name, order))
    if sorted(names) != sorted(order) or columns.shape[1] != len(names):
        raise MessageError(f"it must have one value for each {kind}: {', '.join(order)}")
    return columns[:, [names.index(name) for name in order]]


def decode_trajectory(data: bytes, now: int, multi_dof: bool) -> Trajectory | None:
    """A JointTrajectory or a MultiDOFJointTrajectory, or None if it has no points.

    It starts at its stamp or, if that is zero, `now`. A derivative counts if every point has it.
    """
    stamp, names, times, tables = codec.decode_trajectory(data, multi_dof)
    if not times:
        return None
    start = stamp - now if stamp else 0
    if abs(start) > _MAX_SKEW * NANOSECONDS:
        raise MessageError(
            f"its stamp is {start / NANOSECONDS:+.1f} s from the controller's clock: 0 means now"
        )
    positions, velocities, accelerations = tables
    if positions is None:
        raise MessageError("a point of the trajectory has no position")
    if multi_dof and positions.shape[1] != 7:
        raise MessageError("a point must have one transform")
    seconds = [(start + time) / NANOSECONDS for time in times]
    return Trajectory(seconds, positions, velocities, accelerations, () if multi_dof else names)


def encode_pose_trajectory(stamp: int, name: str, jet: Jet | None) -> bytes:
    """One point for now, or for None, none. A quaternion of zeros leaves the orientation out."""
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
