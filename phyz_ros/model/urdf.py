"""`Urdf`: a robot description that can be inspected, edited and made into a Pinocchio model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import ModelError, unknown
from phyz_ros.model.macros import expand
from phyz_ros.model.packages import locate
from phyz_ros.model.parsing import check_tree, parse_model, parse_xml
from phyz_ros.params.robot import LinkParams

MAX_BYTES = 8_000_000
_MOMENTS = {
    "ixx": (0, 0),
    "iyy": (1, 1),
    "izz": (2, 2),
    "ixy": (0, 1),
    "ixz": (0, 2),
    "iyz": (1, 2),
}
_ONE_AXIS = ("revolute", "continuous", "prismatic")


class Mimic(NamedTuple):
    """A joint whose position is `multiplier` times that of `leader`, plus `offset`."""

    leader: str
    multiplier: float
    offset: float


class Urdf:
    """`links` and `joints` hold the XML elements by name. Meshes are relative to `folder`."""

    def __init__(self, source: str | Path, xacro_args: Sequence[str] = ()) -> None:
        """Read a URDF or xacro file from a path or a URL, or a URDF from its text."""
        path = None if "<" in str(source) else locate(source)
        self.label = "robot_description" if path is None else str(source)
        self.folder = None if path is None else path.absolute().parent
        with self._named():
            text = _decoded(str(source).encode(errors="replace") if path is None else _read(path))
            self.root = parse_xml(text)
        if any(element.tag.startswith("xacro:") for element in self.root.iter()) or (
            path and path.suffix == ".xacro"
        ):
            if path is None:
                raise ModelError("robot_description is xacro: expand it, or give its file")
            expanded = expand(path, xacro_args)
            with self._named():
                text = _decoded(expanded)
                self.root = parse_xml(text)
        with self._named():
            check_tree(self.root)
            parse_model(text, free_flyer=False)
        self.links = {link.attrib["name"]: link for link in self.root.findall("link")}
        self.joints = {joint.attrib["name"]: joint for joint in self.root.findall("joint")}
        self.locked: dict[str, float] = {}
        for inertial in self.root.findall("link/inertial"):
            if inertial.find("inertia") is None:  # a point mass
                SubElement(inertial, "inertia", dict.fromkeys(_MOMENTS, "0"))

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except ModelError as error:
            raise ModelError(f"cannot read the URDF {self.label}: {error}") from None

    @property
    def text(self) -> str:
        """The URDF as it now stands: macros expanded, locked joints fixed, inertias replaced."""
        return tostring(self.root, encoding="unicode")

    @property
    def movable_joints(self) -> list[str]:
        """The names of the revolute, continuous and prismatic joints."""
        return [name for name, joint in self.joints.items() if joint.get("type") in _ONE_AXIS]

    def link_of(self, joint: str, end: str) -> str:
        """The name of a joint's "parent" or "child" link."""
        return self.joints[joint].findall(end)[0].attrib["link"]

    def mimics(self) -> dict[str, Mimic]:
        """The movable joints that follow another."""
        tags = {name: self.joints[name].find("mimic") for name in self.movable_joints}
        return {
            name: Mimic(
                tag.attrib["joint"], float(tag.get("multiplier", 1)), float(tag.get("offset", 0))
            )
            for name, tag in tags.items()
            if tag is not None
        }

    def model(self, floating_base: bool) -> pin.Model:
        """Pinocchio's model. A floating joint at the root is the base, whatever is asked for."""
        anchor = self._anchor()
        if anchor is not None and self.joints[anchor].get("type") == "floating":
            self._detach(anchor)
            floating_base = True
        for name in self.movable_joints:
            if not _vector(self.joints[name], "axis", "xyz", "1 0 0").any():
                raise ModelError(f"joint {name!r} has an axis of 0 0 0 in {self.label}")
        with self._named():
            model, errors = parse_model(self.text, floating_base)
            # urdfdom goes on with what it had read of a broken inertia, often a mass of zero.
            for reason, error in zip(["", *errors], errors, strict=False):
                if link := re.search(r"inertial element for Link \[(.*)\]", error):
                    mend = f"set links.{link[1]}.mass, com and inertia"
                    raise ModelError(f"link {link[1]!r}: {reason}; mend the file, or {mend}")
        for name, element in self.links.items():
            if _mass(element) < 0:
                raise ModelError(f"link {name!r} has a negative mass: set links.{name}.mass")
        return model

    def release_from_world(self) -> None:
        """Remove a root link named `world`, so that the link fixed to it can be a floating base."""
        anchor = self._anchor()
        if anchor is None or self.link_of(anchor, "parent") != "world":
            return
        if self.joints[anchor].get("type") in _ONE_AXIS:
            raise ModelError(
                f"joint {anchor!r} ties the robot to the link 'world': "
                "set robot.floating_base to false"
            )
        if self.joints[anchor].get("type") == "fixed" and not _mass(self.links["world"]):
            self._detach(anchor)

    def _anchor(self) -> str | None:
        """The joint on the root link, if there is just one."""
        children = {self.link_of(joint, "child") for joint in self.joints}
        on_root = [j for j in self.joints if self.link_of(j, "parent") not in children]
        return on_root[0] if len(on_root) == 1 else None

    def _detach(self, anchor: str) -> None:
        self.root.remove(self.links.pop(self.link_of(anchor, "parent")))
        self.root.remove(self.joints.pop(anchor))

    def lock(self, name: str, position: float) -> None:
        """Make a movable joint a fixed one, at this position."""
        joint = self.joints[name]
        axis = _vector(joint, "axis", "xyz", "1 0 0")
        travel = position * axis / (np.linalg.norm(axis) or 1)
        pose = pin.SE3(_rotation(joint), _vector(joint, "origin", "xyz"))
        if joint.get("type") == "prismatic":
            pose = pose * pin.SE3(np.eye(3), travel)
        else:
            pose = pose * pin.SE3(pin.exp3(travel), np.zeros(3))
        joint[:] = [child for child in joint if child.tag in ("parent", "child")]
        joint.set("type", "fixed")
        SubElement(joint, "origin", xyz=_words(pose.translation), rpy=_words(_rpy(pose.rotation)))
        self.locked[name] = position

    def inertia(self, name: str) -> tuple[float, Array, Array]:
        """A link's own mass, centre of mass, and inertia about that centre in the link's axes."""
        if name not in self.links:
            raise ModelError(unknown("link", name, self.links))
        inertial = self.links[name].find("inertial")
        if inertial is None:
            return 0.0, np.zeros(3), np.zeros((3, 3))
        matrix, rotation = np.zeros((3, 3)), _rotation(inertial)
        for key, (i, j) in _MOMENTS.items():
            matrix[i, j] = matrix[j, i] = _vector(inertial, "inertia", key, "0")[0]
        centre = _vector(inertial, "origin", "xyz")
        return _mass(self.links[name]), centre, rotation @ matrix @ rotation.T

    def set_inertia(self, name: str, new: LinkParams) -> None:
        """Replace those parts of a link's inertia that are given."""
        mass, com, moments = new.mass, new.com, new.inertia
        if mass is None or com is None or moments is None or name not in self.links:
            old_mass, old_com, matrix = self.inertia(name)
            mass = old_mass if mass is None else mass
            com = com or old_com.tolist()
            moments = moments or [matrix[place] for place in _MOMENTS.values()]
        link = self.links[name]
        link[:] = [child for child in link if child.tag != "inertial"]
        inertial = SubElement(link, "inertial")
        SubElement(inertial, "origin", xyz=_words(com))
        SubElement(inertial, "mass", value=_words([mass]))
        SubElement(inertial, "inertia", dict(zip(_MOMENTS, _words(moments).split(), strict=True)))


