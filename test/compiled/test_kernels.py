"""Compiled rows, arrays and structs behave as their NumPy counterparts do."""

import copy
import gc
import weakref

import numpy as np
import pytest

from phyz_ros.compiled import (
    LANES,
    Indices,
    Rows,
    Struct,
    Vector,
    bind,
    indices,
    lanes,
    row,
    select,
    sin_cos,
    splat,
    total,
    zeros,
)


class Inner(Struct):
    rows: Rows


class Outer(Struct):
    inner: Inner
    order: Indices
    gain: float
    count: int
    negative: bool


def arithmetic(s: Outer, x: Vector) -> float:
    a, b = s.inner.rows[s.order[0]], x[lanes(1)]
    s.inner.rows[0] = (2.0 - a * s.gain + -b) / (splat(x[0]) + row(b[2], 1.0, a[7]))
    s.count, s.negative = s.count + len(x), x[0] < 0
    return select(s.negative, total(a * b), 0.0)


def make():
    rows = np.arange(16.0).reshape(2, 8)
    return Outer(inner=Inner(rows=rows), order=indices([1, 0]), gain=0.5, count=1)


def test_a_kernel_does_the_same_compiled_and_uncompiled():
    x, compiled, plain = np.linspace(-3, 1, 9), make(), make()
    assert bind(arithmetic, compiled)(x) == pytest.approx(arithmetic(plain, x))
    assert np.allclose(compiled.inner.rows, plain.inner.rows)
    assert (compiled.count, compiled.negative) == (10, True)


def test_a_bound_kernel_keeps_its_arrays_alive():
    struct, x = make(), np.linspace(-3, 1, 9)
    run, rows = bind(arithmetic, struct), weakref.ref(struct.inner.rows)
    del struct
    gc.collect()
    assert run(x) == pytest.approx(rows()[1] @ x[1:])


@pytest.mark.parametrize(
    "x", [[0.0] * 9, None, np.ones(9, "f4"), np.ones(18)[::2], np.ones((1, 9)), np.ones(9, ">f8")]
)
def test_a_kernel_refuses_what_is_not_its_kind_of_array(x):
    with pytest.raises(TypeError, match="contiguous 1-D float64"):
        bind(arithmetic, make())(x)


def test_a_struct_refuses_whatever_would_leave_a_kernel_with_a_bad_address():
    with pytest.raises(AttributeError, match="write into it"):
        make().order = indices([0])
    with pytest.raises(AttributeError, match="never assigned"):
        bind(arithmetic, Outer())
    for rows in zeros(2, 6), zeros(8), zeros(2, 16)[:, ::2], np.zeros((2, 8), int):
        with pytest.raises(TypeError, match="rows must be"):
            Inner(rows=rows)
    with pytest.raises(TypeError):
        copy.deepcopy(make())


def waves(x: Vector, sin: Vector, cos: Vector) -> None:
    for k in range(0, len(x), LANES):
        sin[lanes(k)], cos[lanes(k)] = sin_cos(x[lanes(k)])


@pytest.mark.parametrize("span", [1e-8, 2.0, 100.0, 3e5, 1e7, 1e300])
def test_sines_and_cosines_match_numpys(span):
    x = np.r_[np.random.default_rng(0).uniform(-span, span, 8000), np.arange(-8, 8) * np.pi / 2]
    sin, cos = np.empty_like(x), np.empty_like(x)
    bind(waves)(x, sin, cos)
    assert np.abs(sin - np.sin(x)).max() < 1e-15
    assert np.abs(cos - np.cos(x)).max() < 1e-15
