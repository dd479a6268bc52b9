"""Arrays as kernels see them: a pointer and a shape, with no reference count and no strides.

    A[i, j]            one entry          T[k]       the sub-array, as in NumPy
    A[i, lanes(j)]     `A[i, j:j + 8]`    S[i]       a `Row`, if S is declared `Rows` or `Blocks`

A `Row` is a copy, where NumPy would give a view: do not change an array while holding a row of it.
"""

import operator
from typing import Annotated, Any, TypeAlias

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
    unbox,
)
from numpy.typing import ArrayLike, NDArray

from phyz_ros.compiled.row import LANES, ROW, VECTOR, as_row, result_type

WORD = ir.IntType(64)


class GridType(types.Type):
    """Numba's type for a C-contiguous array. If `packed`, its last axis is one `Row`."""

    def __init__(self, dtype: Any, ndim: int, packed: bool = False) -> None:
        self.dtype, self.ndim, self.packed = dtype, ndim, packed
        super().__init__(f"Grid({dtype}, {ndim}, {packed})")


Vector: TypeAlias = Annotated[NDArray[Any], GridType(types.float64, 1)]
Matrix: TypeAlias = Annotated[NDArray[Any], GridType(types.float64, 2)]
Tensor: TypeAlias = Annotated[NDArray[Any], GridType(types.float64, 3)]
Rows: TypeAlias = Annotated[NDArray[Any], GridType(types.float64, 2, packed=True)]
Blocks: TypeAlias = Annotated[NDArray[Any], GridType(types.float64, 3, packed=True)]
Indices: TypeAlias = Annotated[NDArray[Any], GridType(types.int64, 1)]
IndexTable: TypeAlias = Annotated[NDArray[Any], GridType(types.int64, 2)]


def padded(count: int) -> int:
    """`count` rounded up to whole rows."""
    return (count + LANES - 1) // LANES * LANES


