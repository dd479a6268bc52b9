"""`Robot`: a kinematic tree with its inertias and limits."""

from pathlib import Path

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array, real_array
from phyz_ros.errors import InputError, ModelError, unknown
from phyz_ros.model.defects import require_dynamics
from phyz_ros.model.urdf import Urdf

_ONE_AXIS = ("JointModelR", "JointModelP")


class Robot:
    """A tree of revolute, continuous and prismatic joints on a floating or a fixed base.

    `q`, `v` and the order of the joints are those of `model`, the Pinocchio model. The arrays of
    limits follow `joint_names`, which leaves out the base. `locked_joints` has the position of
    each joint that was taken out of the model, and `urdf` is what the model was made from.
    """

    def __init__(
        self, model: pin.Model, armature: ArrayLike | None = None, urdf: Urdf | None = None
    ) -> None:
        """Wrap a copy of a Pinocchio model. `armature` is one number, or one for each joint."""
        if not isinstance(model, pin.Model):
            raise InputError("Robot takes a Pinocchio model: for a file, call Robot.from_urdf")
        self.model = model = model.copy()
        self.urdf = urdf
        self.locked_joints = dict(urdf.locked) if urdf else {}
        self.nq: int = model.nq
        self.nv: int = model.nv
        if self.nv == 0:
            raise ModelError(f"the robot {model.name!r} has nothing that moves")
        self.floating_base: bool = model.joints[1].shortname() == "JointModelFreeFlyer"
        self.base_dofs = 6 if self.floating_base else 0
        first = 1 + self.floating_base
        self.joint_names: list[str] = list(model.names)[first:]
        self._joint_indices = {name: index for index, name in enumerate(self.joint_names)}
        joints = list(model.joints)[first:]
        for name, joint in zip(self.joint_names, joints, strict=True):
            if joint.nv != 1 or not joint.shortname().startswith(_ONE_AXIS):
                raise ModelError(
                    f"joint {name!r} is a {joint.shortname().removeprefix('JointModel')} joint; "
                    "only revolute, continuous, prismatic and fixed joints are supported"
                )
        self.q_index = np.array([joint.idx_q for joint in joints], dtype=np.int64)
        self.continuous = np.array([joint.nq == 2 for joint in joints], dtype=bool)
        self.mass: float = pin.computeTotalMass(model)
        self.effort_limit: Array = model.effortLimit[self.base_dofs :].copy()
        self.velocity_limit: Array = model.velocityLimit[self.base_dofs :].copy()
        self.lower_limit = np.where(
            self.continuous, -np.inf, model.lowerPositionLimit[self.q_index]
        )
        self.upper_limit = np.where(self.continuous, np.inf, model.upperPositionLimit[self.q_index])
        if armature is not None:
            values = finite_array("armature", armature)
            if values.shape not in ((), (len(joints),)) or (values < 0).any():
                raise InputError(f"armature must be 1 or {len(joints)} numbers, none negative")
            model.armature = np.r_[np.zeros(self.base_dofs), np.broadcast_to(values, len(joints))]

    @classmethod
    def from_urdf(
        cls, path: str | Path, floating_base: bool = True, armature: ArrayLike = 0.0
    ) -> "Robot":
        """Read a URDF or xacro file, from a path or a URL, or a URDF from its text.

        `armature` is the rotor inertia at every joint, or at each, in kg m^2. As in Pinocchio,
        a mimic joint is a joint of its own here; a parameter file locks it.
        """
        urdf = Urdf(path)
        robot = cls(urdf.model(floating_base), armature, urdf)
        require_dynamics(robot.model)
        return robot

    @property
    def root_link(self) -> str:
        """The name of the link at the root of the tree."""
        links = (frame for frame in self.model.frames if frame.type == pin.FrameType.BODY)
        return str(next(f.name for f in links if f.parentJoint == self.floating_base))

    def frame(self, name: str, offset: ArrayLike = (0, 0, 0)) -> tuple[int, pin.SE3]:
        """The Pinocchio joint that carries a frame, and the pose in it of `offset` in that frame.

        A link is preferred to a joint of the same name.
        """
        named = [frame for frame in self.model.frames if frame.name == name]
        if not named:
            raise ModelError(unknown("frame", name, (frame.name for frame in self.model.frames)))
        frame = max(named, key=lambda frame: frame.type == pin.FrameType.BODY)
        shift = pin.SE3(np.eye(3), finite_array("offset", offset, (3,)))
        return frame.parentJoint, frame.placement * shift

    def joint_index(self, name: str) -> int:
        """The position of a joint in `joint_names`."""
        if name in self.locked_joints:
            raise ModelError(
                f"joint {name!r} is locked, by robot.locked_joints or as a mimic joint"
            )
        if name not in self._joint_indices:
            raise ModelError(unknown("joint", name, self.joint_names))
        return self._joint_indices[name]

    def joint_poses(self, q: Array) -> list[pin.SE3]:
        """The world pose of each of the model's joints, for set-up code that has no `pin.Data`."""
        model, poses = self.model, [pin.SE3.Identity()]
        for index in range(1, model.njoints):
            state = model.joints[index].createData()
            model.joints[index].calc(state, q)
            poses.append(poses[model.parents[index]] * model.jointPlacements[index] * state.M)
        return poses

    def configuration(self, positions: ArrayLike, base: ArrayLike = (0, 0, 0, 0, 0, 0, 1)) -> Array:
        """`q` from one position a joint and, on a floating base, its position and quaternion."""
        positions = finite_array("positions", positions, (len(self.joint_names),))
        q = np.zeros(self.nq)
        if self.floating_base:
            q[:7] = finite_array("base", base, (7,))
            if not q[3:7].any():
                raise InputError("the base's quaternion is zero: no rotation is (0, 0, 0, 1)")
        q[self.q_index] = np.where(self.continuous, np.cos(positions), positions)
        q[self.q_index[self.continuous] + 1] = np.sin(positions[self.continuous])
        return q

    def positions(self, q: ArrayLike) -> Array:
        """One position a joint, from `q`. A continuous joint's is between -pi and pi."""
        q = real_array("q", q, (self.nq,))
        first, second = q[self.q_index], q[self.q_index + self.continuous]
        return np.where(self.continuous, np.arctan2(second, first), first)
