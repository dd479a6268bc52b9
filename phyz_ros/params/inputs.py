"""Parameters of the measurements and of the estimators that read them."""

from typing import Literal

from pydantic import model_validator

from phyz_ros.params.section import Section, structural, tunable


class InputParams(Section):
    """The measurements. A timeout is never shorter than three periods of the loop."""

    joint_topics: list[str] = structural(
        ["joint_states"], "The topics whose joint states are merged.", min_length=1
    )
    wrench_topics: list[str] = structural(
        [], "Each contact's force sensor, in the order of contacts.names. By default NAME/wrench."
    )
    joint_timeout: float = tunable(0.05, "Age at which a joint's state is stale, s.", gt=0, le=10)
    timeout: float = tunable(0.1, "Age at which any other input is stale, s.", gt=0, le=1e6)
    velocity: Literal["measured", "differentiate"] = structural(
        "measured", "Take joint velocities from the messages, or from the change in position."
    )
    velocity_filter: float = structural(
        0.002, "Time constant of the filter on differentiated velocities, s.", ge=0, le=0.1
    )
    twist_frame: Literal["child", "world"] = structural(
        "child", "Axes of the odometry's twist: the base's, as ROS specifies, or the world's."
    )
    imu_frame: str = structural("", "The link that carries the IMU. By default, the root link.")


class EstimationParams(Section):
    """Where the base's state and the contact set come from."""

    base: Literal["odometry", "imu", "legs"] = structural(
        "odometry",
        "Odometry, a Kalman filter on the IMU and the legs, or the stance feet on level ground.",
    )
    contacts: Literal["states", "wrenches", "torques", "plan"] = structural(
        "states",
        "Contact states, a force sensor at each contact, the joint torques, or the plan alone.",
    )
    close_force: float = tunable(
        0.06, "Force above which a contact closes, as a share of the robot's weight.", gt=0, le=1
    )
    open_force: float = tunable(
        0.03, "Force below which a contact opens, as a share of the robot's weight.", gt=0, le=1
    )
    contact_patience: float = tunable(
        0.05, "Time for which a contact may be pressed with no force felt, s.", ge=0, le=1
    )
    force_filter: float = tunable(
        0.005, "Time constant of the forces estimated from joint torques, s.", gt=0, le=1
    )
    gyro_noise: float = tunable(1e-3, "Gyroscope noise, rad/s/sqrt(Hz).", gt=0, le=10)
    accel_noise: float = tunable(2e-2, "Accelerometer noise, m/s^2/sqrt(Hz).", gt=0, le=100)
    gyro_drift: float = tunable(1e-4, "Walk of the gyroscope's bias, rad/s/sqrt(s).", ge=0, le=1)
    accel_drift: float = tunable(
        1e-3, "Walk of the accelerometer's bias, m/s^2/sqrt(s).", ge=0, le=10
    )
    foot_drift: float = tunable(2e-3, "Walk of a stance foot, m/sqrt(s).", gt=0, le=10)
    kinematics_noise: float = tunable(2e-3, "Error of a foot's measured position, m.", gt=0, le=1)
    tilt_noise: float = tunable(0.02, "Error of the IMU's own roll and pitch, rad.", gt=0, le=10)

    @model_validator(mode="after")
    def _has_hysteresis(self) -> "EstimationParams":
        if self.open_force > self.close_force:
            raise ValueError("`open_force` cannot be above `close_force`")
        return self
