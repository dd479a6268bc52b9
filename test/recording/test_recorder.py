"""The loop's end of a recording, when the process that writes it is stalled or gone."""

import logging
import signal

import pytest

from phyz_ros.errors import InputError
from phyz_ros.offline.replay.run import replay
from phyz_ros.params.loading import load_params
from phyz_ros.recording.recorder import Recorder
from phyz_ros.sim.loop import ClosedLoop


def recorded_loop(folder):
    values = {"recording.bag": str(folder / "bag"), "recording.flight_folder": str(folder / "log")}
    loop = ClosedLoop(load_params("go2", values), "sway")
    return loop, Recorder(loop.feed)


def test_a_stalled_writer_neither_holds_the_loop_up_nor_loses_a_cycle(tmp_path):
    loop, recorder = recorded_loop(tmp_path)
    recorder._scribe.send_signal(signal.SIGSTOP)
    try:
        loop.run(1.0, [lambda _: recorder.drain()])  # more than the pipe holds
        loop.feed.event(10**9, "trip", reason="a test")
        loop.step()
        recorder.drain()
        assert loop.pipeline.sending
    finally:
        recorder._scribe.send_signal(signal.SIGCONT)
        recorder.close()
    for bag in (tmp_path / "bag", *(tmp_path / "log").iterdir()):
        run = replay(bag, loop.pipeline.params)
        assert (run.failure, run.figures["cycles"]) == ("fault at 1.000 s: a test", 1000)
        assert run.figures["identical"]
    assert run.remarks == ["this flight record ends in: a test"]


def test_control_goes_on_when_the_writer_dies(tmp_path, caplog, monkeypatch):
    # launch_testing's plugin imports launch, which stops every later logger from propagating.
    monkeypatch.setattr(logging.getLogger(Recorder.__module__), "propagate", True)
    loop, recorder = recorded_loop(tmp_path)
    recorder._scribe.kill()
    recorder._scribe.wait()
    assert loop.run(0.1, [lambda _: recorder.drain()])["cycles"] == 100
    recorder.close()
    assert caplog.text.count("recording has stopped") == 1


def test_an_existing_bag_is_refused_before_anything_runs(tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/metadata.yaml").touch()
    with pytest.raises(InputError, match="never overwritten"):
        recorded_loop(tmp_path)
