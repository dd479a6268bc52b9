"""`Motion`: the gait and the references from outside, as one stage of the cycle."""

from collections.abc import Callable
from functools import partial

import numpy as np

from phyz_ros.arrays import Array, finite_array
from phyz_ros.compiled import bind
from phyz_ros.control.controller import Controller
from phyz_ros.errors import InputError, ParameterError
from phyz_ros.motion.balance import Carried, carry, guide_foot
from phyz_ros.motion.feet import Feet, why_no_gait
from phyz_ros.motion.gait import STANDING, Gait
from phyz_ros.motion.goals import Mount
from phyz_ros.motion.stepping import advance
from phyz_ros.params.schema import Params
from phyz_ros.spatial import vector


class Motion:
    """Call `step` before each of the controller's cycles.

    `planned` is the contact detector's plan, and `felt` its sense of touch, or None without one.
    """

    def __init__(self, controller: Controller, planned: Array, felt: Array | None) -> None:
        self._controller, self._planned = controller, planned
        self._allowed = np.ones(len(planned))
        self.gait: Gait | None = None
        self.obstacle = why_no_gait(controller.robot, controller.params)
        self._carried: list[Carried] = []
        self._hand_out: list[Callable[[], None]] = []
        if not self.obstacle:
            self._make_gait(felt)
        elif controller.params.gait.type not in ("auto", "none"):
            raise ParameterError(f"gait.type is {controller.params.gait.type}, but {self.obstacle}")

    def _make_gait(self, felt: Array | None) -> None:
        controller, params = self._controller, self._controller.params
        (com,) = (
            controller.tasks[name].goal for name, t in params.tasks.items() if t.type == "com"
        )
        shared = {"allowed": self._allowed, "planned": self._planned}
        shared["felt"] = np.zeros(len(self._planned)) if felt is None else felt
        self.gait = gait = Gait(
            Feet(controller.problem, controller.robot, params), com, params, **shared
        )
        gait.blind, self._advance = felt is None, bind(advance, gait)
        for f, e in enumerate(gait.feet.contact):
            goal = controller.tasks[controller.contact_names[e]].goal
            self._hand_out.append(partial(bind(guide_foot, gait, goal), f))
        for name, task in params.tasks.items():
            if task.type == "frame":
                frame = task.frame or controller.robot.root_link
                link, placement = controller.problem.tree.mount(frame, task.offset)
                mount = Mount(link=link, placement=placement)
                self._carried.append(Carried(mount, controller.tasks[name].goal))
                self._hand_out.append(bind(carry, gait, self._carried[-1]))

    @property
    def walking(self) -> bool:
        """Whether the gait is in charge of the feet and the body."""
        return self.gait is not None and self.gait.phase != STANDING

    def retune(self, params: Params) -> None:
        """Take new values of the tunable parameters."""
        if self.gait:
            self.gait.tune(params)

    def reset(self) -> None:
        """Forget every command and plan, and stop at once."""
        self._allowed[:] = self._planned[:] = 1.0
        self._controller.problem.stance.ramp_time = self._controller.params.stance.ramp_time
        for carried in self._carried:
            carried.taken = False
        if gait := self.gait:
            gait.phase, gait.moved, gait.commanded = STANDING, False, -np.inf
            gait.feet.share[:], gait.airborne[:], gait.lean[:] = 1.0, 0.0, 0.0

    def command_velocity(self, t: float, forward: float, left: float, turn: float) -> None:
        """Walk at these speeds, until the command is stale. One that is not finite means stop."""
        if self.gait is None:
            if forward or left or turn:
                raise InputError(f"this robot cannot walk: {self.obstacle}")
            return
        self.gait.commanded = -np.inf
        self.gait.command[0] = vector(*finite_array("the velocity", (forward, left, turn), (3,)))
        self.gait.commanded = t

    def plan_contacts(self, allowed: Array | float) -> None:
        """Let only these contacts close. While the robot walks, that waits until it stands."""
        self._allowed[:] = allowed
        if not self.walking:
            self._planned[:] = allowed

    def step(self) -> None:
        """Write this cycle's references and planned contacts."""
        if self.gait and self._advance():
            for hand_out in self._hand_out:
                hand_out()
