"""`Strides`: how well a robot walks, judged from the simulator's truth."""

from itertools import combinations, product
from math import inf
from typing import Any

import mujoco
import numpy as np
import pinocchio as pin

from phyz_ros.arrays import Array
from phyz_ros.sim.loop import ClosedLoop
from phyz_ros.sim.scene import FOOT_GROUP, LINK_GROUP

_EVERY, _LEGS_EVERY = 2, 20  # periods between two looks at the feet, and at the legs
_TOUCHING, _LIFTED = 1e-3, 5e-3  # m
_NEAR = 0.1  # m: legs farther apart than this are not measured


class Strides:
    """A watcher for `ClosedLoop.run`. Speeds leave out the scenario's first `settle` seconds."""

    def __init__(self, loop: ClosedLoop, settle: float = 2.0) -> None:
        self._simulator = simulator = loop.simulator
        model, count = simulator.model, len(simulator.contact_names)
        self._feet = [model.body(f"contact/{name}").id for name in simulator.contact_names]
        self._radii = [contact.radius for contact in simulator.params.contacts.values()]
        self._pairs = _leg_pairs(model, self._feet)
        self._settle = settle
        self._sums = np.zeros(4)  # of the twist, and the count
        self._marks: list[Array] = []  # those sums at each footfall of the first foot
        self._top, self._slid = np.zeros(count), np.zeros(count)
        self._heights: list[float] = []
        self._slip, self._depth, self._gap = 0.0, 0.0, _NEAR

    def __call__(self, loop: ClosedLoop) -> None:
        simulator = self._simulator
        model, data = simulator.model, simulator.data
        if simulator.steps % _EVERY == 0:
            self._watch_feet()
            if loop.elapsed > self._settle:
                heading = np.arctan2(data.xmat[1, 3], data.xmat[1, 0])
                x, y = data.qvel[:2]
                cosine, sine = np.cos(heading), np.sin(heading)
                turn = data.xmat[1, 6:] @ data.qvel[3:6]
                self._sums += cosine * x + sine * y, cosine * y - sine * x, turn, 1
        if simulator.steps % _LEGS_EVERY == 0:
            for a, b in self._pairs:
                self._gap = min(self._gap, mujoco.mj_geomDistance(model, data, a, b, _NEAR, None))

    def _watch_feet(self) -> None:
        """Slip is the travel of the point that touches, so a ball that rolls does not slip."""
        simulator = self._simulator
        motion = np.zeros(6)
        normal, clearances = simulator.ground.rotation[:, 2], simulator.clearances
        self._depth = max(self._depth, -clearances.min())
        np.maximum(self._top, clearances, out=self._top)
        for e in np.flatnonzero(clearances < _TOUCHING):
            if self._top[e] > _LIFTED:
                self._heights.append(self._top[e])
                self._top[e] = self._slid[e] = 0.0
                if e == 0 and self._sums[3]:
                    self._marks.append(self._sums.copy())
            if clearances[e] <= 0.0:
                mujoco.mj_objectVelocity(
                    simulator.model,
                    simulator.data,
                    mujoco.mjtObj.mjOBJ_XBODY,
                    self._feet[e],
                    motion,
                    0,
                )
                velocity = motion[3:] - self._radii[e] * pin.skew(motion[:3]) @ normal
                sliding = velocity - normal * (velocity @ normal)
                self._slid[e] += np.sqrt(sliding @ sliding) * _EVERY * simulator.period
                self._slip = max(self._slip, self._slid[e])

    def summary(self) -> dict[str, Any]:
        """Mean speeds along the heading, over whole strides, and the worst footfall so far."""
        sums = self._marks[-1] - self._marks[0] if len(self._marks) > 1 else self._sums
        forward, left, turn = sums[:3] / max(sums[3], 1)
        return {
            "forward": float(forward),
            "left": float(left),
            "turn": float(turn),
            "footfalls": len(self._heights),
            "clearance_mm": 1e3 * float(min(self._heights, default=inf)),
            "slip_mm": 1e3 * float(self._slip),
            "depth_mm": 1e3 * float(self._depth),
            "leg_gap_mm": 1e3 * float(self._gap),
        }


def _leg_pairs(model: mujoco.MjModel, feet: list[int]) -> list[tuple[int, int]]:
    """Each shape of a leg with each of every other leg."""
    chains = []
    for body in feet:
        chains.append({body})
        while body := model.body_parentid[body]:
            chains[-1].add(body)
    return [
        (int(a), int(b))
        for one, other in combinations(chains, 2)
        for a, b in product(*(_shapes(model, leg) for leg in (one - other, other - one)))
    ]


def _shapes(model: mujoco.MjModel, bodies: set[int]) -> Any:
    hulls = np.isin(model.geom_group, (LINK_GROUP, FOOT_GROUP))
    return np.flatnonzero(hulls & np.isin(model.geom_bodyid, list(bodies)))
