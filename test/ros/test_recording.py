"""What the node records, and its flight recorder."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed")

import numpy as np
from geometry_msgs.msg import PoseStamped
from ros_probes import HARDWARE_ORDER, ROBOT, START_UP, Stand, assert_damps, wait_for
from std_msgs.msg import Bool

from phyz_ros.offline.replay.run import replay
from phyz_ros.params.dump import dump_values
from phyz_ros.params.loading import load_params
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.playback import Playback

# The robot on its stand never answers its torques, which would be learnt as a disturbance.
ALONE = {"watchdog.required": False, "autostart": True, "compensation.disturbance": False}
ORDER = [ROBOT.joint_names.index(name) for name in HARDWARE_ORDER]


def replayed(path):
    """The playback, and each torque that it gave, in the hardware's order."""
    with Bag(path) as bag:
        playback = Playback(bag, load_params(path / "params.yaml"), keep_going=True)
        torques = [playback.feed.output.torque[ORDER] for _ in playback if playback.command]
    return playback, np.array(torques)


def lean(probe):
    """Move the reference, and wait until the torques show it."""
    before, pose = probe.next_commands(1), PoseStamped()
    pose.pose.position.y, pose.pose.position.z = 0.02, 0.3
    publisher = probe.node.create_publisher(PoseStamped, "phyz_controller/references/com", 1)
    wait_for(publisher.get_subscription_count, "the controller to listen")
    wait_for(
        lambda: publisher.publish(pose) or np.abs(probe.next_commands(5) - before).max() > 0.5,
        "the reference to act",
    )


def test_a_replay_gives_the_bits_that_the_hardware_received(start, probe, tmp_path):
    controller = start("controller", ALONE, arguments=["--", "--record", str(tmp_path / "bag")])
    stand = Stand(probe)
    probe.wait_for_state("active", START_UP)
    lean(probe)
    assert probe.set_parameters({"tasks.com.kp": 80.0}).successful
    probe.next_commands(20)
    stop = probe.node.create_publisher(Bool, "emergency_stop", 1)
    wait_for(lambda: stop.publish(Bool(data=True)) or "fault" in probe.states[-1].data, "a fault")
    assert_damps(probe, stand)
    stand.speed = 0.0
    wait_for(lambda: stop.publish(Bool(data=False)) or probe.reset().success, "a reset")
    probe.activate()
    probe.next_commands(20)
    controller.terminate()
    assert controller.wait(30) == 0

    playback, torques = replayed(tmp_path / "bag")
    received = {np.array(message.data).tobytes() for message in probe.commands}
    assert len(received) > 10
    assert received <= {row.tobytes() for row in torques}
    assert [event.detail for event in playback.events if event.kind == "fault"] == [
        "emergency stop"
    ]
    assert not playback.remarks


@pytest.mark.parametrize("end", ["fault", "kill"])
def test_the_flight_recorder_leaves_the_last_seconds(start, probe, tmp_path, end):
    flights = tmp_path / "flights"
    recording = {"recording.flight_seconds": 2.5, "recording.flight_folder": str(flights)}
    controller, stand = start("controller", ALONE | recording), Stand(probe)
    probe.wait_for_state("active", START_UP)
    lean(probe)
    assert probe.set_parameters({"tasks.com.kp": 80.0}).successful
    leaning = probe.next_commands(600)[-1]
    assert not flights.exists()
    if end == "kill":
        controller.kill()
    else:
        stand.speed = 500.0
        probe.wait_for_state("fault")
        assert_damps(probe, stand)
    wait_for(lambda: "phyz replay" in controller.log(), "the flight record")

    (path,) = flights.iterdir()
    playback, torques = replayed(path)
    assert playback.seconds(playback.bag.end) == pytest.approx(2.5, abs=0.5)
    assert playback.faults == (end == "fault")
    assert ("died" in playback.remarks[0]) == (end == "kill")
    # The reference and the gain were both given before the bag begins. The replay has to approach
    # that reference afresh, which takes it over a second.
    assert torques[2 * len(torques) // 3] == pytest.approx(leaning, abs=1e-3)


def test_the_demo_records_under_an_overlay_and_writes_the_report(private_ros, tmp_path):
    pytest.importorskip("mujoco", reason="MuJoCo is not installed")
    (tmp_path / "slow.yaml").write_text(dump_values({"rate": 500.0}))
    options = ["--scenario", "sway", "--seconds", "1", "--overlay", "slow.yaml", "--record", "bag"]
    command = [sys.executable, "-m", "phyz_ros.cli", "demo", "go2", *options, "--json"]
    result = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True)
    report = json.loads(result.stdout.splitlines()[-1])
    assert report["cycles"] == 500
    assert "Demo of go2" in (tmp_path / report["report"]).read_text()
    run = replay(tmp_path / "bag", load_params(tmp_path / "bag/params.yaml"))
    assert run.figures["cycles"] > 500
    assert run.figures["identical"]
