"""Bare scripted gaits, enough to give the estimators and the trips real footfalls."""

import numpy as np
import pinocchio as pin

from phyz_ros import Jet
from phyz_ros.motion.easing import ease
from phyz_ros.sim.scenarios import along


def swing(start, end, t, duration, height):
    rise = ease(t, 0, duration / 2) - ease(t, duration / 2, duration / 2)
    path = along(start, end - start, ease(t, 0, duration)).data
    return path + np.outer(rise, [0, 0, height])


def trot(loop, speed, seconds, beat=0.2):
    """Diagonal pairs, with footholds under the hips. Yields once a period."""
    pipeline, solution = loop.pipeline, loop.pipeline.controller.solution
    loop.run(0.2)
    names, slope = list(pipeline.params.contacts), loop.simulator.ground.rotation[:, 0]
    com, hips = solution.com.copy(), solution.contact_positions - solution.com
    hips[:, :2] -= hips[:, :2].mean(axis=0)
    feet = solution.contact_positions.copy()
    for k, _ in enumerate(loop.steps(seconds)):
        turn, t = divmod(k, round(beat * 1e3))
        t, velocity = t * 1e-3, slope * speed * min(k * 1e-3, 1)
        down = np.array([0, 1, 1, 0]) == turn % 2
        feet[down] = solution.contact_positions[down]
        com[:2] = solution.com[:2]
        com[2] += 0.02 * (
            (feet - hips)[down, 2].mean() + slope[2] * (com - feet + hips)[down, 0].mean() - com[2]
        )
        pipeline.set_reference(0, "com", Jet([com, velocity]))
        ahead = velocity * (1.5 * beat - t) + 0.15 * (solution.com_velocity - velocity) * [1, 1, 0]
        for e in np.flatnonzero(~down):
            path = swing(feet[e], com + hips[e] + ahead, t, beat, 0.05)
            pipeline.set_reference(0, names[e], Jet(path))
        pipeline.plan_contacts(0, down)
        yield


def walk(loop, speed, seconds, beat=0.6, both=0.15):
    """A biped on fixed footsteps, whose centre of mass follows the capture point's plan."""
    pipeline, solution = loop.pipeline, loop.pipeline.controller.solution
    loop.run(0.2)
    names, slope = list(pipeline.params.contacts), loop.simulator.ground.rotation
    count, period = round(seconds / beat) + 4, round(beat * 1e3)
    steps = [
        solution.contact_positions[k % 2] + slope[:, 0] * speed * beat * max(k - 1.5, 0)
        for k in range(count + 2)
    ]
    corners = [(steps[0] + steps[1]) / 2, *steps[1:]]
    knots = [k * beat + shift for k in range(len(corners)) for shift in (both, beat)]
    times = np.arange(count * period) * 1e-3
    pressure = np.array([np.interp(times, knots, np.repeat(c, 2)) for c in np.transpose(corners)]).T
    com, capture = solution.com.copy(), pressure + [0, 0, solution.com[2] - corners[0][2]]
    rate, lifted = np.sqrt(9.81 / (capture[0, 2] - pressure[0, 2])), capture.copy()
    for k in range(len(times) - 2, -1, -1):
        capture[k] = capture[k + 1] - 1e-3 * rate * (capture[k + 1] - lifted[k])
    for k, _ in enumerate(loop.steps(seconds)):
        turn, t = divmod(k, period)
        velocity = rate * (capture[k] - com)
        com += 1e-3 * velocity
        pipeline.set_reference(0, "com", Jet([com, velocity, rate**2 * (com - lifted[k])]))
        foot, t = (turn + 1) % 2, t * 1e-3 - both
        if turn and t >= 0:
            path = swing(steps[turn - 1], steps[turn + 1], t, beat - both, 0.04)
            flat = np.outer([1, 0, 0], pin.log3(slope))
            pipeline.set_reference(0, names[foot], Jet(np.hstack([path, flat])))
        pipeline.plan_contacts(0, np.arange(2) != foot if turn and t >= 0 else None)
        yield
