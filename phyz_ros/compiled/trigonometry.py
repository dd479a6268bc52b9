"""Sines and cosines, a row at a time."""

from math import factorial
from typing import Any

import numpy as np
from numba.extending import overload

from phyz_ros.compiled.jit import INLINED, inline, kernel
from phyz_ros.compiled.row import Row, row, splat, total

# Pi in three parts. The first two have 33 bits, so their multiples up to 2^20 are exact.
_PI = 3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21
_ROUNDER = 1.5 * 2.0**52  # adding it leaves no fraction
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(10, -1, -1))
_COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(10, -1, -1))


def sin_cos(angles: Row) -> tuple[Row, Row]:
    """The sine and the cosine of each lane, to within 1e-15."""
    return row(*map(np.sin, angles)), row(*map(np.cos, angles))


@inline
def _nearest_integer(x: Row) -> Row:
    return (x + _ROUNDER) - _ROUNDER


@inline
def _polynomial(coefficients: tuple[float, ...], x: Row) -> Row:
    value = splat(coefficients[0])
    for k in range(1, len(coefficients)):
        value = value * x + coefficients[k]
    return value


@kernel
def _lane_by_lane(x: Row) -> tuple[Row, Row]:
    sin = cos = row()
    for k in range(8):
        sin = row(sin[1], sin[2], sin[3], sin[4], sin[5], sin[6], sin[7], np.sin(x[k]))
        cos = row(cos[1], cos[2], cos[3], cos[4], cos[5], cos[6], cos[7], np.cos(x[k]))
    return sin, cos


@overload(sin_cos, jit_options=INLINED)
def _sin_cos(angles: Any) -> Any:
    def by_series(angles: Any) -> Any:
        if not total(angles * angles) < 1e12:
            return _lane_by_lane(angles)
        half_turns = _nearest_integer(angles * (1 / np.pi))
        rest = angles - half_turns * _PI[0] - half_turns * _PI[1] - half_turns * _PI[2]
        odd = half_turns - _nearest_integer(half_turns * 0.5) * 2.0
        sign, squared = 1.0 - odd * odd * 2.0, rest * rest
        return _polynomial(_SINE, squared) * (rest * sign), _polynomial(_COSINE, squared) * sign

    return by_series
