"""Recordings of a noisy Go2 in MuJoCo."""

from phyz_ros.params.loading import load_params
from phyz_ros.recording.wiring import record
from phyz_ros.sim.loop import ClosedLoop


def recorded(bag, seconds, values, scenario="sway", preset="go2"):
    """Record a run in which the controller and the simulator both have these parameters."""
    loop = ClosedLoop(load_params(preset, {"simulation.realistic": True, **values}), scenario)
    with record(loop.feed, bag):
        loop.run(seconds)
    assert not loop.failure
    return bag
