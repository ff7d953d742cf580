"""The task that a picture shows. Whatever is drawn becomes the line, the target or an obstacle, or is refused."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from ..errors import AffordlabError
from .ink import COARSE, Ink, coverage_of, faint_line, ink_in, without_background, without_enlargement
from .task import LEFT, LINE, PIXEL, RIGHT, SIDE, TARGET_RADIUS, Task, from_pixels, to_pixels
from .task_file import checked_task
from .tracing import THINNEST
from .vectorising import vectorise

_NEIGHBOURS = np.ones((3, 3), dtype=bool)
_SMALLEST_BLOB = 3  # pixels of 64; the target has seven, and JPEG's specks fewer
_LEAST_GREEN = 51  # of a target's pixel, whose full green is 128
_LINE_ROW = round(to_pixels(np.zeros(2))[1])
_LINE_MIDDLE = (LINE[1] + LINE[3]) / 2
_THICKEST_LINE = 0.02  # metres
_HUE_SLACK = 0.15  # how much more green than its own the line's pixels may hold, for each unit of red
_BLUR = 0.015  # metres; how far scaling and JPEG smear the colours of a picture of 64 pixels
_RESAMPLING_RIPPLE = 0.05  # of the brightest level within three pixels, as a Lanczos filter leaves it
_WIDEST_MARGIN = 0.03  # metres; a wider one moves the line out of place
_TOUCHING = 0.002  # metres, at most, between a target and an obstacle that it was drawn over
_CURE = "Draw obstacles in blue, one green target and the red line, and nothing else."

_image: Any = ndimage


class _Disc(NamedTuple):
    centre: np.ndarray  # (2,), metres
    radius: float


def task_in(picture: np.ndarray, name: str) -> Task:
    """The task in a square picture of any size, (side, side, 3) bytes. Errors call it `name`."""
    picture = without_background(without_enlargement(picture))
    small = _reduced(picture)
    _require_line_in_place(small, name)
    ink = ink_in(picture)
    tint = _tint_of_obstacles(small)
    target = _target(_reduced(_without_obstacles(picture)), tint, ink.is_noisy, name)
    _require_no_stray_colour(ink, target, name)
    blue = _blue_off_target(ink, target, tint)
    coverage = coverage_of(blue, ink)
    _require_blue(ink, coverage > 0.5, name)
    faint_pixel = faint_line(blue, ink, coverage)
    if faint_pixel is not None:
        raise AffordlabError(
            f"{name} has a line at {_place(ink, *faint_pixel)} that is too faint to tell from the picture's noise. "
            "Draw it thicker or brighter, or save the drawing as PNG."
        )
    _require_no_margin(ink, coverage > 0.5, name)
    boxes, polygons = vectorise(_continued_under_line(coverage), name)
    _require_target_off_obstacles(target, boxes, polygons, coverage, name)
    return checked_task(Task(target.centre, boxes, polygons), name)


def _reduced(picture: np.ndarray) -> np.ndarray:
    """Mean levels (3, 64, 64), in which the target and the line are looked for."""
    channels = [Image.fromarray(channel.clip(0).astype(np.float32)) for channel in np.moveaxis(picture, 2, 0)]
    return np.array([np.array(channel.resize((SIDE, SIDE), Image.Resampling.BOX)) for channel in channels])


def _without_obstacles(picture: np.ndarray) -> np.ndarray:
    """A cyan wall holds as much green as the target. In a coarse picture the two share pixels, and it must stay."""
    if len(picture) <= COARSE:
        return picture
    is_greener = 6 * picture[..., 1] > 7 * picture[..., 2]
    return picture * is_greener[..., None]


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
    bluish = np.where(blue > 0.97 * green, blue, 0)
    inside = bluish > max(bluish.max() / 2, _LEAST_GREEN)
    return float(np.median(green[inside] / blue[inside])) if inside.any() else 0.0


def _target(small: np.ndarray, tint: float, is_noisy: bool, name: str) -> _Disc:
    """The one green disc in the mean levels (3, 64, 64). Green of any other shape is left to be refused as stray."""
    red, green, blue = small
    lit = green > _LEAST_GREEN
    lit[_LINE_ROW:] = False
    patches = _blobs(lit & (green > 1.1 * np.maximum(red, blue)))
    if not patches and is_noisy:
        # JPEG may grey a disc this small, or lend it a wall's blue.
        patches = _blobs(lit & (red < 110) & (green - tint * blue > _LEAST_GREEN))
    discs = [disc for disc in (_as_disc(patch, small, is_noisy) for patch in patches) if disc is not None]
    if patches and not discs:
        raise AffordlabError(
            f"{name} has a green patch that is not round, as two targets that touch are, or a target and a green "
            "wall. Draw one disc, and obstacles in blue."
        )
    if len(discs) != 1:
        raise AffordlabError(f"{name} has {len(discs) or 'no'} targets. Draw one green disc, of colour 0, 128, 0.")
    return discs[0]


def _as_disc(patch: np.ndarray, small: np.ndarray, is_noisy: bool) -> _Disc | None:
    """The disc with the centroid and the area of a green patch (64, 64), or None if the patch is not round."""
    _, green, blue = small
    near = _image.binary_dilation(patch, _NEIGHBOURS)
    if is_noisy:
        near[_LINE_ROW:] = False  # JPEG lends the line some green
    pixels = np.argwhere(near)[:, ::-1] + 0.5
    tint_beside = _tint_of_obstacles(small * _image.binary_dilation(near, _NEIGHBOURS))
    weights = np.where(patch, green, (green - tint_beside * blue).clip(0))[near]
    narrow, wide = np.linalg.eigvalsh(np.cov(pixels.T, aweights=weights))
    if wide > 2.5 * narrow:
        return None
    radius = PIXEL * float(np.sqrt(weights.sum() / weights.max() / np.pi))
    if abs(radius - TARGET_RADIUS) < 0.2 * TARGET_RADIUS:  # as near as blur lets it be measured
        radius = TARGET_RADIUS
    return _Disc(from_pixels(np.average(pixels, axis=0, weights=weights)), radius)


def _blobs(mask: np.ndarray) -> list[np.ndarray]:
    blobs, count = _image.label(mask, _NEIGHBOURS)
    masks = [blobs == number for number in range(1, count + 1)]
    return [blob for blob in masks if blob.sum() >= _SMALLEST_BLOB]


def _centres(side: int) -> tuple[np.ndarray, np.ndarray]:
    """The x (side,) of each column and the y (side, 1) of each row, in metres."""
    along = (np.arange(side) + 0.5) * SIDE / side
    x, y = from_pixels(np.column_stack([along, along])).T
    return x, y[:, None]


def _pixel_size(ink: Ink) -> float:
    return (RIGHT - LEFT) / len(ink.blue)


def _distances_from(target: _Disc, ink: Ink) -> np.ndarray:
    """Of each pixel (side, side) from the target's centre, in metres."""
    x, y = _centres(len(ink.blue))
    return np.hypot(x - target.centre[0], y - target.centre[1])


