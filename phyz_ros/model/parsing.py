"""The two readers of a URDF's text: expat, for a tree to inspect, and urdfdom, for the model."""

import os
import re
import sys
from tempfile import TemporaryFile
from threading import Lock
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import pinocchio as pin

from phyz_ros.errors import ModelError

MAX_DEPTH = 64
MAX_ELEMENTS = 500_000
MAX_JOINTS = 2000

_STDERR = Lock()


def parse_xml(text: str) -> Element:
    """The element tree. Like urdfdom, it allows `--` in comments and undeclared prefixes."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    depth = count = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth, count
        depth, count = depth + 1, count + 1
        if depth > MAX_DEPTH:
            raise ModelError(f"nesting is over the limit of {MAX_DEPTH} levels")
        if count > MAX_ELEMENTS:
            raise ModelError(f"it is over the limit of {MAX_ELEMENTS:,} elements")
        builder.start(tag, attributes)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag)

    def entity(name: str, *_: object) -> None:
        raise ModelError(f"it declares the XML entity {name!r}, which urdfdom would not expand")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = entity
    remarks = r"<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>"
    bare = re.sub(remarks, lambda found: "\n" * found[0].count("\n"), text, flags=re.DOTALL)
    try:
        parser.Parse(bare, True)
    except expat.ExpatError as error:
        raise ModelError(f"it is not valid XML: {error}") from None
    return builder.close()


def check_tree(robot: Element) -> None:
    """Refuse what would exhaust the stack in urdfdom or Pinocchio: a loop, or too many joints."""
    joints = robot.findall("joint")
    if len(joints) > MAX_JOINTS:
        raise ModelError(f"its {len(joints):,} joints are over the limit of {MAX_JOINTS:,}")
    carried_by: dict[str | None, Element] = {}
    for joint in joints:
        for child in joint.findall("child")[:1]:
            first = carried_by.setdefault(child.get("link"), joint)
            if first is not joint:
                raise ModelError(
                    f"link {child.get('link')!r} is the child of both {first.get('name')!r} and "
                    f"{joint.get('name')!r}; the links must form a tree"
                )


def parse_model(text: str, free_flyer: bool) -> tuple[pin.Model, list[str]]:
    """Pinocchio's model, and the errors that urdfdom passed over.

    urdfdom gives its reasons only on the process's stderr, so that is borrowed for the call.
    """
    root = [pin.JointModelFreeFlyer()] if free_flyer else []
    model, failure = None, ""
    with _STDERR, TemporaryFile() as log:
        sys.stderr.flush()
        stderr = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            model = pin.buildModelFromXML(text, *root)
        except (ValueError, RuntimeError) as error:
            failure = str(error)
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
        log.seek(0)
        errors = re.findall(r"Error:\s+(.*\S)", log.read().decode(errors="replace"))
    if model is None:
        # A link's errors end in "Could not parse ... for Link", and do not stop the parser.
        ends = [i + 1 for i, error in enumerate(errors) if "element for Link" in error]
        raise ModelError("; ".join(errors[max(ends, default=0) :] or errors[-2:]) or failure)
    return model, errors
