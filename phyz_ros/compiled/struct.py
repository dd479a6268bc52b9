"""`Struct`: named arrays and numbers that Python and kernels share, passed as one address."""

from functools import cache
from typing import Any, ClassVar, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.core.typing.templates import infer_getattr as declare_attributes
from numba.extending import (
    NativeValue,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from phyz_ros.compiled.grid import WORD, GridType, make_grid
from phyz_ros.compiled.row import LANES

_NUMBERS = {float: types.float64, int: types.int64, bool: types.boolean}


class Struct:
    """Subclass it and annotate the fields: `float`, `int`, `bool`, array kinds or other structs.

    Numbers start at zero and may be assigned at any time, from Python or from a kernel. An array
    or a struct is assigned once, in `__init__`, and is shared rather than copied; after that only
    its contents change. Attributes without an annotation are Python's alone.
    """

    _layout: ClassVar[dict[str, tuple[Any, int]]] = {}

    def __init_subclass__(cls) -> None:
        cls._layout, words = {}, 0
        for name, hint in get_type_hints(cls, include_extras=True).items():
            if name != "_layout":
                kind = numba_type(hint)
                cls._layout[name] = kind, words
                words += 1 + getattr(kind, "ndim", 0)
                if hint in _NUMBERS:
                    setattr(cls, name, _number(hint, words - 1))
        cls._size = words  # type: ignore[attr-defined]

    def __new__(cls, *_arguments: Any, **_keywords: Any) -> Any:
        self = super().__new__(cls)
        table = np.zeros(cls._size, dtype=np.int64)  # type: ignore[attr-defined]
        views = {"_words": table.data, "_floats": table.view(float).data}
        self.__dict__.update(views, _address=table.ctypes.data)
        return self

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        kind, word = self._layout.get(name, (None, 0))
        if isinstance(kind, GridType | StructType) and self.__dict__.get(name) is not value:
            if name in self.__dict__:
                raise AttributeError(f"{name} is shared with kernels: write into it instead")
            for offset, content in enumerate(_describe(name, kind, value)):
                self.__dict__["_words"][word + offset] = content
        object.__setattr__(self, name, value)

    @property
    def address(self) -> int:
        """What an entry point takes in place of this struct. It is valid while the struct lives."""
        for name, (kind, _) in self._layout.items():
            if isinstance(kind, GridType | StructType) and name not in self.__dict__:
                raise AttributeError(f"{type(self).__name__}.{name} was never assigned")
        return int(self.__dict__["_address"])

    def fields(self) -> dict[str, Any]:
        """Everything that kernels see, by name."""
        return {name: getattr(self, name) for name in self._layout}


def _number(kind: type, word: int) -> property:
    view = "_floats" if kind is float else "_words"

    def read(self: Struct) -> Any:
        return kind(self.__dict__[view][word])

    def write(self: Struct, value: Any) -> None:
        self.__dict__[view][word] = kind(value)

    return property(read, write)


def _describe(name: str, kind: Any, value: Any) -> list[int]:
    """The words by which a kernel finds an array or a struct."""
    if isinstance(kind, StructType):
        if not isinstance(value, kind.owner):
            raise TypeError(f"{name} must be a {kind.owner.__name__}")
        return [value.address]
    fits = value.dtype == str(kind.dtype) and value.ndim == kind.ndim and value.flags.c_contiguous
    if not fits or (kind.packed and value.shape[-1] != LANES):
        raise TypeError(f"{name} must be a contiguous {kind}, not {value.dtype}{value.shape}")
    return [value.ctypes.data, *value.shape]


class StructType(types.Type):
    """Numba's type for one subclass of `Struct`."""

    def __init__(self, owner: type[Struct]) -> None:
        self.owner = owner
        super().__init__(f"{owner.__module__}.{owner.__qualname__}")


@cache
def numba_type(hint: Any) -> Any:
    """The type that a field's or an argument's annotation stands for."""
    if hint in _NUMBERS:
        return _NUMBERS[hint]
    return hint.__metadata__[0] if hasattr(hint, "__metadata__") else StructType(hint)


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, WORD.as_pointer())


@declare_attributes
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.owner._layout.get(name, (None,))[0]


def _slot(builder: Any, table: Any, word: int, kind: Any) -> Any:
    return builder.bitcast(builder.gep(table, [WORD(word)], inbounds=True), kind.as_pointer())


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    kind, word = struct.owner._layout[name]

    def constant(offset: int, stored: Any) -> Any:
        value = builder.load(_slot(builder, table, word + offset, stored))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(kind, GridType):
        shape = [constant(1 + axis, WORD) for axis in range(kind.ndim)]
        return make_grid(context, builder, kind, constant(0, WORD.as_pointer()), shape)
    if isinstance(kind, StructType):
        return constant(0, WORD.as_pointer())
    if kind == types.float64:
        return builder.load(_slot(builder, table, word, ir.DoubleType()))
    return context.cast(builder, builder.load(_slot(builder, table, word, WORD)), types.int64, kind)


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, sig: Any, arguments: Any, name: str) -> None:
    kind, word = sig.args[0].owner._layout[name]
    value = context.cast(builder, arguments[1], sig.args[1], kind)
    if kind != types.float64:
        value = context.cast(builder, value, kind, types.int64)
    builder.store(value, _slot(builder, arguments[0], word, value.type))


@unbox(StructType)
def _unbox(_struct: StructType, address: Any, c: Any) -> NativeValue:
    pointer = c.builder.bitcast(c.pyapi.long_as_voidptr(address), WORD.as_pointer())
    return NativeValue(pointer, is_error=c.pyapi.c_api_error())