def zeros(*shape: int) -> NDArray[np.float64]:
    """An array of zeros that starts on a cache line, so that no row straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LANES)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)


def indices(values: ArrayLike) -> NDArray[np.int64]:
    """A fresh array for an `Indices` or `IndexTable` field."""
    return np.array(values, dtype=np.int64, order="C")


def lanes(start: int) -> slice:
    """The index of the eight entries from `start`, along the last axis."""
    return slice(start, start + LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
type_callable(lanes)(lambda _context: lambda start: _LANES)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, WORD)


@lower_builtin(lanes, types.Integer)
def _lanes(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    return context.cast(builder, arguments[0], sig.args[0], types.int64)


@register_model(GridType)
class _GridModel(models.StructModel):
    def __init__(self, manager: Any, grid: GridType) -> None:
        shape = types.UniTuple(types.int64, grid.ndim)
        super().__init__(manager, grid, [("data", types.CPointer(grid.dtype)), ("shape", shape)])


make_attribute_wrapper(GridType, "shape", "shape")


def make_grid(context: Any, builder: Any, grid: GridType, data: Any, shape: list[Any]) -> Any:
    """Emit an array from a pointer and its extents."""
    value = cgutils.create_struct_proxy(grid)(context, builder)
    value.data = builder.bitcast(data, value.data.type)
    value.shape = cgutils.pack_array(builder, shape)
    return value._getvalue()


def _parts(index: Any) -> tuple[Any, ...]:
    return tuple(index) if isinstance(index, types.BaseTuple) else (index,)


@result_type(operator.setitem)
def _setitem_type(grid: Any, index: Any, _value: Any) -> Any:
    item = _item_type(grid, index)
    return None if item is None or isinstance(item, GridType) else types.none


def _item_type(grid: Any, index: Any) -> Any:
    if not isinstance(grid, GridType):
        return None
    *leading, last = _parts(index)
    left = grid.ndim - len(leading) - 1
    if left < 0 or not all(isinstance(part, types.Integer) for part in leading):
        return None
    if last == _LANES:
        return ROW if left == 0 and grid.dtype == types.float64 else None
    if not isinstance(last, types.Integer):
        return None
    if left == 0:
        return grid.dtype
    return ROW if left == 1 and grid.packed else GridType(grid.dtype, left, grid.packed)


result_type(operator.getitem)(_item_type)
result_type(len)(lambda grid: types.int64 if isinstance(grid, GridType) else None)


def _locate(context: Any, builder: Any, sig: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """Emit the address of an item, and give the extents of the axes that were not indexed."""
    grid, index = sig.args[:2]
    value = cgutils.create_struct_proxy(grid)(context, builder, value=arguments[0])
    shape = cgutils.unpack_tuple(builder, value.shape)
    if grid.packed:
        shape[-1] = WORD(LANES)
    several = isinstance(index, types.BaseTuple)
    given = cgutils.unpack_tuple(builder, arguments[1]) if several else [arguments[1]]
    offset = WORD(0)
    for axis, extent in enumerate(shape):
        offset = builder.mul(offset, extent, flags=("nsw",))
        if axis < len(given):
            part, position = _parts(index)[axis], given[axis]
            if part != _LANES:
                position = context.cast(builder, position, part, types.int64)
            if context.enable_boundscheck:
                reach = WORD(LANES - 1 if part == _LANES else 0)
                cgutils.do_boundscheck(context, builder, position, builder.sub(extent, reach))
            offset = builder.add(offset, position, flags=("nsw",))
    return builder.gep(value.data, [offset], inbounds=True), shape[len(given) :]


@lower_builtin(operator.getitem, GridType, types.Any)
def _getitem(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    pointer, shape = _locate(context, builder, sig, arguments)
    if isinstance(sig.return_type, GridType):
        return make_grid(context, builder, sig.return_type, pointer, shape)
    if sig.return_type == ROW:
        pointer = builder.bitcast(pointer, VECTOR.as_pointer())
    return builder.load(pointer, align=8)


@lower_builtin(operator.setitem, GridType, types.Any, types.Any)
def _setitem(context: Any, builder: Any, sig: Any, arguments: Any) -> Any:
    pointer, _ = _locate(context, builder, sig, arguments)
    if _item_type(*sig.args[:2]) == ROW:
        value = as_row(context, builder, arguments[2], sig.args[2])
        pointer = builder.bitcast(pointer, VECTOR.as_pointer())
    else:
        value = context.cast(builder, arguments[2], sig.args[2], sig.args[0].dtype)
    builder.store(value, pointer, align=8)
    return context.get_dummy_value()


@lower_builtin(len, GridType)
def _len(_context: Any, builder: Any, _sig: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], [1, 0])


# The public `PyArrayObject` of NumPy 1 and 2, as offsets in words after the object's header.
_HEADER = object.__basicsize__ // 8
_DATA, _NDIM, _SHAPE, _DTYPE, _FLAGS = (_HEADER + k for k in (0, 1, 2, 5, 6))
_CONTIGUOUS_ALIGNED_WRITABLE = 0x501
for _name, _object in (
    ("ndarray", np.ndarray),
    ("float64", np.dtype("f8")),
    ("int64", np.dtype("i8")),
):
    llvmlite.binding.add_symbol(f"phyz_{_name}", id(_object))


@unbox(GridType)
def _unbox(grid: GridType, array: Any, c: Any) -> NativeValue:
    """Take an array from Python, or raise TypeError if it is not exactly of the declared kind.

    Numba's own dispatch and unboxing would take as long as a quadruped's Delassus matrix.
    """
    builder, int32 = c.builder, ir.IntType(32)

    def field(word: int, kind: Any) -> Any:
        address = builder.gep(builder.bitcast(array, WORD.as_pointer()), [WORD(word)])
        return builder.load(builder.bitcast(address, kind.as_pointer()))

    def holds(word: int, name: str) -> Any:
        known = builder.ptrtoint(c.pyapi.get_c_object(f"phyz_{name}"), WORD)
        return builder.icmp_unsigned("==", field(word, WORD), known)

    value = cgutils.alloca_once(builder, c.context.get_value_type(grid), zfill=True)
    refused = cgutils.alloca_once_value(builder, cgutils.true_bit)
    with builder.if_then(holds(_HEADER - 1, "ndarray"), likely=True):
        needed = int32(_CONTIGUOUS_ALIGNED_WRITABLE)
        layout = builder.icmp_unsigned("==", builder.and_(field(_FLAGS, int32), needed), needed)
        rank = builder.icmp_unsigned("==", field(_NDIM, int32), int32(grid.ndim))
        fits = builder.and_(builder.and_(layout, rank), holds(_DTYPE, str(grid.dtype)))
        with builder.if_then(fits, likely=True):
            extents = field(_SHAPE, WORD.as_pointer())
            shape = [builder.load(builder.gep(extents, [WORD(k)])) for k in range(grid.ndim)]
            data = field(_DATA, WORD.as_pointer())
            builder.store(make_grid(c.context, builder, grid, data, shape), value)
            builder.store(cgutils.false_bit, refused)
    with builder.if_then(builder.load(refused), likely=False):
        message = f"expected a writable, contiguous {grid.ndim}-D {grid.dtype} array"
        c.pyapi.err_set_string("PyExc_TypeError", message)
    return NativeValue(builder.load(value), is_error=builder.load(refused))
