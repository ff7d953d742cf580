"""The arm lowers a tool into a task, and contacts decide whether it reaches."""

import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.camera import Camera
from ...core.command import FRAME_RATE
from ...core.errors import UnreachableError
from ...core.reaching import task as reaching
from ...core.reaching.regions import region_of, simple_pieces, thin_parts
from ...core.reaching.task import Placement, Task, box_outline, circle_outline
from ...robots.arm import Arm
from ...robots.line_following import solve
from ...robots.loading import load_arm
from ...robots.postures import postures_at
from ..prisms import prism, to_obj, triangles
from ..urdfs import MASSLESS, one_link, spaced
from ..world import BUNDLED_MODELS, World
from .bodies import OBSTACLE_HEIGHT, TARGET_HEIGHT, TOOL_THICKNESS, show_line
from .tool_files import URDF, tool_files

# Lengths are in metres.
BASE = np.array([0.0, -0.62, 0.0])  # of the arm
FRAMES = 48  # of the descent
FILMED_EVERY = 2  # frames
_START_HEIGHT = 0.15  # of the tool's underside
_END_HEIGHT = TARGET_HEIGHT - 0.002
_HOME = np.array([0.0, 0.55, 0.2])  # of the flange, from the base
_HULL_MARGIN = 0.001  # by which PyBullet pads a mesh, but not a box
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
        postures = _descent(_grip(placed))[[0, -1]]
    around = BASE + np.concatenate([arm.outline_at(angles) for angles in postures])
    return Camera.close_to(np.column_stack([ground, np.zeros(len(ground))]), around, _VIEWED_FROM, size)


def lower_tool(task: Task, outline: np.ndarray, pose: Placement, camera: Camera | None = None) -> Reach:
    """Fix the tool to the flange at its rearmost point, and bring it straight down until it touches something.

    Args:
        task: the target and the obstacles.
        outline: (corners, 2) in metres.
        pose: where the tool is to end.
        camera: films the descent, if given.
    """
    arm, _ = _arm()
    path = _descent(_grip(pose.apply(outline)))
    with World() as world, tempfile.TemporaryDirectory(prefix="affordlab-") as folder:
        for name, content in tool_files(outline).items():
            Path(folder, name).write_bytes(content.encode() if isinstance(content, str) else content)
        target, obstacles = _add_task(world, task, Path(folder))
        robot = world.load_quietly(arm.drawn_urdf)
        tool = world.load(Path(folder, URDF), fixed=False)
        joints = world.indices(robot, arm.joint_names)
        world.set_pose(robot, [*BASE, 0, 0, 0, 1])
        world.set_joint_angles(robot, joints, path[0])
        # A flat tool's mirror image is the tool turned over.
        turn = Rotation.from_euler("yz", [np.pi * pose.mirrored, pose.angle]).as_quat()
        world.set_pose(tool, [pose.x, pose.y, _START_HEIGHT + TOOL_THICKNESS * pose.mirrored, *turn])
        world.weld(robot, joints[-1], tool)
        frames = []
        for frame, angles in enumerate(path):
            velocities = (angles - world.joint_states(robot, joints)[0]) * FRAME_RATE
            world.drive(robot, joints, velocities, arm.max_torque)
            world.advance_frame()
            on_target = world.touching(tool, target)
            tool_hit = any(world.touching(tool, obstacle) for obstacle in obstacles)
            arm_hit = any(world.touching(robot, obstacle) for obstacle in obstacles)
            has_contact = on_target or tool_hit or arm_hit
            if camera is not None and (has_contact or frame % FILMED_EVERY == 0):
                frames.append(world.render(camera))
            if has_contact:
                return Reach(on_target, tool_hit, arm_hit, frames)
        return Reach(False, False, False, frames)


def _grip(placed: np.ndarray) -> np.ndarray:
    """The rearmost corner (2,) of a tool in its pose."""
    return placed[placed[:, 1].argmin()]


@cache
def _arm() -> tuple[Arm, np.ndarray]:
    """The iiwa with its flange for a tip, and a posture that points it down."""
    arm = load_arm(BUNDLED_MODELS / "kuka_iiwa/model.urdf")
    return arm, postures_at(arm, _HOME)[0]


def _descent(grip: np.ndarray) -> np.ndarray:
    """Joint angles (frames, joints) that lower the flange over `grip` without turning it."""
    arm, angles = _arm()
    eased = (1 + np.cos(np.linspace(0, np.pi, FRAMES))) / 2
    heights = TOOL_THICKNESS + _END_HEIGHT + (_START_HEIGHT - _END_HEIGHT) * eased
    path = []
    first_yaw = None
    for height in heights:
        try:
            angles = solve(arm, np.array([*grip, height]) - BASE, angles)
        except UnreachableError:
            raise UnreachableError(f"The arm cannot bring its flange to the grip at {grip.round(3)} m.") from None
        frames = arm.frames(angles)
        yaw = np.arctan2(frames[-1, 1, 0], frames[-1, 0, 0])
        if first_yaw is None:
            first_yaw = yaw
        # The last joint turns about the vertical, so it alone can undo the change of yaw.
        last_axis = frames[-2, :3, :3] @ arm.axes[-1]
        angles[-1] += np.sign(last_axis[2]) * ((first_yaw - yaw + np.pi) % (2 * np.pi) - np.pi)
        path.append(angles)
    return np.array(path)


def _add_task(world: World, task: Task, folder: Path) -> tuple[int, list[int]]:
    """The bodies of the target and of the obstacles. Meshes are written into `folder`."""

    def add(centre: np.ndarray, height: float, geometry: str, colour: tuple[int, int, int]) -> int:
        shape = f'<origin xyz="{spaced([*centre, height / 2])}"/><geometry>{geometry}</geometry>'
        return world.load(one_link(MASSLESS, [shape], spaced(np.array(colour) / 255)), fixed=True)

    show_line(world)
    disc = f'<cylinder radius="{reaching.TARGET_RADIUS}" length="{TARGET_HEIGHT}"/>'
    obstacles = []
    for low, high in task.obstacles.reshape(-1, 2, 2):
        box = f'<box size="{spaced([*(high - low), OBSTACLE_HEIGHT])}"/>'
        obstacles.append(add((low + high) / 2, OBSTACLE_HEIGHT, box, reaching.OBSTACLE_COLOUR))
    for number, outline in enumerate([*task.polygons, *map(circle_outline, task.circles)]):
        path = folder / f"obstacle{number}.obj"
        path.write_text(_obstacle_mesh(outline), encoding="utf-8")
        mesh = f"<geometry><mesh filename={quoteattr(str(path))}/></geometry>"
        paint = spaced(np.array(reaching.OBSTACLE_COLOUR) / 255)
        obstacles.append(world.load(one_link(MASSLESS, [mesh], paint), fixed=True))
    return add(task.target, TARGET_HEIGHT, disc, reaching.TARGET_COLOUR), obstacles


def _obstacle_mesh(outline: np.ndarray) -> str:
    """Convex pieces in OBJ that have the obstacle's size once PyBullet pads them. What is too thin to shrink stays."""
    region = region_of([outline])
    shrunk = region.buffer(-_HULL_MARGIN, join_style="mitre")
    pieces = simple_pieces(shrunk) + simple_pieces(thin_parts(region, 2 * _HULL_MARGIN))
    height = OBSTACLE_HEIGHT - _HULL_MARGIN
    return to_obj(prism(piece[corners], height) for piece in pieces for corners in triangles(piece))
