"""The shape of each foot: a ball, or the largest rectangle within its sole."""

from dataclasses import dataclass, replace

import numpy as np
import pinocchio as pin
from scipy.optimize import minimize
from scipy.spatial import ConvexHull, QhullError

from phyz_ros.arrays import Array
from phyz_ros.offline.init.legs import Anatomy, Leg, leg_length
from phyz_ros.sim.shapes import Shape

_AROUND = np.linspace(0, 2 * np.pi, 16, endpoint=False)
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


def wheels(body: Anatomy, feet: list[Foot]) -> list[str]:
    """The joints of the feet that are wheels."""
    return [body.model.names[foot.leg.foot] for foot in feet if foot.wheel]


def toes(body: Anatomy, feet: list[Foot]) -> list[str]:
    """The joints beyond the feet. Each foot was measured with them at zero."""
    model = body.model
    return [model.names[toe] for foot in feet for toe in list(model.subtrees[foot.leg.foot])[1:]]


def ball_foot(body: Anatomy, leg: Leg, radius: float | None) -> Foot:
    """The ball at the end of a shank. `radius` replaces the one that is found."""
    foot = _wheel(body, leg) or _measured_ball(body, leg) or _guessed_ball(body, leg)
    return foot if radius is None else replace(foot, radius=radius)


def _wheel(body: Anatomy, leg: Leg) -> Foot | None:
    """A last body that is round about its joint's axis or, lacking shapes, spins balanced on it."""
    hub, axis = body.origin(leg.foot), body.axis(leg.foot)
    if not axis.any():
        return None
    spokes = np.c_[np.cos(_AROUND), np.sin(_AROUND)] @ np.linalg.svd(axis[None])[2][1:]
    inertia = body.pose(leg.foot).act(body.model.inertias[leg.foot])
    centre = hub + axis * (axis @ (inertia.lever - hub))
    disc = float(np.sqrt(2 * abs(axis @ inertia.inertia @ axis) / (inertia.mass or np.inf)))
    for kind in ("collision", "visual"):
        if shapes := body.shapes(leg.foot, kind):
            rim = np.max([((s.vertices - hub) @ spokes.T).max(0) + s.radius for s in shapes], 0)
            if rim.min() > 0.9 * rim.max() > 0 and rim.max() > 0.7 * disc:
                return Foot(leg, centre, f"a wheel's {kind} shapes", float(rim.max()), wheel=True)
    if body.robot.continuous[leg.foot - 2] and np.linalg.norm(inertia.lever - centre) < 0.1 * disc:
        return Foot(leg, centre, "a guess", disc, wheel=True, guessed=True)
    return None


def _last_link(body: Anatomy, leg: Leg) -> Array:
    """The origin of the link that was named, or else of the one farthest from the knee."""
    origins = {name: pose.translation for name, pose in body.frames(leg.foot).items()}
    farthest = max(origins.values(), key=lambda p: np.linalg.norm(p - body.origin(leg.foot)))
    return np.array(origins.get(leg.link, farthest))


def _measured_ball(body: Anatomy, leg: Leg) -> Foot | None:
    knee, last = body.origin(leg.foot), _last_link(body, leg)
    shank = float(np.linalg.norm(last - knee))
    thigh = leg_length(body, leg, knee)
    for kind in ("collision", "visual"):
        shapes = body.shapes(leg.foot, kind)
        if not shapes:
            continue
        points = np.vstack([shape.vertices for shape in shapes])
        distances = np.linalg.norm(points - knee, axis=1)
        reach = max(float(distances.max()), shank)
        balls = [s for s in shapes if s.radius and np.linalg.norm(s.vertices - knee) > 0.8 * reach]
        if balls:
            ball = max(balls, key=lambda s: np.linalg.norm(s.vertices - knee) + s.radius)
            return Foot(leg, ball.vertices[0], f"a {kind} sphere", ball.radius)
        if shank > 0.8 * reach:
            beyond = max(float(((points - last) @ (last - knee)).max()) / shank, 0.0)
            return Foot(leg, last, f"a link's origin and the {kind} shapes around it", beyond)
        if reach > 0.3 * thigh:  # else only a part of the shank has a shape
            centre, radius = _rounded_tip(points, distances, knee)
            return Foot(leg, centre, f"the tip of the {kind} shapes", radius)
    return Foot(leg, last, "a link's origin") if shank > 0.2 * thigh else None


def _guessed_ball(body: Anatomy, leg: Leg) -> Foot:
    """A point at the end of a shank that is as long as the thigh, beyond its centre of mass."""
    knee = body.origin(leg.foot)
    thigh = knee - body.origin(leg.joints[max(len(leg.joints) - 2, 0)])
    lever = body.pose(leg.foot).rotation @ body.model.inertias[leg.foot].lever
    way = lever if np.linalg.norm(lever) > 0.1 * np.linalg.norm(thigh) else thigh
    tip = knee + way * np.linalg.norm(thigh) / (np.linalg.norm(way) or 1)
    return Foot(leg, tip, "a guess", guessed=True)


def _rounded_tip(points: Array, distances: Array, knee: Array) -> tuple[Array, float]:
    """The ball that fills the last twentieth of a shank."""
    tip = points[distances > 0.95 * distances.max()]
    middle = (tip.min(axis=0) + tip.max(axis=0)) / 2
    way = (middle - knee) / np.linalg.norm(middle - knee)
    across = tip - middle - np.outer((tip - middle) @ way, way)
    radius = float(np.linalg.norm(across, axis=1).max())
    return knee + way * (((tip - knee) @ way).max() - radius), radius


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
