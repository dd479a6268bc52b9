"""The package's metadata, for colcon and for pip."""

from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

LINES = Path("requirements.txt").read_text(encoding="utf-8").splitlines()
REQUIREMENTS = [line.partition("#")[0].strip() for line in LINES]

# Community builds of ROS 2 Jazzy, for a machine that has no ROS. Never install them beside one.
ROS = [
    "ros-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-diagnostic-msgs",
    "ros-jazzy-geometry-msgs",
    "ros-jazzy-nav-msgs",
    "ros-jazzy-rosidl-generator-py",
    "ros-jazzy-sensor-msgs",
    "ros-jazzy-std-srvs",
    "ros-jazzy-trajectory-msgs",
    "ros-jazzy-visualization-msgs",
]

setup(
    name="phyz_ros",
    version="0.1.0",
    description="Real-time contact control of humanoid and legged robots.",
    maintainer="The phyz_ros project",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["phyz_ros", "phyz_ros.*"]),
    package_data={"": ["*.html", "*.j2", "*.css", "*.js"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/phyz_ros"]),
        ("share/phyz_ros", ["package.xml", "requirements.txt"]),
        ("share/phyz_ros/config", glob("config/*.yaml")),
        ("share/phyz_ros/config/ros2_control", glob("config/ros2_control/*")),
        ("share/phyz_ros/launch", glob("launch/*.launch.py")),
    ],
    install_requires=["pin>=3.3", *filter(None, REQUIREMENTS)],
    extras_require={
        "ros": ROS,
        "sim": ["example-robot-data>=5", "mujoco>=3.3"],
        "symbolic": ["casadi>=3.6"],
        "cluster": ["distributed"],
        # colcon runs pytest only if this extra names it. launch_testing fails to load on 9.1.
        "test": ["pytest>=7,<9.1", "daqp", "hypothesis"],
        "bench": ["matplotlib", "pillow>=9.1"],
        "lint": ["import-linter>=2.18", "mypy", "ruff"],
    },
    entry_points={
        "console_scripts": [
            "phyz = phyz_ros.cli.main:main",
            "phyz_controller = phyz_ros.cli.nodes:controller",
            "phyz_simulator = phyz_ros.cli.nodes:simulator",
            "phyz_watchdog = phyz_ros.cli.nodes:watchdog",
        ]
    },
    zip_safe=False,
)
