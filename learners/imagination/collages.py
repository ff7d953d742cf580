"""Practice for the attention that needs no labels: patches of one colour, cut out of toolkits and pasted anew."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from ...core.reaching.task import MOST_TOOLS, SIDE

_SOURCES = 3000
_TRIES = 10
_TOUCHING = 0.8
_OFF_COLOUR = 3  # of 255; more than rounding explains


class Collages:
    def __init__(self, toolkits: np.ndarray) -> None:
        self._shapes: list[np.ndarray] = []
        self.colours: list[np.ndarray] = []
        for toolkit in toolkits[:: max(len(toolkits) // _SOURCES, 1)]:
            blobs = np.asarray(ndimage.label(toolkit.any(axis=2), np.ones((3, 3)))[0])  # pyright: ignore[reportIndexIssue]
            for number, window in enumerate(ndimage.find_objects(blobs), start=1):
                patch = toolkit[window] * (blobs[window] == number)[..., None].astype(np.float32)
                colour = patch.reshape(-1, 3)[patch.sum(axis=2).argmax()]
                coverage = patch.max(axis=2) / colour.max()
                if np.abs(coverage[..., None] * colour - patch).max() <= _OFF_COLOUR:
                    self._shapes.append(coverage)
                    self.colours.append(colour)

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A picture (64, 64, 3) in bytes, and the share (3, 64, 64) of each pixel that each patch covers."""
        masks = self.lay_out(int(random.integers(2, MOST_TOOLS + 1)), _TOUCHING, random)
        colours = np.array([self.colours[index] for index in random.integers(len(self.colours), size=MOST_TOOLS)])
        if random.random() < 0.25:  # tools of nearly one colour are the hard case
            colours[1] = 0.7 * colours[0] + 0.3 * colours[1]
        picture = np.tensordot(masks, colours, (0, 0)).round().clip(0, 255).astype(np.uint8)
        return _compressed(picture, random) if random.random() < 0.2 else picture, masks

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
        return (taken[window(corner)] + shape).max() <= 1.01

    *starts, goal = random.integers(SIDE + 1 - np.array(shape.shape), size=(_TRIES + 1, 2))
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
    Image.fromarray(picture).save(content, "JPEG", quality=int(random.integers(70, 96)))
    return np.asarray(Image.open(content))
