"""`Draft`: the values of a new parameter file, the comments on them, and writing it safely."""

import os
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError, ModelError
from phyz_ros.model.configured import read_urdf
from phyz_ros.model.packages import locate
from phyz_ros.params.dump import dump_values
from phyz_ros.params.flat import dotted
from phyz_ros.params.loading import load_params
from phyz_ros.params.schema import Params

_SECTIONS = {
    "rate": "Rate of the joint states, and so of the loop, Hz.",
    "robot": "Armature is rotor inertia times the gear ratio squared, kg m^2. URDFs do not hold "
    "it, so unless --armature gave it, this is a low guess.",
    "actuation": "Torques are published in this order. It must be that of the `joints` parameter "
    "of the robot's effort controller.",
    "joints": "The standing posture, and any limits that replace the URDF's.",
    "contacts": "Each foot's point or sole centre in its link, m. The controller trusts these: "
    "measure them on the robot.",
    "tasks": "Gains are in 1/s^2, critically damped. Weights trade the tasks off.",
}


class Draft:
    """Values by dotted name. The user's `overrides` win over whatever is put in `values`."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.values: dict[str, Any] = {}
        self.overrides = dotted(overrides)
        if chosen := sorted(self.overrides.keys() & {"__ns", "__node"}):
            raise InputError(f"--set {chosen[0]} is of no use: the file will serve every node")
        self.comments = {section: [text] for section, text in _SECTIONS.items()}
        self.complete = False  # whether `values` has its tasks
        self.warnings: list[str] = []
        self.summary: dict[str, Any] = {}
        self.mended: ElementTree.Element | None = None  # a copy of the URDF with links added

    def warn(self, section: str, text: str) -> None:
        """Tell the user of a guess, on the terminal and above the section that holds it."""
        self.warnings.append(text)
        self.comments[section].append(f"CHECK: {text}")

    def add_link(self, parent: str, child: str, pose: pin.SE3) -> None:
        """Fix `child` to `parent` in a copy of the URDF. One of the two is new, and has no mass."""
        params = self.params()
        urdf = read_urdf(params)
        if params.robot.floating_base:
            urdf.release_from_world()
        for mesh in urdf.root.iter("mesh") if urdf.folder else ():
            with suppress(ModelError):  # the copy may go to another folder than its meshes'
                mesh.set("filename", locate(mesh.get("filename", ""), urdf.folder).as_uri())
        root = self.mended = urdf.root
        new = child if parent in urdf.links else parent
        for end in root.findall("joint/child"):
            if end.get("link") == child:  # a floating joint, which now carries the new root
                end.set("link", new)
        ElementTree.SubElement(root, "link", name=new)
        joint = ElementTree.SubElement(root, "joint", name=f"{new}_joint", type="fixed")
        ElementTree.SubElement(joint, "parent", link=parent)
        ElementTree.SubElement(joint, "child", link=child)
        rpy = pin.rpy.matrixToRpy(pose.rotation)
        ElementTree.SubElement(joint, "origin", xyz=_words(pose.translation), rpy=_words(rpy))

    def params(self, **more: Any) -> Params:
        """What the file would load as, were it written now with `more` values in it."""
        values = {**more, **self.values, **self.overrides}
        if not self.complete:  # the user may have set a part of an entry that is not there yet
            pending = ("tasks.",) if "contacts.names" in self.values else ("tasks.", "contacts.")
            values = {name: value for name, value in values.items() if not name.startswith(pending)}
        if self.mended is not None:
            values |= {"robot.urdf": self._urdf_text(), "robot.xacro_args": []}
        return load_params([], values)

    def _urdf_text(self) -> str:
        assert self.mended is not None
        return ElementTree.tostring(self.mended, encoding="unicode")

    def write(self, output: Path, force: bool) -> None:
        """Write the file and, if links were added, the copy of the URDF that it names."""
        values = {**self.values, **self.overrides}
        source = str(values["robot.urdf"])
        files = {}
        if self.mended is not None:
            copy = output.with_name(f"{output.stem}_phyz.urdf")
            files[copy] = self._urdf_text() + "\n"
            values |= {"robot.urdf": copy.name, "robot.xacro_args": []}
        elif "://" not in source:
            values["robot.urdf"] = _as_seen_from(output, Path(source).expanduser())
        files[output] = self._text(values)
        for path in files:
            check_free(path, force, source)
        for path, text in files.items():
            _write(path, text, force)

    def _text(self, values: dict[str, Any]) -> str:
        sections: dict[str, dict[str, Any]] = {name: {} for name in _SECTIONS}
        for name, value in values.items():
            if value != []:  # rcl cannot type an empty list
                sections.setdefault(name.partition(".")[0], {})[name] = value
        head = (
            "# Written by `phyz init`. Try it with `phyz check` and `phyz sim` before any robot.\n"
        )
        parts = [self._section(name, members) for name, members in sections.items() if members]
        return head + "/**:\n  ros__parameters:\n" + "\n".join(parts)

    def _section(self, name: str, members: dict[str, Any]) -> str:
        wrap = textwrap.TextWrapper(100, "    # ", "    # ", break_on_hyphens=False)
        comments = [
            wrap.fill(" ".join(text.split())) + "\n" for text in self.comments.get(name, [])
        ]
        # A list, cut off again, keeps the section from being written on one line.
        last = "~" if name in members else f"{name}.~"
        body = dump_values({**members, last: [0]}).splitlines(keepends=True)[2:-1]
        return "".join(comments + body)


def rounded(values: Array) -> list[float]:
    """To a tenth of a millimetre or milliradian, with no negative zero."""
    return [round(float(value), 4) + 0.0 for value in values]


def _words(numbers: Array) -> str:
    return " ".join(map(str, np.round(numbers, 12)))


def _as_seen_from(output: Path, urdf: Path) -> str:
    """A relative path if the two may be in one package, so that they can move together."""
    folder, urdf = output.parent.resolve(), urdf.resolve()
    near = urdf.is_relative_to(folder) or urdf.parent.parent == folder.parent
    return os.path.relpath(urdf, folder) if near else str(urdf)


def check_free(path: Path, force: bool, urdf: str) -> None:
    """Refuse to replace a file without `force`, and the URDF itself even with it."""
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
    original = locate(urdf)
    if path.exists() and os.path.exists(original) and path.samefile(original):
        raise InputError(f"{path} is the URDF: choose another output")
    if os.path.lexists(path) and not force:
        raise InputError(f"{path} exists: choose another output, or pass --force to replace it")


def _write(path: Path, text: str, force: bool) -> None:
    """A file that is replaced stays whole until the new one is."""
    target = path.with_name(f".{path.name}.{os.getpid()}") if force else path
    with target.open("x", encoding="utf-8") as file:
        file.write(text)
    target.replace(path)
