"""The decorators that mark kernels, and the calls that compile them."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeVar, get_type_hints

import numba
from numba.extending import overload, register_jitable

from phyz_ros.compiled.cache import KernelCache
from phyz_ros.compiled.memory import frugally
from phyz_ros.compiled.struct import Struct, numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

# Of the fast-math flags only fused multiply-add is allowed: the others can delete a NaN check.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
INLINED = {"forceinline": True, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Let kernels call `function`. From Python it stays the plain function."""
    register_jitable(**_OPTIONS)(function)
    return function


def inline(function: Function) -> Function:
    """Like `kernel`, for a small helper that is always inlined."""
    register_jitable(**INLINED)(function)
    return function


@cache
def _entry(function: Callable[..., Any], nogil: bool = False) -> Callable[..., Any]:
    """Compile `function` for the argument types in its annotations, or load it from the cache.

    The result takes each struct by its `address`, and raises TypeError for an array that is not
    C-contiguous and of the annotated dtype and rank. It checks no extent: the kernel must.
    """
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(numba_type(hint) for name, hint in hints.items() if name != "return")
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    with frugally():
        compiled: Callable[..., Any] = dispatcher.compile(signature)
    _dispatchers.append(dispatcher)
    return compiled


_dispatchers: list[Any] = []  # they own the machine code


def bind(function: Callable[..., Any], *structs: Struct, nogil: bool = False) -> Callable[..., Any]:
    """`function`, compiled, with its leading struct arguments filled in and kept alive."""
    if numba.config.DISABLE_JIT:
        return partial(function, *structs)
    bound = partial(_entry(function, nogil), *(struct.address for struct in structs))
    bound.structs = structs  # type: ignore[attr-defined]
    return bound


def select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, in a form that tracing can follow.

    A traced condition has a `select` method. Both values are computed either way.
    """
    if hasattr(condition, "select"):
        return condition.select(chosen, otherwise)
    return chosen if condition else otherwise


@overload(select, jit_options=INLINED)
def _select(condition: Any, chosen: Any, otherwise: Any) -> Any:
    def choose(condition: Any, chosen: Any, otherwise: Any) -> Any:
        return chosen if condition else otherwise

    return choose


def surely(condition: Any) -> bool:
    """`condition`, or False if it is traced: guards a short cut that a trace must not take."""
    return not hasattr(condition, "select") and bool(condition)


@overload(surely, jit_options=INLINED)
def _surely(condition: Any) -> Any:
    def known(condition: Any) -> Any:
        return condition

    return known
