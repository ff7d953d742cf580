"""The default network's recurrent attention: each step starts at a bright, unexplained pixel and masks its tool."""

from itertools import pairwise

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import MOST_TOOLS
from .network import initialise_after_he

_WIDTHS = (12, 16, 24)
_LIT = 0.3  # a tool is at least 0.7 bright, and its neighbourhood at least half covered
_FEWEST_PIXELS = 8  # a third of the smallest tool
_EMPTY_LOGIT = -4  # the output's starting bias, since few pixels are any one tool's
_COLOUR_MIXING_PENALTY = 2  # of a seed
_LIT_BONUS = 4  # which puts lit pixels ahead of the others
_OFF_COLOUR_GAIN = 4
# Joins a pixel to its four neighbours, and to no other picture of the batch.
_IN_PLANE = np.pad(ndimage.generate_binary_structure(2, 1)[None], ((1, 1), (0, 0), (0, 0)))


class SeededAttention(nn.Module):
    """A small U-Net. A mask is the share of each pixel that the tool covers, so it keeps widths to a fraction."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(7, _WIDTHS[0], 1), nn.ReLU(inplace=True))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(narrow, wide, stride=2), _layer(wide, wide)) for narrow, wide in pairwise(_WIDTHS)
        )
        self.up = nn.ModuleList(_layer(wide + narrow, narrow) for wide, narrow in pairwise(_WIDTHS[::-1]))
        self.last = nn.Conv2d(_WIDTHS[0], 1, 1)
        initialise_after_he(self)
        nn.init.constant_(self.get_parameter("last.bias"), _EMPTY_LOGIT)

    def forward(self, pictures: Tensor, scope: Tensor, seeds: Tensor) -> Tensor:
        """The logit (batch, 64, 64) of the share of the `scope` that belongs to the tool at each seed.

        Args:
            pictures: (batch, 3, 64, 64), from 0 to 1.
            scope: (batch, 64, 64), the share of each pixel that is still unexplained.
            seeds: (batch,), a pixel's flat index in each picture.
        """
        skips = [self.first(_seen_from(pictures, scope, seeds).contiguous(memory_format=torch.channels_last))]
        for layers in self.down:
            skips.append(layers(skips[-1]))
        features = skips.pop()
        for layer in self.up:
            features = layer(torch.cat([functional.interpolate(features, scale_factor=2), skips.pop()], dim=1))
        return self.last(features)[:, 0]

    def loss(self, pictures: Tensor, explained: Tensor, remaining: Tensor) -> Tensor:
        """One step's cross-entropy, from masks (batch, 3, 64, 64) of the tools that were taken, and of the others."""
        scope = (1 - explained.sum(dim=1)).clamp(min=1e-3)
        seeds, _ = find_seeds(pictures, scope)
        tool_at_seed = at_seeds(remaining, seeds).argmax(dim=1)
        wanted = remaining[torch.arange(len(seeds)), tool_at_seed]
        logits = self(pictures, scope, seeds)
        return functional.binary_cross_entropy_with_logits(logits, (wanted / scope).clamp(max=1), weight=scope)

    @torch.no_grad()
    def attend(self, pictures: Tensor, slots: int = MOST_TOOLS) -> tuple[Tensor, Tensor]:
        """Masks (batch, slots, 64, 64) of pictures (batch, 3, 64, 64), and which slots (batch, slots) hold a tool."""
        scope = torch.ones_like(pictures[:, 0])
        masks = scope.new_zeros(len(scope), slots, *scope.shape[1:])
        for slot in range(slots):
            seeds, unfinished = find_seeds(pictures, scope)
            if unfinished.any():
                logits = self(pictures[unfinished], scope[unfinished], seeds[unfinished])
                masks[unfinished, slot] = scope[unfinished] * logits.sigmoid()
                scope = scope - masks[:, slot]
        present = masks.sum(dim=(2, 3)) >= _FEWEST_PIXELS
        return masks * present[..., None, None], present


def find_seeds(pictures: Tensor, scope: Tensor) -> tuple[Tensor, Tensor]:
    """Each picture's flat index of a bright unexplained pixel amid its own colour, and whether there is one."""
    unexplained = pictures.amax(dim=1) * scope
    around = _blurred(unexplained)
    mixing = (_hue(pictures) - _hue(_blurred(pictures))).abs().sum(dim=1)
    lit = around > _LIT
    merit = unexplained + around - _COLOUR_MIXING_PENALTY * mixing + _LIT_BONUS * lit
    return merit.flatten(1).argmax(dim=1), lit.flatten(1).any(dim=1)


def at_seeds(pictures: Tensor, seeds: Tensor) -> Tensor:
    """The values (batch, channels) of pictures (batch, channels, height, width)."""
    return pictures.flatten(2)[torch.arange(len(seeds)), :, seeds]


def _seen_from(pictures: Tensor, scope: Tensor, seeds: Tensor) -> Tensor:
    """The picture and the scope, with how each pixel's colour compares to the seed's and whether it is joined to it."""
    colour = at_seeds(pictures, seeds)[..., None, None]
    along = (pictures * colour).sum(dim=1, keepdim=True) / colour.square().sum(dim=1, keepdim=True).clamp(min=0.1)
    across = _OFF_COLOUR_GAIN * (pictures - along * colour).abs().sum(dim=1, keepdim=True)
    lit = (pictures.amax(dim=1) * scope > _LIT).cpu().numpy()
    labels = np.asarray(ndimage.label(lit, _IN_PLANE)[0])  # pyright: ignore[reportIndexIssue]
    blobs = torch.as_tensor(labels, device=pictures.device)[:, None]
    joined = blobs == at_seeds(blobs, seeds)[..., None, None]
    return torch.cat([pictures, scope[:, None], along, across.tanh(), joined], dim=1)


def _blurred(pictures: Tensor) -> Tensor:
    """The mean of each pixel's 3 × 3 neighbourhood."""
    padded = functional.pad(pictures, (1, 1, 1, 1))
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _hue(pictures: Tensor) -> Tensor:
    return pictures / (pictures.sum(dim=1, keepdim=True) + 1e-3)


def _layer(before: int, after: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1), nn.ReLU(inplace=True))
