"""YAML as rcl, the ROS 2 client library, reads it from `--params-file`.

rcl types the scalars itself and takes only part of YAML. This module reads the events of the same
parser, libyaml, and refuses with a line number what rcl refuses or is known to misread.
"""

import math
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from phyz_ros.errors import ParameterError

MAX_BYTES = 8_000_000
MAX_EVENTS = 100_000
MAX_DEPTH = 16
PARAMETERS_KEY = "ros__parameters"

_BOOLEANS = {
    spell(word): truth
    for truth, words in ((True, ("y", "yes", "true", "on")), (False, ("n", "no", "false", "off")))
    for word in words
    for spell in (str.lower, str.title, str.upper)
}
_INTEGERS = {16: r"[+-]?0[xX][0-9a-fA-F]{1,16}", 8: r"[+-]?0[0-7]*", 10: r"[+-]?[1-9][0-9]{0,18}"}
_DECIMAL = re.compile(r"[+-]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_NOT_FINITE = re.compile(r"(?i:[+-]?(inf|infinity|nan))|[+-]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_NODE_KEY = re.compile(r"(/([A-Za-z_]\w*|\*\*?))+", re.ASCII)


class Setting(NamedTuple):
    """A parameter's value, and the place that gave it."""

    value: Any
    file: Path | None = None
    line: int = 0

    @property
    def place(self) -> str:
        """The start of a message about it."""
        return f"{self.file}:{self.line}: " if self.file else ""


class Block(NamedTuple):
    """The parameters under one node key, by dotted name."""

    key: Setting
    settings: dict[str, Setting]


def scalar(text: str) -> bool | int | float | str:
    """The value of an unquoted scalar. rcl tries its booleans, then C's strtoll and strtod."""
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    for base, pattern in _INTEGERS.items():
        if re.fullmatch(pattern, text) and -(2**63) <= int(text, base) < 2**63:
            return int(text, base)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    decimal = _DECIMAL.fullmatch(text)
    if decimal and (sys.float_info.min <= abs(float(text)) < math.inf or not float(decimal[1])):
        return float(text)
    return text


def read_file(path: Path) -> list[Block]:
    """The blocks of a parameter file, in order."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ParameterError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise ParameterError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
    reader = _Reader(content, path)
    return [block for event in reader.documents() for block in reader.nodes(event, [])]


def read_value(text: str) -> Any:
    """The value of `text` in `-p NAME:=text`. No text is the empty string."""
    reader = _Reader(text.encode(errors="replace"), None)
    values = [reader.value(event, in_flow=False) for event in reader.documents()]
    return values[0] if values else ""


class _Reader:
    """Recursive descent over libyaml's events."""

    def __init__(self, content: bytes, path: Path | None) -> None:
        self._path = path
        self._events = self._checked_events(content)

    def _checked_events(self, content: bytes) -> Iterator[Any]:
        events = yaml.parse(content, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        depth = 0
        try:
            for event in islice(events, MAX_EVENTS):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    raise self._refusal(event, f"nesting is over the limit of {MAX_DEPTH} levels")
                if isinstance(event, yaml.AliasEvent):
                    raise self._refusal(event, "ROS 2 takes no aliases; write the value out")
                if isinstance(event, yaml.ScalarEvent) and not event.style:
                    self._check_visible(event)
                yield event
        except yaml.MarkedYAMLError as error:
            raise ParameterError(self._syntax_message(error, content)) from None
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            place = Setting(None, self._path, line).place
            raise ParameterError(f"{place}{error.reason}; save the file as UTF-8") from None
        if not isinstance(event, yaml.StreamEndEvent):
            raise self._refusal(event, f"over the limit of {MAX_EVENTS:,} keys and values")

    def _check_visible(self, event: Any) -> None:
        """Text pasted from a web page has spaces that YAML takes for letters."""
        if hidden := re.search("[\xa0\u2000-\u200f\u202f\u3000\ufeff]", event.value):
            reason = f"U+{ord(hidden[0]):04X}, a no-break or invisible space; type a plain one"
            raise self._refusal(event, f"{event.value[:40]!r} holds {reason}")

    def _syntax_message(self, error: Any, content: bytes) -> str:
        line = error.problem_mark.line
        message = f"{Setting(None, self._path, line + 1).place}not valid YAML: {error.problem}"
        if error.context_mark and error.context_mark.line != line:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        if re.match(rb" *\t", b"".join(content.splitlines()[line : line + 1])):
            message += "; indent with spaces, not tabs"
        return message

    def _setting(self, event: Any, value: Any) -> Setting:
        return Setting(value, self._path, event.start_mark.line + 1)

    def _refusal(self, event: Any, reason: str) -> ParameterError:
        return ParameterError(self._setting(event, None).place + reason)

    def _children(self) -> Iterator[Any]:
        """The first event of each child of the collection that has just begun."""
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _pairs(self, start: Any) -> Iterator[tuple[Any, Any]]:
        """Each key of a map, with the first event of its value."""
        for key in self._children():
            if not isinstance(key, yaml.ScalarEvent) or not key.value:
                raise self._refusal(key, "a key must be a name")
            self._check_colon(key, start.flow_style)
            yield key, next(self._events)

    def _check_colon(self, event: Any, in_flow: bool) -> None:
        if in_flow and not event.style and ":" in event.value:
            hint = "put a space after the colon, or quote the text"
            raise self._refusal(event, f"{event.value!r} is inside brackets: {hint}")

    def documents(self) -> Iterator[Any]:
        """The first event of each document."""
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield next(self._events)

    def nodes(self, start: Any, names: list[str]) -> Iterator[Block]:
        """The blocks below the namespace `names`."""
        if not isinstance(start, yaml.MappingStartEvent):
            found = f"{names[-1]!r} is outside" if names else "this is not a map with"
            raise self._refusal(
                start, f"{found} `{PARAMETERS_KEY}`; a file starts `/**:`, then `{PARAMETERS_KEY}:`"
            )
        for key, event in self._pairs(start):
            if key.value != PARAMETERS_KEY:
                if re.fullmatch(r"ros_*param\w*", key.value):
                    raise self._refusal(key, f"{key.value!r} must be {PARAMETERS_KEY!r}")
                yield from self.nodes(event, [*names, key.value])
                continue
            node = "/" + "/".join(name.removeprefix("/") for name in names if name != "/")
            if not _NODE_KEY.fullmatch(node):
                reason = f"{node!r} is not a node name" if names else "no node key is above it"
                raise self._refusal(key, f"{PARAMETERS_KEY}: {reason}; `/**` means every node")
            if not isinstance(event, yaml.MappingStartEvent):
                raise self._refusal(key, f"no parameters are indented under {PARAMETERS_KEY}")
            settings: dict[str, Setting] = {}
            self._parameters(event, "", settings)
            yield Block(self._setting(start, node), settings)

    def _parameters(self, start: Any, prefix: str, settings: dict[str, Setting]) -> None:
        for key, event in self._pairs(start):
            name = prefix + key.value
            if not isinstance(event, yaml.MappingStartEvent):
                value = self.value(event, start.flow_style, name)
                if name in settings and settings[name].value != value:
                    raise self._refusal(key, f"{name} is also set on line {settings[name].line}")
                settings[name] = self._setting(key, value)
            elif prefix and "." in key.value:
                hint = f"write each name in full, as `{key.value}.NAME: VALUE`"
                raise self._refusal(key, f"ROS 2 misreads a map under a key with a dot; {hint}")
            else:
                before = len(settings)
                self._parameters(event, f"{name}.", settings)
                if event.flow_style and before == len(settings):
                    raise self._refusal(key, f"ROS 2 misreads the empty map {name}; remove it")

    def value(self, event: Any, in_flow: bool, name: str = "the value") -> Any:
        """A scalar, or a list of scalars of one type."""
        if not isinstance(event, yaml.SequenceStartEvent):
            return self._scalar(event, in_flow, name)
        items = [self._scalar(item, event.flow_style, name) for item in self._children()]
        kinds = {type(item) for item in items}
        if kinds == {int, float} and self._path is None:
            return items
        if len(kinds) > 1:
            hint = "write 0 as 0.0" if kinds == {int, float} else "quote text such as y, no or 1"
            mixed = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise self._refusal(event, f"{name} mixes {mixed}, which ROS 2 refuses; {hint}")
        return items

    def _scalar(self, event: Any, in_flow: bool, name: str) -> Any:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._refusal(event, f"{name}: ROS 2 has only scalars and lists of scalars")
        if event.style in ("'", '"'):
            return event.value
        if not event.value:
            raise self._refusal(event, f"{name} has no value, which ROS 2 refuses")
        self._check_colon(event, in_flow)
        return event.value if event.tag == "tag:yaml.org,2002:str" else scalar(event.value)
