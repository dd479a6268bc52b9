"""`Playback`: a bag through the pipeline, one cycle at a time."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import dropwhile
from time import perf_counter
from typing import NamedTuple

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError
from phyz_ros.params.flat import change
from phyz_ros.params.schema import Params
from phyz_ros.recording.backlog import Backlog, load_backlog, read_event
from phyz_ros.recording.bag_reading import FOREVER, Bag
from phyz_ros.recording.codec_cdr import NANOSECONDS, MessageError
from phyz_ros.recording.feed import CYCLE, EVENT, TICK, Feed
from phyz_ros.recording.foreign import command_decoders, with_cycles, with_events
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.topics import measured_topics
from phyz_ros.recording.wiring import COMMANDS, LASTING, PARAMETER_EVENTS, STATE, connect
from phyz_ros.runtime.pipeline import Pipeline
from phyz_ros.safety.states import State

MOST_EVENTS = 1000
_RETRY = NANOSECONDS // 10  # from a fault to an attempt to resume
_HELD = NANOSECONDS // 10  # for which a recorded command is taken to act
_TOLERANCE = "safety.stance_tolerance"


@dataclass(frozen=True)
class Selection:
    """What to take from a bag. `start` and `end` are in seconds from its first message."""

    start: float = 0.0
    end: float = math.inf
    remap: Mapping[str, str] = field(default_factory=dict)  # the bag's name, by the controller's
    namespace: str | None = None

    def times(self, bag: Bag) -> tuple[int, int]:
        """The first time to play, and the first not to."""
        length = (bag.end - bag.start) / NANOSECONDS
        if not (0 <= self.start < self.end and self.start <= length):
            raise InputError(
                f"nothing lies from {self.start:g} to {self.end:g} s: {bag.path} lasts {length:g} s"
            )
        stop = bag.start + round(self.end * NANOSECONDS) if self.end <= length else FOREVER
        return bag.start + round(self.start * NANOSECONDS), stop


class Event(NamedTuple):
    """`kind` is "fault", "earlier fault" or one of the feed's actions."""

    seconds: float  # from the bag's first message
    kind: str
    detail: str = ""


