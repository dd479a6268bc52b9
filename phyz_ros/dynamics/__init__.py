"""Rigid-body dynamics with contacts: the Delassus matrix, the step and its Jacobians."""
