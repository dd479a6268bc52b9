"""Keeps this process off Fast DDS's shared memory.

Processes that talk through it share a lock. One that freezes while it holds that lock blocks
whoever publishes to it, the robot's driver and the watchdog included, until it thaws. Over UDP
nobody waits for anybody.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import escape

_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_MAPPED = Path("/proc/self/maps")
_PEER = "<locator><udpv4><address>{}</address></udpv4></locator>"
# The range LOCALHOST always adds shared memory. This is the rest of what it does: no multicast,
# and discovery by unicast to the first 32 participants of each peer.
_LOCALHOST = """<profiles>
<transport_descriptors><transport_descriptor>
  <transport_id>udp</transport_id><type>UDPv4</type><maxInitialPeersRange>32</maxInitialPeersRange>
</transport_descriptor></transport_descriptors>
<participant profile_name="phyz_ros" is_default_profile="true"><rtps>
  <useBuiltinTransports>false</useBuiltinTransports>
  <userTransports><transport_id>udp</transport_id></userTransports>
  <builtin>
    <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
    <initialPeersList>{}</initialPeersList>
  </builtin>
</rtps></participant>
</profiles>"""


def udp_only(environment: Mapping[str, str], profile: Path) -> dict[str, str]:
    """The variables to set once the middleware is loaded. `profile` is a file that it may write.

    There are none where the user has configured Fast DDS in a way that this could undo.
    """
    get = environment.get
    if get("ROS_LOCALHOST_ONLY") == "1" or get("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4") != "UDPv4":
        return {}
    if get("ROS_AUTOMATIC_DISCOVERY_RANGE") != "LOCALHOST":
        return {"FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
    if any(map(get, (*_PROFILE_VARIABLES, "ROS_DISCOVERY_SERVER"))):
        return {}
    peers = ["127.0.0.1", *filter(None, get("ROS_STATIC_PEERS", "").split(";"))]
    profile.write_text(_LOCALHOST.format("".join(_PEER.format(escape(peer)) for peer in peers)))
    before_version_3 = "/libfastrtps" in _MAPPED.read_text()
    return {
        _PROFILE_VARIABLES[before_version_3]: str(profile),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_STATIC_PEERS": "",
        "FASTDDS_BUILTIN_TRANSPORTS": "NONE",  # were the profile not read, nothing would get out
    }


def shares_memory() -> bool:
    """Whether this process, once it has a node, uses that shared memory after all."""
    return bool(re.search("/dev/shm/fast(rtps|dds)_", _MAPPED.read_text()))
