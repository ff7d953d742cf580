"""Training data for the attention that needs no labels: patches of one colour, cut out of toolkits and pasted anew."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from ...core.reaching.task import MOST_TOOLS, SIDE

_SOURCE_TOOLKITS = 3000  # roughly
_COLOUR_TOLERANCE = 3  # of 255; more than rounding explains
_PLACES_TRIED = 10  # for each patch
_FULL_COVERAGE = 1.01  # of a pixel, with room for rounding
_TOUCHING_PROBABILITY = 0.8
_SIMILAR_COLOURS_PROBABILITY = 0.25
_JPEG_PROBABILITY = 0.2
_JPEG_QUALITIES = (70, 96)


class Collage(NamedTuple):
    """A picture of patches, and their true masks."""

    picture: np.ndarray  # (64, 64, 3) bytes
    masks: np.ndarray  # (3, 64, 64): the share of each pixel that each patch covers


class Collages:
    """Draws collages from the one-coloured blobs in toolkits (count, 64, 64, 3) of bytes."""

    def __init__(self, toolkits: np.ndarray) -> None:
        self._shapes: list[np.ndarray] = []
        self.colours: list[np.ndarray] = []
        stride = max(len(toolkits) // _SOURCE_TOOLKITS, 1)
        for toolkit in toolkits[::stride]:
            blobs = np.asarray(ndimage.label(toolkit.any(axis=2), np.ones((3, 3)))[0])  # pyright: ignore[reportIndexIssue]
            for number, window in enumerate(ndimage.find_objects(blobs), start=1):
                patch = toolkit[window] * (blobs[window] == number)[..., None].astype(np.float32)
                colour = patch.reshape(-1, 3)[patch.sum(axis=2).argmax()]
                coverage = patch.max(axis=2) / colour.max()
                if np.abs(coverage[..., None] * colour - patch).max() <= _COLOUR_TOLERANCE:
                    self._shapes.append(coverage)
                    self.colours.append(colour)

    def draw(self, random: np.random.Generator) -> Collage:
        """Two or three patches, which mostly touch."""
        masks = self.lay_out(int(random.integers(2, MOST_TOOLS + 1)), _TOUCHING_PROBABILITY, random)
        colours = np.array([self.colours[index] for index in random.integers(len(self.colours), size=MOST_TOOLS)])
        if random.random() < _SIMILAR_COLOURS_PROBABILITY:  # the hard case
            colours[1] = 0.7 * colours[0] + 0.3 * colours[1]
        picture = np.tensordot(masks, colours, (0, 0)).round().clip(0, 255).astype(np.uint8)
        if random.random() < _JPEG_PROBABILITY:
            picture = _compressed(picture, random)
        return Collage(picture, masks)

    def lay_out(self, patches: int, touching: float, random: np.random.Generator) -> np.ndarray:
        """The coverage (3, 64, 64) of so many patches. Each slides up to another with the probability `touching`."""
        masks = np.zeros((MOST_TOOLS, SIDE, SIDE), dtype=np.float32)
        for slot in range(patches):
            shape = np.rot90(self._shapes[random.integers(len(self._shapes))], int(random.integers(4)))
            _paste(shape, masks[slot], masks.sum(axis=0), touching, random)
        return masks


def _paste(
    shape: np.ndarray, mask: np.ndarray, taken: np.ndarray, touching: float, random: np.random.Generator
) -> None:
    """Put the shape in a free place, and perhaps slide it on until it touches another."""

    def window(corner: np.ndarray) -> tuple[slice, slice]:
        return slice(corner[0], corner[0] + shape.shape[0]), slice(corner[1], corner[1] + shape.shape[1])

    def is_free(corner: np.ndarray) -> bool:
        return (taken[window(corner)] + shape).max() <= _FULL_COVERAGE

    *starts, goal = random.integers(SIDE + 1 - np.array(shape.shape), size=(_PLACES_TRIED + 1, 2))
    corner = next(filter(is_free, starts), None)
    if corner is None:
        return
    if taken.any() and random.random() < touching:
        goal = next((start for start in starts if not is_free(start)), goal)
        while (corner != goal).any() and is_free(corner + np.sign(goal - corner)):
            corner = corner + np.sign(goal - corner)
    mask[window(corner)] = shape


def _compressed(picture: np.ndarray, random: np.random.Generator) -> np.ndarray:
    content = io.BytesIO()
    Image.fromarray(picture).save(content, "JPEG", quality=int(random.integers(*_JPEG_QUALITIES)))
    return np.asarray(Image.open(content))
