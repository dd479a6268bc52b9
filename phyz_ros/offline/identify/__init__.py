"""Fitting a payload, links' inertias and joint friction to a recording."""
