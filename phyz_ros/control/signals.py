"""What goes into a control cycle and what comes out, as memory that compiled callers share."""

import numpy as np

from phyz_ros.compiled import Matrix, Struct, Vector, zeros
from phyz_ros.dynamics.dense import copy
from phyz_ros.model.robot import Robot

STATUSES = ("solved", "invalid state", "singular", "infeasible", "not converged")
SOLVED, INVALID_STATE, SINGULAR, INFEASIBLE, NOT_CONVERGED = range(len(STATUSES))


class State(Struct):
    """The full state at time t."""

    t: float
    q: Vector
    v: Vector
    closed: Vector  # 1 or 0 for each contact
    normal_force: Vector  # as measured at each contact, or NaN

    def __init__(self, robot: Robot, contacts: int) -> None:
        super().__init__(q=zeros(robot.nq), v=zeros(robot.nv), closed=np.ones(contacts))
        self.normal_force = np.full(contacts, np.nan)


class Solution(Struct):
    """The last solution, and the status of the last attempt. Positions are in the world."""

    status: int  # an index into STATUSES
    iterations: int  # of OSQP
    binding: int  # how many constraints bind
    conditioning: float  # about the least eigenvalue of mass * W: near zero in a singular stance
    torque: Vector
    acceleration: Vector
    contact_forces: Matrix
    com: Vector
    com_velocity: Vector
    contact_positions: Matrix
    contact_velocities: Matrix

    def __init__(self, robot: Robot, contacts: int) -> None:
        super().__init__(torque=zeros(len(robot.joint_names)), acceleration=zeros(robot.nv))
        self.contact_forces, self.com, self.com_velocity = zeros(contacts, 6), zeros(3), zeros(3)
        self.contact_positions, self.contact_velocities = zeros(contacts, 3), zeros(contacts, 3)

    def clear(self) -> None:
        """Zero everything."""
        for name, value in self.fields().items():
            if isinstance(value, np.ndarray):
                value[:] = 0.0
            else:
                setattr(self, name, 0)


def take_state(state: State, t: float, q: Vector, v: Vector) -> bool:
    """Copy a state in, if it has the right sizes."""
    if len(q) != len(state.q) or len(v) != len(state.v):
        return False
    state.t = t
    copy(state.q, q)
    copy(state.v, v)
    return True
