"""What an SRDF says of a robot: its named poses and its passive joints."""

from pathlib import Path
from xml.etree import ElementTree

from phyz_ros.errors import ModelError, unknown

MAX_BYTES = 16 * 2**20


class Srdf:
    """`poses` maps each group_state to positions by joint, without those of a floating one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.poses: dict[str, dict[str, float]] = {}
        try:
            with path.open("rb") as file:
                text = file.read(MAX_BYTES + 1)
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
            root = ElementTree.fromstring(text)
            for state in root.findall("group_state"):
                pose = self.poses.setdefault(state.get("name", ""), {})
                for joint in state.findall("joint"):
                    if len(joint.get("value", "").split()) == 1:
                        pose[joint.get("name", "")] = float(joint.get("value", ""))
        except (OSError, ElementTree.ParseError, ValueError) as error:
            raise ModelError(f"cannot read the SRDF {path}: {error}") from None
        self.passive = [joint.get("name", "") for joint in root.findall("passive_joint")]

    def pose(self, name: str, needed: list[str]) -> tuple[str, dict[str, float]]:
        """The pose called `name` or, without one, the first that moves the `needed` joints."""
        if name and name not in self.poses:
            raise ModelError(f"{self._path}: " + unknown("pose", name, self.poses))
        for candidate, pose in self.poses.items():
            covers = set(needed) <= set(pose) and any(pose[joint] for joint in needed or pose)
            if candidate == name or (covers and not name):
                return candidate, pose
        return "", {}
