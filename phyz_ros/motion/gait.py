"""`Gait`: the settings and the state of walking.

A step is a transfer, on all feet, and then the swing of one group of them. A walk and a trot are
the same two alternating groups, and a crawl has one foot in each.
"""

import math

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.compiled import Blocks, Rows, Struct, Vector, inline, zeros
from phyz_ros.control.tasks.task import Goal
from phyz_ros.errors import ParameterError
from phyz_ros.motion.feet import ALTERNATING, ONE_BY_ONE, Feet
from phyz_ros.params.schema import Params

STANDING, TRANSFER, SWING, SETTLING = range(4)

# In units of the pendulum, its height and 1 / omega: the swing's time and the transfer's, the
# swing's height, and the largest advance forward, sideways and in yaw in one step.
_SCALES = {
    "walk": (1.35, 0.35, 0.075, 0.4, 0.15, 0.3),
    "trot": (1.1, 0.2, 0.2, 0.9, 0.35, 0.3),
    "crawl": (1.4, 0.9, 0.2, 0.25, 0.1, 0.12),
}


class Gait(Struct):
    """Points are in the world. A twist is (forward, left, yaw rate) in the heading's axes."""

    feet: Feet
    com_goal: Goal
    allowed: Vector  # the contacts that the user's plan lets close
    planned: Vector  # the contact detector's
    felt: Vector  # whether each contact is sensed to touch
    blind: bool  # nothing senses that

    chosen_order: int
    swing_times: Vector  # for each order
    transfer_times: Vector
    clearance: float
    walking_height: float
    omega: float
    reach: float
    gain: float
    frame_scale: float
    friction: float
    fastest: Rows
    ramp_time: float
    timeout: float
    recovery: bool
    contact_ramp: float  # stance.ramp_time, which a short transfer cuts

    command: Rows
    commanded: float  # when
    steered: float  # when the user's plan last had a foot lifted
    twist: Rows  # the command, ramped
    trim: Rows  # added to it, so that the steps add up to it under a wrong model

    phase: int
    order: int
    group: int  # that swings in this step
    duration: float  # of the phase
    remaining: float
    quiet: int  # steps in a row that went nowhere
    last: bool  # this step ends the walk
    moved: bool  # it has stepped since the controller started

    com: Rows  # position, velocity and capture point
    heading: float
    anchor: Rows  # the feet's centre, by the last foothold, by the next, and by the twist since
    departure: Rows  # the ZMP when the transfer began
    ground: Rows  # its gradient as last fitted, and filtered
    lean: Rows  # the body's tilt, a rotation vector
    height: Vector  # of the centre of mass over the ground, and its rate
    rest: Rows  # where the centre of mass stopped

    future: Rows  # scratch: the feet, steps ahead
    nominal: Rows  # footholds if nothing disturbs the robot
    start: Rows  # of each swing
    target: Rows  # footholds
    progress: float  # of the swing, 0 to 1
    airborne: Vector
    lifted: Rows  # each foot's orientation as it left the ground
    path: Blocks  # each foot's jet without its rise: position, and the turn since `lifted`
    jets: Blocks  # what each foot's swing task is given

    def __init__(self, feet: Feet, com_goal: Goal, params: Params, **shared: Array) -> None:
        super().__init__(feet=feet, com_goal=com_goal, **shared)
        for name in "fastest", "command", "twist", "trim", "departure", "lean", "rest":
            setattr(self, name, zeros(1, 8))
        self.com, self.ground, self.height = zeros(3, 8), zeros(2, 8), zeros(2)
        self.swing_times, self.transfer_times = zeros(2), zeros(2)
        count = feet.count
        self.future, self.nominal, self.target, self.lifted = (zeros(count, 8) for _ in range(4))
        self.start = zeros(count, 8)
        self.airborne, self.path, self.jets = zeros(count), zeros(count, 3, 8), zeros(count, 3, 8)
        self._alternating = "walk" if count == 2 else "trot"
        self.name = self._alternating if params.gait.type == "auto" else params.gait.type
        if (self.name == "walk") != (count == 2):
            raise ParameterError(f"gait.type: {self.name} is not for a robot with {count} feet")
        self.chosen_order = ONE_BY_ONE if self.name == "crawl" else ALTERNATING
        self.anchor = zeros(3, 8)
        self.reset()

    def reset(self) -> None:
        """Stand, with no command."""
        self.phase, self.moved = STANDING, False
        self.commanded = self.steered = -np.inf
        self.feet.share[:], self.airborne[:], self.lean[:] = 1.0, 0.0, 0.0

    def tune(self, params: Params) -> None:
        """Take the parameters, and scale those that are left out."""
        given, height = params.gait, self.feet.height
        self.walking_height = height * (1 - given.crouch)
        self.omega = omega = math.sqrt(-self.feet.problem.tree.gravity[0, 2] / self.walking_height)
        self.swing_times[:], self.transfer_times[:] = np.divide(
            _SCALES[self._alternating][:2], omega
        )
        swing, transfer, clearance, *advances = _SCALES[self.name]
        swing, transfer = given.swing_time or swing / omega, given.transfer_time or transfer / omega
        self.swing_times[self.chosen_order] = swing
        self.transfer_times[self.chosen_order] = transfer
        self.clearance = given.clearance or clearance * height
        scaled = np.multiply(advances, [height, height, 1.0]) / (swing + transfer)
        limits = given.max_speed, given.max_side_speed, given.max_turn_rate
        for k, limit in enumerate(limits):
            self.fastest[0, k] = scaled[k] if limit is None else limit
        self.reach, self.gain = given.reach * height, given.balance_gain
        self.ramp_time, self.timeout = given.ramp_time, given.timeout
        # The legs alone cannot tell a push from feet that slide or hang.
        self.recovery = given.recovery and params.estimation.base != "legs"
        self.frame_scale = math.sqrt(given.frame_weight or (1.0 if self.feet.count == 2 else 0.2))
        self.friction = self.feet.problem.stance.friction[self.feet.contact].min()
        self.contact_ramp = params.stance.ramp_time


@inline
def groups(g: Gait) -> int:
    """How many steps make a stride."""
    return 2 if g.order == ALTERNATING else g.feet.count


@inline
def swings(g: Gait, f: int) -> bool:
    """Whether a foot's turn is in this step."""
    return bool(g.feet.group[g.order, f] == g.group)


@inline
def step_time(g: Gait) -> float:
    return float(g.swing_times[g.order] + g.transfer_times[g.order])


@inline
def stance_time(g: Gait) -> float:
    return float(groups(g) * step_time(g) - g.swing_times[g.order])


@inline
def settling_time(g: Gait) -> float:
    """Of the transfer from rest, and of the one to rest."""
    return 2.0 / g.omega
