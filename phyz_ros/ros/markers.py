"""RViz markers for the contacts, their forces and the centre of mass."""

import numpy as np
from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from phyz_ros.arrays import Array
from phyz_ros.runtime.pipeline import Pipeline

_WEIGHT_LENGTH = 0.5  # of the arrow for a force equal to the robot's weight, m
_GREEN, _GREY = (0.1, 0.8, 0.2, 1.0), (0.6, 0.6, 0.6, 0.6)
_RED, _YELLOW = (0.9, 0.2, 0.1, 1.0), (1.0, 0.8, 0.0, 1.0)


def markers(pipeline: Pipeline, header: Header) -> MarkerArray:
    """A ball for each contact, green if closed; an arrow for its force; a ball for the mass."""
    solution, closed = pipeline.controller.solution, pipeline.controller.state.closed
    scale = _WEIGHT_LENGTH / (9.81 * pipeline.robot.mass)

    def marker(name: str, index: int, kind: int, colour: tuple[float, ...], *size: float) -> Marker:
        made = Marker(header=header, ns=name, id=index, type=kind)
        made.color = ColorRGBA(**dict(zip("rgba", colour, strict=True)))
        made.scale = Vector3(x=size[0], y=size[1], z=size[2])
        made.lifetime.sec = 1
        return made

    def ball(name: str, index: int, centre: Array, colour: tuple[float, ...]) -> Marker:
        made = marker(name, index, Marker.SPHERE, colour, 0.05, 0.05, 0.05)
        made.pose.position = _point(centre)
        return made

    shown = [ball("com", 0, solution.com, _YELLOW)]
    for index in range(len(pipeline.params.contacts)):
        place = np.array(solution.contact_positions[index][:3])
        arrow = marker("forces", index, Marker.ARROW, _RED, 0.01, 0.025, 0.0)
        arrow.points = [_point(place), _point(place + scale * solution.contact_forces[index][:3])]
        shown += [ball("contacts", index, place, _GREEN if closed[index] else _GREY), arrow]
    return MarkerArray(markers=shown)


def _point(place: Array) -> Point:
    return Point(x=float(place[0]), y=float(place[1]), z=float(place[2]))
