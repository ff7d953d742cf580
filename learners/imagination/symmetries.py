"""Changes to pictures (batch, channels, 64, 64) that change no label."""

import torch
from torch import Tensor

TURNS = 8  # four right angles, each with its mirror image


def turned(pictures: Tensor, turns: Tensor) -> Tensor:
    """Each picture under one of the square's symmetries, which `turns` (batch,) numbers from 0 to 7."""
    pixels = torch.arange(pictures[0, 0].numel(), device=pictures.device).view(pictures.shape[2:])
    symmetries = []
    for square in (pixels, pixels.T):
        symmetries += [square.rot90(quarters) for quarters in range(4)]
    sources = torch.stack(symmetries).flatten(1)[turns, None]  # the pixel that each one is copied from
    return pictures.flatten(2).gather(2, sources.expand(-1, pictures.shape[1], -1)).view(pictures.shape)


def slid(pictures: Tensor, mirrors: Tensor, shifts: Tensor) -> Tensor:
    """Tasks mirrored where `mirrors` (batch,) is true, and moved along the line by `shifts` (batch,) pixels.

    The outermost column repeats, so a wall that meets the edge still does.
    """
    last = pictures.shape[-1] - 1
    columns = (torch.arange(last + 1, device=pictures.device) - shifts[:, None]).clamp(0, last)
    columns = torch.where(mirrors[:, None], last - columns, columns)
    return pictures.gather(3, columns[:, None, None].expand_as(pictures))
