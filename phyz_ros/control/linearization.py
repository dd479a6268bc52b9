"""The step Jacobians of a control cycle, on the sweeps that its QP has already made."""

from phyz_ros.compiled import Matrix, Struct, Vector, zeros
from phyz_ros.control.problem import Problem
from phyz_ros.dynamics.stepping import StepWork, advance_velocity, linearize


class Linearization(Struct):
    """[A B] at the problem's state and at `tau`, with every loaded contact held."""

    problem: Problem
    step: StepWork
    tau: Vector
    AB: Matrix
    ready: bool  # it has been computed, and is finite

    def __init__(self, problem: Problem, step: StepWork) -> None:
        n = step.tree.size
        super().__init__(problem=problem, step=step, tau=zeros(n), AB=zeros(2 * n, 3 * n))


def linearize_cycle(s: Linearization) -> None:
    """Run after `reduce`."""
    advance_velocity(s.step, s.problem.stance.load, s.problem.v, s.tau)
    s.ready = linearize(s.step, s.AB)
