"""Reading every kind of bag, whole or damaged, and writing one that other programs read."""

import os
import re
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import outside_bags as outside
import pytest
import yaml
from mcap.reader import NonSeekingReader, make_reader
from mcap.writer import CompressionType, Writer
from outside_bags import EPOCH

from phyz_ros.errors import InputError, PhyzError
from phyz_ros.params.loading import load_params
from phyz_ros.recording import codec
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.bag_writing import BagWriter
from phyz_ros.recording.playback import Playback
from phyz_ros.recording.topics import JOINT_STATE, STRING

TOPICS = {"a": ("/a", JOINT_STATE), "b": ("/b", STRING)}
ENCODE = codec.JointStateEncoder(["knee"])


def states(numbers, topic="/joint_states"):
    return [(topic, EPOCH + k * 10**6, outside.joint_state(k, ["knee"], [k])) for k in numbers]


def positions(bag, **limits):
    decode = codec.JointStateDecoder()
    return [decode(data)[2][0] for _, data, _ in bag.messages(**limits)]


def mcap_file(path, numbers, **options):
    with open(path, "wb") as file:
        writer = Writer(file, chunk_size=2000, **options)
        writer.start("ros2")
        channel = writer.register_channel("/a", "cdr", writer.register_schema(JOINT_STATE, "", b""))
        for k in numbers:
            writer.add_message(channel, k * 10**6, ENCODE(k, [k]), 0)
        writer.finish()
    return path


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("MCAP", mode) for mode in ("NONE", "STORAGE", "FILE", "MESSAGE")),
        *(("SQLITE3", mode) for mode in ("NONE", "FILE", "MESSAGE")),
        *(("ROS1", mode) for mode in ("NONE", "BZ2", "LZ4")),
    ],
)
def test_every_format_reads_as_a_folder_and_as_a_bare_file(tmp_path, storage, compression):
    name = "in.bag" if storage == "ROS1" else "in"
    path = outside.write(tmp_path / name, states(range(50)), storage, compression)
    for source in {path, *path.glob("in.*")}:
        with Bag(source) as bag:
            assert bag.topics == {"/joint_states": (JOINT_STATE, 50)}
            assert (bag.start, bag.end) == (EPOCH, EPOCH + 49 * 10**6)
            assert positions(bag) == list(range(50))
            assert positions(bag, start=EPOCH + 10**7, stop=EPOCH + 12 * 10**6) == [10, 11]
            assert not bag.losses


@pytest.mark.parametrize("parts", [np.arange(60).reshape(12, 5), np.arange(60).reshape(5, 12).T])
def test_the_files_of_a_folder_are_read_in_the_order_of_time(tmp_path, parts):
    for k, numbers in enumerate(parts.tolist()):
        mcap_file(tmp_path / f"part_{k}.mcap", numbers)
    with Bag(tmp_path) as bag:
        assert positions(bag) == list(range(60))
        assert "metadata.yaml is missing" in bag.losses[0]


def test_a_missing_file_of_a_split_bag_is_named(tmp_path):
    names = [mcap_file(tmp_path / f"{k}.mcap", [k]).name for k in range(3)]
    listing = {"rosbag2_bagfile_information": {"relative_file_paths": names}}
    (tmp_path / "metadata.yaml").write_text(yaml.dump(listing))
    (tmp_path / "1.mcap").unlink()
    with Bag(tmp_path) as bag:
        assert (positions(bag), bag.losses) == ([0, 2], ["1.mcap is missing"])


