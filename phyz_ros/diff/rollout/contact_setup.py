"""What a rollout can touch, and with what."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike


@dataclass
class GroundContact:
    """The plane that lies `height` metres from the origin along `normal`, of any length.

    In an `AdjointRollout` it pushes on each vertex below it with max(0, stiffness depth - damping
    zdot), in N/m and N s/m. In a `ConvexContactRollout` it is rigid, and those two are not used.
    """

    height: float = 0.0
    stiffness: float = 1e4
    damping: float = 10.0
    normal: ArrayLike = (0.0, 0.0, 1.0)


@dataclass
class CollisionMesh:
    """Vertices in the frame named `frame`, one a row. With a `radius`, each is a ball."""

    frame: str
    vertices: ArrayLike = ((0.0, 0.0, 0.0),)
    radius: float = 0.0


@dataclass
class ContactSetup:
    """The ground, and the meshes that collide with it. Meshes do not collide with each other."""

    ground: GroundContact
    meshes: Sequence[CollisionMesh]
