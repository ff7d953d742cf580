"""A user's toolkit in flat colours. JPEG and scaling leave fringes, which the attention takes for further tools."""

from itertools import permutations

import numpy as np
from scipy import ndimage

from ...core.reaching.task import MOST_TOOLS
from .compact import CompactTasMON

_SLOTS = 2 * MOST_TOOLS + 1
_SMALLEST_TOOL = 21  # pixels; 12 × 2 cm, less what blurring takes
_ALIKE = np.cos(np.radians(9))  # the least cosine similarity of two colours of one tool
_DARK = 60  # no ripple on the background is brighter


def repaint(network: CompactTasMON, picture: np.ndarray) -> tuple[np.ndarray, int]:
    """Bytes (64, 64, 3), and how many tools they show. A picture with no stray patch is left as it is."""
    patches = _patches(network, picture)
    masks = _merged(patches, picture)
    if len(masks) == len(patches):
        return picture, len(masks)
    painted = np.sum([mask[..., None] * _colour(mask, picture) for mask in masks], axis=0)
    return painted.round().clip(0, 255).astype(np.uint8), len(masks)


def tool_masks(network: CompactTasMON, picture: np.ndarray) -> list[np.ndarray]:
    """For each tool in the bytes (64, 64, 3), the share (64, 64) of each pixel that it covers, fringes and all."""
    return _merged(_patches(network, picture), picture)


def _patches(network: CompactTasMON, picture: np.ndarray) -> list[np.ndarray]:
    masks, present = network.backbone.attention.attend(network.as_input(picture[None]), _SLOTS)
    return list(masks[present].cpu().numpy())


def _merged(patches: list[np.ndarray], picture: np.ndarray) -> list[np.ndarray]:
    """The patches, with each that is only a part of a tool added to the rest of that tool."""
    for part, whole in permutations(range(len(patches)), 2):
        if _is_part_of(patches[part], patches[whole], picture):
            fewer = patches.copy()
            fewer[whole] = patches[whole] + patches[part]
            del fewer[part]
            return _merged(fewer, picture)
    return patches


def _is_part_of(patch: np.ndarray, other: np.ndarray, picture: np.ndarray) -> bool:
    touches = ((ndimage.maximum_filter(patch, 3) > 0.15) & (other > 0.3)).any()
    if not touches or patch.sum() > other.sum():
        return False
    if patch.sum() < _SMALLEST_TOOL:
        return True
    # Where the background is pure black, nothing has blurred the colours, and patches alike are tools alike.
    is_lossy = picture[ndimage.maximum_filter(picture.max(axis=2), 5) <= _DARK].any()
    similarity = _normalised(_colour(patch, picture)) @ _normalised(_colour(other, picture))
    return bool(is_lossy and similarity > _ALIKE)


def _colour(patch: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return np.median(picture[patch >= 0.8 * patch.max()], axis=0)


def _normalised(colour: np.ndarray) -> np.ndarray:
    return colour / np.linalg.norm(colour).clip(1)
