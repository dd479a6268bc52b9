"""The collision and visual shapes of a URDF, as vertices. Needs no MuJoCo."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from phyz_ros.arrays import Array
from phyz_ros.errors import ModelError, PhyzError
from phyz_ros.model.packages import locate
from phyz_ros.model.urdf import Urdf

_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))
_RING = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CYLINDER = np.array([[np.cos(a), np.sin(a), z] for a in _RING for z in (-0.5, 0.5)])


@dataclass(frozen=True)
class Shape:
    """The points within `radius` of the hull of `vertices`, which are in the frame of `link`."""

    link: str
    vertices: Array
    radius: float = 0.0
    faces: NDArray[np.int64] | None = None  # of a visual mesh


class Shapes:
    """The shapes of each link. Meshes are read when asked for, and a missing one is left out."""

    def __init__(self, urdf: Urdf | str | Path) -> None:
        urdf = urdf if isinstance(urdf, Urdf) else Urdf(urdf)
        self._folder, self._links = urdf.folder, urdf.links
        self._loader = pin.MeshLoader()  # of Coal or HPP-FCL, whichever Pinocchio was built on
        self.missing: set[str] = set()

    def of(self, link: str, kind: str = "collision") -> list[Shape]:
        """A link's shapes of one kind: "collision" or "visual"."""
        shapes = []
        for element in self._links[link].findall(kind) if link in self._links else []:
            geometry, origin = element.find("geometry/*"), element.find("origin")
            if geometry is None:
                continue
            for shape in self._read(link, geometry, with_faces=kind == "visual"):
                rotation = pin.rpy.rpyToMatrix(_numbers(link, origin, "rpy", "0 0 0"))
                placed = shape.vertices @ rotation.T + _numbers(link, origin, "xyz", "0 0 0")
                shapes.append(replace(shape, vertices=placed))
        return shapes

    def _read(self, link: str, geometry: ElementTree.Element, with_faces: bool) -> list[Shape]:
        """The parts of one geometry, in its own frame."""
        if geometry.tag == "box":
            return [Shape(link, _CUBE * _numbers(link, geometry, "size", "0 0 0"))]
        radius, length = (_numbers(link, geometry, key, "0").item() for key in ("radius", "length"))
        if geometry.tag == "sphere":
            return [Shape(link, np.zeros((1, 3)), radius)]
        if geometry.tag in ("cylinder", "capsule"):
            ends = (-length / 2, length / 2) if geometry.tag == "capsule" else ()
            caps = [Shape(link, np.array([[0.0, 0.0, z]]), radius) for z in ends]
            return [Shape(link, _CYLINDER * [radius, radius, length]), *caps]
        name = geometry.get("filename", "")
        try:
            mesh = self._loader.load(str(locate(name, self._folder)))
        except (PhyzError, ValueError, RuntimeError):
            self.missing.add(name)
            return []
        triangles = map(mesh.tri_indices, range(mesh.num_tris if with_faces else 0))
        faces = np.array([[t[0], t[1], t[2]] for t in triangles]) if with_faces else None
        if faces is not None and len(faces):
            faces = _joined(faces, mesh.num_vertices)
        vertices = mesh.vertices().reshape(-1, 3) * _numbers(link, geometry, "scale", "1 1 1")
        return [Shape(link, vertices, faces=faces)] if len(vertices) else []


def _joined(faces: NDArray[np.int64], vertices: int) -> NDArray[np.int64]:
    """Coal puts a file's parts into one mesh, but may number each part's vertices from zero."""
    parts = np.split(faces, np.flatnonzero((faces[1:] == [0, 1, 2]).all(axis=1)) + 1)
    starts = np.cumsum([0, *(part.max() + 1 for part in parts)])
    if starts[-1] != vertices:
        return faces
    return np.vstack([part + start for part, start in zip(parts, starts, strict=False)])


def _numbers(link: str, element: ElementTree.Element | None, name: str, default: str) -> Array:
    """As many as `default` has, or one for all. urdfdom passes over a shape that it cannot read."""
    text = default if element is None else element.get(name, default)
    with suppress(ValueError):
        numbers = np.broadcast_to(np.array(text.split(), float), len(default.split()))
        if np.isfinite(numbers).all():
            return numbers.copy()
    raise ModelError(f'link {link!r} has a shape with {name}="{text}", which is not valid')


def links_on(model: pin.Model, joint: int) -> list[pin.Frame]:
    """The links that move as one body with a joint of a Pinocchio model."""
    return [f for f in model.frames if f.type == pin.FrameType.BODY and f.parentJoint == joint]


def transformed(pose: pin.SE3, points: Array) -> Array:
    """Rows of points, moved from the frame at `pose` into the frame that `pose` is given in."""
    moved: Array = points @ pose.rotation.T + pose.translation
    return moved
