"""The shape of each foot: a ball, or the largest rectangle within its sole."""

from dataclasses import dataclass

import numpy as np
import pinocchio as pin
from scipy.optimize import minimize
from scipy.spatial import ConvexHull, QhullError

from phyz_ros.arrays import Array
from phyz_ros.offline.init.legs import Anatomy, Leg, leg_length
from phyz_ros.sim.shapes import Shape

_SOLE_THICKNESS = 0.025  # vertices this share of a foot's length above its lowest are sole
_GUESSED_SOLE = np.array([0.22, 0.1, 0.08])  # length, width and depth, as shares of the leg


@dataclass(frozen=True)
class Foot:
    """A foot in the world. `centre` is that of the ball or of the sole."""

    leg: Leg
    centre: Array
    source: str  # where its geometry came from, in words
    radius: float = 0.0
    size: Array | None = None  # of a sole, along the world's x and y
    wheel: bool = False
    guessed: bool = False


def ball_foot(body: Anatomy, leg: Leg, radius: float | None) -> Foot:
    """The ball at the end of a shank. `radius` replaces the one that is found."""
    centre, found, source = _ball(body, leg)
    size = found if radius is None else radius
    return Foot(leg, centre, source, size, wheel=source == "a wheel", guessed=source == "a guess")


def _ball(body: Anatomy, leg: Leg) -> tuple[Array, float, str]:
    knee = body.origin(leg.foot)
    frames = {name: pose.translation for name, pose in body.frames(leg.foot).items()}
    last = frames.get(leg.link, max(frames.values(), key=lambda p: np.linalg.norm(p - knee)))
    shank = float(np.linalg.norm(last - knee))
    for kind in ("collision", "visual"):
        shapes = body.shapes(leg.foot, kind)
        if not shapes:
            continue
        points = np.vstack([shape.vertices for shape in shapes])
        rim = _wheel_radius(points - knee, body.axis(leg.foot))
        if rim:
            middle = (points.min(axis=0) + points.max(axis=0)) / 2
            return middle, rim, "a wheel"
        distances = np.linalg.norm(points - knee, axis=1)
        reach = max(float(distances.max()), shank)
        balls = [s for s in shapes if s.radius and np.linalg.norm(s.vertices - knee) > 0.8 * reach]
        if balls:
            ball = max(balls, key=lambda s: np.linalg.norm(s.vertices - knee) + s.radius)
            return ball.vertices[0], ball.radius, f"a {kind} sphere"
        if shank > 0.8 * reach:
            beyond = float(((points - last) @ (last - knee)).max()) / shank
            return last, max(beyond, 0.0), f"a link's origin and the {kind} shapes around it"
        if reach > 0.3 * leg_length(body, leg, knee):  # else only a part of the shank has a shape
            return *_rounded_tip(points, distances, knee), f"the tip of the {kind} shapes"
    thigh = knee - body.origin(leg.joints[max(len(leg.joints) - 2, 0)])
    if leg.link or shank > 0.3 * np.linalg.norm(thigh):
        return last, 0.0, "a link's origin"
    lever = body.pose(leg.foot).rotation @ body.model.inertias[leg.foot].lever
    way = lever if np.linalg.norm(lever) > 0.1 * np.linalg.norm(thigh) else thigh
    return knee + way * np.linalg.norm(thigh) / (np.linalg.norm(way) or 1), 0.0, "a guess"


def _rounded_tip(points: Array, distances: Array, knee: Array) -> tuple[Array, float]:
    """The ball that fills the last twentieth of a shank."""
    tip = points[distances > 0.95 * distances.max()]
    middle = (tip.min(axis=0) + tip.max(axis=0)) / 2
    way = (middle - knee) / np.linalg.norm(middle - knee)
    across = tip - middle - np.outer((tip - middle) @ way, way)
    radius = float(np.linalg.norm(across, axis=1).max())
    return knee + way * (((tip - knee) @ way).max() - radius), radius


def _wheel_radius(points: Array, axis: Array) -> float:
    """The radius of a body that is round about its own joint's axis, or else zero."""
    if not axis.any():
        return 0.0
    spokes = np.linalg.svd(axis[None])[2][1:]
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    reaches = (points @ (np.c_[np.cos(angles), np.sin(angles)] @ spokes).T).max(axis=0)
    return float(reaches.max()) if reaches.min() > 0.9 * reaches.max() > 0 else 0.0


