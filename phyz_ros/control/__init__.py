"""The operational-space QP: its tasks, constraints and solver, and `Controller`."""
