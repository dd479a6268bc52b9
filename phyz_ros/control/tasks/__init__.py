"""The tasks, one a file, by the `type` that a parameter file gives them."""

from collections.abc import Callable

from phyz_ros.control.tasks.com import ComTask
from phyz_ros.control.tasks.force import ForceTask
from phyz_ros.control.tasks.force_regularization import ForceRegularizationTask
from phyz_ros.control.tasks.frame import FrameTask
from phyz_ros.control.tasks.momentum import MomentumTask
from phyz_ros.control.tasks.posture import PostureTask
from phyz_ros.control.tasks.task import Task

TASKS: dict[str, Callable[..., Task]] = {
    "com": ComTask,
    "frame": FrameTask,
    "posture": PostureTask,
    "angular_momentum": MomentumTask,
    "force": ForceTask,
    "force_regularization": ForceRegularizationTask,
}
