"""`Reference`: one task's trajectories from outside, checked and handed to its follower."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phyz_ros.arrays import Array, real_array, require_instance
from phyz_ros.compiled import bind, indices, zeros
from phyz_ros.control.controller import Controller
from phyz_ros.control.tasks.frame import contact_frame
from phyz_ros.control.tasks.task import LARGEST
from phyz_ros.errors import InputError, unknown
from phyz_ros.jet import Jet
from phyz_ros.motion.following import COM, FORCE, FRAME, POSTURE, Follower, aim, pursue
from phyz_ros.motion.goals import mount_of
from phyz_ros.motion.trajectory import ANGLE, POINT, ROTATION, SCALAR, Curve, Trajectory
from phyz_ros.params.motion import MAX_POINTS
from phyz_ros.params.schema import Params
from phyz_ros.safety.gains import joint_scales

ROLES = {"com": COM, "frame": FRAME, "posture": POSTURE, "force": FORCE}
# The factor on `references`' speeds, and the filter's pole in 1/s.
_AGILITY = {COM: (0.5, 12.0), FRAME: (1.0, 20.0), POSTURE: (1.0, 20.0), FORCE: (1.0, 60.0)}
_SWING_AGILITY = 2.0, 40.0
_RADIANS_A_METRE = 4.0


class Reference:
    """Call `aim` and `pursue` each cycle once it has taken a trajectory."""

    def __init__(self, controller: Controller, name: str) -> None:
        self.task = task = controller.tasks[name]
        robot, params = controller.robot, controller.params
        given: Any = params.tasks.get(name) or contact_frame(name, params)
        self.role = ROLES[given.type]
        self._weight = 9.81 * robot.mass
        self._joints: list[str] = []
        joints, kinds, units = indices([]), [POINT], [1.0]
        if self.role == POSTURE:
            self._joints = given.joints or robot.joint_names
            joints = indices([robot.joint_index(joint) for joint in self._joints])
            kinds = [ANGLE if robot.continuous[j] else SCALAR for j in joints]
            units = list(_RADIANS_A_METRE * joint_scales(robot.model)[joints])
        elif self.role == FRAME:
            kinds, units = [POINT, ROTATION], [1.0, _RADIANS_A_METRE]
        count, self._units = len(kinds), np.array(units)
        self._jet = Jet.zeros(2, len(joints) or 3 * count)
        self.follower = f = Follower(problem=controller.problem, goal=task.goal, role=self.role)
        f.mount = mount_of(f.problem.tree, robot, given if self.role == FRAME else None)
        f.contact = controller.contact_names.index(name) if name in controller.contact_names else -1
        f.pressed = controller.contact_names.index(given.contact) if self.role == FORCE else -1
        f.joints, f.curve, f.jet = joints, Curve(kinds, len(joints) or 7), self._jet.data
        f.approach, f.fastest, f.leash = zeros(count), zeros(count), zeros(count)
        f.measured, f.state = zeros(count, 2, 8), zeros(count, 4, 8)
        self.aim, self._pursue = bind(aim, f), bind(pursue, f)

    def tune(self, params: Params) -> None:
        """Take the parameters. A force's metre is such that its bound is `max_force`."""
        f, given, units = self.follower, params.references, self._units
        factor, f.rate = _SWING_AGILITY if f.contact >= 0 else _AGILITY[self.role]
        if self.role == FORCE:
            units = units * (given.max_force or self._weight) / given.max_error
        f.approach[:], f.fastest[:] = np.outer(
            [given.approach_speed, given.max_speed], factor * units
        )
        f.leash[:], f.max_tilt, f.curve.horizon = (
            given.max_error * units,
            given.max_tilt,
            given.timeout,
        )

    def forget(self) -> None:
        """The next trajectory starts from whatever the task then has."""
        self.follower.started, self.follower.curve.streamed_at = False, -np.inf

    def take(self, t: float, trajectory: Trajectory) -> None:
        """Replace the curve, or raise and keep it."""
        times, positions = timed_rows(trajectory)
        columns, width = self._columns(trajectory.names, positions)
        if trajectory.velocities is None and trajectory.accelerations is not None:
            raise InputError("it has accelerations, so each point needs velocities too")
        rows = [positions]
        for label in "velocities", "accelerations":
            if (given := getattr(trajectory, label)) is not None:
                rows.append(_bounded(label, given))
                if rows[-1].shape != (len(times), width):
                    raise InputError(f"its {label} must have {width} numbers for each point")
        curve, stop = self.follower.curve, len(times) + 1
        curve.times[1:stop], curve.column[:], curve.points[1:stop] = t + times, columns, 0.0
        for order, values in enumerate(rows):
            curve.points[1:stop, order, : values.shape[1]] = values
        curve.stop, curve.orders, self.follower.loaded = stop, len(rows), True

    def pursue(self) -> None:
        self._pursue()
        self.task.set_reference(self._jet)

    def _columns(self, names: Sequence[str], positions: Array) -> tuple[list[int], int]:
        """Where each part is in a position, and how many numbers a derivative has."""
        width = positions.shape[1]
        if self.role == POSTURE:
            return columns_of("joint", names, self._joints, width), width
        if width not in (3, 7):
            raise InputError(f"a position must have 3 numbers, or 7 with a quaternion: not {width}")
        if self.role != FRAME:
            return [0], min(width, 6)
        if width == 3 or not positions[:, 3:].any():
            if not self.task.goal.axes[0, :3].any():
                raise InputError("it has no quaternion, and the task has no position axes")
            return [0, -1], min(width, 6)
        if not (np.abs(np.square(positions[:, 3:]).sum(axis=1) - 1) < 0.2).all():
            raise InputError("its quaternion is far from unit length")
        return [0, 3], 6


def _bounded(label: str, values: Any) -> Array:
    array = real_array(f"its {label}", values)
    if not np.vdot(array, array) < LARGEST**2:
        raise InputError(f"its {label} are not finite, or their norm is beyond {LARGEST:g}")
    return array


def timed_rows(trajectory: Trajectory) -> tuple[Array, Array]:
    """A trajectory's times and positions, checked."""
    require_instance("a trajectory", trajectory, Trajectory)
    times = _bounded("times", trajectory.times)
    positions = _bounded("positions", trajectory.positions)
    if times.ndim != 1 or positions.ndim != 2 or not 0 < len(times) == len(positions) <= MAX_POINTS:
        raise InputError(
            f"a trajectory needs 1 to {MAX_POINTS} times, and a row of positions for each"
        )
    if len(times) > 1 and np.diff(times).min() < 1e-6:
        raise InputError("its times must increase")
    return times, positions


def columns_of(kind: str, given: Any, known: Sequence[str], width: int) -> list[int]:
    """The place of each known name among those given, or -1. None given means all, in order."""
    if given is not None and (isinstance(given, str) or not np.iterable(given)):
        raise InputError(f"its names must be a list of {kind}s, not {given!r}")
    names = [str(name) for name in (() if given is None else given)] or known
    places = {name: column for column, name in enumerate(names)}
    for name in places.keys() - known:
        raise InputError(unknown(kind, name, known))
    if not len(places) == len(names) == width:
        raise InputError(
            f"it must have one value for each {kind} that it names, and name none twice"
        )
    return [places.get(name, -1) for name in known]
