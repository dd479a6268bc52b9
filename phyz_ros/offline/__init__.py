"""Tools that run without a robot: set-up, preflight, replay and identification."""
