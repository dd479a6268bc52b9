"""Scenarios: references and planned contacts as functions of time.

To add one, subclass `Scenario` and list it in `SCENARIOS`.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import cos, pi, sin, sqrt

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError, ParameterError, unknown
from phyz_ros.jet import Jet
from phyz_ros.model.configured import stance_configuration
from phyz_ros.model.robot import Robot
from phyz_ros.motion.easing import ease
from phyz_ros.motion.feet import why_no_gait
from phyz_ros.params.schema import Params
from phyz_ros.sim.posing import centre_of_mass, contact_mounts, heading, world_poses

BLEND_TIME = 1.0


@dataclass
class Targets:
    """What is asked of the robot at one instant. Jets have order 2, in the world."""

    com: Jet | None = None
    references: dict[str, Jet] = field(default_factory=dict)  # by the controller's names
    contacts: NDArray[np.bool_] | None = None  # the planned contact set
    velocity: Array | None = None  # the walking command: forward, left, turn
    push: Array | None = None  # one that starts now, as in `simulation.push`


def along(origin: Array, direction: Array, distance: Array) -> Jet:
    """The jet of `origin + direction * distance(t)`, from the derivatives of the distance."""
    data = distance[:, None] * direction
    data[0] += origin
    return Jet(data)


class Scenario:
    """Stand still, on every contact, with the centre of mass at the stance's height."""

    duration = 5.0  # of a run whose length is not given, s
    travels = False  # whether the robot may end up elsewhere

    def __init__(self, params: Params, robot: Robot, q: Array) -> None:
        """`q` is the configuration at time zero."""
        self.params, self.robot = params, robot
        self.heading = heading(robot, q)
        self.feet = world_poses(robot, q, contact_mounts(robot, params))
        self.com = centre_of_mass(robot, q)
        self.height = float(centre_of_mass(robot, stance_configuration(robot, params))[2])
        if robot.floating_base and self.feet:
            radii = [contact.radius for contact in params.contacts.values()]
            ground = np.mean([foot.translation[2] for foot in self.feet]) - np.mean(radii)
            self.com[2] = ground + self.height
        self.all_closed = np.ones(len(self.feet), dtype=bool)
        self._still = along(self.com, np.zeros(3), np.zeros(3))

    def __call__(self, t: float) -> Targets:
        return Targets(self._still, contacts=self.all_closed)


class Sway(Scenario):
    """Move the centre of mass from side to side."""

    duration = 6.0
    amplitude = 0.03  # m
    frequency = 0.5  # Hz

    def __call__(self, t: float) -> Targets:
        w = 2 * pi * self.frequency
        wave = self.amplitude * np.array([sin(w * t), w * cos(w * t), -w * w * sin(w * t)])
        return Targets(along(self.com, self.heading[:, 1], wave), contacts=self.all_closed)


class Lift(Scenario):
    """Shift the weight off a foot, lift it, put it back and shift back. Then the next foot."""

    duration = 7.0
    _SHIFT, _OPEN, _RAISE, _LOWER, _CLOSE, _RETURN = 1.0, 2.6, 2.8, 3.8, 4.35, 5.0  # when, s
    _SHIFT_TIME, _SWING_TIME = 1.5, 0.7  # how long, s
    _PROBE = 0.005  # m below where the foot was: else an error in the estimate leaves it hovering

    def __init__(self, params: Params, robot: Robot, q: Array) -> None:
        super().__init__(params, robot, q)
        if not robot.floating_base or len(self.feet) < 2:
            raise ParameterError("lift needs a floating base and two contacts or more")
        self.clearance = min(0.05, 0.2 * self.height)
        places = np.array([foot.translation for foot in self.feet])
        others = (places.sum(axis=0) - places) / (len(places) - 1)
        self._shifts = (others - self.com) * [1, 1, 0]
        self._rests = [
            np.r_[foot.translation, [] if contact.size is None else pin.log3(foot.rotation)]
            for foot, contact in zip(self.feet, params.contacts.values(), strict=True)
        ]

    def __call__(self, t: float) -> Targets:
        turn, t = divmod(t, self.duration)
        foot = int(turn) % len(self.feet)
        shift = ease(t, self._SHIFT, self._SHIFT_TIME) - ease(t, self._RETURN, self._SHIFT_TIME)
        targets = Targets(along(self.com, self._shifts[foot], shift), contacts=self.all_closed)
        if t >= self._OPEN:
            rest, name = self._rests[foot], list(self.params.contacts)[foot]
            lift = self.clearance * ease(t, self._RAISE, self._SWING_TIME)
            lift -= (self.clearance + self._PROBE) * ease(t, self._LOWER, self._SWING_TIME)
            targets.references[name] = along(rest, np.eye(len(rest))[2], lift)
            targets.contacts = (np.arange(len(self.feet)) != foot) | (t >= self._CLOSE)
        return targets