def load_model(source: str | Path, floating_base: bool) -> pin.Model:
    """Pinocchio's model of the URDF at `source`, with no check of its inertias."""
    return Urdf(source).model(floating_base)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        beside = [file.name for kind in ("*.urdf", "*.xacro") for file in path.parent.glob(kind)]
        raise ModelError(unknown("file", path.name, beside)) from None
    except (OSError, ValueError) as error:
        raise ModelError(str(getattr(error, "strerror", error))) from None


def _decoded(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise ModelError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
    if b"\0" in content:
        raise ModelError("it is not UTF-8 text, which is what urdfdom reads")
    return content.decode("utf-8-sig", errors="replace")


def _mass(link: Element) -> float:
    return float(_vector(link, "inertial/mass", "value", "0")[0])


def _vector(owner: Element, tag: str, attribute: str, default: str = "0 0 0") -> Array:
    element = owner.find(tag)
    text = default if element is None else element.get(attribute, default)
    try:
        return np.array(text.split(), dtype=float).reshape(len(default.split()))
    except ValueError:
        raise ModelError(f'<{tag} {attribute}="{text}"> in the URDF is not valid') from None


def _rotation(owner: Element) -> Array:
    rotation: Array = pin.rpy.rpyToMatrix(_vector(owner, "origin", "rpy"))
    return rotation


def _rpy(rotation: Array) -> list[float]:
    """Roll, pitch and yaw. Taking yaw out first keeps them exact at a pitch of 90 degrees."""
    yaw = np.arctan2(rotation[1, 0], rotation[0, 0])
    rest = pin.rpy.rpyToMatrix(0.0, 0.0, -yaw) @ rotation
    return [np.arctan2(-rest[1, 2], rest[1, 1]), np.arctan2(-rest[2, 0], rest[0, 0]), yaw]


def _words(numbers: Iterable[float]) -> str:
    return " ".join(repr(float(number)) for number in numbers)
