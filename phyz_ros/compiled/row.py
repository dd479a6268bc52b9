"""`Row`: eight floats with elementwise arithmetic, compiled to the processor's vector registers.

Numba vectorises only long loops, and a robot's loops are six to forty entries long.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 8
Row: TypeAlias = NDArray[Any]
VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LANE = ir.IntType(32)
_FUSE = ("contract",)


class RowType(types.Type):
    """Numba's type for a `Row`."""


ROW = RowType("Row")


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: RowType) -> None:
        super().__init__(manager, numba_type, VECTOR)


def row(*entries: Any) -> Row:
    """A row that starts with the given entries and is zero after them."""
    return np.array([*entries, *[0.0] * (LANES - len(entries))])


def splat(value: Any) -> Row:
    """A row with `value` in every lane."""
    return np.array([value] * LANES)


def total(entries: Row) -> Any:
    """The sum of a row's lanes."""
    return entries.sum()


def result_type(key: Any) -> Callable[[Callable[..., Any]], None]:
    """Declare the type of `key(*arguments)`: the decorated rule returns it, or None to decline."""

    def declare(rule: Callable[..., Any]) -> None:
        class Template(AbstractTemplate):
            def generic(self, arguments: tuple[Any, ...], _keywords: Any) -> Any:
                result = rule(*arguments)
                return None if result is None else signature(result, *arguments)

        infer_global(key)(Template)

    return declare


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_LANE, len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


def as_row(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """Emit `value` as a vector, repeating it if it is a number."""
    if numba_type == ROW:
        return value
    number = context.cast(builder, value, numba_type, types.float64)
    return _shuffle(builder, builder.insert_element(VECTOR(None), number, _LANE(0)), [0] * LANES)


result_type(row)(lambda *entries: ROW if len(entries) <= LANES else None)
type_callable(splat)(lambda _context: lambda value: ROW)
type_callable(total)(lambda _context: lambda entries: types.float64)
result_type(operator.neg)(lambda operand: ROW if operand == ROW else None)
result_type(operator.getitem)(
    lambda owner, index: (
        types.float64 if owner == ROW and isinstance(index, types.Integer) else None
    )
)


@lower_builtin(row, types.VarArg(types.Any))
def _row(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    vector = VECTOR(None)
    for lane, (value, numba_type) in enumerate(zip(arguments, sig.args, strict=True)):
        number = context.cast(builder, value, numba_type, types.float64)
        vector = builder.insert_element(vector, number, _LANE(lane))
    return vector


@lower_builtin(splat, types.Number)
def _splat(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    return as_row(context, builder, arguments[0], sig.args[0])


@lower_builtin(total, RowType)
def _total(_context: Any, builder: Any, _sig: Any, arguments: Any) -> Any:
    vector, width = arguments[0], LANES
    while width > 1:
        width //= 2
        low, high = (_shuffle(builder, vector, [*range(k, k + width)]) for k in (0, width))
        vector = builder.fadd(low, high)
    return builder.extract_element(vector, _LANE(0))


@lower_builtin(operator.neg, RowType)
def _negate(_context: Any, builder: Any, _sig: Any, arguments: Any) -> Any:
    return builder.fneg(arguments[0])


@lower_builtin(operator.getitem, RowType, types.Integer)
def _lane(_context: Any, builder: Any, _sig: Any, arguments: Any) -> Any:
    return builder.extract_element(*arguments)


def _define(operation: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
        rows = (as_row(context, builder, *pair) for pair in zip(arguments, sig.args, strict=True))
        return getattr(builder, instruction)(*rows, flags=_FUSE)

    result_type(operation)(lambda *operands: ROW if ROW in operands else None)
    for operands in (RowType, RowType), (RowType, types.Number), (types.Number, RowType):
        lower_builtin(operation, *operands)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)
