"""What was drawn in a picture, told from what scaling and JPEG add around it. Levels are from 0 to 255."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from .task import SIDE

_FINEST = 1024  # pixels a side; a larger picture is pooled
COARSE = 128  # pixels a side; up to this size, JPEG smears colour by a centimetre or more
_CLEAN_NOISE = 2.0  # the noise floor where the background is flat
_LEAST_NOISE = 8.0  # and where it is not
_PER_GRAIN = 8  # the floor rises by this many times the median step between neighbouring pixels
_RINGING = np.array([0.12, 0.25, 0.25])  # JPEG's ripples of blue, as shares of the brightest red, green and blue near
_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
_LUMA_RINGING = 0.15  # its ripples of luma, as a share of the highest near them
_HAIRLINE = 0.7  # of a hairline's brightest pixel, counts as full
_BLOCK = 16  # pixels; how far those ripples reach
_FAINTEST_LINE = 11.0  # in luma
_LONGEST_RIPPLE = 5  # pixels, of those that are so bright
_DARK = 45  # no ripple of red or green is brighter
_BRIGHTEST_BACKGROUND = 100  # of a dark theme; what is brighter was drawn
_FAINTEST_TOOL = 60.0  # a third of the darkest colour that a tool may have
_DARKEST_WALL = 50.0  # the least blue that JPEG keeps whole
_FAINTEST_BLUE = 3.0  # by which blue outweighs red and green, beyond the reach of any ripple
_BRIDGE = 0.75  # the coverage given to a faint pixel that holds a shape together
# In rows and columns: to a pixel itself, and then round it.
_STEPS = np.array([(0, 0), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])

_image: Any = ndimage


class Ink(NamedTuple):
    """A picture of at most 1,024 pixels a side, split by hue."""

    colours: np.ndarray  # (3, side, side): red, green and blue above the background
    blue: np.ndarray  # (side, side): the level of blue, where neither red nor green outweighs it
    other: np.ndarray  # (side, side): by how much one of those does
    noise: np.ndarray  # (side, side): the noise floor, up to which a level may be an artefact
    ripple: float  # the brightest red or green amid darkness; 0 unless scaling or compression left traces

    @property
    def is_noisy(self) -> bool:
        return self.ripple > 0


def without_enlargement(picture: np.ndarray) -> np.ndarray:
    """The 64 pixels themselves, if each was only repeated. Enlarged, their soft edges would pass for darker walls."""
    image = Image.fromarray(picture)
    small = image.resize((SIDE, SIDE), Image.Resampling.NEAREST)
    is_enlarged = np.array_equal(np.array(small.resize(image.size, Image.Resampling.NEAREST)), picture)
    return np.array(small) if is_enlarged else picture


def without_background(picture: np.ndarray) -> np.ndarray:
    """Signed levels (side, side, 3) above the background, which is the darkest colour that covers 1% of the picture."""
    stride = max(len(picture) // 256, 1)
    sample = picture[::stride, ::stride].reshape(-1, 3)
    brightness = sample.max(axis=1)
    background = np.median(sample[brightness <= np.percentile(brightness, 1) + 20], axis=0)
    return picture.astype(np.int16) - np.minimum(background, _BRIGHTEST_BACKGROUND).astype(np.int16)


def ink_in(picture: np.ndarray) -> Ink:
    """From signed levels (side, side, 3)."""
    red, green, blue = np.moveaxis(picture, 2, 0)
    warm = np.maximum(red, green)
    excess = (warm.clip(0) - blue.clip(0)).clip(0)
    colours = np.array([_pooled(channel).clip(0) for channel in (red, green, blue)])
    # What is darker than the background was drawn too, as was what lacks its red or green and is hardly bluer.
    darker = np.maximum(-np.maximum(warm, blue), -np.minimum(red, green) - 4 * blue.clip(0))
    other = _pooled(np.maximum(excess, darker))
    bluish = _pooled(blue - 2 * excess).clip(0)
    # Faint red or green amid darkness shows how noisy the picture is. The ripples of blue are up to four times that.
    ripple = other[_image.maximum_filter(colours[:2].max(axis=0), 5) < _DARK].max(initial=0)
    if ripple <= 0:
        return Ink(colours, bluish, other, np.full_like(other, _CLEAN_NOISE), 0.0)
    ringing = (_RINGING[:, None, None] * colours).max(axis=0)
    grain = np.median(np.abs(np.diff(warm[::4])))  # 0 but for noise that is everywhere, as a camera's is
    noise = _LEAST_NOISE + _PER_GRAIN * grain + np.minimum(_nearby(ringing), 4 * ripple)
    return Ink(colours, bluish, other, noise, float(ripple))


def coverage_of(blue: np.ndarray, ink: Ink) -> np.ndarray:
    """The share (side, side) of each pixel that obstacles cover: over a half inside one, however dark or thin it is.

    A pixel's share is its level over that of the shape that it belongs to, so an edge lies at half the shape's level.
    """
    if not ink.is_noisy:
        return _shares(blue, ink.noise, is_noisy=False, smear=1)
    coverage = _shares(blue, ink.noise, is_noisy=True, smear=2)
    # JPEG halves the resolution of hue but not of luma, in which a thin or dark wall between bright ones still shows.
    luma = np.tensordot(_LUMA, ink.colours, axes=1)
    luma_noise = _LEAST_NOISE + np.minimum(_LUMA_RINGING * _nearby(luma), ink.ripple)
    by_luma = _shares(np.minimum(luma, blue / 2), luma_noise, is_noisy=True, smear=1)
    # Luma places an edge less well, so it adds only shapes that stand clear of those already found.
    seeds = (by_luma > 0.5) & ~_image.maximum_filter(coverage > 0.5, 3)
    seeds &= ~_beside_other_ink(ink)
    if len(blue) > COARSE:
        seeds &= 3 * _image.white_tophat(blue, 7) > blue  # here hue shows all but the thinnest
    seeds &= _image.convolve(seeds.astype(np.uint8), np.ones((3, 3), np.uint8)) > 1  # a lone pixel is a ripple
    return np.where(_image.maximum_filter(seeds, 5), np.maximum(coverage, by_luma), coverage)


def bright_ink_in(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What is drawn in bright colours of any hue, as tools are, from signed levels (side, side, 3).

    Returns:
        The colours (side, side, 3), and the share (side, side) of each pixel that they cover. A side is at most 1,024.
    """
    colours = np.dstack([_pooled(channel).clip(0) for channel in np.moveaxis(picture, 2, 0)])
    brightness = colours.max(axis=2)
    return colours, _shares(brightness, np.full_like(brightness, _FAINTEST_TOOL), is_noisy=True, smear=2)


