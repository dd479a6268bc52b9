"""`Controller`: from a full state to joint torques."""

import signal
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, mask, real_array, require_instance
from phyz_ros.compiled import bind
from phyz_ros.control.limits import Limits
from phyz_ros.control.problem import Problem, reduce
from phyz_ros.control.signals import STATUSES, Solution, State, take_state
from phyz_ros.control.solver import Solver, solve
from phyz_ros.control.stance import Stance
from phyz_ros.control.tasks import TASKS
from phyz_ros.control.tasks.com import ComTask
from phyz_ros.control.tasks.frame import swing_task
from phyz_ros.control.tasks.task import Task
from phyz_ros.dynamics.stepping import StepWork
from phyz_ros.dynamics.tree import Tree
from phyz_ros.errors import InputError, ParameterError, unknown
from phyz_ros.estimation.compensation import Compensation, observe
from phyz_ros.jet import Jet
from phyz_ros.model.configured import build_contacts, build_robot, joint_friction, joint_limits
from phyz_ros.model.robot import Robot
from phyz_ros.params.loading import load_params
from phyz_ros.params.retuning import require_tunable
from phyz_ros.params.schema import Params
from phyz_ros.safety.damping import Damper


class Command(NamedTuple):
    """Finite torques within their limits, in the order of `robot.joint_names`.

    Unless `ok`, they are no solution: they repeat the last for `safety.hold_time`, then damp.
    `acceleration` and `contact_forces`, a world-aligned wrench a contact, are the last solution's.
    """

    torque: Array
    acceleration: Array
    contact_forces: Array
    ok: bool
    status: str


