"""Reading a URDF into a Pinocchio model."""

import sysconfig
from pathlib import Path

import pinocchio as pin

from phyz_ros.errors import ModelError


def locate(source: str | Path) -> Path:
    """The file that a path or a package:// URL names."""
    share = Path(sysconfig.get_path("purelib")) / "cmeel.prefix" / "share"
    return Path(str(source).replace("package://", f"{share}/"))


def load_model(source: str | Path, floating_base: bool) -> pin.Model:
    """Parse the URDF at `source`."""
    root = [pin.JointModelFreeFlyer()] if floating_base else []
    try:
        return pin.buildModelFromUrdf(str(locate(source)), *root)
    except ValueError as error:
        raise ModelError(f"cannot read the URDF {source}: {error}") from None
