"""What a camera sees of a pushing scene."""

from typing import NamedTuple

import numpy as np

PARTS = ("nothing", "table", "object", "arm", "finger")
_GHOST_COLOUR = np.array([0.1, 0.35, 1.0])  # red, green and blue, as shares of a surface's brightness
_GHOST_OPACITY = 0.55


class Picture(NamedTuple):
    """Each array starts at the top left pixel."""

    colour: np.ndarray  # (height, width, 3), red, green and blue as uint8
    depth: np.ndarray  # (height, width), float32 metres along the camera's axis; infinite where it sees nothing
    labels: np.ndarray  # (height, width), uint8: the place in PARTS of what each pixel shows

    @property
    def masks(self) -> dict[str, np.ndarray]:
        """For the table, the object, the arm and the finger, the pixels (height, width) at which it is seen."""
        return {part: self.labels == PARTS.index(part) for part in PARTS[1:]}

    def copy(self) -> "Picture":
        return Picture(*(layer.copy() for layer in self))

    def with_nearer_parts_of(self, other: "Picture") -> "Picture":
        """One picture of what both show, from the same camera."""
        merged = other.copy()
        own = np.nonzero(self.depth < other.depth)
        for layer, own_layer in zip(merged, self, strict=True):
            layer[own] = own_layer[own]
        return merged

    def colour_with_ghost(self, ghost: "Picture", where: np.ndarray) -> np.ndarray:
        """Its colour (height, width, 3), with the pixels `where` (height, width) of another over it in clear blue."""
        colour = self.colour.copy()
        blue = ghost.colour[where].max(axis=-1, keepdims=True) * _GHOST_COLOUR
        colour[where] = (1 - _GHOST_OPACITY) * colour[where] + _GHOST_OPACITY * blue
        return colour
