"""The parameter reference."""

from pathlib import Path

from phyz_ros.params.reference import with_reference


def test_the_reference_page_is_current():
    page = (Path(__file__).parents[2] / "docs/parameters.md").read_text("utf-8")
    assert page == with_reference(page), (
        "run python -m phyz_ros.params.reference docs/parameters.md"
    )
