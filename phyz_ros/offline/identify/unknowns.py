"""What is fitted: coordinates in which every point is a robot that could exist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.diff.rollout.inertias import entries, inertia_params, symmetric
from phyz_ros.errors import InputError
from phyz_ros.model.configured import joint_friction
from phyz_ros.model.robot import Robot
from phyz_ros.params.schema import Params

_FIELDS = ["mass", *(f"com.{axis}" for axis in "xyz")]
_FIELDS += [f"inertia.{axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")]
_COM_SPREAD = 0.3  # m
_SIZE_SPREAD = 0.35  # which doubles a moment of inertia
_FRICTION_SPREAD = 0.05  # of the effort limit; for damping, at 1 rad/s
_LEAST_MASS = 1e-6  # kg, of a link


@dataclass(frozen=True)
class Part:
    """A link, with ten unknowns, or the payload, with the first four."""

    name: str
    link: str
    body: int
    placement: Array  # 4x4, of the link in its body
    given: Array  # as in `inertia_params`, in the link's frame
    size: int

    def values(self, x: Array, mass_spread: float) -> Array:
        """The second moments are those given, times a triangular factor on either side."""
        mass, com = self.given[0] + mass_spread * x[0], self.given[1:4] + _COM_SPREAD * x[1:4]
        if self.size == 4:
            return np.r_[mass, com]
        moments, axes = np.linalg.eigh(_second_moments(symmetric(self.given[4:])))
        root = axes * np.sqrt(np.maximum(moments, max(1e-3 * moments[-1], 1e-9)))
        change = _SIZE_SPREAD * x[4:]
        factor = root @ (np.diag(np.exp(change[:3])) + np.tril(symmetric(change), -1))
        return np.r_[mass, com, entries(_rotational(factor @ factor.T))]


def _second_moments(rotational: Array) -> Array:
    return np.array(np.trace(rotational) / 2 * np.eye(3) - rotational)


def _rotational(second_moments: Array) -> Array:
    return np.array(np.trace(second_moments) * np.eye(3) - second_moments)


def _pseudo_inertia(values: Array) -> Array:
    """The integral of (r, 1) (r, 1)^T over the mass. Those of a body's parts add up."""
    centre = np.r_[values[1:4], 1]
    matrix = np.array(values[0] * np.outer(centre, centre))
    if len(values) > 4:
        matrix[:3, :3] += _second_moments(symmetric(values[4:]))
    return matrix


def _parameters(pseudo: Array) -> Array:
    mass, com = pseudo[3, 3], pseudo[:3, 3] / pseudo[3, 3]
    return np.r_[mass, com, entries(_rotational(pseudo[:3, :3] - mass * np.outer(com, com)))]


def _parts(robot: Robot, params: Params, links: Sequence[str]) -> list[Part]:
    assert robot.urdf is not None
    parts = []
    for link in dict.fromkeys(links or [params.payload.link or robot.root_link]):
        mass, com, rotational = robot.urdf.inertia(link)
        joint, placement = robot.frame(link)
        if joint == 0:
            mend = "leave it out" if links else "name the payload's with --set payload.link=LINK"
            raise InputError(f"the link {link!r} is fixed to the world: {mend}")
        name = f"links.{link}"
        given = np.r_[mass, com, entries(rotational)]
        if not links:
            known = params.payload.mass or any(params.payload.com)
            name = "payload"
            given = np.r_[params.payload.mass, params.payload.com if known else com]
        parts.append(Part(name, link, joint - 1, placement.homogeneous, given, len(given)))
    return parts


class Unknowns:
    """x is zero for the model as given, and one is a generous change.

    The values are the parts' inertias, then for each joint its dry friction, its damping, and two
    slow terms, which are fitted but never reported: the torque that friction holds while the joint
    is still, and how much of it is missing while the joint creeps.
    """

    def __init__(self, robot: Robot, params: Params, links: Sequence[str], effort: Array) -> None:
        self.parts = _parts(robot, params, links)
        self._inertias = inertia_params(robot)
        self._mass_spread = robot.mass / 2
        self.effort = effort
        joints = robot.joint_names
        self.names = [f"{p.name}.{field}" for p in self.parts for field in _FIELDS[: p.size]]
        self.inertial = len(self.names)
        self.masses = np.cumsum([0, *(part.size for part in self.parts)])[:-1]
        self.names += [f"joints.{j}.{kind}" for kind in ("friction", "damping") for j in joints]
        places = self.inertial + np.arange(4 * len(joints))
        self.dry, self.viscous, self.slow = np.split(places, [len(joints), 2 * len(joints)])
        inertias = (part.given for part in self.parts)
        self.given = np.concatenate(
            [*inertias, *joint_friction(robot, params), np.zeros(len(self.slow))]
        )
        self._spread = np.tile(_FRICTION_SPREAD * effort, 4)
        self.lower = np.full(len(self.given), -np.inf)
        self.lower[self.inertial :] = -self.given[self.inertial :] / self._spread
        self.lower[self.slow] = -np.inf
        least = _LEAST_MASS if links else 0.0
        self.lower[self.masses] = (least - self.given[self.masses]) / self._mass_spread
        self._robot_mass = robot.mass

    def values(self, x: Array) -> Array:
        """In SI units, in the order of `names`, and then the slow terms."""
        own = zip(self.parts, np.split(x, self.masses[1:]), strict=True)
        inertias = [part.values(rest[: part.size], self._mass_spread) for part, rest in own]
        friction = self.given[self.inertial :] + self._spread * x[self.inertial :]
        return np.concatenate([*inertias, friction])

    def inertias(self, values: Array) -> Array:
        """The bodies' parameters, with each part's given inertia swapped for its value."""
        bodies = self._inertias.astype(values.dtype)
        for part, start in zip(self.parts, self.masses, strict=True):
            own = values[start : start + part.size]
            change = _pseudo_inertia(own) - _pseudo_inertia(part.given)
            whole = _pseudo_inertia(bodies[part.body]) + part.placement @ change @ part.placement.T
            bodies[part.body] = _parameters(whole) if whole[3, 3] else bodies[part.body]
        return bodies

    def derivatives(self, x: Array) -> tuple[Array, Array]:
        """Of the values, and of the bodies' flattened parameters, in x: by complex steps."""
        stepped = [self.values(x + 1e-30j * direction) for direction in np.eye(len(x))]
        bodies = [self.inertias(values).ravel() for values in stepped[: self.inertial]]
        return np.imag(stepped).T * 1e30, np.imag(bodies).T * 1e30

    def tolerances(self, values: Array) -> Array:
        """The largest standard error with which each named value counts as determined."""
        limits = np.maximum(0.2 * values, np.r_[np.zeros(self.inertial), self._spread] / 25)
        for part, k in zip(self.parts, self.masses, strict=True):
            scale = part.given[0] if part.size > 4 else self._robot_mass
            limits[k] = max(0.1 * values[k], 0.005 * scale)
            limits[k + 1 : k + 4] = 0.01
            if part.size > 4:
                limits[k + 4 : k + 10] = 0.1 * values[k + 4 : k + 7].mean()
        return limits[: len(self.names)]

    def slow_spread(self, values: Array) -> float:
        """In x, how large the slow terms may be: the joints' mean dry friction."""
        return max(float(np.mean(values[self.dry] / self.effort)) / _FRICTION_SPREAD, 1e-4)