def _blue_off_target(ink: Ink, target: _Disc, tint: float) -> np.ndarray:
    """The blue ink (side, side), less that which JPEG has bled into the target."""
    if not ink.is_noisy:
        return ink.blue
    _, green, blue = ink.colours
    on_target = _distances_from(target, ink) < target.radius + 1.5 * _pixel_size(ink)
    bled = 2 * (green - tint * blue).clip(0) * on_target
    return (ink.blue - bled).clip(0)


def _line_pixels(ink: Ink) -> tuple[np.ndarray, float]:
    """The pixels (side, side) that may be the line's, and how much green it holds for each unit of red."""
    red, green, blue = ink.colours
    _, y = _centres(len(red))
    y = y[:, 0]
    redness = (red - np.maximum(green, blue)).clip(0)
    in_place = redness.sum(axis=1) * (np.abs(y - _LINE_MIDDLE) < _THICKEST_LINE)
    if not in_place.any():
        return np.zeros(red.shape, dtype=bool), 0.0
    reddest = in_place.argmax()
    # The rows that hang together with the reddest, so that a wall beside the line is no part of it.
    bands, _ = _image.label(redness.max(axis=1) > redness[reddest].max() / 8)
    is_in_band = bands == bands[reddest]
    middle = np.average(y, weights=in_place * is_in_band)
    beyond = np.abs(y - middle) - _THICKEST_LINE / 2 - _pixel_size(ink)
    rows = _image.binary_dilation(is_in_band) & (beyond <= 0)
    is_red = redness[reddest] > redness[reddest].max() / 2
    hue = np.median((green - blue)[reddest, is_red] / red[reddest, is_red])
    return rows[:, None] | _is_smear(ink, beyond[:, None], redness.max()), max(float(hue), 0.0)


def _target_pixels(ink: Ink, target: _Disc) -> np.ndarray:
    """The pixels (side, side) that may be the target's: the green that hangs together with its centre."""
    distances = _distances_from(target, ink)
    green = ink.colours[1]
    level = green[distances < target.radius].max()
    patches, _ = _image.label((green > level / 2) & (distances < 1.5 * target.radius))  # a square's corners too
    inner = patches[(distances < target.radius) & (patches > 0)]
    disc = np.isin(patches, inner)
    beyond = distances - target.radius - _pixel_size(ink)
    return _image.maximum_filter(disc, 5) | _is_smear(ink, beyond, level)


