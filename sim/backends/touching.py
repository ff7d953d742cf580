"""When any part of the arm can first touch anything, from geometry alone."""

from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.compiling import compiled
from ...core.objects.nearest import length_of, shortest_way
from ...core.objects.shape import AT_ORIGIN, Shape
from .motion import Grip, Motion

# Metres. It covers the motors' lag, the curve between two ticks, and the polygon that stands for a cylinder.
MARGIN = 0.001
_BOX_CORNERS = np.array(list(product([-1.0, 1.0], repeat=3)))


class _Solids(NamedTuple):
    """Convex sets, each of which moves with one of the arm's joints or stands still."""

    vertices: np.ndarray  # (V, 3), of each in turn, in its joint's frame or the world's
    ends: np.ndarray  # (S,), the row after each one's last
    rounding: np.ndarray  # (S,), in metres
    joint: np.ndarray  # (S,), counted from 0; −1 for one that stands still


def first_possible_touch(motion: Motion, pose: np.ndarray, tick: int = 0) -> int | None:
    """The first tick, from `tick` on, after which the arm or what it holds may touch something before the next.

    That is the table, an obstacle, or the object if it stays at `pose` (7,). None if nothing is ever touched.
    """
    moving = _arm_and_held(motion.grip)
    found = [_first_near_table(motion.planned_frames[tick:], *moving)]
    for shape, at in [(motion.object.shape, pose), *((obstacle, AT_ORIGIN) for obstacle in motion.obstacles)]:
        found.append(_first_near(motion.planned_frames[tick:], *moving, *shape.packed_parts, at, MARGIN))
    first = tick + min(found)
    return first if first < len(motion.plan) - 1 else None


def link_in_object(motion: Motion) -> str | None:
    """The name of a link of the arm that starts inside the object."""
    arm = motion.arm
    links = _links(motion.grip)
    standing = motion.planned_frames[[0, 0]]
    solid = motion.object.shape.packed_parts
    if _first_near(standing, *links, *solid, motion.pose, 0.0) > 0:
        return None
    for box, name in enumerate(arm.box_links):
        corners = links.vertices[links.ends[box] - len(_BOX_CORNERS) : links.ends[box]]
        one = _Solids(corners, links.ends[:1], links.rounding[:1], links.joint[box : box + 1])
        if _first_near(standing, *one, *solid, motion.pose, 0.0) == 0:
            return name
    return None


@lru_cache(maxsize=8)
def _links(grip: Grip) -> _Solids:
    bodies, frames, half_sizes = grip.arm.boxes
    corners = (_BOX_CORNERS * half_sizes[:, None]) @ frames[:, :3, :3].mT + frames[:, None, :3, 3]
    ends = len(_BOX_CORNERS) * np.arange(1, len(bodies) + 1)
    return _Solids(corners.reshape(-1, 3), ends, np.zeros(len(bodies)), bodies.astype(np.int64) - 1)


@lru_cache(maxsize=8)
def _arm_and_held(grip: Grip) -> _Solids:
    links = _links(grip)
    held: Shape = grip.held.shape
    vertices, ends = held.packed_parts
    mount = grip.mount
    return _Solids(
        vertices=np.concatenate([links.vertices, vertices @ mount[:3, :3].T + mount[:3, 3]]),
        ends=np.concatenate([links.ends, len(links.vertices) + ends]),
        rounding=np.concatenate([links.rounding, [part.rounding for part in held.parts]]),
        joint=np.concatenate([links.joint, np.full(len(ends), len(grip.arm.joint_names) - 1)]),
    )


@compiled
def _first_near_table(
    frames: np.ndarray, vertices: np.ndarray, ends: np.ndarray, rounding: np.ndarray, joint: np.ndarray
) -> int:
    """The tick before the first at which a moving solid is within MARGIN of z = 0, or else the last."""
    for tick in range(len(frames)):
        start = 0
        for solid in range(len(ends)):
            if joint[solid] >= 0:
                row = frames[tick, joint[solid], 2]
                for point in range(start, ends[solid]):
                    z = row[0] * vertices[point, 0] + row[1] * vertices[point, 1] + row[2] * vertices[point, 2] + row[3]
                    if z < rounding[solid] + MARGIN:
                        return max(tick - 1, 0)
            start = ends[solid]
    return len(frames) - 1


@compiled
def _first_near(
    frames: np.ndarray,
    vertices: np.ndarray,
    ends: np.ndarray,
    rounding: np.ndarray,
    joint: np.ndarray,
    object_vertices: np.ndarray,
    object_ends: np.ndarray,
    pose: np.ndarray,
    margin: float,
) -> int:
    """The first tick from which a solid, on its way to the next, comes within `margin` of the object; or the last."""
    placed = _placed(object_vertices, pose)
    first = len(frames) - 1
    start = 0
    for solid in range(len(ends)):
        own = vertices[start : ends[solid]]
        start = ends[solid]
        swept = np.concatenate((own, own))  # its vertices at two ticks, whose hull it stays in between them
        if joint[solid] >= 0:
            _move(own, frames[0, joint[solid]], swept[: len(own)])
        gap = 0.0  # at least
        for tick in range(first):
            if joint[solid] >= 0:
                half = (tick + 1) % 2 * len(own)
                _move(own, frames[tick + 1, joint[solid]], swept[half : half + len(own)])
            gap -= _longest_stride(swept)
            if gap <= margin:
                gap = _distance(swept, placed, object_ends) - rounding[solid]
            if gap <= margin:
                first = tick
                break
    return first


@compiled
def _distance(points: np.ndarray, vertices: np.ndarray, ends: np.ndarray) -> float:
    least = np.inf
    start = 0
    for end in ends:
        least = min(least, length_of(shortest_way(points, vertices[start:end])))
        start = end
    return least


@compiled
def _longest_stride(swept: np.ndarray) -> float:
    """The farthest that a point of the first half lies from its fellow in the second."""
    half = len(swept) // 2
    longest = 0.0
    for point in range(half):
        squared = 0.0
        for axis in range(3):
            squared += (swept[point, axis] - swept[half + point, axis]) ** 2
        longest = max(longest, squared)
    return np.sqrt(longest)


@compiled
def _move(points: np.ndarray, frame: np.ndarray, moved: np.ndarray) -> None:
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        for axis in range(3):
            moved[point, axis] = frame[axis, 0] * x + frame[axis, 1] * y + frame[axis, 2] * z + frame[axis, 3]


@compiled
def _placed(points: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """As `core.pose.place`, for one pose."""
    x, y, z, w = pose[3], pose[4], pose[5], pose[6]
    scale = 2 / (x * x + y * y + z * z + w * w)
    frame = np.array(
        (
            (1 - scale * (y * y + z * z), scale * (x * y - z * w), scale * (x * z + y * w), pose[0]),
            (scale * (x * y + z * w), 1 - scale * (x * x + z * z), scale * (y * z - x * w), pose[1]),
            (scale * (x * z - y * w), scale * (y * z + x * w), 1 - scale * (x * x + y * y), pose[2]),
        )
    )
    placed = np.empty_like(points)
    _move(points, frame, placed)
    return placed
