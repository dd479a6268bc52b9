"""`Recording`: the states and torques of a run, as plain arrays or from a bag."""

from array import array
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from phyz_ros.arrays import Array
from phyz_ros.errors import InputError
from phyz_ros.params.schema import Params
from phyz_ros.recording.bag_reading import Bag
from phyz_ros.recording.mcap_reading import Record
from phyz_ros.recording.playback import Playback, Selection

MOST_SAMPLES = 600_000
SOURCES = ("auto", "effort", "commands")


@dataclass
class Recording:
    """One row a sample, at rising times `t`. A value that is not known is NaN.

    `torque` has a column for each of `joint_names`, and acts until the next sample. `closed` has
    one for each contact.
    """

    t: Array
    q: Array
    v: Array
    torque: Array
    closed: Array
    remarks: list[str] = field(default_factory=list)


def read_recording(
    path: str | Path, params: Params, selection: Selection | None = None, torques: str = "auto"
) -> Recording:
    """The states that the pipeline estimates from a bag, with its efforts or its commands."""
    if torques not in SOURCES:
        raise InputError(f"the torques come from one of {', '.join(SOURCES)}; not {torques!r}")
    with Bag(path) as bag:
        playback = Playback(bag, params, selection, control=False)
        samples, commands = _play(playback)
    robot, remarks = playback.pipeline.robot, playback.remarks
    if len(samples) < 2:
        missing = playback.feed.missing_inputs(bag.end)
        raise InputError(f"{path} never has all the measurements: {'; '.join(missing[:3])}")
    if len(samples) == MOST_SAMPLES:
        remarks.append(f"only the bag up to {samples[-1, 0]:.0f} s was read: choose with --start")
    edges = np.cumsum([1, robot.nq, robot.nv, len(robot.joint_names)])
    times, q, v, effort, closed = np.split(samples, edges, axis=1)
    t = times[:, 0]
    driven = playback.pipeline.controller.limits.actuated
    # An effort tells of the time before it. Drivers that measure none send NaN, nothing or zeros.
    effort = np.vstack([effort[1:], effort[-1:]])
    commanded = _in_force(commands, t, params)
    measured = np.nan_to_num(effort).any(axis=0) | (not len(commands))
    measured = measured if torques == "auto" else np.full(len(driven), torques == "effort")
    torque = np.where(driven, np.where(measured, effort, commanded), 0.0)
    unknown = np.isnan(torque).all(axis=0)
    if unknown.any():
        lacking = {"effort": "no effort", "commands": "no command"}
        raise InputError(
            f"{path} has {lacking.get(torques, 'neither an effort nor a command')} for the joint "
            f"{robot.joint_names[unknown.argmax()]!r}: commands are read from "
            f"{playback.feed.commands.topic}, which --remap can rename"
        )
    if np.any(driven & ~measured):
        remarks.append("torques are as commanded: any that a driver adds or clips are not seen")
    return Recording(t, q, v, torque, closed, remarks)


def _play(playback: Playback) -> tuple[Array, Array]:
    """Rows of (t, q, v, effort, closed) for the complete cycles, and of (t, torque)."""
    pipeline = playback.pipeline
    samples, commands = array("d"), array("d")
    state, effort = pipeline.controller.state, pipeline.channels.measured.effort
    parts = state.q, state.v, effort, state.closed

    def note(record: Record) -> None:
        torque = playback.recorded_torque(record)
        if torque is not None:
            pipeline.estimator.sent[:] = torque  # without efforts, contacts may be felt from it
            commands.append(playback.seconds(record[2]))
            commands.frombytes(torque.tobytes())

    playback.on_recorded = note
    width = 1 + sum(map(len, parts))
    last = -1
    for time in playback:
        if playback.cycled and time > last and not playback.feed.missing_inputs(time):
            last = time
            samples.append(playback.seconds(time))
            samples.frombytes(np.concatenate(parts).tobytes())
            if len(samples) == MOST_SAMPLES * width:
                break
    return np.reshape(samples, (-1, width)), np.reshape(commands, (-1, 1 + len(effort)))


def _in_force(commands: Array, t: Array, params: Params) -> Array:
    """The command that acts halfway to the next sample, unless it is stale."""
    sent = t + 0.5 / params.rate - params.actuation.delay
    before_all = np.r_[-np.inf, np.full(commands.shape[1] - 1, np.nan)]
    rows = np.vstack([before_all, commands])[np.searchsorted(commands[:, 0], sent, "right")]
    fresh = sent - rows[:, 0] <= max(params.inputs.joint_timeout, 3 / params.rate)
    return np.where(fresh[:, None], rows[:, 1:], np.nan)