def flat_foot(body: Anatomy, leg: Leg, given: list[float] | None) -> Foot:
    """A sole, taken to be level when every joint is at zero.

    `given` is its length, its width and, if wanted, its centre's place ahead of the ankle and
    depth below it.
    """
    foot = _measured_sole(body, leg) or _guessed_sole(body, leg)
    if given is None:
        return foot
    centre = foot.centre
    if len(given) == 4:
        centre = body.origin(leg.foot) + [given[2], 0, -given[3]]
    return Foot(leg, centre, "--sole", size=np.array(given[:2]))


def _measured_sole(body: Anatomy, leg: Leg) -> Foot | None:
    for kind in ("collision", "visual"):
        shapes = body.shapes(leg.foot, kind)
        if shapes and (sole := _underside(shapes)):
            return Foot(leg, sole[0], f"the {kind} shapes", size=sole[1])
    return None


def _underside(shapes: list[Shape]) -> tuple[Array, Array] | None:
    """The centre and size of the sole of these shapes, unless they rest on a point or an edge."""
    points = np.vstack([shape.vertices - [0, 0, shape.radius] for shape in shapes])
    length, bottom = np.ptp(points[:, :2], axis=0).max(), points[:, 2].min()
    try:
        outline = ConvexHull(points[points[:, 2] <= bottom + _SOLE_THICKNESS * length, :2])
    except QhullError:
        return None
    middle, size = _inscribed_rectangle(outline)
    return (np.r_[middle, bottom], size) if size.min() > 0.2 * length else None


def _inscribed_rectangle(outline: ConvexHull) -> tuple[Array, Array]:
    """Maximise the area, keeping the farthest corner behind each edge: n.c + |n|.h + d <= 0."""
    corners = outline.points[outline.vertices]
    middle, scale = corners.mean(axis=0), np.ptp(corners, axis=0).max()
    normals = outline.equations[:, :2]
    room = -(outline.equations[:, 2] + normals @ middle) / scale
    rows = np.c_[normals, np.abs(normals)]
    best = minimize(
        lambda x: -np.log(x[2:]).sum(),
        [0, 0, room.min() / 2, room.min() / 2],
        method="SLSQP",
        bounds=[(None, None)] * 2 + [(1e-6, None)] * 2,
        constraints={"type": "ineq", "fun": lambda x: room - rows @ x},
        tol=1e-10,
    ).x
    return middle + scale * best[:2], 2 * scale * best[2:]


def _guessed_sole(body: Anatomy, leg: Leg) -> Foot:
    """A small sole under the foot's centre of mass, as deep as its lowest link or shape."""
    ankle = body.origin(leg.foot)
    length, width, depth = _GUESSED_SOLE * leg_length(body, leg, ankle)
    marked = body.extent(leg.foot, np.array([0.0, 0.0, -1.0])) - body.com[2] + ankle[2]
    mass_centre = body.pose(leg.foot).act(body.model.inertias[leg.foot].lever)
    ahead = np.clip(mass_centre[0] - ankle[0], -length / 4, length / 4)
    centre = ankle + [ahead, 0, -(marked if marked > depth / 4 else depth)]
    return Foot(leg, centre, "a guess", size=np.array([length, width]), guessed=True)


def mounting(body: Anatomy, foot: Foot) -> tuple[str, pin.SE3] | None:
    """The link to declare a foot on, and its pose: the one named, or else the nearest.

    A sole needs a link whose z axis points up and whose x axis is along one of its edges.
    """
    frames = body.frames(foot.leg.foot)
    if foot.size is not None:
        frames = {
            name: pose
            for name, pose in frames.items()
            if pose.rotation[2, 2] > 0.99999 and np.abs(pose.rotation[:2, 0]).max() > 0.999
        }
    if foot.leg.link in frames:
        return foot.leg.link, frames[foot.leg.link]
    near = [
        name
        for name, pose in reversed(frames.items())
        if foot.size is None or abs(pose.translation[2] - foot.centre[2]) < 0.005
    ]
    near.sort(key=lambda name: round(np.linalg.norm(frames[name].translation - foot.centre), 3))
    return next(((name, frames[name]) for name in [*near, *frames]), None)
