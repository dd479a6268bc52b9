"""The feet as the `contacts` of a draft."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pinocchio as pin

from phyz_ros.errors import ModelError
from phyz_ros.model.configured import build_robot
from phyz_ros.offline.init.draft import Draft, rounded
from phyz_ros.offline.init.feet import Foot, mounting
from phyz_ros.offline.init.legs import Anatomy
from phyz_ros.offline.preflight.finding import listed


def declare_contacts(draft: Draft, body: Anatomy, feet: list[Foot]) -> list[Foot]:
    """Put a contact for each foot into the draft. Returns the feet as the file will have them."""
    if not feet:
        return feet
    names: list[str] = []
    entries: dict[str, Any] = {}
    for foot in feet:
        mount = mounting(body, foot)
        if mount is None:
            parent, pose = next(iter(body.frames(foot.leg.foot).items()))
            mount = f"{parent}_phyz_sole", pin.SE3(np.eye(3), foot.centre)
            draft.add_link(parent, mount[0], pose.inverse() * mount[1])
            draft.warn("robot", f"the URDF is a copy with a level link, {mount[0]}, added.")
        link, pose = mount
        name = re.sub(r"\W+", "_", link, flags=re.ASCII).strip("_")  # it is part of a topic
        if not name[:1].isalpha() or name in (*names, "names", "com", "base", "posture", "forces"):
            name = f"foot_{len(names)}"
        names.append(name)
        values: dict[str, Any] = {"frame": link, "offset": rounded(pose.actInv(foot.centre))}
        if foot.size is None:
            values = {"type": "point", **values, "radius": round(foot.radius, 4)}
        else:
            size = np.abs(pose.rotation[:2, :2].T) @ foot.size
            values = {"type": "flat", **values, "size": rounded(size)}
        entries |= {f"contacts.{name}.{key}": value for key, value in values.items()}
        entries[f"contacts.{name}.friction"] = 0.6
    draft.values |= {"contacts.names": names, **entries}
    draft.summary["feet"] = names
    _explain(draft, body, feet)
    return _as_overridden(draft, body, feet)


def _explain(draft: Draft, body: Anatomy, feet: list[Foot]) -> None:
    sources = " and ".join(dict.fromkeys(foot.source for foot in feet))
    draft.comments["contacts"].append(f"They come from {sources}.")
    if len(feet) == 2 and feet[0].size is not None:
        sideways = np.argmax(np.abs(feet[0].centre - feet[1].centre)[:2])
        if feet[0].size[sideways] > feet[0].size[1 - sideways]:
            draft.warn("contacts", "the soles are wider than long. If that is wrong, set --sole.")
    if any(foot.guessed for foot in feet):
        mend = "contacts.NAME.offset and radius" if feet[0].size is None else "--sole"
        missing = (
            f" (missing: {listed(sorted(body.geometry.missing))})" if body.geometry.missing else ""
        )
        draft.warn(
            "contacts",
            f"the feet have no shapes that show where they touch{missing}, so that is guessed "
            f"from their proportions. Measure them and set {mend}.",
        )


def _as_overridden(draft: Draft, body: Anatomy, feet: list[Foot]) -> list[Foot]:
    """The feet where `--set contacts.NAME.offset` and the like put them, for the stance to fit."""
    if not any(name.startswith("contacts.") for name in draft.overrides):
        return feet
    params = draft.params()
    robot = build_robot(params)  # with any links that were added
    moved = []
    for foot, name in zip(feet, draft.values["contacts.names"], strict=True):
        if name not in params.contacts:
            raise ModelError(f"contacts.names lacks the foot {name!r}: choose the feet with --feet")
        contact = params.contacts[name]
        joint, placement = robot.frame(contact.frame or name, contact.offset)
        centre = body.pose(joint).act(placement.translation)
        moved.append(replace(foot, centre=centre, radius=contact.radius))
    return moved
