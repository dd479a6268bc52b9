"""An environment in which ROS processes cannot reach a robot. This module imports no ROS."""

import fcntl
import os
import random
import tempfile
from collections.abc import Mapping
from pathlib import Path

from phyz_ros.errors import PhyzError

# Valid on Linux, and above the 0 to 101 that ROS tells people to choose from.
_DOMAINS = range(215, 232)
# Each of these can name a peer, a server, a transport or a key store of the user's own.
_REACHING_OUT = (
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_SECURITY_",
    "ROS_STATIC_PEERS",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "RMW_",
    "CYCLONEDDS_",
    "FASTDDS_",
    "FASTRTPS_",
    "ZENOH_",
)


def isolated(environment: Mapping[str, str]) -> dict[str, str]:
    """`environment`, confined to loopback and to a domain that nothing on this computer uses.

    The domain is reserved until this process ends.
    """
    kept = {name: text for name, text in environment.items() if not name.startswith(_REACHING_OUT)}
    if environment.get("RMW_IMPLEMENTATION") == "rmw_cyclonedds_cpp":  # it obeys the settings too
        kept["RMW_IMPLEMENTATION"] = "rmw_cyclonedds_cpp"
    if environment.get("ROS_DISTRO", "jazzy") <= "humble":
        kept["ROS_LOCALHOST_ONLY"] = "1"
    return kept | {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DOMAIN_ID": str(_reserve_domain(environment.get("ROS_DOMAIN_ID"))),
        "SKIP_DEFAULT_XML_FILE": "1",  # or Fast DDS reads a profile in the working folder
    }


def _domains_in_use() -> set[int]:
    """DDS gives domain d the 250 UDP ports from 7400 + 250 d."""
    sockets = Path("/proc/net/udp").read_text().splitlines()[1:]
    return {(int(line.split()[1].rpartition(":")[2], 16) - 7400) // 250 for line in sockets}


def _reserve_domain(users_own: str | None) -> int:
    free = [d for d in set(_DOMAINS) - _domains_in_use() if str(d) != users_own]
    for domain in random.SystemRandom().sample(free, len(free)):
        try:
            lock = os.open(f"{tempfile.gettempdir()}/phyz_ros_domain_{domain}", os.O_CREAT, 0o644)
        except PermissionError:
            continue
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain
        except BlockingIOError:
            os.close(lock)
    raise PhyzError(f"every ROS domain from {_DOMAINS[0]} to {_DOMAINS[-1]} is in use here")
