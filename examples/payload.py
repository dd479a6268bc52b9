"""Find a payload that the controller knows nothing of, and track better for knowing it.

usage: python examples/payload.py   (needs the `sim` extra)
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from phyz_ros.offline.identify.identification import identify
from phyz_ros.offline.identify.recording import read_recording
from phyz_ros.params.loading import load_params
from phyz_ros.recording.wiring import record
from phyz_ros.sim.loop import ClosedLoop

# The controller's own disturbance estimate would hide the payload's effect on tracking.
WORLD = {"simulation.payload": 2.5, "simulation.realistic": True, "compensation.disturbance": False}

with TemporaryDirectory() as folder:
    bag, overlay = Path(folder, "sway"), Path(folder, "payload.yaml")
    loop = ClosedLoop(load_params("go2", WORLD), "sway")
    with record(loop.feed, bag):
        before = loop.run(6.0)["com_rms_mm"]

    params = load_params("go2")
    result = identify(read_recording(bag, params), params)
    result.write(overlay)
    after = ClosedLoop(load_params(["go2", overlay], WORLD), "sway").run(6.0)["com_rms_mm"]

print(
    f"payload {result.added_mass.value:.3f} kg, give or take {result.added_mass.standard_error:.3f}"
)
print(f"tracking error {before:.2f} mm -> {after:.2f} mm")
