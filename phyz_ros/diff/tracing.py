"""Running kernels uncompiled on symbols, which records their arithmetic on a tape.

Constants stay plain floats and fold away, and an operation that was already recorded is not
recorded again. So the lanes of a `Row` that repeat or pad leave no trace.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phyz_ros.compiled import Struct
from phyz_ros.compiled.grid import GridType


class Operation(NamedTuple):
    """`name` is CasADi's. An operand is a position on the tape (int) or a constant (float)."""

    name: str
    operands: tuple[int | float, ...]


class Tape:
    """The operations of one trace, each after its operands."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self._known: dict[tuple[Any, ...], Symbol] = {}

    def inputs(self, count: int) -> NDArray[Any]:
        """A vector of new symbols."""
        start = len(self.operations)
        self.operations += [Operation("input", ())] * count
        return np.array([Symbol(self, start + k) for k in range(count)], dtype=object)

    def record(self, name: str, *operands: Any) -> "Symbol":
        """The result of an operation on symbols and numbers."""
        key = name, *[x.position if type(x) is Symbol else (x,) for x in operands]
        if key not in self._known:
            self._known[key] = Symbol(self, len(self.operations))
            self.operations.append(Operation(name, tuple(map(operand, operands))))
        return self._known[key]

    def needed(self, outputs: Iterable[Any]) -> list[int]:
        """The positions of the operations on which these outputs depend, inputs aside."""
        live, found = {x.position for x in outputs if type(x) is Symbol}, []
        for position in reversed(range(len(self.operations))):
            if position in live and (operands := self.operations[position].operands):
                live.update(x for x in operands if type(x) is int)
                found.append(position)
        return found[::-1]

    def count(self, outputs: Iterable[Any]) -> Counter[str]:
        """How many operations of each name these outputs take."""
        return Counter(self.operations[position].name for position in self.needed(outputs))


def operand(value: Any) -> int | float:
    """A symbol or a number, as an `Operation` refers to it."""
    return value.position if type(value) is Symbol else float(value)


def _recorded(name: str, swapped: bool = False) -> Callable[..., Any]:
    def method(self: "Symbol", *others: Any) -> Any:
        if others and isinstance(others[0], np.ndarray):
            return NotImplemented
        return self.tape.record(name, *((*others, self) if swapped else (self, *others)))

    return method


def _commutative(name: str, shortcuts: dict[float, Callable[..., Any]]) -> Callable[..., Any]:
    def method(self: "Symbol", other: Any) -> Any:
        if type(other) is Symbol:
            pair = (self, other) if self.position < other.position else (other, self)
            return self.tape.record(name, *pair)
        if isinstance(other, np.ndarray):
            return NotImplemented
        return shortcuts[other](self) if other in shortcuts else self.tape.record(name, self, other)

    return method


class Symbol:
    """A scalar whose value is not known. It has no truth value: kernels must `select` on it."""

    __slots__ = ("position", "tape")

    def __init__(self, tape: Tape, position: int) -> None:
        self.tape, self.position = tape, position

    __add__ = __radd__ = _commutative("plus", {0: lambda x: x})
    __mul__ = __rmul__ = _commutative("times", {0: lambda x: 0.0, 1: lambda x: x, -1: lambda x: -x})
    __neg__, __truediv__ = _recorded("negate"), _recorded("rdivide")
    __lt__, __gt__, __eq__ = _recorded("lt"), _recorded("gt"), _recorded("eq")
    sqrt, sin, cos, select = map(_recorded, ("sqrt", "sin", "cos", "if_else"))
    _minus, _subtracted_from = _recorded("minus"), _recorded("minus", swapped=True)
    _dividing = _recorded("rdivide", swapped=True)

    def __sub__(self, other: Any) -> Any:
        return 0.0 if other is self else self if _is_zero(other) else self._minus(other)

    def __rsub__(self, other: Any) -> Any:
        return -self if _is_zero(other) else self._subtracted_from(other)

    def __rtruediv__(self, other: Any) -> Any:
        return 0.0 if _is_zero(other) else self._dividing(other)

    def __bool__(self) -> bool:
        raise TypeError("a traced kernel may not branch on a computed value: use `select`")


def _is_zero(value: Any) -> bool:
    return isinstance(value, float | int) and value == 0


class _Grid:
    """An array that gives copies of its rows, as compiled code does."""

    def __init__(self, data: NDArray[Any], packed: bool) -> None:
        self.data, self.shape, self._packed = data, data.shape, packed

    def __len__(self) -> int:
        return len(self.data)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.data[index] = value

    def __getitem__(self, index: Any) -> Any:
        item = self.data[index]
        if not isinstance(item, np.ndarray):
            return item
        sliced = isinstance(index[-1] if isinstance(index, tuple) else index, slice)
        is_row = sliced or (self._packed and item.ndim == 1)
        return item.copy() if is_row else _Grid(item, self._packed)


def traceable(struct: Struct) -> Any:
    """A copy of a struct whose arrays can hold symbols. What it shares, the copy shares too."""
    copies: dict[int, Any] = {}

    def convert(value: Any, kind: Any) -> Any:
        if isinstance(value, Struct) and id(value) not in copies:
            fields = {k: convert(x, value._layout[k][0]) for k, x in value.fields().items()}
            copies[id(value)] = SimpleNamespace(**fields)
        elif isinstance(kind, GridType) and id(value) not in copies:
            copies[id(value)] = _Grid(value.astype(object), kind.packed)
        return copies.get(id(value), value)

    return convert(struct, None)
