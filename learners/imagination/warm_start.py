"""A start for MONet's attention that needs no labels: it learns to take collages apart."""

from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from ...core.reaching.task import MOST_TOOLS
from ...core.seeds import make_rng
from .collages import Collages
from .monet import MONet
from .symmetries import TURNS, turned

BATCH = 64
_LAYOUTS = 12_000  # each is seen in many turns and colours, and with patches left out
_TOUCHING_PROBABILITY = 0.1
_PATCH_SHARES = (0.1, 0.3, 0.6)  # of collages with one, two and three patches


class WarmStart:
    """Batches of collages from toolkits (count, 64, 64, 3) in bytes, in the form of a `Replayable`."""

    def __init__(self, monet: MONet, toolkits: np.ndarray, device: torch.device) -> None:
        collages = Collages(toolkits)
        random = make_rng(0, "layouts")
        layouts = []
        for _ in range(min(_LAYOUTS, len(toolkits))):
            masks = collages.lay_out(MOST_TOOLS, _TOUCHING_PROBABILITY, random)
            layouts.append((255 * masks).round().astype(np.uint8))
        self._monet = monet
        self._layouts = torch.tensor(np.array(layouts), device=device)
        self._colours = np.array(collages.colours, dtype=np.float32) / 255
        orders = torch.tensor(list(permutations(range(MOST_TOOLS))))
        self._assignments = torch.eye(MOST_TOOLS, device=device)[orders]  # (order, slot, patch)

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        """For each collage: its layout, its symmetry, which patches (3,) it keeps, and their colours (3, 3)."""
        rows = random.integers(len(self._layouts), size=BATCH)
        turns = random.integers(TURNS, size=BATCH)
        kept = np.arange(MOST_TOOLS) <= random.choice(MOST_TOOLS, (BATCH, 1), p=_PATCH_SHARES)
        colours = self._colours[random.integers(len(self._colours), size=(BATCH, MOST_TOOLS))]
        return rows, turns, kept, colours

    def losses(self, rows: Tensor, turns: Tensor, kept: Tensor, colours: Tensor) -> dict[str, Tensor]:
        """The masks' cross-entropy with the patches, summed over a collage, in whichever order suits the attention."""
        patches = turned(self._layouts[rows], turns) * kept[..., None, None] / 255
        pictures = (patches[:, :, None] * colours[..., None, None]).sum(dim=1).clamp(max=1)
        log_masks = self._monet.attend(pictures)
        background = -((1 - patches.sum(dim=1)).clamp(min=0) * log_masks[:, 0]).sum(dim=(1, 2))
        costs = -(log_masks[:, 1:, None] * patches[:, None]).sum(dim=(3, 4))  # (batch, slot, patch)
        by_order = (costs[:, None] * self._assignments).sum(dim=(2, 3))
        return {"mask": (background + by_order.amin(dim=1)).mean()}
