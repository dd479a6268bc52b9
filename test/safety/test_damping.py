import subprocess
import sys
from collections import deque

import numpy as np
import pinocchio as pin
import pytest

from phyz_ros.model.configured import build_robot, joint_limits, stance_configuration
from phyz_ros.params.loading import load_params
from phyz_ros.safety.damping import Damper
from phyz_ros.safety.gains import loop_delay


def make(preset="go2", overrides=None):
    params = load_params(preset, overrides)
    robot = build_robot(params)
    effort = joint_limits(robot, params).effort
    return Damper(robot.model, effort, params), robot, params, effort


def energy_left(robot, q, gains, delay):
    """The share of the joints' kinetic energy that delayed damping leaves, in free fall."""
    inverse = np.linalg.inv(pin.crba(robot.model, robot.model.createData(), q))[6:, 6:]
    inertia = np.linalg.inv(inverse)
    v = start = np.random.default_rng(1).normal(size=len(gains))
    seen = deque([v] * 20)
    for _ in range(2000):
        seen.append(v)
        v = v - delay / 20 * inverse @ (gains * seen.popleft())
    return v @ inertia @ v / (start @ inertia @ start)


@pytest.mark.parametrize("preset", ["go2", "g1", "talos"])
@pytest.mark.parametrize("delay", [0.0, 0.02, 0.12])
def test_damping_is_stable_at_the_loops_delay_and_not_needlessly_weak(preset, delay):
    damper, robot, params, _ = make(preset, {"actuation.delay": delay})
    q = stance_configuration(robot, params)
    assert energy_left(robot, q, damper.gains, 1.5 * loop_delay(params)) < 0.05
    assert energy_left(robot, q, 5 * damper.gains, loop_delay(params)) > 1


def test_torque_opposes_motion_within_limits_and_is_zero_without_a_fresh_velocity():
    damper, _, _, effort = make()
    velocity = np.r_[1.0, -1.0, 1.7e308, np.nan, np.inf, np.ones(7)]
    torque = damper.torque(velocity, np.r_[np.zeros(5), 0.02, np.nan, np.zeros(5)])
    assert torque[0] < 0 < torque[1]
    assert torque[2] == -effort[2]
    assert not torque[3:7].any()
    assert torque[7:].all()


def test_a_driver_with_its_own_pd_gets_no_torque():
    damper, *_ = make(overrides={"output.mode": "joint_state"})
    assert not damper.torque(np.ones(12), 0.0).any()


@pytest.mark.parametrize(("moves_until", "expected"), [(0.0, 0.25), (1.0, 1.25), (9.0, 3.0)])
def test_a_stop_ends_at_rest_or_at_the_timeout(moves_until, expected):
    damper, *_ = make()
    damper.begin_stop(0.0)
    times = np.arange(0, 5, 1e-3)
    end = next(t for t in times if damper.stopped(t, np.full(12, min(t, moves_until))))
    assert end == pytest.approx(expected, abs=0.02)


def test_the_safe_command_loads_no_compiler():
    code = "import sys, phyz_ros.safety.damping; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
