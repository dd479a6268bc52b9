"""`Sender`: a simulated robot's measurements and references into a feed, as their messages."""

from typing import Any

from numpy.typing import ArrayLike

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError
from phyz_ros.jet import Jet
from phyz_ros.recording import codec
from phyz_ros.recording.codec_references import encode_pose_trajectory, encode_velocity
from phyz_ros.recording.codec_sensors import SensorEncoder
from phyz_ros.recording.feed import Feed
from phyz_ros.recording.topics import CMD_VEL, PLANNED_CONTACTS
from phyz_ros.runtime.output import Output


class Sender:
    """All goes through the feed whether it is recorded or not, so recording changes no bit."""

    def __init__(self, feed: Feed) -> None:
        params = feed.pipeline.params
        self._feed = feed
        self._read = {topic.name for topic in feed.topics}
        self._sensors = SensorEncoder(params, feed.pipeline.robot.root_link)
        self._contacts = codec.JointStateEncoder(list(params.contacts))
        self._no_plan = codec.JointStateEncoder(())(0, ())
        self._plan = self._no_plan
        self._references = {
            topic.subject: topic
            for topic in feed.topics
            if topic.role in ("pose_trajectory", "force")
        }

    def send(self, topic: str, data: bytes, time: int) -> None:
        """Pass a message that the feed must accept."""
        self._feed.receive(topic, data, time)
        if topic in self._feed.refused:
            raise InputError(f"{topic}: {self._feed.refused[topic]}")

    def set_reference(self, time: int, name: str, jet: Jet) -> None:
        topic = self._references[name]
        if topic.role == "force":
            data = codec.encode_stamped(time, "odom", jet.value, (0.0, 0.0, 0.0))
        else:
            data = encode_pose_trajectory(time, name, jet)
        self.send(topic.name, data, time)

    def plan_contacts(self, time: int, planned: ArrayLike | None) -> None:
        """Only a change is sent."""
        data = self._no_plan if planned is None else self._contacts(0, planned)
        if data != self._plan:
            self._plan = data
            self.send(PLANNED_CONTACTS.name, data, time)

    def command_velocity(self, time: int, velocity: Array) -> None:
        self.send(CMD_VEL.name, encode_velocity(time, velocity), time)

    def encode(self, time: int, measured: Any) -> list[tuple[str, bytes]]:
        """The messages to `answer`. Those that the feed does not read are only recorded."""
        messages = []
        for topic, data in self._sensors(time, measured):
            if topic in self._read:
                messages.append((topic, data))
            elif self._feed.tap:
                self._feed.tap(topic, data, time)
        return messages

    def answer(self, time: int, messages: list[tuple[str, bytes]]) -> Output | None:
        """Pass one instant's messages, then run a cycle or, with no joint states, a tick."""
        feed = self._feed
        due = False
        for topic, data in messages:
            due = feed.receive(topic, data, time)
        return feed.output if (feed.cycle(time) if due else feed.tick(time)) else None
