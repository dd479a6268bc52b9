"""Parameters of the simulated robot. The controller never reads them."""

from typing import Any, Literal

from phyz_ros.params.section import Section, Triple, structural

Sensor = Literal["contact_states", "wrenches", "odometry", "imu"]

# What `simulation.realistic` stands for: a MEMS IMU and 14-bit encoders, sampled at 1 kHz.
REALISTIC = {
    "encoder_step": 3.8e-4,
    "joint_velocity": 0.02,
    "joint_effort": 0.2,
    "force": 2.0,
    "gyro": 0.005,
    "gyro_bias": 0.002,
    "accelerometer": 0.05,
    "accelerometer_bias": 0.05,
    "orientation": 0.002,
    "odometry_position": 2e-4,
    "odometry_velocity": 0.005,
    "dropout": 0.001,
}


def _level(name: str, description: str, most: float = 100.0) -> Any:
    realistic = f"By default 0, or {REALISTIC[name]:g} with simulation.realistic."
    return structural(None, f"{description} {realistic}", ge=0, le=most)


class NoiseParams(Section):
    """Errors of the sensors. Noise and biases are Gaussian, given as standard deviations."""

    encoder_step: float | None = _level("encoder_step", "Resolution of joint positions, rad.")
    joint_velocity: float | None = _level("joint_velocity", "Noise of joint velocities, rad/s.")
    joint_effort: float | None = _level("joint_effort", "Noise of joint torques, N m.")
    force: float | None = _level("force", "Noise of contact forces, N; a tenth of it in N m.")
    gyro: float | None = _level("gyro", "Noise of angular velocity, rad/s.")
    gyro_bias: float | None = _level("gyro_bias", "Constant error of each gyro axis, rad/s.")
    accelerometer: float | None = _level("accelerometer", "Noise of acceleration, m/s^2.")
    accelerometer_bias: float | None = _level(
        "accelerometer_bias", "Constant error of each accelerometer axis, m/s^2."
    )
    orientation: float | None = _level("orientation", "Noise of reported orientations, rad.")
    odometry_position: float | None = _level("odometry_position", "Noise of base position, m.")
    odometry_velocity: float | None = _level("odometry_velocity", "Noise of base velocity, m/s.")
    dropout: float | None = _level("dropout", "Probability that a message is lost.", most=1.0)


class SimulationParams(Section):
    """The world and the hardware, in `phyz sim` and `phyz_simulator`."""

    seed: int = structural(0, "Seed of the noise, the biases and the lost messages.", ge=0)
    realistic: bool = structural(False, "Give the sensors the errors of real ones.")
    noise: NoiseParams = NoiseParams()
    sensors: list[Sensor] = structural(
        ["contact_states", "wrenches", "odometry", "imu"], "What is measured beside the joints."
    )
    imu_frame: str = structural("", "Where the IMU sits. By default, inputs.imu_frame.")
    imu_misalignment: Triple = structural(
        [0.0, 0.0, 0.0], "Roll, pitch and yaw of the IMU in that frame, rad."
    )
    imu_orientation: bool = structural(True, "Whether the IMU reports an orientation.")
    delay: float | None = structural(
        None, "Time until a torque acts, s. By default, actuation.delay.", ge=0, le=1
    )
    joint_friction: float = structural(
        0.0, "Dry friction added to each joint, as a share of its effort limit.", ge=0, le=1
    )
    ground_friction: float = structural(1.0, "The ground's coefficient of friction.", gt=0, le=10)
    payload: float = structural(0.0, "Mass added at the base's centre of mass, kg.", ge=0, le=1e4)
    slope_degrees: float = structural(0.0, "Rise of the ground ahead of the robot.", ge=-40, le=40)
    yaw_degrees: float = structural(0.0, "Heading at the start.", ge=-360, le=360)
    crouch: float = structural(0.0, "Start with the base this far below the stance, m.", ge=0, le=2)
    push: Triple = structural(
        [0.0, 0.0, 0.0], "A 0.1 s push on the base: impulse over mass, forward, left and up, m/s."
    )
    push_time: float = structural(2.0, "When that push comes, s after the first torque.", ge=0)

    speed: float | None = structural(
        None, "Forward speed in the walk scenario, m/s. By default it suits the robot's size."
    )
    side_speed: float = structural(0.0, "Speed to the left in the walk scenario, m/s.")
    turn_rate: float = structural(0.0, "Turn to the left in the walk scenario, rad/s.")

    def level(self, name: str) -> float:
        """The value in force of `noise.NAME`."""
        given: float | None = getattr(self.noise, name)
        return REALISTIC[name] * self.realistic if given is None else given
