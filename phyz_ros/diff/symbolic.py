"""The step Jacobians by symbolic differentiation of the step's own kernels."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array
from phyz_ros.diff.states import at_each_state
from phyz_ros.diff.tracing import Tape, operand, traceable
from phyz_ros.dynamics.integrator import integrate
from phyz_ros.dynamics.step import Step, StepJacobians
from phyz_ros.dynamics.stepping import StepWork, advance_velocity, sweep
from phyz_ros.errors import PhyzError

_CONTACT_SETS_KEPT = 32
_built: WeakKeyDictionary[Step, Callable[[bytes], Any]] = WeakKeyDictionary()


def symbolic_step_jacobians(
    step: Step, q: ArrayLike, v: ArrayLike, tau: ArrayLike, active: ArrayLike | None = None
) -> StepJacobians:
    """Exact, from the traced step. The first call for a `Step` and a set of contacts builds it."""

    def evaluate(q: Array, v: Array, tau: Array, closed: Array) -> Array:
        if step not in _built:
            _built[step] = lru_cache(_CONTACT_SETS_KEPT)(partial(_build, step.make_work()))
        return _built[step](closed.tobytes())(q, v, tau)

    return at_each_state(evaluate, step, q, v, tau, active)


def _casadi() -> Any:
    try:
        import casadi
    except ImportError:
        raise PhyzError('CasADi is not installed: pip install "phyz_ros[symbolic]"') from None
    return casadi


def _function(tape: Tape, inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """The CasADi function from vectors of the tape's inputs to vectors of its results."""
    casadi = _casadi()
    vectors = [casadi.SX.sym("x", len(symbols)) for symbols in inputs]
    values = {
        symbol.position: vector[k]
        for symbols, vector in zip(inputs, vectors, strict=True)
        for k, symbol in enumerate(symbols)
    }

    def value(x: int | float) -> Any:
        return values[x] if type(x) is int else casadi.SX(x)

    for position in tape.needed(np.concatenate(outputs)):
        name, operands = tape.operations[position]
        operation = casadi.SX.__neg__ if name == "negate" else getattr(casadi, name)
        values[position] = operation(*map(value, operands))
    results = [casadi.vcat([value(operand(x)) for x in output]) for output in outputs]
    return casadi.Function("traced", vectors, results)


def _trace(prototype: StepWork, closed: Array) -> tuple[Any, Any]:
    """The functions (q, v, tau) -> (q', v') and (q, d) -> q (+) d."""
    work, tape = traceable(prototype), Tape()
    tree = work.tree
    q, v, tau = (tape.inputs(size) for size in (tree.nq, tree.size, tree.size))
    q_next, moved = np.empty_like(q), np.empty_like(q)
    with np.errstate(all="ignore"):  # padding may hold anything
        sweep(tree, q, v)
        advance_velocity(work, closed, v, tau)
        integrate(tree, q, work.v_next, work.dt, q_next)
        integrate(tree, q, v, 1.0, moved)
    advance = _function(tape, [q, v, tau], [q_next, work.v_next.data])
    return advance, _function(tape, [q, v], [moved])


def _build(prototype: StepWork, closed: bytes) -> Callable[..., Array]:
    """(q, v, tau) -> [A B].

    With T(q) the derivative of q (+) d at d = 0, a tangent vector enters as T(q) d and leaves as
    T(q')^+ dq'. The columns of T are orthogonal.
    """
    casadi, n = _casadi(), prototype.tree.size
    advance, move = _trace(prototype, np.frombuffer(closed))
    q, v, tau = advance.sx_in()
    tangent = casadi.Function("T", [q, v], [casadi.jacobian(move(q, v), v)])
    q_next, v_next = advance(q, v, tau)
    enter, leave = tangent(q, np.zeros(n)), tangent(q_next, np.zeros(n))
    leave = casadi.diag(1 / casadi.sum1(leave**2)) @ leave.T
    seed = casadi.SX.sym("seed", 2 * n)
    weights = casadi.vertcat(leave.T @ seed[:n], seed[n:])
    pulled = casadi.jtimes(casadi.vertcat(q_next, v_next), casadi.vertcat(q, v, tau), weights, True)
    row = casadi.vertcat(enter.T @ pulled[: q.numel()], pulled[q.numel() :])
    rows = casadi.Function("row", [q, v, tau, seed], [casadi.densify(row)]).map(2 * n)
    return lambda q, v, tau: np.array(rows(q, v, tau, casadi.DM.eye(2 * n))).T
