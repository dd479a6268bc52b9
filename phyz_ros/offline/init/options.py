"""What the user may tell `phyz init`, in place of each of its guesses."""

from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path

from phyz_ros.errors import InputError, unknown
from phyz_ros.offline.init.legs import AXES


@dataclass(frozen=True)
class Options:
    """Each field is the option of the same name. What is left out is worked out from the URDF."""

    feet: list[str] = field(default_factory=list)
    sole: list[float] | None = None
    foot_radius: float | None = None
    height: float | None = None
    srdf: Path | None = None
    pose: str = ""
    lock: list[str] = field(default_factory=list)
    passive: list[str] = field(default_factory=list)
    armature: float | None = None
    effort_limit: float | None = None
    rate: float = 1000.0
    fixed_base: bool = False
    up: str = "z"
    xacro_args: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.up not in AXES:
            raise InputError("--up: " + unknown("axis", self.up, AXES))
        sole = self.sole or [1.0, 1.0]
        if len(sole) not in (2, 4) or not all(map(isfinite, sole)) or min(sole[:2]) <= 0:
            raise InputError("--sole takes LENGTH,WIDTH or LENGTH,WIDTH,AHEAD,BELOW, in metres")
        for name in ("foot_radius", "height", "effort_limit"):
            value = getattr(self, name)
            if value is not None and not (0 < value < 1e9 or (name, value) == ("foot_radius", 0)):
                raise InputError(f"--{name.replace('_', '-')} must be above zero, not {value}")
        if self.pose and not self.srdf:
            raise InputError("--pose names a group_state of the SRDF, so it needs --srdf")
        if self.sole and self.foot_radius is not None:
            raise InputError("--sole is for flat feet and --foot-radius for round ones: give one")
