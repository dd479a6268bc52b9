"""OSQP 1.x through the C API that its wheel exports, so that kernels call it directly."""

import ctypes
import weakref
from collections.abc import Callable
from ctypes import POINTER, byref, c_double, c_int, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from phyz_ros.compiled import LANES, Indices, Matrix, Struct, Vector, bind, indices, kernel, zeros
from phyz_ros.errors import PhyzError

INFINITY = 1e30
_RHO = 1.0
_SOLVED, _INTERRUPTED = 1, 10
_STATUS_WORD, _ITERATIONS_WORD = 4, 10  # where OSQPInfo has these, in 8-byte words
_LOW_HALF = 0xFFFFFFFF

_SETTINGS = """device linsys_solver allocate_solution verbose profiler_level warm_starting scaling
polishing rho:f rho_is_vec sigma:f alpha:f cg_max_iter cg_tol_reduction cg_tol_fraction:f cg_precond
adaptive_rho adaptive_rho_interval adaptive_rho_fraction:f adaptive_rho_tolerance:f max_iter
eps_abs:f eps_rel:f eps_prim_inf:f eps_dual_inf:f scaled_termination check_termination check_dualgap
time_limit:f delta:f polish_refine_iter"""


class _Settings(ctypes.Structure):
    _fields_ = [(f.split(":")[0], c_double if ":" in f else c_int) for f in _SETTINGS.split()]


class _Csc(ctypes.Structure):
    _fields_ = [
        *((name, c_int) for name in ("m", "n")),
        *((name, c_void_p) for name in ("p", "i", "x")),
        *((name, c_int) for name in ("nzmax", "nz", "owned")),
    ]


class _Solver(ctypes.Structure):
    _fields_ = [
        ("settings", POINTER(_Settings)),
        ("solution", POINTER(POINTER(c_double) * 2)),
        ("info", POINTER(ctypes.c_int64)),
    ]


def _load_library() -> ctypes.CDLL:
    spec = find_spec("osqp")
    found = list(Path(spec.origin).parent.glob("ext_builtin*.so")) if spec and spec.origin else []
    if not found:
        raise PhyzError('OSQP 1.x is not installed: pip install "osqp>=1.0.4,<1.2"')
    return ctypes.CDLL(str(found[0]))


_LIBRARY = _load_library()


def _function(name: str, arguments: int) -> Callable[..., int]:
    """A C function that Python and kernels both call. Each argument is an address, or zero."""
    native = getattr(_LIBRARY, name)
    native.argtypes = [c_void_p] * arguments
    llvmlite.binding.add_symbol(f"phyz_{name}", ctypes.cast(native, c_void_p).value)
    external = types.ExternalFunction(f"phyz_{name}", types.int32(*[types.int64] * arguments))

    def call(*addresses: int) -> int:
        return int(native(*addresses))

    def compiled(*addresses: Any) -> Any:
        return external(*addresses)

    compiled.__qualname__ = name
    overload(call, strict=False)(lambda *addresses: compiled)
    return call


_update_matrices = _function("osqp_update_data_mat", 7)
_update_vectors = _function("osqp_update_data_vec", 4)
_warm_start = _function("osqp_warm_start", 3)
_solve = _function("osqp_solve", 1)
_was_interrupted = _function("osqp_is_interrupted", 0)


class Osqp(Struct):
    """min x^T P x / 2 subject to lower <= A x <= upper, started from the primal x and the dual y.

    P and A are written dense. Only their entries in the patterns given at set-up reach OSQP.
    """

    P: Matrix
    A: Matrix
    lower: Vector
    upper: Vector
    x: Vector
    y: Vector
    iterations: int
    interrupted: bool  # OSQP has swallowed a SIGINT, which the caller must raise again

    solver: int
    values: Vector  # of P, then of A, in OSQP's order
    source: Indices  # the place of each in `dense`
    dense: Vector
    addresses: Indices
    info: Indices
    primal: Vector
    dual: Vector

    def __init__(self, P: NDArray[np.bool_], A: NDArray[np.bool_], **settings: float) -> None:
        m, n = A.shape
        width = n + -n % LANES + LANES
        dense = zeros(n + m, width)
        super().__init__(P=dense[:n], A=dense[n:], dense=dense.reshape(-1))
        self.lower, self.upper, self.x, self.y = zeros(m), zeros(m), zeros(width), zeros(m)
        (P_columns, P_rows), (A_columns, A_rows) = np.nonzero(np.triu(P).T), np.nonzero(A.T)
        self.source = indices(np.r_[P_rows * width + P_columns, (n + A_rows) * width + A_columns])
        self.values = np.r_[1.0 * (P_rows == P_columns), np.zeros(len(A_rows))]
        shared = self.values, self.values[len(P_rows) :], self.lower, self.upper, self.x, self.y
        self.addresses = indices([array.ctypes.data for array in shared])
        matrices = (
            _csc(n, n, P_rows, P_columns, shared[0]),
            _csc(m, n, A_rows, A_columns, shared[1]),
        )
        solver = POINTER(_Solver)()
        q, lower, upper = (
            c_void_p(array.ctypes.data) for array in (self.x, self.lower, self.upper)
        )
        P_csc, A_csc = map(byref, matrices)
        if _LIBRARY.osqp_setup(
            byref(solver), P_csc, q, A_csc, lower, upper, m, n, byref(_settings(settings))
        ):
            raise PhyzError("OSQP refused to set up the problem")
        weakref.finalize(self, _LIBRARY.osqp_cleanup, solver).atexit = False
        self.solver = ctypes.addressof(solver.contents)
        self.info = np.ctypeslib.as_array(solver.contents.info, (_ITERATIONS_WORD + 1,))
        self.primal = np.ctypeslib.as_array(solver.contents.solution.contents[0], (n,))
        self.dual = np.ctypeslib.as_array(solver.contents.solution.contents[1], (m,))

    def reset(self) -> None:
        """Start from zero, and undo the adaptation of the step size."""
        self.x[:] = self.y[:] = 0.0
        if _Solver.from_address(self.solver).settings.contents.rho != _RHO:
            _LIBRARY.osqp_update_rho(c_void_p(self.solver), c_double(_RHO))


