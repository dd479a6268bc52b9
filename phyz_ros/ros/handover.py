"""What the controller and the watchdog tell each other, beside the heartbeat."""

from phyz_ros.params.schema import Params
from phyz_ros.recording.codec_cdr import NANOSECONDS

RELEASE_TOPIC = "watchdog/release"  # the controller has sent its last command, and that was zero
RESET_TOPIC = "watchdog/reset"
HEARTBEAT_PERIOD = 0.02
HEARTBEAT_LOSS = 0.5


def takeover_time(params: Params) -> int:
    """The silence after which the watchdog takes over, ns."""
    return round(max(params.watchdog.timeout, 4 / params.rate) * NANOSECONDS)
