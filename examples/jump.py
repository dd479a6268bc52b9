"""Optimise Go2's torques so that it jumps 20 cm up and 15 cm forward, through contact.

usage: python examples/jump.py
"""

import numpy as np
from scipy.optimize import minimize

from phyz_ros.diff import (
    CollisionMesh,
    ContactSetup,
    ConvexContactRollout,
    FinalStateObjective,
    GroundContact,
    RunningObjective,
    convex_adjoint_gradient,
)
from phyz_ros.model.configured import build_robot, stance_configuration
from phyz_ros.params.loading import load_params

STEPS, KNOTS, DT = 150, 7, 2e-3

params = load_params("go2")
robot = build_robot(params)
stance = stance_configuration(robot, params)
crouch = robot.configuration([0, 1.2, -2.3] * 4, base=[0, 0, 0.2, 0, 0, 0, 1])
feet = [CollisionMesh(name, radius=foot.radius) for name, foot in params.contacts.items()]
controls = np.zeros((STEPS, robot.nv))
ground = ContactSetup(GroundContact(), feet)
rollout = ConvexContactRollout(
    robot, crouch, np.zeros(robot.nv), controls, DT, ground, friction=0.8
)

# End level and in the standing posture, off the ground, without whirling the legs on the way.
goal = stance + np.r_[0.15, 0, 0.2, np.zeros(16)]
weights = np.r_[100, 100, 100, np.full(4, 20), np.full(12, 0.1)]
arrive = FinalStateObjective(
    value=lambda q, v: weights @ (q - goal) ** 2,
    gradient=lambda q, v: (2 * weights * (q - goal), None),
)
gently = RunningObjective(
    value=lambda q, v, u: 1e-6 * (np.sum(v**2) + np.sum(u**2)),
    gradient=lambda q, v, u: (None, 2e-6 * v, 2e-6 * u),
)

# The torques are straight lines between knots, each a share of its joint's limit.
times = np.linspace(0, KNOTS - 1, STEPS)
blend = np.maximum(0, 1 - np.abs(times[:, None] - np.arange(KNOTS)))


def cost(knots):
    controls[:, 6:] = blend @ knots.reshape(KNOTS, 12) * robot.effort_limit
    found = convex_adjoint_gradient(rollout, arrive, gently)
    return found.objective, (blend.T @ found.controls[:, 6:] * robot.effort_limit).ravel()


start = np.outer(np.arange(KNOTS) < 3, [0, 0, 0.25] * 4).ravel()
bounds = [(-1, 1)] * len(start)
best = minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": 300})
print(f"cost {cost(start)[0]:.3f} -> {cost(best.x)[0]:.3f} in {best.nfev} gradients")
forward, _, up = rollout.trajectory().q[-1, :3] - stance[:3]
print(f"the base ends {up:.3f} m above its standing height and {forward:.3f} m ahead")
