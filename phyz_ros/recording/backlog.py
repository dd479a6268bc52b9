"""`Backlog`: what a replay must know of the records before those that it plays."""

import base64
import json
from collections.abc import Hashable
from typing import Any

from phyz_ros.errors import InputError
from phyz_ros.recording import codec
from phyz_ros.recording.mcap_reading import Record


def read_event(data: bytes) -> dict[str, Any]:
    """The details of one of the feed's events, or none if it is not one."""
    try:
        details = json.loads(codec.decode_string(data))
    except (ValueError, RecursionError):
        return {}
    return details if isinstance(details, dict) else {}


class Backlog:
    """The changes of parameters, an activation that is in force, and each command's last message.

    Give it every record but measurements, cycles, ticks and torques. A stop forgets the
    references, as the pipeline does, but not the `lasting` topics.
    """

    def __init__(self, events: str, lasting: tuple[str, ...]) -> None:
        self._events, self._lasting = events, lasting
        self._kept: dict[Hashable, Record] = {}

    def add(self, record: Record) -> None:
        key: Hashable = record[0]
        if key == self._events:
            details = read_event(record[1])
            if isinstance(changes := details.get("changes"), dict):
                key = frozenset(changes)
            elif details.get("action") != "activate":
                self._kept = {
                    key: kept
                    for key, kept in self._kept.items()
                    if isinstance(key, frozenset) or key in self._lasting
                }
                return
        self._kept.pop(key, None)
        self._kept[key] = record

    @property
    def records(self) -> list[Record]:
        """Oldest first."""
        return list(self._kept.values())

    def dumps(self) -> str:
        return json.dumps([[n, base64.b64encode(data).decode(), t] for n, data, t in self.records])


def load_backlog(text: str) -> list[Record]:
    """The inverse of `Backlog.dumps`."""
    try:
        return [(str(name), base64.b64decode(data), int(t)) for name, data, t in json.loads(text)]
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise InputError("the backlog in the bag's metadata is damaged") from None
