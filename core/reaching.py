"""A reaching task, and how its pictures map to the table. Lengths are in metres."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

SCENARIOS = tuple("ABCDEFGH")
FAMILIAR = SCENARIOS[:4]  # the only ones in training and validation
SPLITS = ("train", "validation", "test")
MOST_TOOLS = 3

SIDE = 64  # pixels
PIXEL = 0.01
LEFT, BOTTOM, RIGHT, TOP = VIEW = (-0.32, -0.08, 0.32, 0.56)
BEYOND = 2.0  # how far a wall runs on where it leaves the picture

TARGET_RADIUS = 0.015
LINE = (-BEYOND, -0.01, BEYOND, 0.0)
LINE_COLOUR, TARGET_COLOUR, OBSTACLE_COLOUR = (255, 0, 0), (0, 128, 0), (0, 0, 255)


@dataclass(frozen=True, eq=False)
class Task:
    """Reach `target` (x, y) from y ≤ 0, clear of `obstacles` (boxes, 4), each x0, y0, x1, y1."""

    target: np.ndarray
    obstacles: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", np.array(self.target, dtype=float))
        object.__setattr__(self, "obstacles", np.array(self.obstacles, dtype=float).reshape(-1, 4))


class Placement(NamedTuple):
    """A tool's pose: mirror its x if `mirrored`, turn it by `angle` about its origin, then move it by `x`, `y`."""

    mirrored: bool
    angle: float
    x: float
    y: float

    def apply(self, outline: np.ndarray) -> np.ndarray:
        cosine, sine = np.cos(self.angle), np.sin(self.angle)
        flipped = np.asarray(outline) * [-1 if self.mirrored else 1, 1]
        return flipped @ np.array([[cosine, sine], [-sine, cosine]]) + [self.x, self.y]


def to_pixels(points: np.ndarray) -> np.ndarray:
    """Points (..., 2) of the table, in pixels from a picture's top left corner."""
    return (np.asarray(points) - [LEFT, TOP]) / [PIXEL, -PIXEL]


def from_pixels(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(pixels) * [PIXEL, -PIXEL] + [LEFT, TOP]


def box_outline(box: np.ndarray | tuple[float, ...]) -> np.ndarray:
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]])


def longest_chord(outline: np.ndarray) -> float:
    return float(np.linalg.norm(outline[:, None] - outline, axis=-1).max())
