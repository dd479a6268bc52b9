"""An engine closed around MuJoCo at 1 kHz, with a perfect state.

A run is lost once a foot has moved 2 cm, and is good if the centre of mass ends within 3 cm of
its reference.
"""

from collections import deque

import mujoco
import numpy as np
import pinocchio as pin

from standing.problem import DT, sway

STIFF = [0.005, 1]
COMPILER = """<mujoco><compiler fusestatic="false" inertiafromgeom="false" balanceinertia="true"
boundmass="1e-6" boundinertia="1e-9"/></mujoco></robot>"""


class Scene:
    def __init__(self, problem, friction=0.0):
        """`friction` is dry friction at each joint, as a share of its torque limit."""
        self.problem, self.effort = problem, np.array(problem.effort)
        spec = mujoco.MjSpec.from_string(problem.urdf.replace("</robot>", COMPILER))
        joints = list(problem.model().names)[2:]
        for joint in joints:
            spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        spec.worldbody.first_body().add_freejoint()
        spec.option.timestep, spec.option.impratio = DT, 10.0
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], solref=STIFF)
        radius = problem.radius or 0.005
        for foot in problem.feet:
            for point in problem.corners() + [0, 0, radius] if problem.size else np.zeros((1, 3)):
                spec.body(foot).add_geom(
                    size=[radius, 0, 0], pos=point, mass=0, conaffinity=0, solref=STIFF
                )
        self.model = model = spec.compile()
        self.q = np.r_[0, 1, 2, 4, 5, 6, 3, [model.joint(joint).qposadr[0] for joint in joints]]
        self.v = np.r_[:6, [model.joint(joint).dofadr[0] for joint in joints]]
        model.dof_armature[6:], model.dof_damping[:] = problem.armature, 0
        model.dof_frictionloss[self.v[6:]] = friction * self.effort
        self.feet = [model.body(foot).id for foot in problem.feet]

    def run(self, engine, seconds, amplitude=0.0, push=(0, 0, 0), delay=0):
        """The RMS error in mm after the first 2 s, or None if the run is not good.

        `push` is impulse over mass, in m/s, on the base from 0.3 to 0.4 s. `delay` is in cycles.
        """
        model, data = self.model, mujoco.MjData(self.model)
        data.qpos[self.q] = self.problem.q0
        mujoco.mj_forward(model, data)
        home, feet, errors = data.subtree_com[1].copy(), data.xpos[self.feet].copy(), []
        engine.aim(home, np.zeros(3), np.zeros(3))
        torque = engine.read(engine.cycle(0.0, data.qpos[self.q], data.qvel[self.v]))[1]
        queue = deque([torque] * delay)
        for k in range(round(seconds / DT)):
            q, v = data.qpos[self.q], data.qvel[self.v]
            v[:3] = pin.XYZQUATToSE3(q[:7]).rotation.T @ v[:3]
            offset, velocity, acceleration = sway(k * DT, amplitude, 0.5)
            engine.aim(home + offset, velocity, acceleration)
            ok, answer, _ = engine.read(engine.cycle(k * DT, q, v))
            if ok:
                torque = np.clip(answer, -self.effort, self.effort)
            queue.append(torque)
            data.ctrl[:] = queue.popleft()
            data.xfrc_applied[1, :3] = (
                model.body_subtreemass[1] * np.array(push) / 0.1 * (300 <= k < 400)
            )
            mujoco.mj_step(model, data)
            errors.append(np.linalg.norm(data.subtree_com[1] - home - offset))
            if np.linalg.norm(data.xpos[self.feet] - feet, axis=1).max() > 0.02 or errors[-1] > 0.4:
                return None
        return (
            1e3 * float(np.sqrt(np.mean(np.square(errors[2000:])))) if errors[-1] < 0.03 else None
        )