def faint_line(blue: np.ndarray, ink: Ink, coverage: np.ndarray) -> tuple[int, int] | None:
    """The row and column of a line that is as faint as JPEG's ripples, but cannot be one of them; or None."""
    if not ink.is_noisy:
        return None
    is_explained = _image.maximum_filter(coverage > 0.5, 5) | _beside_other_ink(ink)
    luma = np.minimum(np.tensordot(_LUMA, ink.colours, axes=1), blue)
    is_ridge = _image.white_tophat(luma, 3) > _FAINTEST_LINE
    # A dark blue has next to no luma, and shows in its hue alone.
    blueness = ink.colours[2] - ink.colours[:2].max(axis=0)
    is_beyond_ripples = ~_nearby(is_explained) & (ink.noise < _LEAST_NOISE + _PER_GRAIN)
    # JPEG breaks up a wall this dark, so the pieces that were read are not the whole of it.
    pieces, _ = _image.label(coverage > 0.5, np.ones((3, 3)))
    is_dark_piece = (pieces > 0) & ~np.isin(pieces, pieces[blue > _DARKEST_WALL])
    kinds = (
        (is_ridge & ~is_explained, _LONGEST_RIPPLE),
        (is_dark_piece, _LONGEST_RIPPLE),
        ((blueness > _FAINTEST_BLUE) & is_beyond_ripples, _BLOCK),
    )
    for is_faint, longest in kinds:
        lines, _ = _image.label(is_faint, np.ones((3, 3)))
        for number, (rows, columns) in enumerate(_image.find_objects(lines), start=1):
            if max(rows.stop - rows.start, columns.stop - columns.start) > longest:
                return _image.maximum_position(blue, lines, number)
    return None


