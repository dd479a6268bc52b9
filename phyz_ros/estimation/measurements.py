"""`Measurements`: the latest good reading of every sensor, which the estimators start from."""

import numpy as np

from phyz_ros.compiled import Matrix, Struct, Vector, zeros


class Measurements(Struct):
    """Everything here is finite, except where NaN is said to mean that nothing was measured."""

    t: float  # the cycle's time, which never goes back
    dt: float  # since the cycle before
    elapsed: float  # the same by the sensor's own stamps, where they can be believed
    position: Vector  # of the joints, as are the next two
    velocity: Vector
    effort: Vector  # NaN if unmeasured
    pose: Vector  # from odometry: position and unit quaternion
    twist: Vector  # from odometry, in the base's axes
    odometry_age: float
    attitude: Vector  # the IMU's unit quaternion; NaN if it has none
    gyro: Vector  # the mean since the last cycle, as is the next
    accel: Vector
    touching: Vector  # 1 or 0 for each contact, from contact states
    normal_force: Vector  # from contact states; NaN if unmeasured
    force: Matrix  # from each contact's force sensor, in the contact's frame

    def __init__(self, joints: int, contacts: int) -> None:
        super().__init__(
            position=zeros(joints),
            velocity=zeros(joints),
            effort=np.full(joints, np.nan),
            pose=np.array([0.0, 0, 0, 0, 0, 0, 1]),
            twist=zeros(6),
            attitude=np.full(4, np.nan),
            gyro=zeros(3),
            accel=zeros(3),
            touching=np.ones(contacts),
            normal_force=np.full(contacts, np.nan),
            force=zeros(contacts, 3),
        )
