"""MuJoCo's window on a simulator, at the speed of real time."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import mujoco
import mujoco.viewer

from phyz_ros.errors import PhyzError
from phyz_ros.sim.scene import LINK_GROUP, VISUAL_GROUP
from phyz_ros.sim.simulator import Simulator

_FRAME = 1 / 60


def require_display() -> None:
    """Without a display GLFW would end the process, with no word of why."""
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise PhyzError("--viewer needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set")


@contextmanager
def viewing(simulator: Simulator) -> Iterator[Callable[[], bool]]:
    """Gives a function to call after each step. It returns True once the window is closed.

    The window shows a copy of the state, so that looking cannot change the run.
    """
    require_display()
    model, shown = simulator.model, mujoco.MjData(simulator.model)
    shown.qpos[:] = simulator.data.qpos
    with mujoco.viewer.launch_passive(
        model, shown, show_left_ui=False, show_right_ui=False
    ) as view:
        with view.lock():
            view.opt.geomgroup[LINK_GROUP] = VISUAL_GROUP not in model.geom_group
            view.cam.type, view.cam.trackbodyid = mujoco.mjtCamera.mjCAMERA_TRACKING, 1
            view.cam.distance = 1 + 2 * simulator.com[2]
            view.cam.azimuth = 135
            view.cam.elevation = -15
        drawn, due = simulator.t, time.monotonic()

        def show() -> bool:
            nonlocal drawn, due
            if simulator.t - drawn >= _FRAME:
                drawn, due = simulator.t, max(due + simulator.t - drawn, time.monotonic())
                time.sleep(max(0.0, due - time.monotonic()))
                with view.lock():
                    shown.qpos[:], shown.time = simulator.data.qpos, simulator.t
                    mujoco.mj_fwdPosition(model, shown)
                view.sync()
            return not view.is_running()

        yield show
