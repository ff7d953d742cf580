"""The default network's task encoders and predictor: an ensemble whose members see the task from its target."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import PIXEL, SIDE, TOP
from .network import LATENTS, beside, perceptron

_LINE_ROW = TOP / PIXEL
_USUAL_DEPTH, _DEPTH_UNIT = 22.0, 8.0  # pixels from the line to the target


class TaskView:
    """Task pictures as seen from their targets, which the green gives away, and `scale` times as large."""

    def __init__(self, pictures: Tensor, scale: Tensor, mirror: Tensor) -> None:
        green, centres = pictures[:, 1], torch.arange(SIDE, device=pictures.device) + 0.5
        moments = torch.stack([green.sum(dim=1) @ centres, green.sum(dim=2) @ centres], dim=1)
        self._target = moments / green.sum(dim=(1, 2)).clamp(min=1e-6)[:, None]
        self._obstacles, self._step = pictures[:, 2], torch.stack([mirror / scale, 1 / scale], dim=1)
        self.depth = ((_LINE_ROW - self._target[:, 1]) * scale)[:, None]

    def obstacles_at(self, offsets: Tensor) -> Tensor:
        """Coverage (batch, rows, columns) at offsets (rows, columns, 2) from the target, x right and y down."""
        grid = (self._target[:, None, None] + offsets * self._step[:, None, None]) * (2 / SIDE) - 1
        # An obstacle that meets the edge goes on beyond it.
        return functional.grid_sample(self._obstacles[:, None], grid, padding_mode="border", align_corners=False)[:, 0]


class GridJudge(nn.Module):
    """A convolutional task encoder and a perceptron, as in TasMON. It is the more exact on familiar tasks."""

    _SIZE, _TOWARDS_LINE, _FEATURES = 40, 14, 32
    code_size = _FEATURES + 1

    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv2d(1, 12, 4, 2, 1, bias=False), nn.ReLU(inplace=True)]
        for before, after in pairwise([12, 24, 32]):
            layers += [nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.ReLU(inplace=True)]
        flat = perceptron(32 * (self._SIZE // 8) ** 2, 96, self._FEATURES, activation=nn.SiLU)
        self.encoder = nn.Sequential(*layers, nn.Flatten(), flat)
        self.classifier = perceptron(self.code_size + LATENTS, 128, 128, 128, 1, activation=nn.SiLU)

    def encode(self, view: TaskView) -> Tensor:
        line = torch.arange(self._SIZE, device=view.depth.device) - (self._SIZE - 1) / 2
        crop = view.obstacles_at(torch.stack(torch.meshgrid(line, line + self._TOWARDS_LINE, indexing="xy"), dim=-1))
        features = self.encoder(crop[:, None].contiguous(memory_format=torch.channels_last))
        return torch.cat([features, (view.depth - _USUAL_DEPTH) / _DEPTH_UNIT], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        return self.classifier(beside(codes, latents))[..., 0]


class PolarJudge(nn.Module):
    """A judge that is slower to be fooled by new tasks, since two things hold for it whatever it learns.

    Obstacles count alike from whichever side a tool comes, because its filters turn about the target. And more
    obstacle never helps, because they only subtract. A tool scores by the best of its learned ways to be held.
    """

    _ANGLES, _RADII, _FILTERS, _WAYS = 72, 28, 48, 8
    _TURNS = 16  # to either side of straight ahead, which is 80°
    code_size = _FILTERS * 2 * (2 * _TURNS + 1) + 1

    def __init__(self) -> None:
        super().__init__()
        coarse = torch.randn(1, self._FILTERS, 6, 12) / 2
        self.filters = nn.Parameter(functional.interpolate(coarse, (self._RADII, self._ANGLES), mode="bicubic")[0])
        self.ways = perceptron(LATENTS, 128, 128, self._WAYS * (self._FILTERS + 3), activation=nn.SiLU)

    def encode(self, view: TaskView) -> Tensor:
        """Each filter's response at each turn, to the task and to its mirror image."""
        device = view.depth.device
        radii, turns = 1 + torch.arange(self._RADII, device=device), self._turns(device)
        around = view.obstacles_at(radii[:, None, None] * self._headings(torch.arange(self._ANGLES, device=device)))
        spectrum, filters = torch.fft.rfft(around), torch.fft.rfft((4 * self.filters - 7).clamp(max=3).exp())
        products = torch.einsum("bmra,fra->bfma", torch.stack([spectrum, spectrum.conj()], dim=1), filters.conj())
        return torch.cat([torch.fft.irfft(products, self._ANGLES)[..., turns].flatten(1), view.depth], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        responses, depth = codes[:, :-1].unflatten(1, (self._FILTERS, -1)), codes[:, -1, None, None, None]
        merit, extent, heeded = self.ways(latents).unflatten(2, (self._WAYS, -1)).split([1, 2, self._FILTERS], dim=3)
        blocked = (functional.softplus(3 * heeded - 2).flatten(1, 2) @ responses).unflatten(1, heeded.shape[1:3])
        headings = self._headings(self._turns(codes.device).repeat(2))
        shortfall = depth - (10 * extent + extent.new_tensor([0, 25])) @ headings.T
        return (4 * merit + 2 - blocked - functional.softplus(1.5 * shortfall)).flatten(2).logsumexp(dim=2)

    def _turns(self, device: torch.device) -> Tensor:
        return torch.arange(-self._TURNS, self._TURNS + 1, device=device)

    def _headings(self, turns: Tensor) -> Tensor:
        angles = turns * (2 * math.pi / self._ANGLES)
        return torch.stack([angles.sin(), angles.cos()], dim=1)


class Ensemble(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grids, self.polars = (nn.ModuleList([kind(), kind()]) for kind in (GridJudge, PolarJudge))

    def encode(self, view: TaskView) -> Tensor:
        return torch.cat([judge.encode(view) for judge in self._judges()], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        parts = codes.split([judge.code_size for judge in self._judges()], dim=1)
        return torch.stack([judge(part, latents) for judge, part in zip(self._judges(), parts, strict=True)], dim=2)

    def _judges(self) -> list[Any]:
        return [*self.grids, *self.polars]