def _beside_other_ink(ink: Ink) -> np.ndarray:
    """The pixels within 2 cm of the target or the line, whose luma is theirs."""
    return _image.maximum_filter(ink.other > ink.noise, 4 * len(ink.other) // SIDE + 1)


def _shares(levels: np.ndarray, noise: np.ndarray, is_noisy: bool, smear: int) -> np.ndarray:
    """Coverage from one channel, in which even a sharp edge has a fringe of `smear` pixels."""
    least = _LEAST_NOISE if is_noisy else _CLEAN_NOISE
    climb = round(1.5 * len(levels) / SIDE) - 1 if is_noisy else 0  # an enlarged picture's fringe may be 1.5 cm wide
    levels = np.pad(levels, 1)  # so that each pixel has eight neighbours
    noise = np.pad(noise, 1, mode="edge")
    full = _peaks_uphill(levels, smear, climb)
    # Ripples rise and fall from one pixel to the next, so a broad patch may be fainter than they are.
    is_ink = (full > noise) | (_image.minimum_filter(levels, 4) > np.maximum(noise / 2, least))
    if is_noisy:
        full = _lowered_on_hairlines(full, levels, noise)
    inside = is_ink & (2 * levels > full)
    is_fringe = is_ink & ~inside
    full = np.where(is_ink, full, np.inf)
    # Otherwise a dark or thin wall would stop short of a bright one that it meets: among its ripples, or in its fringe.
    _extend_shapes(levels, full, inside, ~is_ink & (levels > least), share=0.5, steps=_BLOCK)
    _extend_shapes(levels, full, inside, is_fringe & (levels > least), share=0.6, steps=smear + climb + 1)
    shares = (levels / full.clip(1)).clip(0, 1)
    if not is_noisy or len(levels) > COARSE:  # in a coarse JPEG, smeared colour alone may span a gap
        shares[_bridges(inside, levels > noise)] = _BRIDGE
    return shares[1:-1, 1:-1]


def _lowered_on_hairlines(full: np.ndarray, levels: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """JPEG leaves a hairline bright in places and faint in others. The white top-hat transform finds it."""
    ridges = _image.white_tophat(levels, 3)
    is_hairline = (2 * ridges > levels) & (levels > noise)
    brightest = _image.maximum_filter(ridges * is_hairline, 3)
    is_hairline &= 2 * brightest > full  # the ragged fringe of a brighter shape is none
    if len(levels) <= COARSE:
        is_hairline &= 2 * levels <= full  # here a wall 2 cm thick is a ridge too, and its edges must not move
    return np.where(is_hairline, np.minimum(full, _HAIRLINE * brightest), full)


def _bridges(inside: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """The faint pixels without which ink that hangs together would fall apart, or come away from the picture's edge.

    They are what homotopic thinning leaves: it removes a pixel only if its Yokoi connectivity number is 1.
    """
    side = len(inside)
    kept = np.pad((inside | lit)[1:-1, 1:-1], 1, constant_values=True)
    faint = np.flatnonzero(lit & ~inside)
    while True:
        # No two pixels of one parity are neighbours, so they can go at once.
        parity = 2 * (faint // side % 2) + faint % side % 2
        for wanted in range(4):
            pixels = faint[parity == wanted]
            empty = ~kept.flat[_neighbours(pixels, side)[:, 1:]]
            passed_over = np.roll(empty, -1, axis=1) & np.roll(empty, -2, axis=1)
            connectivity = (empty & ~passed_over)[:, ::2].sum(axis=1)
            kept.flat[pixels[(connectivity == 1) | empty.all(axis=1)]] = False
        if kept.flat[faint].all():
            return kept & lit & ~inside
        faint = faint[kept.flat[faint]]


def _nearby(levels: np.ndarray) -> np.ndarray:
    return _image.maximum_filter(levels, 2 * _BLOCK + 1)


def _pooled(levels: np.ndarray) -> np.ndarray:
    """The highest level in each block of pixels. A mean would fade a thin wall away."""
    if len(levels) > _FINEST:
        starts = np.linspace(0, len(levels), _FINEST, endpoint=False).round().astype(int)
        levels = np.maximum.reduceat(np.maximum.reduceat(levels, starts, axis=1), starts, axis=0)
    return levels.astype(np.float32)


def _neighbours(pixels: np.ndarray, side: int) -> np.ndarray:
    """Flat indices (pixels, 9) of each pixel and of those around it."""
    return pixels[:, None] + _STEPS @ [side, 1]


def _peaks_uphill(channel: np.ndarray, smear: int, steps: int) -> np.ndarray:
    """The level that steepest ascent reaches from each pixel: for one on a blurred edge, that of the shape itself."""
    highest = _image.maximum_filter(channel, 2 * smear + 1)
    levels = highest.ravel()
    climbing = np.flatnonzero((channel > 0) & (_image.maximum_filter(highest, 3) > highest))
    around = _neighbours(climbing, len(channel))
    uphill = np.arange(channel.size)
    uphill[climbing] = around[np.arange(len(around)), levels[around].argmax(axis=1)]
    reached = climbing
    for _ in range(steps):
        reached = uphill[reached]
    levels[climbing] = levels[reached]
    return highest


def _extend_shapes(
    channel: np.ndarray, full: np.ndarray, inside: np.ndarray, through: np.ndarray, share: float, steps: int
) -> None:
    """Hysteresis, in place: a shape goes on for `steps` pixels `through` those with over a `share` of its level."""
    outside = np.flatnonzero(through)
    for _ in range(steps):
        around = _neighbours(outside, len(channel))
        lowest = np.where(inside.flat[around], full.flat[around], np.inf).min(axis=1)
        joins = channel.flat[outside] > share * lowest
        if not joins.any():
            break
        inside.flat[outside[joins]] = True
        full.flat[outside[joins]] = lowest[joins]
        outside = outside[~joins]
