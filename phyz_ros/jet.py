"""`Jet`: a signal's value and its first few time derivatives at one instant."""

from collections.abc import Callable, Iterable, Iterator
from math import factorial
from operator import index as as_index
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from phyz_ros.arrays import Array, finite_array, real_array, require_count
from phyz_ros.errors import InputError


def _derivative(order: int, name: str) -> property:
    def read(jet: "Jet") -> Any:
        if order > jet.order:
            raise AttributeError(f"a jet of order {jet.order} has no {name} (order {order})")
        return jet[order]

    return property(read, doc=f"Derivative {order}.")


class Jet:
    """Row k of `data`, of shape (order + 1, dim), is the k-th time derivative of a signal.

    One-dimensional data is a scalar signal, whose derivatives are returned as floats.
    """

    __slots__ = ("data",)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, data: ArrayLike) -> None:
        array = real_array("a jet's data", data)
        if array.ndim not in (1, 2) or array.size == 0:
            raise InputError(f"a jet's data must have shape (order + 1, dim), not {array.shape}")
        self.data: Array = array[:, None] if array.ndim == 1 else array

    @classmethod
    def zeros(cls, order: int, dim: int) -> "Jet":
        """The jet of the zero signal."""
        require_count("a jet's order", order)
        require_count("a jet's dim", dim, least=1)
        return cls(np.zeros((order + 1, dim)))

    @classmethod
    def from_list(cls, derivatives: Iterable[ArrayLike]) -> "Jet":
        """From the value, the velocity and so on, all of one size."""
        stacked: Any = list(derivatives) if np.iterable(derivatives) else derivatives
        return cls(stacked)

    @property
    def order(self) -> int:
        """The highest derivative held."""
        return len(self.data) - 1

    @property
    def dim(self) -> int:
        """The size of the signal."""
        return int(self.data.shape[1])

    value = _derivative(0, "value")
    velocity = _derivative(1, "velocity")
    acceleration = _derivative(2, "acceleration")
    jerk = _derivative(3, "jerk")
    snap = _derivative(4, "snap")
    crackle = _derivative(5, "crackle")
    pop = _derivative(6, "pop")

    def differentiate(self) -> "Jet":
        """The jet of the signal's time derivative, one order lower."""
        if self.order == 0:
            raise InputError("a jet of order 0 cannot be differentiated")
        return Jet(self.data[1:])

    def truncate(self, order: int) -> "Jet":
        """The jet without its derivatives above `order`."""
        require_count("a jet's order", order)
        if order > self.order:
            raise InputError(f"cannot truncate a jet of order {self.order} to order {order}")
        return Jet(self.data[: order + 1])

    def prolong(self, dynamics: Callable[["Jet"], ArrayLike], times: int = 1) -> "Jet":
        """Append `times` derivatives. `dynamics(jet)` gives derivative `jet.order + 1` of `jet`."""
        require_count("the number of times to prolong a jet", times)
        jet = Jet(self.data)
        for _ in range(times):
            given = real_array("the next derivative", dynamics(jet))
            following = real_array("the next derivative", np.atleast_1d(given), (self.dim,))
            jet = Jet(np.vstack([jet.data, following]))
        return jet

    def shift(self, dt: float) -> "Jet":
        """The jet of this one's Taylor polynomial, `dt` seconds later."""
        dt = float(finite_array("a jet's dt", dt, ()))
        terms = np.array([dt**k / factorial(k) for k in range(len(self))])
        return Jet([terms[: len(self) - k] @ self.data[k:] for k in range(len(self))])

    def evaluate(self, dt: float) -> Any:
        """The value of the Taylor polynomial `dt` seconds later."""
        return self.shift(dt).value

    def __getitem__(self, order: int) -> Any:
        if not 0 <= as_index(order) <= self.order:
            raise IndexError(f"a jet of order {self.order} has no derivative {order}")
        return float(self.data[order, 0]) if self.dim == 1 else self.data[order]

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (self[order] for order in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return np.array_equal(self.data, other.data) if isinstance(other, Jet) else NotImplemented

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Any:
        array = np.asarray(self.data, dtype=dtype)
        if copy is False and array is not self.data:
            raise InputError(f"a jet cannot be viewed as {array.dtype} without a copy")
        return array.copy() if copy else array

    def __repr__(self) -> str:
        return f"Jet({self.data.tolist()})"
