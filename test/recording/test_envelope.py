import numpy as np

from phyz_ros.recording.envelope import Envelope


def test_an_hour_keeps_each_spike_at_its_time_in_a_fixed_number_of_points():
    envelope, spikes = Envelope(2, 2048, 10**6), {17: 9.0, 1_234_567: -5.0, 3_599_999: 2.0}
    for first in range(0, 3_600_000, 6000):
        steps = np.arange(first, first + 6000)
        values = sum(value * (steps == step) for step, value in spikes.items())
        envelope.add(10**18 + steps * 10**6, np.column_stack([steps, values]))
    low, high = envelope.bounds()
    assert 1024 <= len(low) <= 2048
    spiked = np.flatnonzero(low[:, 1] + high[:, 1])
    assert list((low + high)[spiked, 1]) == list(spikes.values())
    assert all(low[k, 0] <= step <= high[k, 0] for k, step in zip(spiked, spikes, strict=True))