def _is_smear(ink: Ink, beyond: np.ndarray, level: float) -> np.ndarray:
    """Whether the ink that lies `beyond` metres outside a shape of this `level` is faint enough to be its blur."""
    return ink.is_noisy & (ink.other < level / 2 * (1 - beyond / _BLUR))


def _require_no_stray_colour(ink: Ink, target: _Disc, name: str) -> None:
    """Red is the line's alone, and green the target's."""
    red, green, blue = ink.colours
    on_line, line_hue = _line_pixels(ink)
    on_target = _target_pixels(ink, target)
    stray = np.where(on_line, np.minimum(ink.other, green - blue - (line_hue + _HUE_SLACK) * red), ink.other)
    stray = np.where(on_target, np.minimum(stray, red - 0.85 * green), stray)
    stray[on_line & on_target] = 0
    ripples = _RESAMPLING_RIPPLE * _image.maximum_filter(ink.colours.max(axis=0), 7)
    above_noise = stray - np.maximum(ink.noise, ripples)
    if (above_noise > 0).any():
        row, column = np.unravel_index(above_noise.argmax(), stray.shape)
        raise _meaningless(ink, int(row), int(column), name)


def _require_no_margin(ink: Ink, covered: np.ndarray, name: str) -> None:
    """A wall that ends just where the line does was drawn right across, and the gap beside it is a margin."""
    x, _ = _centres(len(covered))
    is_line = ink.colours[0, int((_LINE_ROW - 2) * len(x) / SIDE) :].max(axis=0) > 127
    if not is_line.any() or not covered.any():
        return
    line_ends = x[is_line][[0, -1]]
    wall_ends = x[covered.any(axis=0)][[0, -1]]
    margins = RIGHT - np.abs(line_ends) - _pixel_size(ink) / 2
    is_margin = (margins > THINNEST - _pixel_size(ink) / 2).all() and (margins < _WIDEST_MARGIN).all()
    if is_margin and (np.abs(wall_ends - line_ends) < 1.5 * _pixel_size(ink)).any():
        raise AffordlabError(
            f"{name} has a margin: its line and an obstacle both end {100 * margins.min():.1f} cm short of the edge. "
            "Draw x from -32 to 32 cm and y from -8 to 56 cm, with no margin."
        )


def _require_blue(ink: Ink, covered: np.ndarray, name: str) -> None:
    """White, grey and magenta hold blue too. A patch is judged whole, since JPEG smears the hue of a thin one."""
    patches, count = _image.label(covered, _NEIGHBOURS)
    red, green, blue = (np.bincount(patches.ravel(), channel.ravel())[1:] for channel in ink.colours)
    is_blue = (blue > 1.01 * red) & (blue > 0.97 * green) & (blue > 1.04 * np.minimum(red, green))  # cyan to violet
    if count and not is_blue.all():
        row, column = _image.maximum_position(ink.blue, patches, 1 + is_blue.argmin())
        raise _meaningless(ink, row, column, name)


def _meaningless(ink: Ink, row: int, column: int, name: str) -> AffordlabError:
    if ink.colours[:, row, column].max() < ink.other[row, column] / 2:
        return AffordlabError(f"{name} has something darker than its background at {_place(ink, row, column)}. {_CURE}")
    colour = ", ".join(f"{value:.0f}" for value in ink.colours[:, row, column])
    hint = " JPEG may grey a thin line; PNG does not." if ink.is_noisy else ""
    return AffordlabError(
        f"{name} has the colour {colour} at {_place(ink, row, column)}, which means nothing there. {_CURE}{hint}"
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
    target: _Disc, boxes: np.ndarray, polygons: list[np.ndarray], coverage: np.ndarray, name: str
) -> None:
    """A target hides what it is drawn over, so obstacles that touch it on opposite sides may well be one."""
    obstacles = shapely.union_all([*shapely.box(*boxes.T), *map(shapely.Polygon, polygons)])
    centre = shapely.Point(target.centre)
    blur = 2.5 * (RIGHT - LEFT) / len(coverage)  # it widens the hole that a target leaves in an obstacle
    touching = obstacles & centre.buffer(target.radius + min(blur, _TOUCHING))
    ring = centre.buffer(target.radius + min(blur, PIXEL)).exterior
    if touching.convex_hull.intersects(centre) or (obstacles & ring).length > 0.7 * ring.length:
        cure = "Move one of them."
        if coverage.mean() > 0.5:
            cure += " If that obstacle is meant as the background, draw nothing darker than it."
        raise AffordlabError(f"{name}: the target lies inside an obstacle, or hides part of one. {cure}")
