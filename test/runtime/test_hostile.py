import pytest

from benchmarks.hostile import SETUPS, attack


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("preset", "sources"), SETUPS)
def test_hostile_measurements_never_give_an_unsafe_torque_or_an_exception(preset, sources):
    counts = attack(preset, *sources, cycles=1500, seed=1)
    assert counts["unsafe"] == counts["exceptions"] == 0
    assert counts["reached the QP"] >= 750
    assert sum(name.startswith("fault") for name in counts) >= 5
