"""`Contact`: a place where the robot may be held."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from phyz_ros.arrays import finite_array


@dataclass(frozen=True)
class Contact:
    """A point (3 rows) or a weld (6 rows) at `offset`, in metres, in the frame named `frame`."""

    frame: str
    offset: tuple[float, ...]
    rows: int

    @classmethod
    def point(cls, frame: str, offset: ArrayLike = (0, 0, 0)) -> "Contact":
        """A point that, when held, has zero classical acceleration."""
        return cls(frame, tuple(finite_array("offset", offset, (3,)).tolist()), 3)

    @classmethod
    def weld(cls, frame: str, offset: ArrayLike = (0, 0, 0)) -> "Contact":
        """A link that, when held, has zero spatial acceleration."""
        return cls(frame, cls.point(frame, offset).offset, 6)
