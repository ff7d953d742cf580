"""The task that a picture shows."""

from typing import Any

import numpy as np
from scipy import ndimage

from ...core.errors import AffordlabError
from ...core.reaching import SIDE, Task, from_pixels, to_pixels
from .task_file import MOST_OBSTACLES, checked_task

_NEIGHBOURS = np.ones((3, 3), dtype=bool)
_SMALLEST_BLOB = 3  # pixels; the target has seven, and JPEG's specks fewer
_LINE_ROW = round(to_pixels(np.zeros(2))[1])

_image: Any = ndimage


def task_in(picture: np.ndarray, name: str) -> Task:
    """From bytes (64, 64, 3). Edges are found to a fraction of a pixel, and any shape becomes boxes."""
    red, green, blue = np.moveaxis(picture.astype(float), 2, 0)
    redness = (red - np.maximum(green, blue)).clip(0).sum(axis=1) / 255
    if redness.max() > SIDE / 4 and abs(redness.argmax() - _LINE_ROW) > 1:
        raise AffordlabError(
            f"{name} has its red line {redness.argmax() / SIDE:.0%} of the way down, not {_LINE_ROW / SIDE:.0%}. "
            "Draw x from -32 to 32 cm and y from -8 to 56 cm, with y up and no margin."
        )
    covered = ((blue - np.minimum(red, green)) / 255).clip(0, 1)
    # JPEG greys a disc this small, and lends the line some green, so hue cannot tell them apart.
    greenness = (green / 128).clip(0, 1) * (red < 110)
    greenness[_LINE_ROW:] = 0
    target = _target(greenness, covered, name)
    boxes = _boxes(covered)
    if len(boxes) > MOST_OBSTACLES:
        raise AffordlabError(f"{name} has over {MOST_OBSTACLES:,} patches of blue. Draw obstacles in one flat colour.")
    return checked_task(target, boxes, name)


def _target(greenness: np.ndarray, covered: np.ndarray, name: str) -> np.ndarray:
    blobs, count = _image.label(greenness > 0.4, _NEIGHBOURS)
    found = [blob for number in range(1, count + 1) if (blob := blobs == number).sum() >= _SMALLEST_BLOB]
    if len(found) != 1:
        raise AffordlabError(f"{name} has {len(found) or 'no'} targets. Draw one green disc, of colour 0, 128, 0.")
    near = _image.binary_dilation(found[0], _NEIGHBOURS)
    pixels, weights = np.argwhere(near)[:, ::-1] + 0.5, greenness[near]
    narrow, wide = np.linalg.eigvalsh(np.cov(pixels.T, aweights=weights))
    if wide > 2.5 * narrow:
        raise AffordlabError(
            f"{name} has a green patch that is not round, as two targets that touch are. Draw one disc."
        )
    centre = np.average(pixels, axis=0, weights=weights)
    on_rim = np.linalg.norm(pixels - centre, axis=1) < 2
    if covered[near][on_rim].sum() > 0.55 * (1 - weights[on_rim]).sum() + 0.3:
        raise AffordlabError(f"{name}: the target lies inside an obstacle. Move one of them.")
    return from_pixels(centre)


def _boxes(coverage: np.ndarray) -> np.ndarray:
    """Equal runs of blue in rows that follow one another make a box."""
    framed = np.pad(coverage, 1)
    inside = np.where(framed > 0.5, framed, 0)
    beside, above = (np.maximum(np.roll(inside, 1, axis), np.roll(inside, -1, axis)) for axis in (1, 0))
    # A box's corner pixel is covered by the product of its neighbours' shares, which may be under a half.
    solid = (inside > 0) | ((beside * above > 0) & (framed > 0.85 * beside * above))
    boxes, tops = [], dict[tuple[int, int], int]()
    for row in range(1, len(solid)):
        runs = [(left, right) for left, right in (np.flatnonzero(np.diff(solid[row])) + 1).reshape(-1, 2).tolist()]
        for left, right in sorted(tops.keys() - set(runs)):
            top = tops.pop((left, right))
            rows, columns = framed[top:row], framed[:, left:right].T
            front_left = left - _overhang(rows, left, left - 1), row + _overhang(columns, row - 1, row)
            back_right = right + _overhang(rows, right - 1, right), top - _overhang(columns, top, top - 1)
            boxes.append(from_pixels(np.array([front_left, back_right]) - 1).ravel())
        tops = {run: tops.get(run, row) for run in runs}
    return np.reshape(boxes, (-1, 4))


def _overhang(lines: np.ndarray, last: int, beyond: int) -> float:
    """How far, in pixels, an edge lies past the side of a box's last pixels."""
    exposed = lines[lines[:, beyond] <= 0.5]
    if beyond in (0, SIDE + 1) or not len(exposed):
        return 0.0
    return float(np.median(exposed[:, beyond] + exposed[:, last] - 1))
