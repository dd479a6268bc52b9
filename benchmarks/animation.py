"""Render the README's animation: G1 and Go2 walking in MuJoCo, side by side.

    python benchmarks/animation.py [docs/walking.gif]

It needs no display: install Pillow, and OSMesa (libosmesa6 on Debian and Ubuntu).
"""

import os
import sys

os.environ.setdefault("MUJOCO_GL", "osmesa")

import mujoco
from PIL import Image

from phyz_ros.params.loading import load_params
from phyz_ros.sim.loop import ClosedLoop
from phyz_ros.sim.scene import GROUND, VISUAL_GROUP

WIDTH, HEIGHT, FRAMES, FRAME_MS, START, COLOURS = 300, 260, 36, 50, 1.5, 32
SHOTS = [("g1", 0.4, 2.1), ("go2", 1.0, 1.25)]  # the robot, its speed, and the camera's distance


def film(robot, speed, distance):
    settings = {"simulation.speed": speed, "simulation.realistic": True, "estimation.base": "imu"}
    loop = ClosedLoop(load_params(robot, settings), "walk", visuals=True)
    simulator, camera, shown = loop.simulator, mujoco.MjvCamera(), mujoco.MjvOption()
    camera.distance, camera.azimuth, camera.elevation = distance, 125, -26
    shown.geomgroup[:] = [group in (0, VISUAL_GROUP) for group in range(len(shown.geomgroup))]
    simulator.model.vis.headlight.ambient = 0.5
    simulator.model.geom_rgba[GROUND] = 2, 2, 2, 1  # brighter tiles
    height = simulator.com[2]
    with mujoco.Renderer(simulator.model, HEIGHT, WIDTH) as renderer:
        for frame in range(FRAMES):
            loop.run(START + frame * FRAME_MS / 1000)
            if loop.failure:
                raise SystemExit(loop.failure)
            camera.lookat[:] = simulator.com[0], 0.0, 0.9 * height
            renderer.update_scene(simulator.data, camera, shown)
            yield Image.fromarray(renderer.render())


def main(path="docs/walking.gif"):
    frames = [Image.new("RGB", (WIDTH * len(SHOTS), HEIGHT)) for _ in range(FRAMES)]
    for column, shot in enumerate(SHOTS):
        for frame, picture in zip(frames, film(*shot), strict=True):
            frame.paste(picture, (column * WIDTH, 0))
    palette = frames[0].quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(path, save_all=True, append_images=rest, duration=FRAME_MS, loop=0)
    print(f"{path}: {os.path.getsize(path) / 1e3:.0f} kB")


if __name__ == "__main__":
    main(*sys.argv[1:])
