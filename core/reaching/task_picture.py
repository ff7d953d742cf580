"""The task that a picture shows. Whatever is drawn becomes the line, the target or an obstacle, or is refused."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from ..errors import AffordlabError
from .ink import Ink, coverage_of, faint_line, ink_in, without_background
from .task import LEFT, PIXEL, RIGHT, SIDE, TARGET_RADIUS, Task, from_pixels, to_pixels
from .task_file import checked_task
from .vectorising import vectorise

_NEIGHBOURS = np.ones((3, 3), dtype=bool)
_SMALLEST_BLOB = 3  # pixels of 64; the target has seven, and JPEG's specks fewer
_LEAST_GREEN = 51  # of a target's pixel, whose full green is 128
_LINE_ROW = round(to_pixels(np.zeros(2))[1])
_BLUR = 0.02  # metres; how far scaling and JPEG smear the colours of a picture of 64 pixels
_TOUCHING = 0.002  # metres, at most, between a target and an obstacle that it was drawn over
_CURE = "Draw obstacles in blue, one green target and the red line, and nothing else."

_image: Any = ndimage


class _Disc(NamedTuple):
    centre: np.ndarray  # (2,), metres
    radius: float


def task_in(picture: np.ndarray, name: str) -> Task:
    """The task in a square picture of any size, (side, side, 3) bytes. Errors call it `name`."""
    picture = without_background(_without_enlargement(picture))
    small = np.array([_reduced(channel) for channel in np.moveaxis(picture, 2, 0)])
    _require_line_in_place(small, name)
    ink = ink_in(picture)
    tint = _tint_of_obstacles(small)
    target = _target(small, tint, ink.is_noisy, name)
    blue, stray = _unexplained(ink, target, tint)
    _require_no_stray_colour(ink, stray, name)
    coverage = coverage_of(blue, ink)
    _require_blue(ink, coverage > 0.5, name)
    if (pixel := faint_line(blue, ink, coverage)) is not None:
        raise AffordlabError(
            f"{name} has a line at {_place(ink, *pixel)} that is too faint to tell from the picture's noise. "
            "Draw it thicker or brighter, or save the drawing as PNG."
        )
    boxes, polygons = vectorise(_continued_under_line(coverage), name)
    _require_target_off_obstacles(target, boxes, polygons, len(coverage), name)
    return checked_task(Task(target.centre, boxes, polygons), name)


def _without_enlargement(picture: np.ndarray) -> np.ndarray:
    """The 64 pixels themselves, if each was only repeated. Enlarged, their soft edges would pass for darker walls."""
    image = Image.fromarray(picture)
    small = image.resize((SIDE, SIDE), Image.Resampling.NEAREST)
    is_enlarged = np.array_equal(np.array(small.resize(image.size, Image.Resampling.NEAREST)), picture)
    return np.array(small) if is_enlarged else picture


def _reduced(channel: np.ndarray) -> np.ndarray:
    """Mean levels (64, 64), in which the target and the line are looked for."""
    image = Image.fromarray(channel.clip(0).astype(np.float32))
    return np.array(image.resize((SIDE, SIDE), Image.Resampling.BOX))


def _require_line_in_place(small: np.ndarray, name: str) -> None:
    red, green, blue = small
    redness = (red - np.maximum(green, blue)).clip(0).sum(axis=1) / 255
    if redness.max() > SIDE / 4 and abs(redness.argmax() - _LINE_ROW) > 1:
        raise AffordlabError(
            f"{name} has its red line {redness.argmax() / SIDE:.0%} of the way down, not {_LINE_ROW / SIDE:.0%}. "
            "Draw x from -32 to 32 cm and y from -8 to 56 cm, with y up and no margin, and nothing else in red."
        )


def _tint_of_obstacles(small: np.ndarray) -> float:
    """How much green the obstacles hold for each unit of blue: 0 for pure blue, and nearly 1 for a pale one."""
    _, green, blue = small
    bluish = np.where(blue > green, blue, 0)
    inside = bluish > max(bluish.max() / 2, _LEAST_GREEN)
    return float(np.median(green[inside] / blue[inside])) if inside.any() else 0.0


def _target(small: np.ndarray, tint: float, is_noisy: bool, name: str) -> _Disc:
    red, green, blue = small
    lit = green > _LEAST_GREEN
    lit[_LINE_ROW:] = False
    found = _blobs(lit & (green > 1.1 * np.maximum(red, blue)))
    if not found and is_noisy:
        # JPEG may grey a disc this small, or lend it a wall's blue.
        found = _blobs(lit & (red < 110) & (green - tint * blue > _LEAST_GREEN))
    if len(found) != 1:
        raise AffordlabError(f"{name} has {len(found) or 'no'} targets. Draw one green disc, of colour 0, 128, 0.")
    near = _image.binary_dilation(found[0], _NEIGHBOURS)
    near[_LINE_ROW:] = False
    pixels = np.argwhere(near)[:, ::-1] + 0.5
    tint_beside = _tint_of_obstacles(small * _image.binary_dilation(near, _NEIGHBOURS))
    weights = np.where(found[0], green, (green - tint_beside * blue).clip(0))[near]
    narrow, wide = np.linalg.eigvalsh(np.cov(pixels.T, aweights=weights))
    if wide > 2.5 * narrow:
        raise AffordlabError(
            f"{name} has a green patch that is not round, as two targets that touch are. Draw one disc."
        )
    radius = PIXEL * float(np.sqrt(weights.sum() / weights.max() / np.pi))
    if abs(radius - TARGET_RADIUS) < 0.2 * TARGET_RADIUS:  # as near as blur lets it be measured
        radius = TARGET_RADIUS
    return _Disc(from_pixels(np.average(pixels, axis=0, weights=weights)), radius)


def _blobs(mask: np.ndarray) -> list[np.ndarray]:
    blobs, count = _image.label(mask, _NEIGHBOURS)
    return [blob for number in range(1, count + 1) if (blob := blobs == number).sum() >= _SMALLEST_BLOB]


def _centres(side: int) -> tuple[np.ndarray, np.ndarray]:
    """The x (side,) of each column and the y (side, 1) of each row, in metres."""
    along = (np.arange(side) + 0.5) * SIDE / side
    x, y = from_pixels(np.column_stack([along, along])).T
    return x, y[:, None]


def _unexplained(ink: Ink, target: _Disc, tint: float) -> tuple[np.ndarray, np.ndarray]:
    """The blue ink and the other ink, each (side, side), less what the target and the line account for."""
    red, green, blue = ink.colours
    x, y = _centres(len(red))
    at_target = np.hypot(x - target.centre[0], y - target.centre[1]) < 1.3 * target.radius + _BLUR
    stray = np.where(y < _BLUR, np.minimum(ink.other, green - 0.7 * red), ink.other)
    stray = np.where(at_target, np.minimum(stray, red - 0.85 * green), stray)
    on_target = np.hypot(x - target.centre[0], y - target.centre[1]) < target.radius + 1.5 * (x[1] - x[0])
    bled = 2 * (green - tint * blue).clip(0) * on_target
    return (ink.blue - bled).clip(0), stray


def _require_no_stray_colour(ink: Ink, stray: np.ndarray, name: str) -> None:
    if (stray > ink.noise).any():
        row, column = np.unravel_index((stray - ink.noise).argmax(), stray.shape)
        raise _meaningless(ink, int(row), int(column), name)


def _require_blue(ink: Ink, covered: np.ndarray, name: str) -> None:
    """White, grey and magenta hold blue too. A patch is judged whole, since JPEG smears the hue of a thin one."""
    patches, count = _image.label(covered, _NEIGHBOURS)
    red, green, blue = (np.bincount(patches.ravel(), channel.ravel())[1:] for channel in ink.colours)
    is_blue = (blue > 1.01 * red) & (blue > 0.97 * green) & (blue > 1.04 * np.minimum(red, green))  # cyan to violet
    if count and not is_blue.all():
        row, column = _image.maximum_position(ink.blue, patches, 1 + is_blue.argmin())
        raise _meaningless(ink, row, column, name)


def _meaningless(ink: Ink, row: int, column: int, name: str) -> AffordlabError:
    colour = ", ".join(f"{value:.0f}" for value in ink.colours[:, row, column])
    return AffordlabError(
        f"{name} has the colour {colour} at {_place(ink, row, column)}, which means nothing there. {_CURE}"
        + " JPEG may grey a thin line; PNG does not." * ink.is_noisy
    )


def _place(ink: Ink, row: int, column: int) -> str:
    x, y = _centres(len(ink.blue))
    return f"({100 * x[column]:.1f}, {100 * y[row, 0]:.1f}) cm"


def _continued_under_line(coverage: np.ndarray) -> np.ndarray:
    """The line may be drawn over an obstacle that crosses it. What is seen on both sides of it goes on beneath."""
    scale = len(coverage) / SIDE
    smear = max(2, round(scale / 2))  # pixels, over which the line's red may hide blue
    above = int(_LINE_ROW * scale) - smear
    below = int(np.ceil((_LINE_ROW + 1) * scale)) + smear - 1
    continued = coverage.copy()
    continued[above:below] = np.maximum(coverage[above:below], np.minimum(coverage[above], coverage[below]))
    return continued


def _require_target_off_obstacles(
    target: _Disc, boxes: np.ndarray, polygons: list[np.ndarray], side: int, name: str
) -> None:
    """A target hides what it is drawn over, so obstacles that touch it on opposite sides may well be one."""
    obstacles = shapely.union_all([*shapely.box(*boxes.T), *map(shapely.Polygon, polygons)])
    centre = shapely.Point(target.centre)
    touching = obstacles & centre.buffer(target.radius + min(2.5 * (RIGHT - LEFT) / side, _TOUCHING))
    # Blur widens the hole that a target leaves in an obstacle.
    ring = centre.buffer(target.radius + PIXEL).exterior
    if touching.convex_hull.intersects(centre) or (obstacles & ring).length > 0.7 * ring.length:
        raise AffordlabError(f"{name}: the target lies inside an obstacle, or hides part of one. Move one of them.")
