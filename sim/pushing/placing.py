"""Where an arm pushes, and how large and fast a scene it can serve."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.command import Command, planned_path
from ...core.errors import UnreachableError
from ...core.objects.finger import ROD_LENGTH
from ...core.objects.polyflap import STANDARD_POLYFLAP
from ...core.objects.shape import AT_ORIGIN
from ...core.pose import rotate, unrotate
from ...core.pushing.actions import HEADING_SPREAD, Ring, Strokes
from ...robots.arm import Arm
from ...robots.bounding import TABLE_CLEARANCE
from ...robots.easing import less_and_less_eased
from ...robots.line_following import solve
from ...robots.loading import ArmFile
from ...robots.postures import forward_of, postures_at

SCATTER = 0.05  # metres to either side of the centre, in x and in y, at full scale
_SCALES = (1.0, 0.85, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25)
_SHARES_OF_REACH = (0.68, 0.6, 0.76, 0.52, 0.84, 0.92, 0.44, 1.0)  # at which the centre is tried, in this order
_MOST_POSTURES = 4  # that are tried at each centre
_HOME_HEIGHT = 0.06  # metres, at full scale
# The cylinder that holds all the places to which the standard polyflap is pushed, in metres at full scale.
_SWEPT_RADIUS = 0.22
_SWEPT_HEIGHT = 0.145
_LEAST_TABLE = 0.5  # of the reach: the width and the depth of a fixed shape that may be the user's own table
_TALLEST_FOOT = 0.5  # of the reach; a link that holds the first joint higher than this includes a pedestal
_USUAL_FOOT = 0.15  # of the reach: the height of the first joint over the top of such a pedestal
_SAME_HEIGHT = 0.005  # metres
_SPARE_SPEED = 1.15  # for the noise, and for pushes between those tried
_PHASES = np.linspace(0, 1, 9)  # of a push, at which the joints are solved for
_DURATION_STEPS = 20  # in a second; a slowed duration is rounded up to one
_SLOWEST = 2.0  # seconds; the polyflap must settle in the rest of the episode


class Workspace(NamedTuple):
    """An arm, and the place, size and speed of the scene that suit it."""

    arm: Arm  # with its tip at the finger's
    centre: np.ndarray  # x, y of the ring, where the start is fixed
    home: np.ndarray  # joint angles with the finger over the centre
    scale: float  # of the rod, the polyflap and the pushes
    strokes: Strokes


def place(file: ArmFile) -> Workspace:
    """The largest scene in which it can make every push at the standard polyflap, clear of that and of the table.

    The table is at the root link's z = 0. It moves to where the arm stands if the scene does not fit there, or fits
    at full size only after that.
    """
    as_written = file.over_table(0)
    forward = forward_of(as_written)
    workspace = _fit(as_written, forward)
    if workspace is not None and workspace.scale == 1:
        return workspace
    arms = [file.over_table(height) for height in _table_heights(as_written, file.foot_height, forward)]
    for arm in arms:
        other = _fit(arm, forward)
        if other is not None and other.scale == 1:
            return other
        workspace = workspace or other
    if workspace is None:
        raise UnreachableError(
            f"The arm cannot push even a scene of {_SCALES[-1]} times the size, with its finger straight down over "
            f"the table. {_hindrance(arms[0] if arms else as_written, forward)}"
        )
    return workspace


def _table_heights(arm: Arm, foot_height: float, forward: np.ndarray) -> list[float]:
    """Where else than at z = 0 the table may be, in metres: the top of the user's own, or where the arm stands."""
    first_joint, shoulder = arm.frames(np.zeros(len(arm.joint_names)))[:2, :3, 3]
    before_it = first_joint[:2] + _SHARES_OF_REACH[0] * arm.reach * forward
    _, frames, half_sizes = arm.boxes.where(arm.boxes.body == 0)
    extents = 2 * rotate(np.abs(frames[:, :3, :3]), half_sizes)
    tops = frames[:, 2, 3] + extents[:, 2] / 2
    is_wide = extents[:, :2].min(axis=1) > _LEAST_TABLE * arm.reach
    is_under_scene = (np.abs(frames[:, :2, 3] - before_it) < extents[:, :2] / 2).all(axis=1)
    candidates = sorted(tops[is_wide & is_under_scene & (tops < shoulder[2])], reverse=True)[:1]
    hangs = shoulder[2] < first_joint[2] - _SAME_HEIGHT
    if not hangs:
        is_pedestal = first_joint[2] - foot_height > _TALLEST_FOOT * arm.reach
        candidates.append(first_joint[2] - _USUAL_FOOT * arm.reach if is_pedestal else foot_height)
    heights = [0.0]
    for height in candidates:
        if min(abs(height - known) for known in heights) > _SAME_HEIGHT:
            heights.append(round(float(height), 6))
    return heights[1:]


