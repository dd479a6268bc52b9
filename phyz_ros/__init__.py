"""Real-time contact control of humanoid and legged robots.

The exports load on first use, so that importing the package loads no kernels.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phyz_ros.control.controller import Command as Command
    from phyz_ros.control.controller import Controller as Controller
    from phyz_ros.dynamics.delassus import Delassus as Delassus
    from phyz_ros.dynamics.step import Step as Step
    from phyz_ros.dynamics.step import StepJacobians as StepJacobians
    from phyz_ros.errors import PhyzError as PhyzError
    from phyz_ros.jet import Jet as Jet
    from phyz_ros.model.contact import Contact as Contact
    from phyz_ros.model.robot import Robot as Robot
    from phyz_ros.runtime.pipeline import Pipeline as Pipeline

__version__ = "0.1.0"

_HOMES = {
    "Command": "control.controller",
    "Contact": "model.contact",
    "Controller": "control.controller",
    "Delassus": "dynamics.delassus",
    "Jet": "jet",
    "PhyzError": "errors",
    "Pipeline": "runtime.pipeline",
    "Robot": "model.robot",
    "Step": "dynamics.step",
    "StepJacobians": "dynamics.step",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
