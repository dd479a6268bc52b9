"""`Motion`: the gait and the references from outside, as one stage of the cycle."""

from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import bind
from phyz_ros.control.controller import Controller
from phyz_ros.errors import InputError, ParameterError, unknown
from phyz_ros.motion.balance import Carried, carry, guide_foot
from phyz_ros.motion.feet import Feet, has_feet, why_no_gait
from phyz_ros.motion.following import COM, FRAME, keep_over_feet
from phyz_ros.motion.gait import STANDING, Gait
from phyz_ros.motion.goals import mount_of
from phyz_ros.motion.references import ROLES, Reference
from phyz_ros.motion.schedule import switches
from phyz_ros.motion.stepping import advance
from phyz_ros.motion.trajectory import Trajectory
from phyz_ros.params.schema import Params
from phyz_ros.spatial import vector


class Motion:
    """Call `step` before each of the controller's cycles. Times are the controller's.

    `planned` is the contact detector's plan, and `felt` its sense of touch, or None without one.
    """

    def __init__(self, controller: Controller, planned: Array, felt: Array | None) -> None:
        robot, params = controller.robot, controller.params
        self._controller, self._planned, self._allowed = controller, planned, np.ones(len(planned))
        self._schedule: deque[tuple[float, Array]] = deque()
        self._references = {
            name: Reference(controller, name)
            for name in controller.tasks
            if name in params.contacts or params.tasks[name].type in ROLES
        }
        self._followed: dict[str, Reference] = {}
        self._confine: dict[str, Callable[[bool], None]] = {}
        self._carried: list[Carried] = []
        self._hand_out: list[Callable[[], None]] = []
        self.gait: Gait | None = None
        self._obstacle = why_no_gait(robot, params)
        if self._obstacle and params.gait.type not in ("auto", "none"):
            raise ParameterError(f"gait.type is {params.gait.type}, but {self._obstacle}")
        if has_feet(robot, params):
            feet = Feet(controller.problem, robot, params)
            for name, reference in self._references.items():
                if reference.role == COM and feet.count == len(planned):  # else it may lean
                    self._confine[name] = bind(keep_over_feet, reference.follower, feet)
            if not self._obstacle:
                self._make_gait(feet, felt)

    def _make_gait(self, feet: Feet, felt: Array | None) -> None:
        controller, params = self._controller, self._controller.params
        (com,) = (r.task.goal for r in self._references.values() if r.role == COM)
        shared = {"allowed": self._allowed, "planned": self._planned}
        shared["felt"] = np.zeros(len(self._planned)) if felt is None else felt
        self.gait = gait = Gait(feet, com, params, **shared)
        gait.blind, self._advance = felt is None, bind(advance, gait)
        for f, e in enumerate(feet.contact):
            goal = controller.tasks[controller.contact_names[e]].goal
            self._hand_out.append(partial(bind(guide_foot, gait, goal), f))
        for name, task in params.tasks.items():
            if task.type == "frame":
                mount = mount_of(controller.problem.tree, controller.robot, task)
                self._carried.append(Carried(mount, controller.tasks[name].goal))
                self._hand_out.append(bind(carry, gait, self._carried[-1]))

    @property
    def walking(self) -> bool:
        """Whether the gait is in charge of the feet and the body."""
        return self.gait is not None and self.gait.phase != STANDING

    def retune(self, params: Params) -> None:
        """Take new values of the tunable parameters, after the controller has."""
        for carried in self._carried:
            carried.scale = carried.goal.scale
        for reference in self._references.values():
            reference.tune(params)
        if self.gait:
            self.gait.tune(params)
            self._controller.problem.can_step = self.gait.recovery

    def reset(self) -> None:
        """Forget every command, trajectory and plan, and stop at once."""
        self._controller.problem.stance.ramp_time = self._controller.params.stance.ramp_time
        self._followed.clear()
        for carried in self._carried:
            carried.taken, carried.goal.scale = False, carried.scale
        if self.gait:
            self.gait.reset()
        self.plan_contacts(1.0)

    def command_velocity(self, t: float, forward: float, left: float, turn: float) -> None:
        """Walk at these speeds, until the command is stale. One that is not finite means stop."""
        if self.gait:
            self.gait.commanded = -np.inf
        finite_array("t", t, ())
        twist = finite_array("the velocity", (forward, left, turn), (3,))
        if self.gait:
            self.gait.command[0], self.gait.commanded = vector(*twist), t
        elif twist.any():
            raise InputError(f"this robot cannot walk: {self._obstacle}")

    def follow(self, t: float, name: str, trajectory: Trajectory) -> None:
        """Replace a task's trajectory."""
        finite_array("t", t, ())
        if not isinstance(name, str) or name not in self._references:
            raise InputError(unknown("task that takes a trajectory", name, self._references))
        reference = self._references[name]
        reference.take(t, trajectory)
        if name not in self._followed:
            reference.forget()
            self._followed[name] = reference

    def unfollow(self, name: str) -> None:
        """Leave a task's reference to others."""
        self._followed.pop(name, None)

    def plan_contacts(self, allowed: Array | float) -> None:
        """Let only these contacts close, from now on."""
        self._schedule.clear()
        self._allow(allowed)

    def schedule_contacts(self, t: float, schedule: Trajectory) -> None:
        """Replace the contact schedule."""
        finite_array("t", t, ())
        params = self._controller.params
        names, ramp_time = list(params.contacts), params.stance.ramp_time
        self._schedule = switches(t, schedule, names, self._allowed, ramp_time)

    def _allow(self, allowed: Array | float) -> None:
        self._allowed[:] = allowed
        if not self.walking:
            self._planned[:] = allowed

    def step(self) -> None:
        """Write this cycle's references and planned contacts."""
        problem, schedule = self._controller.problem, self._schedule
        while schedule and schedule[0][0] <= problem.state.t + problem.lead:
            self._allow(schedule.popleft()[1])
        walking = self.gait is not None and self._advance()
        if walking:
            for hand_out in self._hand_out:
                hand_out()
        if self._followed and problem.started:
            self._follow(walking)

    def _follow(self, walking: bool) -> None:
        for name, reference in list(self._followed.items()):
            if walking and reference.role in (COM, FRAME):
                del self._followed[name]
                continue
            reference.aim()
            if confine := self._confine.get(name):
                confine(self.gait is not None and self.gait.moved)
            reference.pursue()