class Press(Scenario):
    """Press on the surface with half of `force`, then with all of it, through each force task."""

    force = 20.0

    def __init__(self, params: Params, robot: Robot, q: Array) -> None:
        super().__init__(params, robot, q)
        self._normals = {}
        for name, task in params.tasks.items():
            if task.type == "force":
                if task.contact not in params.contacts:
                    cause = unknown("contact", task.contact, params.contacts)
                    raise ParameterError(f"tasks.{name}.contact: {cause}")
                self._normals[name] = np.array(params.contacts[task.contact].normal)
        if not self._normals:
            raise ParameterError("press needs a task with `type: force`, as the panda preset has")

    def __call__(self, t: float) -> Targets:
        size = self.force / 2 * (ease(t, 0.0, 0.5) + ease(t, self.duration / 2, 0.5))
        references = {
            name: along(np.zeros(3), normal / np.linalg.norm(normal), size)
            for name, normal in self._normals.items()
        }
        return Targets(None, references, self.all_closed)


class Walk(Scenario):
    """Send a steady walking command."""

    duration, travels = 8.0, True

    def __init__(self, params: Params, robot: Robot, q: Array) -> None:
        super().__init__(params, robot, q)
        if obstacle := why_no_gait(robot, params):
            raise ParameterError(f"this robot cannot walk: {obstacle}")
        world = params.simulation
        easy = (0.11 if len(self.feet) == 2 else 0.3) * sqrt(9.81 * self.height)
        speed = easy if world.speed is None else world.speed
        self._velocity = np.array([speed, world.side_speed, world.turn_rate])

    def __call__(self, t: float) -> Targets:
        return Targets(contacts=self.all_closed, velocity=self._velocity)


class Push(Walk):
    """Stand, and be pushed forward and then to the left, harder than the feet alone can bear.

    Where `simulation.push` is set, that is the only push.
    """

    _TIMES = (1.0, 4.5)  # s
    _EXCESS = 1.3

    def __init__(self, params: Params, robot: Robot, q: Array) -> None:
        super().__init__(params, robot, q)
        edges = [
            (foot.translation - self.com)[:2] @ self.heading[:2, :2] + np.divide(c.size or 0, 2)
            for foot, c in zip(self.feet, params.contacts.values(), strict=True)
        ]
        limits = np.max(edges, axis=0) * sqrt(9.81 / self.height)
        self._pushes = {
            round(t * params.rate): self._EXCESS * limits[axis] * np.eye(3)[axis]
            for axis, t in enumerate(() if any(params.simulation.push) else self._TIMES)
        }

    def __call__(self, t: float) -> Targets:
        return Targets(contacts=self.all_closed, push=self._pushes.get(round(t * self.params.rate)))


SCENARIOS: dict[str, type[Scenario]] = {
    "stand": Scenario,
    "sway": Sway,
    "lift": Lift,
    "press": Press,
    "walk": Walk,
    "push": Push,
}


def stages(names: str) -> list[type[Scenario]]:
    """The scenarios in a list such as "sway,lift"."""
    listed = [name.strip() for name in names.split(",")]
    for name in listed:
        if name not in SCENARIOS:
            raise InputError(unknown("scenario", name, SCENARIOS))
    for before, name in pairwise(listed):
        if SCENARIOS[before].travels and not SCENARIOS[name].travels:
            raise InputError(f"{name} cannot follow {before}, which moves the robot: put it first")
    return [SCENARIOS[name] for name in listed]


class Script:
    """Scenarios one after another, starting from rest at `q`. The last one never ends.

    The centre of mass is blended into each over `BLEND_TIME`, so a robot rises smoothly from a
    crouch. Its reference is also put under the name of the task that takes it.
    """

    def __init__(self, names: str, params: Params, robot: Robot, q: Array) -> None:
        self.stages = [stage(params, robot, q) for stage in stages(names)]
        self.duration = sum(stage.duration for stage in self.stages)
        self._start = along(centre_of_mass(robot, q), np.zeros(3), np.zeros(3))
        self._com_tasks = [name for name, task in params.tasks.items() if task.type == "com"]

    def __call__(self, t: float) -> Targets:
        index = 0
        while index + 1 < len(self.stages) and t >= self.stages[index].duration:
            t, index = t - self.stages[index].duration, index + 1
        targets = self.stages[index](t)
        if targets.com is None:
            return targets
        if t < BLEND_TIME:
            last = self.stages[index - 1]
            before = (last(last.duration + t).com if index else None) or self._start
            s, ds, dds = ease(t, 0.0, BLEND_TIME)
            leibniz = np.array([[s, 0, 0], [ds, s, 0], [dds, 2 * ds, s]])
            targets.com = Jet(before.data + leibniz @ (targets.com.data - before.data))
        targets.references.update(dict.fromkeys(self._com_tasks, targets.com))
        return targets
