"""`identify`: from a recording to the values that it determines, and their parameter overlay."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError
from phyz_ros.model.configured import build_robot, joint_limits
from phyz_ros.offline.identify.fit import Fit, fit
from phyz_ros.offline.identify.prediction import SLIDING_SPEED, Predictor
from phyz_ros.offline.identify.recording import Recording
from phyz_ros.offline.identify.stretches import DURATION, LONGEST_GAP, Stretch, cut
from phyz_ros.offline.identify.unknowns import Unknowns
from phyz_ros.params.dump import dump_values
from phyz_ros.params.schema import Params

LEAST_STRETCHES = 12


class Estimate(NamedTuple):
    """In SI units."""

    value: float
    standard_error: float


@dataclass
class Identification:
    """`overlay` has parameters by dotted name, with only what is determined changed.

    The errors are RMS, in rad/s, of the velocities predicted over held-out stretches: by the model
    as given, by the whole fit, and by the determined values alone. `added_mass` is the payload's,
    or the sum of the links' changes.
    """

    not_determined: list[str]
    remarks: list[str]
    determined: dict[str, Estimate] = field(default_factory=dict)
    added_mass: Estimate | None = None
    overlay: dict[str, Any] = field(default_factory=dict)
    error_before: float | None = None
    error_after: float | None = None
    error_overlay: float | None = None
    fitted: int = 0  # stretches, as is the next
    held_out: int = 0

    def write(self, path: str | Path) -> None:
        """Write the overlay into a file that does not exist yet."""
        if not self.overlay:
            raise InputError("nothing was determined, so there is no overlay to write")
        text = "# From phyz identify. Load it after the robot's own parameter file.\n"
        with open(path, "x", encoding="utf-8") as file:
            file.write(text + dump_values(self.overlay))


def identify(
    recording: Recording, params: Params, links: Sequence[str] = (), friction: bool = True
) -> Identification:
    """Fit the payload, or else these links' inertias, and with `friction` each joint's too."""
    robot = build_robot(params)
    limits = joint_limits(robot, params).effort
    if not limits.any():
        raise InputError("the robot has no driven joint, whose torque could tell of its mass")
    effort = np.where(limits > 0, limits, limits[limits > 0].min())
    unknowns = Unknowns(robot, params, links, effort)
    names = unknowns.names if friction else unknowns.names[: unknowns.inertial]
    result = Identification(names, list(recording.remarks))
    predictor = Predictor(robot, params, unknowns)
    stretches = cut(recording, robot, params, effort)
    errors = predictor.errors(stretches, unknowns.given)
    stretches = [s for s, error in zip(stretches, errors, strict=True) if np.isfinite(error).all()]
    if len(stretches) < LEAST_STRETCHES:
        result.remarks.append(
            f"the robot moves on steady contacts for {len(stretches) * DURATION:.1f} s, and "
            f"{LEAST_STRETCHES * DURATION:.1f} s is the least: record it swaying or stepping, "
            f"with samples under {1e3 * LONGEST_GAP:.0f} ms apart"
        )
        return result
    held_out = [s for k, s in enumerate(stretches) if k // 3 % 4 == 2]
    fitted = [s for k, s in enumerate(stretches) if k // 3 % 4 != 2]
    found = fit(predictor, unknowns, fitted, friction)
    if not found.settled:
        result.remarks.append("the fit did not settle: the model cannot explain this recording")
        return result
    spread = np.sqrt(np.diag(found.covariance))
    known = _known(unknowns, found, fitted, len(names))
    kept = np.where(known, found.values, unknowns.given)
    result.fitted, result.held_out = len(fitted), len(held_out)
    result.error_before, result.error_after, result.error_overlay = (
        float(np.sqrt(np.mean(np.concatenate(predictor.errors(held_out, values)) ** 2)))
        for values in (unknowns.given, found.values, kept)
    )
    result.determined = {
        names[k]: Estimate(float(found.values[k]), float(spread[k])) for k in np.flatnonzero(known)
    }
    result.not_determined = [name for name in names if name not in result.determined]
    result.added_mass = _added_mass(unknowns, found, known, robot.mass)
    if not links and found.unbounded[0] < -3 * spread[0]:
        result.remarks.append(
            "the joints carry less than the URDF's weight: if nothing else held the robot up, "
            "fit its links with --links"
        )
    if result.added_mass and not known[unknowns.masses].all():
        result.remarks.append("the links' masses cannot be told apart: fit fewer links")
    if result.error_after < result.error_before:
        result.overlay = _overlay(unknowns, kept, known)
    elif known.any():
        result.remarks.append("the fit predicts the held-out stretches no better: no overlay")
    return result


def _known(unknowns: Unknowns, found: Fit, stretches: Sequence[Stretch], asked: int) -> Array:
    """A mask of the values that are determined."""
    known = np.zeros(len(found.values), dtype=bool)
    spread = np.sqrt(np.diag(found.covariance))
    # A value that only its bound holds in place is no measurement.
    doubt = np.maximum(spread, np.abs(found.values - found.unbounded) / 3)
    known[:asked] = doubt[:asked] <= unknowns.tolerances(found.values)[:asked]
    speeds = np.concatenate([stretch.speed for stretch in stretches])
    backward, forward = np.quantile(speeds, [0.05, 0.95], axis=0)
    slides = np.minimum(-backward, forward) > SLIDING_SPEED
    known[unknowns.dry] &= slides
    known[unknowns.viscous] &= slides
    for part, k in zip(unknowns.parts, unknowns.masses, strict=True):
        known[k + 1 : k + part.size] &= known[k]
        # Some new moments beside some old ones might be no body's.
        known[k + 4 : k + part.size] = known[k + 4 : k + part.size].all()
    return known


def _added_mass(unknowns: Unknowns, found: Fit, known: Array, mass: float) -> Estimate | None:
    """The sum of several links' masses may be determined where none of them is."""
    masses = unknowns.masses
    payload = unknowns.parts[0].name == "payload"
    added = float(np.sum(found.values[masses] - (0 if payload else unknowns.given[masses])))
    spread = float(np.sqrt(max(found.covariance[np.ix_(masses, masses)].sum(), 0.0)))
    sure = spread <= max(0.1 * abs(added), 0.005 * mass) and len(masses) > 1
    return Estimate(added, spread) if sure or known[masses].all() else None


def _overlay(unknowns: Unknowns, kept: Array, known: Array) -> dict[str, Any]:
    values = kept.tolist()
    overlay: dict[str, Any] = {}
    for part, k in zip(unknowns.parts, unknowns.masses, strict=True):
        if known[k]:
            overlay |= {"payload.link": part.link} if part.name == "payload" else {}
            overlay[f"{part.name}.mass"] = values[k]
            overlay[f"{part.name}.com"] = values[k + 1 : k + 4]
        if known[k + 4 : k + part.size].any():
            overlay[f"{part.name}.inertia"] = values[k + 4 : k + 10]
    joints = (k for k in range(unknowns.inertial, len(unknowns.names)) if known[k])
    return overlay | {unknowns.names[k]: values[k] for k in joints}
