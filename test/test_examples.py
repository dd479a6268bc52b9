"""The examples run, and do what they say."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_optimised_jump_reaches_its_goal():
    names = runpy.run_path(EXAMPLES / "jump.py")
    assert (names["forward"], names["up"]) == pytest.approx((0.15, 0.2), abs=0.04)


def test_the_payload_is_found_and_improves_tracking():
    names = runpy.run_path(EXAMPLES / "payload.py")
    assert names["result"].added_mass.value == pytest.approx(2.5, rel=0.03)
    assert names["after"] < names["before"] / 5
