"""The arm lowers a tool into a task, and contacts decide whether it reaches."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.camera import Camera
from ...core.command import FRAME_RATE
from ...core.errors import UnreachableError
from ...core.objects.rigid import TABLE_FRICTION, RigidObject
from ...core.objects.shape import AT_ORIGIN
from ...core.objects.solids import Cylinder, Prism
from ...core.pose import make_pose
from ...core.pushing.config import EngineName
from ...core.reaching import task as reaching
from ...core.reaching.task import Placement, Task, box_outline, obstacle_outlines
from ...robots.arm import Arm
from ...robots.loading import bundled_arm, load_arm
from ...robots.postures import postures_at
from ...robots.rewriting import with_true_shape
from ..backends.motion import Motion, Record, Trajectory
from ..backends.simulation import Simulation
from ..bodies import add_likeness
from ..studio import Studio
from .bodies import OBSTACLE_HEIGHT, TARGET_HEIGHT, TOOL_THICKNESS, show_task
from .tool_files import DENSITY

# Lengths are in metres.
BASE = np.array([0.0, -0.62, 0.0])  # of the arm, on the task's table. A motion counts from there.
FRAMES = 48  # of the descent
FILMED_EVERY = 2  # frames
_START_HEIGHT = 0.15  # of the tool's underside
_END_HEIGHT = TARGET_HEIGHT - 0.002
_HOME = np.array([0.0, 0.55, 0.2])  # of the flange, from the base
_TOOL_COLOUR = "1 0.8 0"
_VIEWED_FROM = np.array([0.9, 1.0, 1.1])
_SURROUNDINGS = (-0.16, -0.06, 0.16, 0.08)  # the box about the target that a film shows


class Reach(NamedTuple):
    """What touched what; and RGBA frames, if it was filmed."""

    touched_target: bool
    tool_touched_obstacle: bool
    arm_touched_obstacle: bool
    frames: list[np.ndarray]

    @property
    def succeeded(self) -> bool:
        return self.touched_target and not (self.tool_touched_obstacle or self.arm_touched_obstacle)


def frame_reach(task: Task, placed: np.ndarray, size: tuple[int, int]) -> Camera:
    """A camera that sees the target's surroundings, the tool, and the whole arm.

    Args:
        task: what is filmed.
        placed: (corners, 2) in metres, the tool in its pose.
        size: the film's width and height in pixels.
    """
    ground = np.vstack([placed, task.target + box_outline(_SURROUNDINGS)])
    arm, home = _arm()
    postures = [home]
    with suppress(UnreachableError):  # lower_tool reports it
        postures = _descent(task, placed).plan[[0, -1]]
    around = BASE + np.concatenate([arm.outline_at(angles) for angles in postures])
    return Camera.close_to(np.column_stack([ground, np.zeros(len(ground))]), around, _VIEWED_FROM, size)


def lower_tool(
    task: Task, outline: np.ndarray, pose: Placement, camera: Camera | None = None, engine: EngineName = "pybullet"
) -> Reach:
    """Fix the tool to the flange at its rearmost point, and bring it straight down until it touches something.

    Args:
        task: the target and the obstacles.
        outline: (corners, 2) in metres.
        pose: where the tool is to end.
        camera: films the descent, if given.
        engine: simulates it.
    """
    motion = _descent(task, pose.apply(outline))
    with Simulation(engine) as simulation:
        (record,) = simulation.move([motion])
    frames = [] if camera is None else list(_film(task, motion, record, camera))
    return Reach(*record.touches, frames)


@cache
def _arm() -> tuple[Arm, np.ndarray]:
    """The iiwa with its flange for a tip, and a posture that points it down."""
    arm = load_arm(bundled_arm("iiwa"))
    # The flange comes down beside the obstacles, which the corners of its box would hit.
    arm = replace(arm, simulation_urdf=with_true_shape(arm.simulation_urdf, arm.drawn_urdf, arm.last_link))
    return arm, postures_at(arm, _HOME)[0]


def _descent(task: Task, placed: np.ndarray) -> Motion:
    """The flange comes down over the rearmost corner of a tool (corners, 2) in its pose, without turning."""
    arm, home = _arm()
    grip = placed[placed[:, 1].argmin()]
    eased = (1 + np.cos(np.linspace(0, np.pi, FRAMES))) / 2
    heights = TOOL_THICKNESS + _END_HEIGHT + (_START_HEIGHT - _END_HEIGHT) * eased
    path = np.column_stack([np.tile(grip, (FRAMES, 1)), heights]) - BASE
    tool = Prism.of(placed - grip, TOOL_THICKNESS).hanging
    return Motion(
        arm=arm,
        posture=home,
        held=RigidObject.of(tool).with_mass(DENSITY * tool.moments.volume),
        trajectory=Trajectory(path, FRAME_RATE, yaw=np.zeros(FRAMES)),
        object=RigidObject.of(Cylinder(reaching.TARGET_RADIUS, TARGET_HEIGHT)),
        pose=AT_ORIGIN + np.append(task.target - BASE[:2], np.zeros(5)),
        friction=TABLE_FRICTION,
        obstacles=tuple(Prism.of(outline - BASE[:2], OBSTACLE_HEIGHT) for outline in obstacle_outlines(task)),
        ends_on_touch=True,
        is_gentle=True,
    )


def _film(task: Task, motion: Motion, record: Record, camera: Camera) -> Iterator[np.ndarray]:
    """The arm is set to what was recorded, in its own meshes."""
    with Studio() as world:
        show_task(world, task)
        tool = add_likeness(world, motion.held.shape, _TOOL_COLOUR)
        robot = world.load_quietly(motion.arm.drawn_urdf)
        world.set_pose(robot, [*BASE, 0, 0, 0, 1])
        joints = world.indices(robot, motion.arm.joint_names)
        last = len(record.joint_pos) - 1
        for angles in record.joint_pos[[*range(0, last, FILMED_EVERY), last]]:
            frame = motion.arm.frames(angles)[-2] @ motion.grip.mount
            world.set_pose(tool, make_pose(BASE + frame[:3, 3], frame[:3, :3]))
            world.set_joint_states(robot, joints, angles)
            yield world.render(camera)
