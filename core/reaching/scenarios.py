"""Scenarios A to H. Each draws in centimetres, with the target on x = 0.

`front` is the y at which the first obstacle begins, and `behind` how far the target lies beyond the last.
"""

import numpy as np

from .task import BEYOND, Task

_FAR = 100 * BEYOND
_MOST_SHIFT = 14  # of a whole layout, in x

Box = tuple[float, float, float, float]
Layout = tuple[float, list[Box]]  # the target's y, and the obstacles


def draw_task(scenario: str, random: np.random.Generator) -> Task:
    """A random task of the scenario, in metres. Half are mirrored."""
    depth, boxes = _LAYOUTS[scenario](random)
    obstacles = np.reshape(boxes, (-1, 4)).astype(float)
    if random.random() < 0.5:
        obstacles[:, [0, 2]] = -obstacles[:, [2, 0]]
    x = random.uniform(-_MOST_SHIFT, _MOST_SHIFT)
    return Task(np.array([x, depth]) / 100, (obstacles + np.array([x, 0, x, 0])) / 100)


def _wall(front: float, back: float, centre: float, gap: float) -> list[Box]:
    return [(-_FAR, front, centre - gap / 2, back), (centre + gap / 2, front, _FAR, back)]


def _open_table(random: np.random.Generator) -> Layout:
    """A: no obstacle."""
    return random.uniform(20, 38), []


def _block(random: np.random.Generator) -> Layout:
    """B: a block before the target. `aside` is a share of its half width."""
    front = random.uniform(4, 18)
    thickness = random.uniform(3, 8)
    half_width = random.uniform(4, 14)
    aside = random.uniform(-0.3, 0.3)
    behind = random.uniform(2, 6)
    return front + thickness + behind, [((aside - 1) * half_width, front, (aside + 1) * half_width, front + thickness)]


def _gap_in_line(random: np.random.Generator) -> Layout:
    """C: a wall, its gap in line with the target."""
    front = random.uniform(4, 16)
    thickness = random.uniform(3, 8)
    gap = random.uniform(2.6, 5.5)
    behind = random.uniform(3, 12)
    return front + thickness + behind, _wall(front, front + thickness, 0, gap)


def _gap_aside(random: np.random.Generator) -> Layout:
    """D: a wall, its gap to one side."""
    front = random.uniform(4, 14)
    thickness = random.uniform(3, 7)
    gap = random.uniform(3.5, 7)
    aside = random.uniform(4, 11)
    behind = random.uniform(2, 6)
    return front + thickness + behind, _wall(front, front + thickness, aside, gap)


def _half_wall(random: np.random.Generator) -> Layout:
    """E: a wall that is open on one side."""
    front = random.uniform(4, 18)
    thickness = random.uniform(3, 8)
    inset = random.uniform(5, 13)
    behind = random.uniform(2, 5)
    return front + thickness + behind, [(-inset, front, _FAR, front + thickness)]


def _two_walls(random: np.random.Generator) -> Layout:
    """F: two walls, their gaps out of line."""
    front = random.uniform(3, 8)
    thickness = random.uniform(2, 4)
    apart = random.uniform(4, 8)
    near_gap = random.uniform(5, 8)
    far_gap = random.uniform(5, 8)
    aside = random.uniform(2, 6)
    behind = random.uniform(2, 6)
    far = front + thickness + apart
    walls = _wall(front, front + thickness, aside, near_gap) + _wall(far, far + thickness, 0, far_gap)
    return far + thickness + behind, walls


def _side_slot(random: np.random.Generator) -> Layout:
    """G: a corridor, with the target in a slot to one side."""
    front = random.uniform(3, 8)
    corridor = random.uniform(4, 7)
    length = random.uniform(6, 14)
    slot = random.uniform(4, 7)
    inset = random.uniform(3, 8)
    near = front + length
    far = near + slot
    return near + slot / 2, [
        (-_FAR, front, inset, near),
        (-_FAR, far, inset, far + 4),
        (inset + corridor, front, _FAR, far + 4),
    ]


def _cup(random: np.random.Generator) -> Layout:
    """H: a cup that opens away from the line, with walls 2 cm thick."""
    front = random.uniform(4, 12)
    half_width = random.uniform(2.5, 3.5)
    above_floor = random.uniform(2, 4)
    below_rim = random.uniform(6, 8)
    depth = front + 2 + above_floor
    rim = depth + below_rim
    outside = half_width + 2
    return depth, [
        (-outside, front, outside, front + 2),
        (-outside, front, -half_width, rim),
        (half_width, front, outside, rim),
    ]


_LAYOUTS = {
    "A": _open_table,
    "B": _block,
    "C": _gap_in_line,
    "D": _gap_aside,
    "E": _half_wall,
    "F": _two_walls,
    "G": _side_slot,
    "H": _cup,
}
