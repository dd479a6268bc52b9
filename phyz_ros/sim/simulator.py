"""`Simulator`: a robot in MuJoCo that behaves as hardware does."""

from collections import deque

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from phyz_ros.arrays import Array, finite_array
from phyz_ros.model.configured import build_robot, joint_limits
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params
from phyz_ros.sim.posing import ground_pose, heading, start_configuration
from phyz_ros.sim.scene import LINK_GROUP, build_scene
from phyz_ros.sim.sensors import (
    ContactStates,
    Imu,
    JointStates,
    Measurement,
    Noise,
    Odometry,
    Wrench,
)

PUSH_DURATION = 0.1
_SWITCH_TRAVEL = 5e-4  # a foot this near the ground, in metres, reads as closed
_XYZW = np.array([1, 2, 3, 0])


class Simulator:
    """Call `measure`, `command` and `step` in turn. The last torque is held for ever.

    Until its first command the robot rests on the ground with its brakes on. `model` and `data`
    are MuJoCo's; `q`, `v`, `com` and the other properties are the truth, free of noise.
    """

    def __init__(self, params: Params, robot: Robot | None = None, visuals: bool = False) -> None:
        self.params, self.robot = params, robot or build_robot(params)
        robot, world = self.robot, params.simulation
        self.joint_names, self.contact_names = tuple(robot.joint_names), tuple(params.contacts)
        self.period = 1 / params.rate
        self.steps = 0
        self.model = model = build_scene(robot, params, visuals)
        self.data = mujoco.MjData(model)
        self.noise = Noise(world)
        self.ground = ground_pose(robot, params)
        self.fall = ""  # why the robot counts as fallen, once it does
        self._normal = self.ground.rotation[:, 2].copy()
        self._height = float(self._normal @ self.ground.translation)
        self._substeps = round(self.period / model.opt.timestep)
        self._effort = joint_limits(robot, params).effort / params.limits.torque_scale
        self._delay = round(
            (params.actuation.delay if world.delay is None else world.delay) / model.opt.timestep
        )
        self._in_flight: deque[Array] = deque()
        self._held: Array | None = None
        self._pushes: list[tuple[float, float, Array]] = []
        feet = [model.body(f"contact/{name}") for name in self.contact_names]
        self._feet = np.array([foot.id for foot in feet], dtype=int)
        self._spheres = np.array(  # four for each contact: a ball is repeated
            [foot.geomadr + np.arange(4) % foot.geomnum for foot in feet], dtype=int
        ).reshape(-1, 4)
        self._radii = model.geom_size[self._spheres, 0]
        self._is_link = model.geom_group == LINK_GROUP
        self._settle(start_configuration(robot, params))

    def _settle(self, q: Array) -> None:
        """Let the robot sink into the soft ground as one rigid body, so that its sensors read."""
        model, data, joints = self.model, self.data, slice(self.robot.base_dofs, None)
        base = np.r_[q[:3], np.roll(q[3:7], 1)] if self.robot.floating_base else []
        data.qpos[:] = np.r_[base, self.robot.positions(q)]
        armature = model.dof_armature.copy()
        model.dof_armature[joints] = 1e6
        mujoco.mj_step(model, data, round(0.2 / model.opt.timestep))
        data.qvel[:] = 0
        mujoco.mj_forward(model, data)
        data.qfrc_applied[joints] = (data.qfrc_bias - data.qfrc_constraint)[joints]
        model.dof_armature[:] = armature
        mujoco.mj_step1(model, data)

    @property
    def t(self) -> float:
        """Simulated time, s."""
        return self.steps * self.period

    @property
    def released(self) -> bool:
        """Whether a command has come, and so the brakes are off."""
        return self._held is not None

    @property
    def q(self) -> Array:
        """The configuration, as Pinocchio has it."""
        qpos = self.data.qpos
        if not self.robot.floating_base:
            return self.robot.configuration(qpos)
        return self.robot.configuration(qpos[7:], np.r_[qpos[:3], qpos[3:7][_XYZW]])

    @property
    def v(self) -> Array:
        """The velocity, as Pinocchio has it. MuJoCo's linear velocity is in world axes."""
        v: Array = self.data.qvel.copy()
        if self.robot.floating_base:
            v[:3] = v[:3] @ self.data.xmat[1].reshape(3, 3)
        return v

    @property
    def com(self) -> Array:
        """The centre of mass, payload included."""
        return np.array(self.data.subtree_com[0])

    @property
    def contact_positions(self) -> Array:
        """Each contact's point, or the centre of its sole."""
        return np.array(self.data.xpos[self._feet])

    @property
    def clearances(self) -> Array:
        """The height of each contact's lowest point above the ground."""
        lowest = self.data.geom_xpos[self._spheres] @ self._normal - self._radii
        return np.array(lowest.min(axis=1) - self._height)

    @property
    def normal_forces(self) -> Array:
        """The ground's force on each contact, along its normal."""
        axes = self._normal @ self.data.xmat[self._feet].reshape(-1, 3, 3)
        return np.array((axes * self._wrenches()[:, :3]).sum(axis=1))

    def _wrenches(self) -> Array:
        """MuJoCo's sensors give what the leg does to the foot, which has no mass: the opposite."""
        return np.array(-self.data.sensordata[: 6 * len(self._feet)].reshape(-1, 6))

    def command(self, torque: ArrayLike) -> None:
        """Hold these torques, in the order of `joint_names`. The motors saturate."""
        wanted = finite_array("torque", torque, self._effort.shape)
        first = self._held is None
        self._held = np.minimum(wanted, self._effort)
        np.maximum(self._held, -self._effort, out=self._held)
        if first:
            self._in_flight.extend([self._held] * self._delay)
            world = self.params.simulation
            if any(world.push):
                self.shove(world.push, after=world.push_time)

    def shove(self, velocity: ArrayLike, after: float = 0.0) -> None:
        """As `push`, but forward, left and up from the robot's present heading."""
        self.push(heading(self.robot, self.q) @ np.asarray(velocity), after)

    def push(self, velocity: ArrayLike, after: float = 0.0) -> None:
        """Push the base for `PUSH_DURATION`, by an impulse of the mass times `velocity` (world)."""
        impulse = self.model.body_subtreemass[0] * finite_array("velocity", velocity, (3,))
        start = self.t + after - self.period / 2
        self._pushes.append((start, start + PUSH_DURATION, impulse / PUSH_DURATION))

    def step(self) -> None:
        """Advance by one period of the control loop."""
        if self._held is not None:
            model, data, t = self.model, self.data, self.t
            if self._pushes:
                self._pushes = [push for push in self._pushes if t < push[1]]
                data.xfrc_applied[1, :3] = sum(f for start, _, f in self._pushes if t >= start)
            for _ in range(self._substeps):
                self._in_flight.append(self._held)
                data.qfrc_applied[self.robot.base_dofs :] = self._in_flight.popleft()
                # In this order positions and velocities are current, and forces the last step's.
                mujoco.mj_step2(model, data)
                mujoco.mj_step1(model, data)
            self.fall = self.fall or self._why_fallen()
        self.steps += 1

    def _why_fallen(self) -> str:
        if not np.abs(self.data.qvel).max() < 1e6:
            return "the simulation diverged"
        geoms = self.data.contact.geom2  # MuJoCo puts a plane first
        links = geoms[self._is_link[geoms]]
        if len(links):
            return f"{self.model.geom(links[0]).name.rpartition('#')[0]} touched the ground"
        if self.robot.floating_base and self.data.xmat[1, 8] < np.sqrt(0.5):
            return "the base tilted past 45 degrees"
        return ""

    def measure(self) -> Measurement:
        """What the robot's drivers would publish now."""
        data, robot, world = self.data, self.robot, self.params.simulation
        first = robot.base_dofs
        joints = JointStates(
            self.joint_names,
            data.qpos[first + robot.floating_base :].copy(),
            data.qvel[first:].copy(),
            data.qfrc_applied[first:].copy(),
        )
        contacts, odometry, imu = None, None, None
        wrenches: tuple[Wrench, ...] = ()
        if "contact_states" in world.sensors and self.contact_names:
            closed = self.clearances < _SWITCH_TRAVEL
            contacts = ContactStates(self.contact_names, closed, self.normal_forces)
        if "wrenches" in world.sensors:
            felt = self._wrenches()
            wrenches = tuple(map(Wrench, self.contact_names, felt[:, :3], felt[:, 3:]))
        if "odometry" in world.sensors and robot.floating_base:
            v = self.v
            odometry = Odometry(data.qpos[:3].copy(), data.qpos[3:7][_XYZW], v[:3], v[3:6])
        if "imu" in world.sensors and robot.floating_base:
            read = data.sensordata[-10:].copy()
            imu = Imu(read[_XYZW] if world.imu_orientation else None, read[4:7], read[7:])
        return self.noise(Measurement(self.t, joints, contacts, wrenches, odometry, imu))