LAYOUTS = [
    *({"compression": each} for each in CompressionType),
    {"use_chunking": False},
    {"use_statistics": False, "repeat_channels": False, "repeat_schemas": False},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_messages_that_were_written_out_of_order_come_in_order(tmp_path, layout):
    numbers = np.random.default_rng(0).permutation(300).tolist()
    with Bag(mcap_file(tmp_path / "a.mcap", numbers, **layout)) as bag:
        assert positions(bag) == list(range(300))
        assert positions(bag, start=10**8, stop=2 * 10**8) == list(range(100, 200))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_a_file_cut_anywhere_gives_what_is_intact_and_says_so(tmp_path, layout, tail):
    whole = mcap_file(tmp_path / "whole.mcap", range(200), **layout).read_bytes()
    counts = []
    for size in range(8, len(whole) - 40, 53):
        (tmp_path / "cut.mcap").write_bytes(whole[:size] + tail)
        with Bag(tmp_path / "cut.mcap") as bag:
            found = [(data, time) for _, data, time in bag.messages()]
            assert found == [(ENCODE(k, [k]), k * 10**6) for k in range(len(found))]
            assert any("cut short" in loss for loss in bag.losses)
        counts.append(len(found))
    assert counts == sorted(counts)
    assert counts[len(counts) // 2] > 60
    assert counts[-1] >= 199


def test_a_damaged_chunk_is_left_out_and_its_times_are_named(tmp_path):
    path = mcap_file(tmp_path / "a.mcap", range(200), compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(ENCODE(100, [100]), ENCODE(100, [999])))
    with Bag(path) as bag:
        lost = sorted(set(range(200)) - set(positions(bag)))
        assert 100 in lost
        assert len(lost) < 40
        assert f"from {lost[0] / 1e3:.3f} to {lost[-1] / 1e3:.3f} s are lost" in bag.losses[0]


@pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag", "a.mcap.zstd", "a.txt"])
def test_a_file_that_is_no_bag_is_refused(tmp_path, name):
    (tmp_path / name).write_text("time,torque\n" * 100)
    with pytest.raises(InputError, match=re.escape(name)):
        Bag(tmp_path / name)


def test_other_programs_read_what_is_written(tmp_path):
    with BagWriter(tmp_path / "out", TOPICS) as bag:
        for k in range(5000):
            bag.add("a", ENCODE(k, [k]), k)
            bag.add("b", codec.encode_string("x" * (k % 7)), k)
        rows = np.array([list(ENCODE(k, [k])) for k in range(5000, 5010)], dtype=np.uint8)
        bag.add_table(np.arange(5000, 5010), {"a": rows})
    messages = outside.read(tmp_path / "out")
    assert [m.position[0] for m in outside.on(messages, "/a")] == list(range(5010))
    assert [len(m.data) for m in outside.on(messages, "/b")] == [k % 7 for k in range(5000)]
    content = (tmp_path / "out/out_0.mcap").read_bytes()
    with open(tmp_path / "out/out_0.mcap", "rb") as file:
        assert len(list(NonSeekingReader(file, validate_crcs=True).iter_messages())) == 10010
        file.seek(0)
        reader = make_reader(file, validate_crcs=True)
        found = reader.iter_messages(["/b"], reverse=True)
        assert [m.log_time for _, _, m in found] == list(range(5000))[::-1]
        summary = reader.get_summary()
    assert summary.statistics.channel_message_counts == {1: 5010, 2: 5000}
    for chunk in summary.chunk_indexes:
        assert {content[offset] for offset in chunk.message_index_offsets.values()} == {7}


def test_an_existing_folder_is_never_written_into(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for path in (tmp_path, tmp_path / "notes"):
        with pytest.raises(InputError, match="never overwritten"):
            BagWriter(path, TOPICS)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_leaves_a_bag_that_other_programs_read(tmp_path):
    def fill():
        with room_for(600_000), BagWriter(tmp_path / "out", TOPICS) as bag:
            for k in range(10**6):
                bag.add("a", ENCODE(k, [k]), k)

    with pytest.raises(PhyzError, match="what was written is kept"):
        fill()
    found = [m.position[0] for m in outside.on(outside.read(tmp_path / "out"), "/a")]
    assert len(found) > 10_000
    assert found == list(range(len(found)))


def test_a_bag_of_format_one_still_replays():
    with Bag(Path(__file__).with_name("format_1.mcap")) as bag:
        playback = Playback(bag, load_params("go2"))
        pairs = [(playback.feed.output.torque, playback.recorded_torque()) for _ in playback]
    assert [event.kind for event in playback.events] == ["activate", "retune"]
    assert not playback.remarks
    assert len(pairs) == 10
    assert np.array(pairs)[:, 0] == pytest.approx(np.array(pairs)[:, 1], abs=0.5)


def test_a_later_format_is_refused(tmp_path):
    BagWriter(tmp_path / "out", TOPICS, {"format": "2"}).close()
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        Bag(tmp_path / "out")


PUBLIC = {  # how many messages each has
    "plotjuggler/fake_joint_state.bag": None,
    "rosbag2/empty_bag": 0,
    "rosbag2/mcap_bag_with_topics_and_service_events": 10,
    "rosbag2/mcap_multiple_files": None,
    "rosbag2/mcap_talker": 20,
    "rosbag2/sqlite3_multiple_files": None,
    "rosbag2/sqlite3_talker": 20,
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_bag_is_read_and_refused_with_what_it_lacks_and_has(name):
    if "PHYZ_TEST_DATA" not in os.environ:
        pytest.skip("PHYZ_TEST_DATA does not name the folder of public test files")
    path, expected = Path(os.environ["PHYZ_TEST_DATA"], "bags", name), PUBLIC[name]
    if expected is None:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        expected = 0
        for file in files:
            with outside.AnyReader([file], default_typestore=outside.STORE) as reader:
                expected += reader.message_count
    with Bag(path) as bag:
        assert len(list(bag.messages())) == expected
        with pytest.raises(InputError, match=r"lacks .*/odom \(nav_msgs/msg/Odometry\)") as refusal:
            Playback(bag, load_params("go2"))
    assert all(topic in str(refusal.value) for topic in bag.topics or ["no messages"])
