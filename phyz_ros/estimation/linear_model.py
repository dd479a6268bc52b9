"""The step Jacobians as a model of the acceleration near the last cycle's state."""

from phyz_ros.compiled import LANES, Matrix, Struct, Vector, kernel, lanes, row, total, zeros
from phyz_ros.dynamics.dense import clear, inner
from phyz_ros.dynamics.stepping import StepWork, advance_velocity, linearize


class LinearModel(Struct):
    """a = step.a + [da/dq, da/dv, da/dtau] offset, about (q, v, tau) with the contacts held."""

    step: StepWork
    q: Vector
    v: Vector
    tau: Vector
    AB: Matrix
    ready: bool  # it has been computed, and is finite
    offset: Vector

    def __init__(self, step: StepWork) -> None:
        n = step.tree.size
        super().__init__(step=step, q=zeros(step.tree.nq), v=zeros(n), tau=zeros(n))
        self.AB, self.offset = zeros(2 * n, 3 * n), zeros(3 * n + LANES)


@kernel
def fit(model: LinearModel, closed: Vector) -> None:
    """Linearise, with the tree already swept at (q, v)."""
    advance_velocity(model.step, closed, model.v, model.tau)
    model.ready = linearize(model.step, model.AB)
    if not model.ready:
        clear(model.step.derivatives.projection.motion, len(model.v))


@kernel
def acceleration_near(model: LinearModel, a: Vector) -> None:
    """The acceleration at `offset` from the point of linearisation."""
    da, n = model.step.derivatives.projection.motion, len(model.v)
    for i in range(n):
        a[i] = model.step.a[i] + inner(da[i], model.offset, 3 * n)


@kernel
def response(model: LinearModel, force: Vector, a: Vector) -> None:
    """a = (da/dtau) force. `force` is followed by a row of zeros."""
    da, n = model.step.derivatives.projection.motion, len(model.v)
    for i in range(n):
        sums = row()
        for j in range(0, n, LANES):
            sums = sums + da[i, lanes(2 * n + j)] * force[lanes(j)]
        a[i] = total(sums)
