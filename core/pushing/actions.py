"""The two sets of pushes that a command is drawn from, fitted to the object as it lies."""

from typing import NamedTuple

import numpy as np
import shapely

from ..command import Command
from ..objects.finger import BALL_RADIUS
from ..objects.parts import UNTURNED
from ..objects.shape import AT_ORIGIN, Shape
from ..pose import rotation_of, wrapped
from .config import SceneConfig

HEADING_SPREAD = np.radians(30)  # to either side of the ring's centre
# In metres, for the usual finger; a thicker one adds to both.
LOWEST_TIP = 0.01
_CLEARANCE = 0.0193  # between the object and its ring, which makes the standard polyflap's ring 90 mm
# The deviations of a nearby push: around the ring and in heading (rad), and in height and length (m).
_NEARBY = np.array([0.06, 0.04, 0.002, 0.004])


class Strokes(NamedTuple):
    """The shortest and the longest push, in metres and in seconds."""

    lengths: tuple[float, float] = 0.02, 0.2
    durations: tuple[float, float] = 1.0, 1.8

    @staticmethod
    def at(scale: float) -> "Strokes":
        """The ring's clearance does not shrink with the scene, so a small scene's pushes are that much longer."""
        shortest, longest = (round(scale * length + (1 - scale) * _CLEARANCE, 3) for length in Strokes().lengths)
        return Strokes((shortest, longest))

    @property
    def usual_duration(self) -> float:
        return sum(self.durations) / 2


class Ring(NamedTuple):
    """Where pushes start."""

    centre: np.ndarray  # x and y, in metres
    radius: float  # metres
    top: float  # the object's height, in metres
    facing: float  # the heading of the way that the object faces, in radians
    lowest_tip: float = LOWEST_TIP  # metres

    @staticmethod
    def about(shape: Shape, pose: np.ndarray, finger_radius: float = BALL_RADIUS) -> "Ring":
        """The ring around a shape at `pose` (7,), for a finger with a ball of that radius in metres."""
        extra = finger_radius - BALL_RADIUS
        rotation = UNTURNED if pose is AT_ORIGIN else rotation_of(pose)
        points = shape.extremes @ rotation.T + pose[:3]
        circle = shapely.bounds(shapely.minimum_bounding_circle(shapely.linestrings(points[:, :2])))
        centre = ((circle[:2] + circle[2:]) / 2).round(9)
        radius = round(float(circle[2] - circle[0]) / 2 + _CLEARANCE + extra, 3)
        ahead, left = shape.bearings @ rotation.T
        left_is_level = abs(left[2]) < 0.7
        facing = np.arctan2(-left[0], left[1]) if left_is_level else np.arctan2(ahead[1], ahead[0])
        return Ring(centre, radius, round(points[:, 2].max(), 3), float(facing), LOWEST_TIP + extra)

    @property
    def heights(self) -> tuple[float, float]:
        """The lowest and the highest tip of a push, in metres."""
        return max(round(0.15 * self.top, 6), self.lowest_tip), max(self.top, self.lowest_tip)

    def start(self, inward: float | np.ndarray) -> np.ndarray:
        """The points (..., 2) from which the centre lies at the headings `inward` (...,), in radians."""
        return self.centre - self.radius * np.stack([np.cos(inward), np.sin(inward)], axis=-1)


def draw_command(config: SceneConfig, ring: Ring, strokes: Strokes, rng: np.random.Generator) -> Command:
    """A random push from the ring, of the scene's set: continuous, or from one of the paper's 18 points."""
    if config.actions == "continuous":
        inward = rng.uniform(-np.pi, np.pi)
        aside = 0.0
        height = rng.uniform(*ring.heights)
        duration = rng.uniform(*strokes.durations)
    else:
        inward = ring.facing + rng.choice([0.0, np.pi])
        aside = ring.radius * rng.choice([-2 / 3, 0.0, 2 / 3])
        height = max(round(ring.top * rng.choice([0.1, 0.6, 0.9]), 6), ring.lowest_tip)
        duration = rng.choice(np.linspace(*strokes.durations, 3))
    x, y = ring.start(inward) + round(aside, 6) * np.array([-np.sin(ring.facing), np.cos(ring.facing)])
    heading = wrapped(inward + rng.uniform(-HEADING_SPREAD, HEADING_SPREAD))
    length = rng.uniform(*strokes.lengths) if config.start == "random" else strokes.lengths[1]
    return Command(*map(float, (x, y, height, heading, length, duration)))


def vary_commands(commands: np.ndarray, ring: Ring, strokes: Strokes, rng: np.random.Generator) -> np.ndarray:
    """For each of the commands (N, 6), one nearby among the continuous pushes of any length."""
    x, y = (ring.centre - commands[:, :2]).T
    change = _NEARBY * rng.standard_normal((len(commands), len(_NEARBY)))
    inward = np.arctan2(y, x) + change[:, 0]
    aim = np.clip(wrapped(commands[:, 3] + change[:, 1] - inward), -HEADING_SPREAD, HEADING_SPREAD)
    height = np.clip(commands[:, 2] + change[:, 2], *ring.heights)
    length = np.clip(commands[:, 4] + change[:, 3], *strokes.lengths)
    return np.column_stack([ring.start(inward), height, wrapped(inward + aim), length, commands[:, 5]])
