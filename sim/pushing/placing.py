"""Where an arm pushes, and how large and fast a scene it can serve."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.command import Command, planned_path
from ...core.errors import UnreachableError
from ...core.finger import ROD_LENGTH
from ...core.polyflap import STANDARD_POLYFLAP
from ...core.pushing.actions import HEADING_SPREAD, Ring, Strokes
from ...core.pushing.random_polyflaps import AT_ORIGIN
from ...robots.arm import POINTS_IN_A_BOX, Arm
from ...robots.line_following import solve
from ...robots.postures import forward_of, postures_at

SCATTER = 0.05  # metres to either side of the centre, in x and in y, at full scale
_SCALES = (1.0, 0.85, 0.7, 0.6, 0.5, 0.45, 0.4, 0.35, 0.3, 0.25)
_SHARES_OF_REACH = (0.68, 0.6, 0.76, 0.52, 0.84, 0.92, 0.44, 1.0)  # at which the centre is tried, in this order
_MOST_POSTURES = 4  # that are tried at each centre
_HOME_HEIGHT = 0.06  # metres, at full scale
# The cylinder that holds all the places to which the standard polyflap is pushed, in metres at full scale.
_SWEPT_RADIUS = 0.22
_SWEPT_HEIGHT = 0.145
_TABLE_CLEARANCE = 0.002  # metres
_SPARE_SPEED = 1.15  # for the noise, and for pushes between those tried
_PHASES = np.linspace(0, 1, 9)  # of a push, at which the joints are solved for
_DURATION_STEPS = 20  # in a second; a slowed duration is rounded up to one
_SLOWEST = 2.0  # seconds; the polyflap must settle in the rest of the episode


class Workspace(NamedTuple):
    """An arm, and the place, size and speed of the scene that suit it."""

    arm: Arm  # with its finger
    centre: np.ndarray  # x, y of the ring, where the start is fixed
    home: np.ndarray  # joint angles with the finger over the centre
    scale: float  # of the rod, the polyflap and the pushes
    strokes: Strokes


def place(arm: Arm) -> Workspace:
    """The largest scene in which it can make every push at the standard polyflap, clear of that and of the table."""
    forward = forward_of(arm)
    foot = arm.origins[0, :2, 3]
    for scale in _SCALES:
        fingered = arm.with_finger(scale * ROD_LENGTH)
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
    raise UnreachableError(
        f"The arm cannot push even a scene of {_SCALES[-1]} times the size, with its finger straight down over the "
        f"table, z = 0; its first joint is at z = {arm.origins[0, 2, 3]:.2f}. Check --tip, its joints' limits, "
        "that the URDF is in metres with z up, and that no fixed shape covers the table."
    )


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
    bodies = workspace.arm.points_at(angles)
    # A fixed box may be a wide slab, whose points lie far apart.
    fixed = bodies[0][1:].reshape(-1, POINTS_IN_A_BOX, 3)
    nearest_fixed = np.append(workspace.centre, 0).clip(fixed.min(axis=1), fixed.max(axis=1))
    points = np.concatenate([nearest_fixed, *bodies[1:]])
    low = points[points[:, 2] < workspace.scale * _SWEPT_HEIGHT]
    in_the_way = np.linalg.norm(low[:, :2] - workspace.centre, axis=1) < workspace.scale * _SWEPT_RADIUS
    # The base stands on the table, and the first link only turns on it.
    return bool(in_the_way.any() or np.concatenate(bodies[2:])[:, 2].min() < _TABLE_CLEARANCE)
