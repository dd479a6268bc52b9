"""Other routes to the step's derivatives, and rollouts with their adjoints.

The exports load on first use, so that CasADi is needed only by what traces.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "directional_derivatives": "directional",
    "finite_diff_jacobians": "differences",
    "semi_implicit_step_jacobians": "differences",
    "symbolic_step_jacobians": "symbolic",
    "CollisionMesh": "rollout.contact_setup",
    "ContactSetup": "rollout.contact_setup",
    "GroundContact": "rollout.contact_setup",
    "ConvexAdjointError": "rollout.engine",
    "RolloutError": "rollout.engine",
    "N_INERTIA_PARAMS": "rollout.inertias",
    "inertia_params": "rollout.inertias",
    "FinalStateObjective": "rollout.objectives",
    "RunningObjective": "rollout.objectives",
    "Trajectory": "rollout.objectives",
    "AdjointGradients": "rollout.rollouts",
    "AdjointRollout": "rollout.rollouts",
    "ConvexAdjointGradients": "rollout.rollouts",
    "ConvexContactRollout": "rollout.rollouts",
    "adjoint_rollout_gradient": "rollout.rollouts",
    "convex_adjoint_gradient": "rollout.rollouts",
    "convex_rollout_objective": "rollout.rollouts",
    "rollout_objective": "rollout.rollouts",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
