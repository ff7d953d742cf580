"""Scenarios A to H. Each draws in centimetres, with the target on x = 0."""

import numpy as np

from .task import BEYOND, Task

_FAR = 100 * BEYOND

Box = tuple[float, float, float, float]
Layout = tuple[float, list[Box]]  # the target's y, and the obstacles


def draw_task(scenario: str, random: np.random.Generator) -> Task:
    depth, boxes = _LAYOUTS[scenario](random)
    obstacles = np.reshape(boxes, (-1, 4)).astype(float)
    if random.random() < 0.5:
        obstacles[:, [0, 2]] = -obstacles[:, [2, 0]]
    x = random.uniform(-14, 14)
    return Task(np.array([x, depth]) / 100, (obstacles + np.array([x, 0, x, 0])) / 100)


def _wall(front: float, back: float, centre: float, gap: float) -> list[Box]:
    return [(-_FAR, front, centre - gap / 2, back), (centre + gap / 2, front, _FAR, back)]


def _open_table(random: np.random.Generator) -> Layout:
    return random.uniform(20, 38), []


def _block(random: np.random.Generator) -> Layout:
    front, thickness, half, aside, behind = random.uniform([4, 3, 4, -0.3, 2], [18, 8, 14, 0.3, 6])
    return front + thickness + behind, [((aside - 1) * half, front, (aside + 1) * half, front + thickness)]


def _gap_in_line(random: np.random.Generator) -> Layout:
    front, thickness, gap, behind = random.uniform([4, 3, 2.6, 3], [16, 8, 5.5, 12])
    return front + thickness + behind, _wall(front, front + thickness, 0, gap)


def _gap_aside(random: np.random.Generator) -> Layout:
    front, thickness, gap, aside, behind = random.uniform([4, 3, 3.5, 4, 2], [14, 7, 7, 11, 6])
    return front + thickness + behind, _wall(front, front + thickness, aside, gap)


def _half_wall(random: np.random.Generator) -> Layout:
    front, thickness, inset, behind = random.uniform([4, 3, 5, 2], [18, 8, 13, 5])
    return front + thickness + behind, [(-inset, front, _FAR, front + thickness)]


def _two_walls(random: np.random.Generator) -> Layout:
    front, thickness, apart, near_gap, far_gap, aside, behind = random.uniform(
        [3, 2, 4, 5, 5, 2, 2], [8, 4, 8, 8, 8, 6, 6]
    )
    far = front + thickness + apart
    walls = _wall(front, front + thickness, aside, near_gap) + _wall(far, far + thickness, 0, far_gap)
    return far + thickness + behind, walls


def _side_slot(random: np.random.Generator) -> Layout:
    front, corridor, length, slot, inset = random.uniform([3, 4, 6, 4, 3], [8, 7, 14, 7, 8])
    near, far = front + length, front + length + slot
    return near + slot / 2, [
        (-_FAR, front, inset, near),
        (-_FAR, far, inset, far + 4),
        (inset + corridor, front, _FAR, far + 4),
    ]


def _cup(random: np.random.Generator) -> Layout:
    front, half, above_floor, below_rim = random.uniform([4, 2.5, 2, 6], [12, 3.5, 4, 8])
    depth = front + 2 + above_floor
    rim = depth + below_rim
    outside = half + 2
    return depth, [(-outside, front, outside, front + 2), (-outside, front, -half, rim), (half, front, outside, rim)]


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
