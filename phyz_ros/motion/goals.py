"""How kernels here read what a task has, and give it a reference."""

from phyz_ros.compiled import Matrix, Row, Struct, inline, kernel, lanes, row
from phyz_ros.control.problem import Problem
from phyz_ros.control.tasks.task import ORDERS, Goal
from phyz_ros.dynamics.tree import Tree
from phyz_ros.model.robot import Robot
from phyz_ros.motion.rotations import orientation
from phyz_ros.params.control import FrameParams
from phyz_ros.spatial import join, locate


class Mount(Struct):
    """Where a task's frame sits."""

    link: int
    placement: Matrix


def mount_of(tree: Tree, robot: Robot, task: FrameParams | None) -> Mount:
    """Of a frame task, or else of the root link."""
    frame, offset = (task.frame, task.offset) if task else ("", [0.0, 0.0, 0.0])
    link, placement = tree.mount(frame or robot.root_link, offset)
    return Mount(link=link, placement=placement)


@kernel
def frame_pose(problem: Problem, mount: Mount) -> tuple[Row, Row]:
    """The frame's position and orientation in the last cycle."""
    pose = problem.tree.pose[mount.link]
    point = problem.tree.origin[0] + locate(pose, mount.placement[3])
    return point, orientation(pose, mount.placement)


@inline
def give(goal: Goal, dim: int, lead: float, value: Row, rate: Row, acceleration: Row) -> None:
    """Set a spatial reference, so that the task reads this jet when it looks `lead` ahead."""
    earlier = rate - acceleration * lead
    goal.reference[0, lanes(0)] = value - join((rate + earlier) * (0.5 * lead), row())
    goal.reference[1, lanes(0)], goal.reference[2, lanes(0)] = earlier, acceleration
    for order in range(3, ORDERS):
        goal.reference[order, lanes(0)] = 0.0
    goal.start, goal.stop, goal.guess_jerk = 0, dim, False