class Controller:
    """The operational-space QP of one robot, with every contact and task declared up front.

    `update` is the plain way in. A compiled caller writes `state`, calls `run`, reads `solution`,
    and writes the torque that it really sent into `applied` before `prepare`.
    """

    def __init__(self, params: Params, robot: Robot | None = None) -> None:
        require_instance("params", params, Params)
        self.params = params
        self.robot = robot = build_robot(params) if robot is None else robot
        require_instance("robot", robot, Robot)
        self.contacts, self.contact_names = build_contacts(params), list(params.contacts)
        self.limits = joint_limits(robot, params)
        if not self.limits.actuated.any():
            raise ParameterError("no joint is actuated, so there is nothing to control")
        self.tasks = _make_tasks(robot, params)

        count = len(self.contacts)
        self.state, self.solution = State(robot, count), Solution(robot, count)
        step = StepWork(Tree(robot), self.contacts, 1 / params.rate)
        stance = Stance(params, robot.mass * float(np.linalg.norm(robot.model.gravity.linear)))
        actuated = (robot.base_dofs + np.flatnonzero(self.limits.actuated)).tolist()
        rows = sum(task.rows for task in self.tasks.values())
        self.compensation = Compensation(step, params)
        self.problem = Problem(self.state, self.solution, self.compensation, stance, actuated, rows)
        self.solver = Solver(self.problem, Limits(len(robot.joint_names)), params.solver)
        self.applied = self.compensation.applied[robot.base_dofs :]
        self._damper = Damper(robot.model, self.limits.effort, params)

        self._take_state = bind(take_state, self.state)
        self._reduce = bind(reduce, self.problem)
        # A centre-of-mass task goes first: it judges the peril to which others give way.
        ordered = sorted(self.tasks.values(), key=lambda task: not isinstance(task, ComTask))
        self._add_tasks = [call for task in ordered for call in task.steps(self.problem)]
        self._solve = bind(solve, self.solver)
        self._observe = partial(bind(observe, self.compensation), stance.load)
        self.retune(params, checked=True)
        self.reset()

    @classmethod
    def from_file(
        cls, source: str | Path, overrides: Mapping[str, Any] | None = None
    ) -> "Controller":
        """From a preset's name or a parameter file, with overrides by dotted name."""
        return cls(load_params(source, overrides))

    def retune(self, params: Params, checked: bool = False) -> None:
        """Take new gains, weights, friction and limits, or refuse if anything structural differs.

        `checked` says that `params` came from `change`, which spares the loop a comparison.
        """
        if not checked:
            require_instance("params", params, Params)
            require_tunable(self.params, params)
        self.limits, self.params = joint_limits(self.robot, params), params
        self.solver.limits.tune(self.limits, params.limits)
        self.solver.qp.regularization = params.solver.regularization
        self.problem.stance.tune(params)
        self.compensation.tune(params, self.limits.effort, joint_friction(self.robot, params))
        self._damper.retune(self.limits.effort, params)
        for name, task in self.tasks.items():
            task.tune(params.tasks.get(name, params.swing))
        np.clip(
            self.solution.torque, -self.limits.effort, self.limits.effort, out=self.solution.torque
        )

    def reset(self) -> None:
        """Become as new: no references, no last solution, every contact closed."""
        for task in self.tasks.values():
            task.clear_reference()
        self.solver.reset()
        self.compensation.reset()
        self.problem.started = self._unprepared = False
        self.state.closed[:], self._failures = 1.0, 0
        self.problem.stance.normal_force[:] = self.problem.peril = 0.0
        self.solution.clear()

    def set_reference(self, name: str, reference: Jet) -> None:
        """Give a task its reference, or an open contact the path that it should follow."""
        self._task(name).set_reference(reference)

    def clear_reference(self, name: str) -> None:
        """Let a task hold what it measures next."""
        self._task(name).clear_reference()

    def _task(self, name: str) -> Task:
        if not isinstance(name, str) or name not in self.tasks:
            raise InputError(unknown("task or contact", name, self.tasks))
        return self.tasks[name]

    def update(
        self, t: float, q: ArrayLike, v: ArrayLike, active: ArrayLike | None = None
    ) -> Command:
        """The torques at time t. `active` is the mask of closed contacts: by default, unchanged."""
        if self._unprepared:
            self.prepare()
        try:
            taken = self._take_state(t, q, v)
        except TypeError:
            taken = False
        if not taken:
            q, v = real_array("q", q, (self.robot.nq,)), real_array("v", v, (self.robot.nv,))
            self._take_state(float(real_array("t", t, ())), q, v)
        if active is not None:
            self.state.closed[:] = mask("active", active, len(self.contacts))
        solution = self.solution
        ok = self.run()
        self._failures = 0 if ok else self._failures + 1
        if self._failures > self.params.safety.hold_time * self.params.rate:
            solution.torque[:] = self._damper.torque(self.state.v[self.robot.base_dofs :], 0.0)
        self.applied[:] = solution.torque
        arrays = (
            solution.torque.copy(),
            solution.acceleration.copy(),
            solution.contact_forces.copy(),
        )
        return Command(*arrays, ok, "solved" if ok else STATUSES[solution.status])

    def run(self) -> bool:
        """Solve for `state`. Unless that succeeds, `solution` keeps its torques."""
        if self._unprepared:
            self.prepare()
        self._unprepared = self._reduce()
        if not self._unprepared:
            return False
        for add_task in self._add_tasks:
            add_task()
        if self._solve():
            return True
        if self.solver.interrupted:
            self.solver.interrupted = False
            signal.raise_signal(signal.SIGINT)
        return not self.solution.status

    def prepare(self) -> None:
        """What can wait until the command is out: the step Jacobians and the disturbance."""
        if self._unprepared:
            self._unprepared = False
            self._observe()

    def evaluate(self, q: Array, v: Array, torque: Array, closed: Array) -> None:
        """Reset, then compute both matrices at this state and torque, without solving."""
        self.reset()
        self.state.q[:], self.state.v[:], self.state.closed[:], self.applied[:] = (
            q,
            v,
            closed,
            torque,
        )
        self._unprepared = self._reduce()
        self.prepare()

    @property
    def delassus(self) -> Array:
        """The last cycle's W, with zeros for open contacts."""
        constraint = self.problem.constraint
        size = constraint.contacts.size
        return constraint.delassus.matrix[:size, :size].copy()

    @property
    def step_jacobians(self) -> Array:
        """The last cycle's [A B], of shape (2 nv, 3 nv)."""
        self.prepare()
        return self.compensation.model.AB.copy()


def _make_tasks(robot: Robot, params: Params) -> dict[str, Task]:
    if not params.tasks:
        raise ParameterError("there are no tasks: add at least `tasks.posture.type: posture`")
    for name in params.tasks.keys() & params.contacts.keys():
        raise ParameterError(f"{name!r} names both a task and a contact; rename one of them")
    tasks = {
        name: TASKS[task.type](name, task, robot, params)
        for name, task in sorted(params.tasks.items())
    }
    return tasks | {name: swing_task(name, robot, params) for name in params.contacts}
