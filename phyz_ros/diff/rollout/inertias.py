"""Ten inertial parameters a body, and the way between them and the tree's own frames."""

import numpy as np

from phyz_ros.arrays import Array, require_instance
from phyz_ros.errors import InputError
from phyz_ros.model.robot import Robot

N_INERTIA_PARAMS = 10
_ROWS, _COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]


def inertia_params(robot: Robot) -> Array:
    """A row of m, cx, cy, cz, Ixx, Iyy, Izz, Ixy, Ixz, Iyz for each body that moves.

    Row k is all that Pinocchio's joint k + 1 carries, in that joint's frame: a floating base comes
    first, then `joint_names`. The inertia is about the centre of mass.
    """
    require_instance("robot", robot, Robot)
    bodies = list(robot.model.inertias)[1:]
    return np.array([[body.mass, *body.lever, *entries(body.inertia)] for body in bodies])


def entries(matrices: Array) -> Array:
    """xx, yy, zz, xy, xz, yz of symmetric matrices."""
    return matrices[..., _ROWS, _COLUMNS]


def symmetric(values: Array) -> Array:
    """The reverse of `entries`."""
    return values[..., [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


def turning(rotations: Array) -> Array:
    """For each rotation, the 10x10 matrix that turns a body's parameters by it."""
    turned = rotations[:, None] @ symmetric(np.eye(6)) @ rotations[:, None].swapaxes(2, 3)
    maps = np.zeros((len(rotations), N_INERTIA_PARAMS, N_INERTIA_PARAMS))
    maps[:, 0, 0] = 1
    maps[:, 1:4, 1:4] = rotations
    maps[:, 4:, 4:] = entries(turned).swapaxes(1, 2)
    return maps


def require_masses(inertias: Array) -> None:
    """Refuse a negative mass. Other limits are the caller's: an optimiser may step across them."""
    if inertias[:, 0].min() < 0:
        body = int(inertias[:, 0].argmin())
        raise InputError(f"inertias[{body}, 0] is a mass, and is {inertias[body, 0]:g}")
