"""Parameters of the trips, the safe command and what is sent to the motors.

An angle or an angular speed here counts one tenth, in metres, at a prismatic joint.
"""

from typing import Literal

from phyz_ros.params.section import Section, structural, tunable


class SafetyParams(Section):
    """When the controller gives up, and how it starts and stops."""

    max_tilt: float = tunable(0.9, "Tilt of the base that trips, rad.", gt=0, le=3.2)
    overspeed: float = tunable(10.0, "Speed past a joint's limit that trips, rad/s.", ge=0)
    overtravel: float = tunable(0.15, "Travel past a joint's limit that trips, rad.", ge=0)
    max_slip: float = tunable(0.08, "Recent travel of a closed contact that trips, m.", gt=0)
    max_jump: float = tunable(0.25, "Step in the odometry's pose that trips, m or rad.", gt=0)
    hold_time: float = tunable(
        0.02, "Time for which the last torque stands in for unsolved QPs, s.", ge=0, le=1
    )
    deadline: float = tunable(0.015, "A cycle later than this has missed its deadline, s.", gt=0)
    max_missed: int = tunable(10, "Missed deadlines in close succession that trip.", ge=1)
    crosscheck_period: float = tunable(1.0, "Time between checks against Pinocchio, s.", gt=0)
    torque_rise_time: float = tunable(
        0.01, "Least time in which a torque may change by its limit, s.", gt=0, le=1
    )
    retune_time: float = tunable(
        0.2, "Time constant with which new parameters take over the torque, s.", gt=0, le=10
    )
    stance_tolerance: float = tunable(
        0.15, "A robot with every joint this near its stance starts without rising, rad.", ge=0
    )
    rise_speed: float = tunable(0.6, "Mean speed of the fastest joint while rising, rad/s.", gt=0)
    latency: float = structural(
        0.003,
        "Delay beyond actuation.delay and one period that the damping must bear, s.",
        ge=0,
        le=0.5,
    )
    damping_speed: float = tunable(
        2.0, "Least speed at which the damping may reach a joint's torque limit, rad/s.", gt=0
    )
    rest_speed: float = tunable(0.05, "Mean joint speed that counts as rest, rad/s.", gt=0)
    stop_timeout: float = tunable(3.0, "Longest damping before zero torque, s.", ge=0, le=60)


class OutputParams(Section):
    """What the motor driver is sent."""

    mode: Literal["effort", "joint_state"] = structural(
        "effort", "Torques alone, or with position and velocity targets for a driver's own PD."
    )
    leak_time: float = tunable(
        0.05, "Time constant with which the targets return to the measured state, s.", gt=0, le=10
    )
    max_position_offset: float = tunable(
        0.05, "Farthest that a target lies from the measured position, rad.", ge=0
    )
    max_velocity_offset: float = tunable(
        1.0, "Farthest that a target lies from the measured velocity, rad/s.", ge=0
    )
