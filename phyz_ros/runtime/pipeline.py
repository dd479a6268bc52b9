"""`Pipeline`: raw measurements in, a safe command out, for the node, simulator and replay."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from phyz_ros.arrays import mask
from phyz_ros.compiled import bind
from phyz_ros.control.controller import Controller
from phyz_ros.errors import CrossCheckError
from phyz_ros.estimation.estimate import Estimate
from phyz_ros.estimation.estimator import Estimator
from phyz_ros.jet import Jet
from phyz_ros.model.robot import Robot
from phyz_ros.motion.motion import Motion
from phyz_ros.motion.trajectory import Trajectory
from phyz_ros.params.loading import load_params
from phyz_ros.params.schema import Params
from phyz_ros.runtime.channels import begin_cycle, complete
from phyz_ros.runtime.crosscheck import CrossCheck
from phyz_ros.runtime.guards import Guards, check_state, finish
from phyz_ros.runtime.inputs import Inputs
from phyz_ros.runtime.machine import Machine
from phyz_ros.runtime.output import Output, Shaper
from phyz_ros.runtime.startup import Startup
from phyz_ros.safety.damping import Damper
from phyz_ros.safety.gains import joint_scales
from phyz_ros.safety.states import State


class Pipeline(Inputs):
    """Input assembly, estimation, control and the safety state machine.

    It reads no clock: `t` is the driver's time in seconds, so the same calls give the same bits.
    Pass each instant's other messages first and its joint states last. Use it from one thread.
    """

    def __init__(self, params: Params, robot: Robot | None = None) -> None:
        """Compile, check against Pinocchio, and limit the process's BLAS to one thread."""
        self.params = params
        self.controller = controller = Controller(params, robot)
        self.robot = robot = controller.robot
        self.crosscheck = CrossCheck(controller)
        self.crosscheck.on_random_states()
        super().__init__(params, robot)
        measured, state, solution = self.channels.measured, controller.state, controller.solution
        scale = joint_scales(robot.model)
        self._shaper = Shaper(measured, solution, controller.applied, scale)
        self._guards = Guards(measured, controller.problem, robot, scale)
        estimate = Estimate(
            measured,
            robot,
            q=state.q,
            v=state.v,
            closed=state.closed,
            normal_force=state.normal_force,
        )
        self._sent = self._shaper.rows[0]
        self.estimator = Estimator(estimate, robot, params, solution.contact_forces, self._sent)
        detector = self.estimator.contacts
        felt = {"states": measured.touching, "plan": None}.get(
            params.estimation.contacts, detector.loaded
        )
        self.motion = Motion(controller, detector.planned, felt)
        damper = Damper(robot.model, controller.limits.effort, params)
        self._machine = Machine(damper, self.channels, params.autostart)
        self._startup = Startup(controller)
        self._begin_cycle, self._complete = (
            bind(f, self.channels) for f in (begin_cycle, complete)
        )
        self._check_state = bind(check_state, self._guards)
        self._finish = bind(finish, self._guards, self._shaper)
        self._unprepared, self._check_due = False, 0.0
        self._tune()
        threadpool_limits(1)  # last, since Numba loads a BLAS of its own

    @classmethod
    def from_file(
        cls, source: str | Path, overrides: Mapping[str, Any] | None = None
    ) -> "Pipeline":
        """From a preset's name or a parameter file, with overrides by dotted name."""
        return cls(load_params(source, overrides))

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def reason(self) -> str:
        """Why there is a fault, or what an activation is waiting for."""
        machine = self._machine
        missing = self.missing_inputs(self.channels.latest) if machine.armed else []
        return f"waiting: {_summary(missing)}" if missing else machine.reason

    @property
    def sending(self) -> bool:
        """Whether commands are going out. A stop ends with zero torque, and then this is false."""
        return self._machine.sending

    def cycle(self, t: float) -> Output | None:
        """The command for the measurements so far, or None for silence. It raises no Exception."""
        machine = self._machine
        try:
            if not self._begin_cycle(t):
                self._on_incomplete(t)
                return machine.safe_command(t, self._sent)
            if machine.armed:
                self.estimator.expect_start()
            for estimate in self.estimator.steps:
                estimate()
            if machine.armed:
                self._start()
            if machine.controlling and (output := self._control()):
                return output
        except Exception as error:
            self.trip(t, f"internal error: {error!r}")
        return machine.safe_command(t, self._sent)

    def _control(self) -> Output | None:
        """From the estimate in `controller.state` to the command, unless something trips."""
        trip = self._check_state()
        if not trip:
            if not self._startup.rising:
                self.motion.step()
            elif not self._startup.advance():
                self._machine.control(State.ACTIVE)
            trip = self._finish(self.controller.run())
        if trip:
            self.trip(self.channels.latest, self._guards.explain(trip))
            return None
        self._unprepared = True
        return Output(self._shaper.rows.copy())

    def tick(self, t: float) -> Output | None:
        """Call it for each period without a cycle: it trips on stale inputs, and keeps damping."""
        if not self._complete(t):
            self._on_incomplete(t)
        return None if self._machine.controlling else self._machine.safe_command(t, self._sent)

    def prepare(self) -> None:
        """Once the command is out: the step Jacobians and, when it is due, the cross-check."""
        if not self._unprepared:
            return
        self._unprepared, t = False, self.channels.measured.t
        try:
            self.controller.prepare()
            if t >= self._check_due:
                self._check_due = t + self.params.safety.crosscheck_period
                self.crosscheck.on_live_state()
        except CrossCheckError as error:
            self.trip(t, str(error))
        except Exception as error:
            self.trip(t, f"internal error: {error!r}")

    def activate(self, t: float) -> bool:
        """Start at the first cycle whose inputs are complete. Returns False during a fault."""
        return self._machine.activate()

    def deactivate(self, t: float) -> None:
        """Damp until rest or `safety.stop_timeout`, send zero torque, and fall silent."""
        self._machine.deactivate(t)
        self._let_go()

    def trip(self, t: float, reason: str) -> None:
        """Latch a fault."""
        self._machine.trip(reason)
        self._let_go()

    def reset(self, t: float) -> bool:
        """Clear a fault and stop; `activate` starts again. False while the emergency stop is on."""
        if self._machine.emergency:
            return False
        if self.state is State.FAULT:
            self._machine.clear_fault(t)
            self._let_go()
            self.estimator.restart()
        return True

    def on_emergency_stop(self, t: float, pressed: bool) -> None:
        """Pressing it is a fault. Releasing it only allows a reset."""
        self._machine.emergency = pressed
        if pressed:
            self.trip(t, "emergency stop")

    def on_watchdog(self, t: float, tripped: bool) -> None:
        """A watchdog that has taken over is a fault, so that the two never fight."""
        if tripped and (self._machine.controlling or self._machine.armed):
            self.trip(t, "the watchdog has taken over")

    def set_reference(self, t: float, name: str, jet: Jet) -> None:
        """As `Controller.set_reference`. One given before the robot has risen waits for that."""
        self.controller.set_reference(name, jet)
        self.motion.unfollow(name)
        if self._machine.state is not State.ACTIVE:
            self._startup.waiting[name] = Jet(jet.data)

    def clear_reference(self, t: float, name: str) -> None:
        """As `Controller.clear_reference`."""
        self.controller.clear_reference(name)
        self.motion.unfollow(name)
        self._startup.waiting.pop(name, None)

    def follow(self, t: float, name: str, trajectory: Trajectory) -> None:
        """Lead a task along timed points, smoothly and within the bounds of `references`."""
        self.motion.follow(t + self.channels.set_back, name, trajectory)

    def schedule_contacts(self, t: float, schedule: Trajectory) -> None:
        """As `plan_contacts`, with a mask for each of some times."""
        self.motion.schedule_contacts(t + self.channels.set_back, schedule)

    def plan_contacts(self, t: float, planned: ArrayLike | None) -> None:
        """Allow only the contacts in this mask to be closed, or with None, all."""
        count = len(self.params.contacts)
        allowed = 1.0 if planned is None else mask("the planned contacts", planned, count)
        self.motion.plan_contacts(allowed)

    def command_velocity(self, t: float, forward: float, left: float, turn: float) -> None:
        """Walk at these speeds, in m/s and rad/s. Repeat it within `gait.timeout`, or it stops."""
        self.motion.command_velocity(t + self.channels.set_back, forward, left, turn)

    def retune(self, t: float, params: Params, checked: bool = False) -> None:
        """Take new tunable values, all or nothing. Their effect on the torque fades in.

        `checked` says that `params` came from `change`, which spares the loop a comparison.
        """
        self.controller.retune(params, checked)
        self.params = params
        self._tune()

    def _tune(self) -> None:
        params, limits = self.params, self.controller.limits
        self._tune_inputs(params)
        self.estimator.retune(params)
        self.motion.retune(params)
        self._guards.retune(limits, self.channels.timeout[0], params)
        self._shaper.retune(limits, params)
        self._machine.damper.retune(limits.effort, params)

    def _start(self) -> None:
        self._shaper.start(self._machine.sending)
        self._guards.start()
        self._startup.begin(self.params, self.channels.measured.t)
        self._machine.control(State.STARTING if self._startup.rising else State.ACTIVE)
        self.estimator.contacts.controlling = True
        self._check_due = self.channels.measured.t + self.params.safety.crosscheck_period

    def _let_go(self) -> None:
        """What was asked of the robot before a stop must not move it after the next start."""
        self.estimator.contacts.controlling = self._unprepared = False
        self.motion.reset()
        self._startup.waiting.clear()

    def _on_incomplete(self, t: float) -> None:
        if self._machine.controlling:
            self.trip(t, _summary(self.missing_inputs(t)))
        self.channels.forget_jump()


def _summary(complaints: list[str]) -> str:
    more = f"; and {len(complaints) - 3} more" if len(complaints) > 3 else ""
    return "; ".join(complaints[:3]) + more
