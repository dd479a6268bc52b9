"""The means by which hot code is written: plain Python that Numba compiles.

A kernel is a function over `Struct`s, arrays and numbers that allocates nothing. Inside one, an
array offers `.shape`, `len` and indexing by non-negative integers, and eight neighbouring entries
load as one `Row`, which lives in a SIMD register. Uncompiled, the same source runs on NumPy
arrays of any scalar type, which is how it is traced.

`NUMBA_BOUNDSCHECK=1` checks every index, and `NUMBA_DISABLE_JIT=1` runs everything uncompiled.
"""

from phyz_ros.compiled.grid import (
    Blocks,
    IndexTable,
    Indices,
    Matrix,
    Rows,
    Tensor,
    Vector,
    indices,
    lanes,
    padded,
    zeros,
)
from phyz_ros.compiled.jit import bind, inline, kernel, select, surely
from phyz_ros.compiled.row import LANES, Row, row, splat, total
from phyz_ros.compiled.struct import Struct
from phyz_ros.compiled.trigonometry import sin_cos

__all__ = [
    "LANES",
    "Blocks",
    "IndexTable",
    "Indices",
    "Matrix",
    "Row",
    "Rows",
    "Struct",
    "Tensor",
    "Vector",
    "bind",
    "indices",
    "inline",
    "kernel",
    "lanes",
    "padded",
    "row",
    "select",
    "sin_cos",
    "splat",
    "surely",
    "total",
    "zeros",
]
