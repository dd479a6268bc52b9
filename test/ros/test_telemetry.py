import pytest

pytest.importorskip("rclpy")

from phyz_ros.ros.telemetry import Timings


def test_percentiles_bear_a_first_cycle_that_ends_while_they_are_read():
    class Racing(Timings):
        reads = iter(range(100))
        count = property(lambda self: next(self.reads), lambda self, value: None)

    timings = Racing()
    assert timings.percentiles() == {}
    assert timings.percentiles()["latency_max_us"] == 0