def _fit(arm: Arm, forward: np.ndarray) -> Workspace | None:
    """The largest scene in the direction `forward` (2,), if there is any."""
    foot = arm.origins[0, :2, 3]
    for scale in _SCALES:
        fingered = arm.extended(scale * ROD_LENGTH)
        strokes = Strokes.at(scale)
        slower = []
        for share in _SHARES_OF_REACH:
            centre = (foot + share * arm.reach * forward).round(2)
            for home in postures_at(fingered, np.append(centre, scale * _HOME_HEIGHT))[:_MOST_POSTURES]:
                workspace = Workspace(fingered, centre, home, scale, strokes)
                needed = _shortest_duration(workspace)
                if needed <= strokes.durations[0]:
                    return workspace
                if needed <= _SLOWEST:
                    slower.append(workspace._replace(strokes=_slowed(strokes, needed)))
        if slower:
            return min(slower, key=lambda workspace: workspace.strokes.durations)
    return None


def _hindrance(arm: Arm, forward: np.ndarray) -> str:
    """What keeps an arm from every scene, and the cure."""
    return next(fault for eased, fault in less_and_less_eased(arm) if _fit(eased, forward) is None)


def _slowed(strokes: Strokes, needed: float) -> Strokes:
    shortest = math.ceil(_DURATION_STEPS * needed) / _DURATION_STEPS
    return strokes._replace(durations=(shortest, max(shortest, strokes.durations[1])))


def _shortest_duration(workspace: Workspace) -> float:
    """The seconds that the joints need for pushes from all around the ring.

    It is infinite if one is out of reach, collides, or needs longer than _SLOWEST.
    """
    arm, centre, home, scale, strokes = workspace
    ring = Ring.about(STANDARD_POLYFLAP.scaled(scale), AT_ORIGIN)._replace(centre=centre)
    needed = 0.0
    around = np.radians(np.arange(0, 360, 45))
    for inward, aim, height in product(around, [-HEADING_SPREAD, 0, HEADING_SPREAD], ring.heights):
        x, y = ring.start(inward)
        command = Command(x, y, height, inward + aim, strokes.lengths[1], duration=1.0)
        angles = [home]
        try:
            for tip in planned_path(np.array(command), _PHASES):
                angles.append(solve(arm, tip, angles[-1]))
        except UnreachableError:
            return math.inf
        # The push lasts a second, so its speeds over their limits are the seconds that it needs.
        speeds = np.abs(np.diff(angles[1:], axis=0)) / _PHASES[1]
        needed = max(needed, _SPARE_SPEED * (speeds / arm.max_speed).max())
        if needed > _SLOWEST or _collides(workspace, angles[1]) or _collides(workspace, angles[-1]):
            return math.inf
    return needed


def _collides(workspace: Workspace, angles: np.ndarray) -> bool:
    """Whether the arm, at these joint angles, is in the polyflap's way or in the table."""
    first, *others = workspace.arm.points_at(angles)[1:]
    moving = np.concatenate([first[1:], *others])  # the first joint itself may lie in the table
    # A fixed box may be a wide slab, whose points lie far apart.
    boxes = workspace.arm.boxes
    _, frames, half_sizes = boxes.where(boxes.body == 0)
    centre_in_boxes = unrotate(frames[:, :3, :3], np.append(workspace.centre, 0) - frames[:, :3, 3])
    nearest_fixed = frames[:, :3, 3] + rotate(frames[:, :3, :3], centre_in_boxes.clip(-half_sizes, half_sizes))
    points = np.concatenate([nearest_fixed, first[:1], moving])
    low = points[points[:, 2] < workspace.scale * _SWEPT_HEIGHT]
    in_the_way = np.linalg.norm(low[:, :2] - workspace.centre, axis=1) < workspace.scale * _SWEPT_RADIUS
    return bool(in_the_way.any() or moving[:, 2].min() < TABLE_CLEARANCE)
