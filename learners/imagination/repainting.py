"""A user's toolkit in flat colours. JPEG and scaling leave fringes, which the attention takes for further tools."""

from itertools import permutations

import numpy as np
from scipy import ndimage

from ...core.reaching.task import MOST_TOOLS
from .compact import CompactTasMON

_SLOTS = 2 * MOST_TOOLS + 1
_SMALLEST_TOOL = 21  # pixels; 12 × 2 cm, less what blurring takes
_ALIKE = np.cos(np.radians(9))


def repaint(network: CompactTasMON, picture: np.ndarray) -> tuple[np.ndarray, int]:
    """Bytes (64, 64, 3), and how many tools they show. A picture with no stray patch is left as it is."""
    masks, present = network.backbone.attention.attend(network.as_input(picture[None]), _SLOTS)
    patches, found = list(masks[present].cpu().numpy()), int(present.sum())
    # Where the background is pure black, nothing has blurred the colours, and patches alike are tools alike.
    is_lossy = picture[ndimage.maximum_filter(picture.max(axis=2), 5) <= 60].any()

    def colour(patch: np.ndarray) -> np.ndarray:
        return np.median(picture[patch >= 0.8 * patch.max()], axis=0)

    def belongs(patch: np.ndarray, other: np.ndarray) -> bool:
        touches = ((ndimage.maximum_filter(patch, 3) > 0.15) & (other > 0.3)).any()
        own, others = (each / np.linalg.norm(each).clip(1) for each in (colour(patch), colour(other)))
        is_part = patch.sum() < _SMALLEST_TOOL or (is_lossy and own @ others > _ALIKE)
        return bool(touches and is_part and patch.sum() <= other.sum())

    while pair := next(
        (p for p in permutations(range(len(patches)), 2) if belongs(patches[p[0]], patches[p[1]])), None
    ):
        patches[pair[1]] = patches[pair[1]] + patches[pair[0]]
        del patches[pair[0]]
    if len(patches) == found:
        return picture, found
    painted = np.sum([patch[..., None] * colour(patch) for patch in patches], axis=0)
    return painted.round().clip(0, 255).astype(np.uint8), len(patches)


def tool_masks(network: CompactTasMON, picture: np.ndarray) -> np.ndarray:
    """The share of each pixel that each tool covers, (tools, 64, 64), in a repainted picture."""
    masks, present = network.backbone.attention.attend(network.as_input(picture[None]))
    return masks[present].cpu().numpy()