class Playback:
    """Iterate over it: each cycle or tick gives its time in nanoseconds, after `prepare`.

    At that moment `cycled` says which of the two it was, `command` and `feed.output` are what the
    pipeline sent, and `pipeline` holds the rest, such as `controller.state` and
    `channels.measured`. `recorded` is the latest of the bag's own commands.

    A bag with activations is played unseen up to the selection's start, so that the torques are
    those of a whole replay.

    It ends at a fault unless `keep_going`. With `control` off the pipeline is never activated, so
    it only assembles inputs and estimates, no fault ends it, and `recorded` is the command that
    acted up to this cycle.
    """

    def __init__(
        self,
        bag: Bag,
        params: Params,
        selection: Selection | None = None,
        keep_going: bool = False,
        control: bool = True,
    ) -> None:
        selection = selection or Selection()
        self.bag, self._keep_going, self._control = bag, keep_going, control
        self._wiring = connect(bag, params, selection.remap, selection.namespace)
        self.start, self._stop = selection.times(bag)
        self._first = self.start  # of the records that are played, which may be unseen
        self._commanded = not COMMANDS.keys().isdisjoint(self._wiring.names.values())
        if control and params.compensation.disturbance and not self._commanded:
            self._wiring.remarks.append(
                "the bag has no commands, so the disturbance estimate, which needs them, is off"
            )
            without = params.compensation.model_copy(update={"disturbance": False})
            params = params.model_copy(update={"compensation": without})
        self.pipeline = Pipeline(params)
        self.pipeline.deactivate(0.0)  # `autostart` is the node's
        self.feed = Feed(self.pipeline)
        self.cycled = False
        self.busy = 0.0  # the time that the pipeline took, s
        self.command: bytes | None = None
        self.recorded: Record | None = None
        self.on_recorded: Callable[[Record], None] | None = None
        self.on_progress: Callable[[float], None] | None = None  # takes the share played
        self._progress_due = 0
        self.events: list[Event] = []
        self.faults, self.ended_by_fault = 0, False
        self.refused: dict[str, str] = {}  # the first reason why a message on a topic was dropped
        self._backlog = Backlog(EVENT.name, LASTING)
        self._decoders = command_decoders(self.feed)
        self._measured = {topic.name for topic in measured_topics(params)}
        self._wanted = False  # whether the controller is meant to be running
        self._switched = False  # whether the bag has activations of its own
        self._retry: int | None = None  # during a fault
        self._tolerance: float | None = None  # its own value, while a start must not rise

    @property
    def remarks(self) -> list[str]:
        """What was lost, ignored or refused."""
        refusals = [
            f"a message on {topic} was dropped: {why}" for topic, why in self.refused.items()
        ]
        return self.bag.losses + _of_flight(self.bag.note) + self._wiring.remarks + refusals

    def seconds(self, time: int) -> float:
        return (time - self.bag.start) / NANOSECONDS

    def why_silent(self) -> str:
        """For a playback that has ended without a command."""
        reason = self.pipeline.reason or "it is not active in this part of the recording"
        return f"the controller never started: {reason}"

    def recorded_torque(self, record: Record | None = None) -> Array | None:
        """The torques of a command, by default `recorded`, in the order of `joint_names`."""
        if not (record := record or self.recorded):
            return None
        try:
            return self._decoders[record[0]](record[1])
        except MessageError as error:
            self.refused.setdefault(record[0], str(error))
            return None

    def __iter__(self) -> Iterator[int]:
        self._begin()
        return dropwhile(lambda time: time < self.start, self._play())

    def _play(self) -> Iterator[int]:
        refused = self.feed.refused
        measured = self._measured
        beats = (CYCLE.name, TICK.name)
        receive = self.feed.receive
        running = None
        for record in self._records():
            topic, data, time = record
            if topic in measured:
                receive(topic, data, time)
                if refused:
                    self.refused = refused | self.refused
                continue
            if commanded := topic in COMMANDS:
                self.recorded = record
            if running is not None:  # it has waited for the command that was really sent
                yield self._conclude(running)
                running = None
            if topic in beats:
                if self._retry is not None and not self._after_fault(time):
                    return
                began = perf_counter()
                self.command = receive(topic, data, time)
                self.busy = perf_counter() - began
                self.cycled = topic == beats[0]
                if self._commanded and self.command:
                    running = time
                else:
                    yield self._conclude(time)
            elif not commanded:
                self._instruct(record)
            elif self.on_recorded and time >= self.start:
                self.on_recorded(record)
        if running is not None:
            yield self._conclude(running)

    def _conclude(self, time: int) -> int:
        """The recorded robot answered the recorded torques, so the estimators are told those.

        Else they would take any difference from the replay's own for a disturbance, and wind up.
        """
        pipeline, recorded = self.pipeline, self.recorded
        if self.command and recorded and recorded[1] != self.command and time - recorded[2] < _HELD:
            torque = self.recorded_torque()
            if torque is not None and math.isfinite(torque.sum()):
                pipeline.controller.applied[:] = torque
        pipeline.prepare()
        if pipeline.state is not State.ACTIVE or self._tolerance is not None:
            self._watch(time)
        if self.on_progress and time >= self._progress_due:
            self._progress_due = time + NANOSECONDS
            self.on_progress(
                (time - self._first) / max(min(self._stop, self.bag.end) - self._first, 1)
            )
        return time

    def _records(self) -> Iterator[Record]:
        names = self._wiring.names
        records = self.bag.messages(names, self._first, self._stop)
        if {STATE.name, PARAMETER_EVENTS.name} & set(names.values()):
            records = with_events(records, self._wiring.node)
        return records if CYCLE.name in names.values() else with_cycles(records, self.feed)

    def _read(self, topics: set[str], stop: int = FOREVER) -> Iterator[Record]:
        names = {name: topic for name, topic in self._wiring.names.items() if topic in topics}
        return with_events(self.bag.messages(names, 0, stop) if names else (), self._wiring.node)

    def _begin(self) -> None:
        """Catch up with what came before the first record, and start if nothing else will."""
        known = {EVENT.name, *(topic.name for topic in self.feed.topics)} - self._measured
        earlier = Backlog(EVENT.name, LASTING)
        for record in load_backlog(self.bag.note.get("backlog", "[]")):
            if record[0] in known:
                earlier.add(record)
        self._switched = any(map(_activates, earlier.records)) or any(
            map(_activates, self._read({EVENT.name, STATE.name}))
        )
        self._first = self.bag.start if self._switched and self._control else self.start
        if self._first > self.bag.start:
            for record in self._read(known | {STATE.name, PARAMETER_EVENTS.name}, self.start):
                earlier.add(record)
        for record in earlier.records:
            self._instruct(record)
        if self._wanted:
            self._start_as_it_stands()
        elif self._control and not self._switched:
            self._wanted = True
            self.pipeline.activate(0.0)

    def _instruct(self, record: Record) -> None:
        """A reference, an emergency stop, an event, or anything else that is no measurement."""
        topic, data, time = record
        if topic == EVENT.name:
            details = read_event(data)
            action = str(details.get("action"))
            if action != "retune" and not (self._control and self._switched):
                return
            if action in ("activate", "deactivate", "reset", "trip"):
                self._wanted = action == "activate"
            if details.get("risen"):
                self._start_as_it_stands()
            if action == "retune" or self._wanted or (self.pipeline.sending and action != "trip"):
                self._log(time, action, str(details.get("changes", "")))
        self._backlog.add(record)
        self.feed.receive(topic, data, time)
        if self.feed.refused:
            self.refused = self.feed.refused | self.refused
        if self.pipeline.state is not State.ACTIVE:
            self._watch(time)

    def _start_as_it_stands(self) -> None:
        """The recorded robot is under way, so the next start must not move it to its stance."""
        params = self.pipeline.params
        if self._tolerance is None:
            self._tolerance = params.safety.stance_tolerance
            self.pipeline.params = change(params, {_TOLERANCE: 1e9})

    def _watch(self, time: int) -> None:
        pipeline = self.pipeline
        if pipeline.state is State.ACTIVE and self._tolerance is not None:
            pipeline.params = change(pipeline.params, {_TOLERANCE: self._tolerance})
            self._tolerance = None
        if pipeline.state is not State.FAULT:
            self._retry = None
        elif self._retry is None:
            self._retry = time + _RETRY
            if time < self.start:
                self._log(time, "earlier fault", pipeline.reason)
            elif pipeline.sending:
                self.faults += 1
                self.ended_by_fault |= not self._keep_going
                self._log(time, "fault", pipeline.reason)

    def _after_fault(self, time: int) -> bool:
        """Whether to go on. While the recording damps just as this does, it had the same fault."""
        if self.ended_by_fault:
            return False
        alike = self.recorded and self.recorded[1] == self.command
        if self._wanted and self._retry is not None and time >= self._retry and not alike:
            pipeline, t = self.pipeline, self.feed.seconds(time)
            if pipeline.reset(t):
                if pipeline.sending:
                    self._start_as_it_stands()
                self._retry = None
                pipeline.activate(t)
                for topic, data, _ in self._backlog.records:
                    if topic != EVENT.name:
                        self.feed.receive(topic, data, time)
        return True

    def _log(self, time: int, kind: str, detail: str) -> None:
        if len(self.events) < MOST_EVENTS or (self.faults == 1 and kind == "fault"):
            self.events.append(Event(self.seconds(time), kind, detail))


def _of_flight(note: Mapping[str, str]) -> list[str]:
    remarks = [f"this flight record ends in: {note['fault']}"] if "fault" in note else []
    if any(map(_activates, load_backlog(note.get("backlog", "[]")))):
        remarks.append(
            "the record begins in mid-run, where the estimators and the gait start afresh: "
            "the robot got the recorded torques, and the replayed ones may differ"
        )
    return remarks


def _activates(record: Record) -> bool:
    return record[0] == EVENT.name and read_event(record[1]).get("action") == "activate"