def _csc(m: int, n: int, rows: Indices, columns: Indices, values: Vector) -> _Csc:
    starts = np.searchsorted(columns, np.arange(n + 1)).astype(np.intc)
    arrays = starts, rows.astype(np.intc), values
    matrix = _Csc(m, n, *(array.ctypes.data for array in arrays), len(rows), -1, 0)
    matrix.arrays = arrays
    return matrix


def _settings(chosen: dict[str, float]) -> _Settings:
    """No setting may depend on the clock, or a replay would not repeat."""
    room = (_Settings * 4)()
    _LIBRARY.osqp_set_default_settings(room)
    settings = room[0]
    if (settings.rho, settings.alpha, settings.max_iter, settings.delta) != (0.1, 1.6, 4000, 1e-6):
        raise PhyzError('this OSQP has an unknown C interface: pip install "osqp>=1.0.4,<1.2"')
    ours = {
        "verbose": 0, "scaling": 0, "polishing": 0, "rho": _RHO, "rho_is_vec": 0, "adaptive_rho": 0,
        "eps_abs": 1e-6, "eps_rel": 1e-9, "eps_prim_inf": 1e-9, "eps_dual_inf": 1e-9,
        "check_termination": 1, "check_dualgap": 0,
    }  # fmt: skip
    for name, value in (ours | chosen).items():
        setattr(settings, name, value)
    return settings


@kernel
def solve_osqp(qp: Osqp) -> bool:
    """Solve, and leave the answer in x and y. Returns whether OSQP converged."""
    for k in range(len(qp.values)):
        qp.values[k] = qp.dense[qp.source[k]]
    for r in range(len(qp.lower)):
        qp.lower[r] = min(max(qp.lower[r], -INFINITY), INFINITY)
        qp.upper[r] = min(max(qp.upper[r], qp.lower[r]), INFINITY)
    solver, at = qp.solver, qp.addresses
    if _update_matrices(solver, at[0], 0, 0, at[1], 0, 0) or _update_vectors(
        solver, 0, at[2], at[3]
    ):
        return False
    status = _INTERRUPTED
    while status == _INTERRUPTED:
        _update_vectors(solver, 0, 0, 0)  # clears the status
        _warm_start(solver, at[4], at[5])
        _solve(solver)
        qp.interrupted |= _was_interrupted() != 0
        status = qp.info[_STATUS_WORD] & _LOW_HALF
    qp.iterations = qp.info[_ITERATIONS_WORD] & _LOW_HALF
    for k in range(len(qp.primal)):
        qp.x[k] = qp.primal[k]
    for r in range(len(qp.dual)):
        qp.y[r] = qp.dual[r]
    return status == _SOLVED


@cache
def self_test() -> None:
    """Raise unless the binding solves a problem whose answer is known."""
    qp = Osqp(np.eye(2, dtype=bool), np.ones((1, 2), dtype=bool))
    qp.P[:, :2], qp.A[0, :2], qp.lower[0], qp.upper[0] = np.diag([1.0, 3.0]), 1.0, 4.0, np.inf
    solved = bind(solve_osqp, qp)()
    if not (solved and np.allclose([*qp.x[:2], *qp.y], [3.0, 1.0, -3.0], atol=1e-4)):
        raise PhyzError('OSQP fails its self-test: pip install "osqp>=1.0.4,<1.2"')
