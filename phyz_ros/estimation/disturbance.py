"""The generalized force that explains the one-step prediction error.

With P = da/dtau and e the correction to the predicted velocity, the raw estimate grows by
`gain M P M e`: the force along the motions that the contacts allow. A sustained force, such as a
payload, goes into a slow part. What is used is the slow part and a bounded share of the rest, so
that a push or an impact is not fought as if it would last.
"""

import numpy as np

from phyz_ros.compiled import LANES, Struct, Vector, inline, kernel, zeros
from phyz_ros.dynamics.dense import inner
from phyz_ros.dynamics.tree import Tree
from phyz_ros.estimation.linear_model import LinearModel, response
from phyz_ros.spatial import apply, dot

_SLOW_RATE = 2.0  # 1/s


class Disturbance(Struct):
    """Forces have nv entries. Their size is the RMS acceleration that they give the mass."""

    gain: float
    most_fast: float
    most_slow: float
    most_torque: Vector  # on each slot
    mass: float
    raw: Vector
    slow: Vector
    used: Vector
    force: Vector
    motion: Vector

    def __init__(self, tree: Tree) -> None:
        super().__init__(mass=tree.mass.sum(), most_torque=np.full(tree.size, np.inf))
        for name in "raw", "slow", "used", "force", "motion":
            setattr(self, name, zeros(tree.size + LANES))

    def reset(self) -> None:
        """Forget the estimate."""
        self.raw[:] = self.slow[:] = self.used[:] = 0.0


@kernel
def _momentum(tree: Tree, v: Vector, momentum: Vector) -> None:
    """M v. It uses the tree's accelerations and loads as room."""
    for i in range(tree.size):
        tree.acceleration[i] = tree.acceleration[tree.parent[i]] + tree.axis[i] * v[i]
        tree.load[i] = apply(tree.inertia[i], tree.acceleration[i])
    for i in range(tree.size - 1, -1, -1):
        momentum[i] = dot(tree.axis[i], tree.load[i]) + tree.armature[i] * v[i]
        tree.load[tree.parent[i]] = tree.load[tree.parent[i]] + tree.load[i]


@inline
def _shrink(d: Disturbance, model: LinearModel, force: Vector, most: float) -> float:
    """The factor, at most 1, that brings a force within a size."""
    response(model, force, d.motion)
    size = np.sqrt(max(inner(force, d.motion, len(model.v)), 0.0) / d.mass)
    return most / size if size > most else 1.0


@kernel
def speed_of(d: Disturbance, tree: Tree, v: Vector) -> float:
    """The RMS speed of the robot's mass at velocity v, which is followed by a row of zeros."""
    _momentum(tree, v, d.force)
    return float(np.sqrt(max(inner(d.force, v, tree.size), 0.0) / d.mass))


@kernel
def learn(d: Disturbance, model: LinearModel, correction: Vector, elapsed: float) -> None:
    """Take one correction to the predicted velocity."""
    tree, n = model.step.tree, len(model.v)
    _momentum(tree, correction, d.force)
    response(model, d.force, d.motion)
    _momentum(tree, d.motion, d.force)
    for i in range(n):
        d.raw[i] = min(max(d.raw[i] + d.gain * d.force[i], -d.most_torque[i]), d.most_torque[i])
        d.force[i] = d.raw[i] - d.slow[i]
    share = _shrink(d, model, d.force, d.most_fast)
    for i in range(n):
        d.force[i] *= share
        d.slow[i] += min(_SLOW_RATE * elapsed, 1.0) * d.force[i]
    share = _shrink(d, model, d.slow, d.most_slow)
    for i in range(n):
        d.slow[i] *= share
        d.used[i] = min(max(d.slow[i] + d.force[i], -d.most_torque[i]), d.most_torque[i])
