"""Replaying bags, and comparing parameters over them or in simulation."""
