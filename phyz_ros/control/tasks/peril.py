"""How near a push is to toppling a robot that stands, so that frame tasks can give way to it.

Once the centre of pressure is at the edge of the feet, only angular momentum can brake the body.
A task that holds the trunk upright forbids just that.
"""

import numpy as np

from phyz_ros.compiled import Row, inline, kernel
from phyz_ros.control.problem import Problem
from phyz_ros.spatial import dot3, turn, vector

_SAFE, _LOST = 0.55, 0.75  # shares of the room that the capture point's lead takes
_LEAST_ROOM = 0.1  # of the height: the noise of a narrow stance is no push
_STANDING = 1.0  # s since a contact changed. Whoever moves the feet keeps the balance with them
_RECOVERY = 1.0  # s from 1 back to 0


@inline
def _room(problem: Problem, direction: Row) -> tuple[float, float]:
    """How far the closed contacts reach from the centre of mass: that way, and downwards."""
    tree, contacts, stance = problem.tree, problem.constraint.contacts, problem.stance
    ahead = below = 0.0
    for e in range(contacts.count):
        if stance.closed[e]:
            arm, pose = contacts.point[e] - problem.centre[0], tree.pose[contacts.link[e]]
            reach = dot3(direction, arm)
            for k in range(2):
                side = turn(pose, contacts.placement[e, k])
                reach += abs(dot3(direction, side)) * stance.half_size[e, k]
            ahead, below = max(ahead, reach), max(below, -arm[2])
    return ahead, below


@kernel
def judge_peril(problem: Problem, unwanted: Row) -> None:
    """Set `problem.peril` from the velocity of the centre of mass that was not asked for.

    That velocity puts the capture point ahead by speed sqrt(height / g).
    """
    peril, speed = 0.0, np.hypot(unwanted[0], unwanted[1])
    if speed and not problem.can_step and problem.stance.unchanged_for >= _STANDING:
        room, height = _room(problem, vector(unwanted[0], unwanted[1], 0.0) * (1.0 / speed))
        if height:
            lead = speed * np.sqrt(height / -problem.tree.gravity[0, 2])
            peril = (lead / max(room, _LEAST_ROOM * height) - _SAFE) / (_LOST - _SAFE)
    fading = problem.peril - problem.compensation.elapsed / _RECOVERY
    problem.peril = max(min(peril, 1.0), fading, 0.0)
