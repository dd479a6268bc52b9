"""Checks on the arguments that callers pass in."""

from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phyz_ros.errors import InputError

Array: TypeAlias = NDArray[np.float64]


def require_instance(name: str, value: object, kind: type) -> None:
    """Refuse a value of any other class."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")


def require_count(name: str, value: object, least: int = 0) -> None:
    """Refuse what is not a whole number, from `least` up."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}")


def real_array(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    """A fresh, contiguous float64 copy of `value`, which must be real and have this shape."""
    try:
        given = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from None
    if given.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {given.dtype}")
    if shape is not None and given.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {given.shape}")
    copy = np.empty(given.shape)
    copy[...] = given
    return copy


def finite_array(name: str, value: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    """Like `real_array`, and refuses NaN and infinity."""
    array = real_array(name, value, shape)
    if not np.isfinite(array).all():
        where = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(f"{name}{where or ''} is {array[tuple(where)]}; it must be finite")
    return array


def mask(name: str, value: ArrayLike, size: int) -> Array:
    """`size` booleans as ones and zeros. Other numbers are refused: they may be indices."""
    if isinstance(value, np.ndarray) and value.dtype == bool and value.shape == (size,):
        return value.astype(float)
    numbers = real_array(name, value, (size,))
    if not set(numbers.tolist()) <= {0.0, 1.0}:
        raise InputError(f"{name} must be a mask of True and False, not {numbers.tolist()}")
    return numbers
