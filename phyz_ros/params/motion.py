"""Parameters of the gaits, and of the references that come from outside."""

from typing import Literal

from phyz_ros.params.section import Section, structural, tunable

MAX_POINTS = 1000  # of a trajectory


class GaitParams(Section):
    """Walking from `cmd_vel`. What has no default scales with the robot's stance."""

    type: Literal["auto", "walk", "trot", "crawl", "none"] = structural(
        "auto", "`auto` is a walk on two feet and a trot on more. With `none` it never steps."
    )
    recovery: bool = tunable(True, "Step when a push takes the capture point out of the support.")
    timeout: float = tunable(0.5, "Age at which `cmd_vel` is stale and means stop, s.", gt=0, le=60)
    swing_time: float | None = tunable(None, "Time that a foot is in the air, s.", ge=0.05, le=2)
    transfer_time: float | None = tunable(
        None, "Time on all feet between two swings, s.", ge=0.01, le=2
    )
    clearance: float | None = tunable(None, "Height of a swing, m.", gt=0, le=1)
    crouch: float = tunable(
        0.07, "Share of its height by which the centre of mass sinks to walk.", ge=0, le=0.5
    )
    reach: float = tunable(
        0.3,
        "Farthest that a foot lands beyond its stride, as a share of that height.",
        gt=0,
        le=1.5,
    )
    max_speed: float | None = tunable(None, "Fastest forward or backward command, m/s.", ge=0)
    max_side_speed: float | None = tunable(None, "Fastest sideways command, m/s.", ge=0)
    max_turn_rate: float | None = tunable(None, "Fastest turning command, rad/s.", ge=0)
    ramp_time: float = tunable(1.0, "Time from rest to each of those limits, s.", ge=0.1, le=60)
    frame_weight: float | None = tunable(
        None,
        "Factor on frame tasks in a step: by default 1 on two feet, else 0.2.",
        gt=0,
        le=100,
    )
    balance_gain: float = tunable(
        2.0, "Shift of the centre of pressure per unit error of the capture point.", gt=1, le=20
    )


class ReferenceParams(Section):
    """How references from topics are smoothed. Speeds and distances are those of a frame."""

    timeout: float = tunable(
        0.1, "Time past its last point for which a reference is extrapolated, s.", ge=0, le=10
    )
    approach_speed: float = tunable(
        0.25, "Speed at which a reference that jumps is approached, m/s.", gt=0, le=100
    )
    max_speed: float = tunable(
        3.0, "A reference that is faster than this is only approached, m/s.", gt=0, le=100
    )
    max_error: float = tunable(
        0.1, "Farthest that a reference gets ahead of the robot, m.", gt=0, le=100
    )
    max_tilt: float = tunable(0.4, "Largest tilt that is asked of the base, rad.", ge=0, le=3.2)
    max_force: float | None = tunable(
        None, "Largest force that is asked, N. By default, the robot's weight.", gt=0
    )
