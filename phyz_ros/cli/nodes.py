"""The nodes' executables, which say what is missing where a node cannot be imported."""

import os
import sys
from importlib import import_module

from phyz_ros.cli.shared import extra
from phyz_ros.errors import PhyzError


def controller() -> None:
    _run("controller", {})


def watchdog() -> None:
    _run("watchdog", {})


def simulator() -> None:
    _run("simulator", {"mujoco": "sim"})


def _run(name: str, needs: dict[str, str]) -> None:
    """`needs` gives the extra of each module that the node uses besides ROS."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy reads this when it is imported
    try:
        for module, supplier in {"rclpy": "ros", **needs}.items():
            with extra(supplier):
                import_module(module)
    except PhyzError as error:
        sys.exit(f"[phyz_{name}] error: {error}")
    import_module(f"phyz_ros.ros.{name}").main()
