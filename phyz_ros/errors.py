"""The exceptions that phyz_ros raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class PhyzError(Exception):
    """Base of every error that a user can mend. The message names the cause."""


class ModelError(PhyzError):
    """The URDF cannot be read, or lacks what was asked of it."""


class ParameterError(PhyzError):
    """A parameter, or the file that holds it, is wrong."""


class InputError(PhyzError, ValueError):
    """An argument has the wrong shape, type or value."""


class CrossCheckError(PhyzError):
    """A matrix differs from Pinocchio's."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest names that do."""
    valid = list(choices)
    nearest = get_close_matches(str(name), valid, n=3)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {' or '.join(map(repr, nearest))}?"
    more = ", ..." if len(valid) > 12 else ""
    return f"unknown {kind} {name!r}; the choices are: {', '.join(valid[:12]) or 'none'}{more}"
