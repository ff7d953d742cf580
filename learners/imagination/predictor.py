"""The default network's task encoders and predictor: an ensemble whose members see the task from its target.

Lengths are in pixels, which are centimetres.
"""

import math
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import PIXEL, SIDE, TOP
from .network import LATENTS, beside, perceptron

_LINE_ROW = TOP / PIXEL
_TARGET_CHANNEL = 1  # green
_OBSTACLE_CHANNEL = 2  # blue


class TaskView:
    """Task pictures as seen from their targets.

    Args:
        pictures: (batch, 3, 64, 64), from 0 to 1.
        scale: (batch,), how many times as large each task is to look.
        mirror: (batch,), -1 to swap left and right, or else 1.
    """

    def __init__(self, pictures: Tensor, scale: Tensor, mirror: Tensor) -> None:
        green = pictures[:, _TARGET_CHANNEL]
        pixel_centres = torch.arange(SIDE, device=pictures.device) + 0.5
        moments = torch.stack([green.sum(dim=1) @ pixel_centres, green.sum(dim=2) @ pixel_centres], dim=1)
        self._target = moments / green.sum(dim=(1, 2)).clamp(min=1e-6)[:, None]
        self._obstacles = pictures[:, _OBSTACLE_CHANNEL]
        self._step = torch.stack([mirror / scale, 1 / scale], dim=1)
        self.depth = ((_LINE_ROW - self._target[:, 1]) * scale)[:, None]  # (batch, 1), from the line to the target

    def obstacles_at(self, offsets: Tensor) -> Tensor:
        """Coverage (batch, rows, columns) at offsets (rows, columns, 2) from the target, x right and y down."""
        pixels = self._target[:, None, None] + offsets * self._step[:, None, None]
        grid = pixels * (2 / SIDE) - 1
        # An obstacle that meets the edge goes on beyond it.
        return functional.grid_sample(self._obstacles[:, None], grid, padding_mode="border", align_corners=False)[:, 0]


class GridMember(nn.Module):
    """A convolutional task encoder and a perceptron, as in TasMON. It is the more exact on familiar tasks."""

    _CROP = 40  # the side of the square that it sees
    _CROP_SHIFT = 14  # from the target towards the line
    _FEATURES = 32
    _USUAL_DEPTH = 22.0
    _DEPTH_UNIT = 8.0
    code_size = _FEATURES + 1

    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv2d(1, 12, kernel_size=4, stride=2, padding=1, bias=False), nn.ReLU(inplace=True)]
        for inputs, outputs in pairwise([12, 24, 32]):
            layers.append(nn.Conv2d(inputs, outputs, kernel_size=3, stride=2, padding=1, bias=False))
            layers.append(nn.ReLU(inplace=True))
        head = perceptron(32 * (self._CROP // 8) ** 2, 96, self._FEATURES, activation=nn.SiLU)
        self.encoder = nn.Sequential(*layers, nn.Flatten(), head)
        self.classifier = perceptron(self.code_size + LATENTS, 128, 128, 128, 1, activation=nn.SiLU)

    def encode(self, view: TaskView) -> Tensor:
        """Codes (batch, code_size): features of the obstacles about the target, and its standardised depth."""
        across = torch.arange(self._CROP, device=view.depth.device) - (self._CROP - 1) / 2
        offsets = torch.stack(torch.meshgrid(across, across + self._CROP_SHIFT, indexing="xy"), dim=-1)
        crop = view.obstacles_at(offsets)
        features = self.encoder(crop[:, None].contiguous(memory_format=torch.channels_last))
        return torch.cat([features, (view.depth - self._USUAL_DEPTH) / self._DEPTH_UNIT], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        """Logits (batch, tools), from codes (batch, code_size) and latents (batch, tools, 16)."""
        return self.classifier(beside(codes, latents))[..., 0]


class PolarMember(nn.Module):
    """A member that is slower to be fooled by new tasks, since two things hold for it whatever it learns.

    Obstacles count alike from whichever side a tool comes, because its filters turn about the target. And more
    obstacle never helps, because they only subtract. A tool scores by the best of its learned ways to be held:

        logit = logsumexp over ways and turns of (merit - obstruction - softplus(depth - reach))
    """

    _ANGLES = 72
    _RADII = 28
    _FILTERS = 48
    _WAYS = 8
    _TURNS = 16  # to either side of straight ahead, which is 80°
    code_size = _FILTERS * 2 * (2 * _TURNS + 1) + 1

    # Gains and offsets that bring parameters and outputs of about unit size into their useful ranges.
    _LOG_FILTER_GAIN = 4
    _LOG_FILTER_OFFSET = -7
    _LARGEST_LOG_FILTER = 3
    _MIXING_GAIN = 3
    _MIXING_OFFSET = -2
    _MERIT_GAIN = 4
    _MERIT_OFFSET = 2
    _EXTENT_GAIN = 10
    _USUAL_EXTENT = (0, 25)  # from the tip to the handle, across and along
    _SHORTFALL_GAIN = 1.5

    def __init__(self) -> None:
        super().__init__()
        coarse = torch.randn(1, self._FILTERS, 6, 12) / 2  # so that the filters start smooth
        self.filters = nn.Parameter(functional.interpolate(coarse, (self._RADII, self._ANGLES), mode="bicubic")[0])
        self.ways = perceptron(LATENTS, 128, 128, self._WAYS * (self._FILTERS + 3), activation=nn.SiLU)

    def encode(self, view: TaskView) -> Tensor:
        """Codes (batch, code_size): each filter's response at each turn, mirrored and not, and the depth."""
        device = view.depth.device
        radii = 1 + torch.arange(self._RADII, device=device)
        headings = self._headings(torch.arange(self._ANGLES, device=device))
        obstacles = view.obstacles_at(radii[:, None, None] * headings)  # (batch, radii, angles)
        log_filters = self._LOG_FILTER_GAIN * self.filters + self._LOG_FILTER_OFFSET
        filter_spectra = torch.fft.rfft(log_filters.clamp(max=self._LARGEST_LOG_FILTER).exp())
        # A circular correlation is a product of spectra, and a mirror image has the conjugate spectrum.
        spectrum = torch.fft.rfft(obstacles)
        both_spectra = torch.stack([spectrum, spectrum.conj()], dim=1)
        products = torch.einsum("bmra,fra->bfma", both_spectra, filter_spectra.conj())
        responses = torch.fft.irfft(products, self._ANGLES)[..., self._turns(device)]
        return torch.cat([responses.flatten(1), view.depth], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        """Logits (batch, tools), from codes (batch, code_size) and latents (batch, tools, 16)."""
        responses = codes[:, :-1].unflatten(1, (self._FILTERS, -1))  # (batch, filters, turns)
        depth = codes[:, -1, None, None, None]
        ways = self.ways(latents).unflatten(2, (self._WAYS, -1))
        merit, extent, mixing = ways.split([1, 2, self._FILTERS], dim=3)  # each (batch, tools, ways, ...)

        filter_weights = functional.softplus(self._MIXING_GAIN * mixing + self._MIXING_OFFSET)
        obstruction = (filter_weights.flatten(1, 2) @ responses).unflatten(1, mixing.shape[1:3])
        headings = self._headings(self._turns(codes.device).repeat(2))
        reach = (self._EXTENT_GAIN * extent + extent.new_tensor(self._USUAL_EXTENT)) @ headings.T
        shortfall = functional.softplus(self._SHORTFALL_GAIN * (depth - reach))
        logits = self._MERIT_GAIN * merit + self._MERIT_OFFSET - obstruction - shortfall
        return logits.flatten(2).logsumexp(dim=2)

    def _turns(self, device: torch.device) -> Tensor:
        return torch.arange(-self._TURNS, self._TURNS + 1, device=device)

    def _headings(self, turns: Tensor) -> Tensor:
        """Unit vectors (turns, 2). A turn of zero points from the target straight at the line."""
        angles = turns * (2 * math.pi / self._ANGLES)
        return torch.stack([angles.sin(), angles.cos()], dim=1)


class Ensemble(nn.Module):
    """Two members of each kind. A task's code is theirs, end to end."""

    def __init__(self) -> None:
        super().__init__()
        self.grids = nn.ModuleList([GridMember(), GridMember()])
        self.polars = nn.ModuleList([PolarMember(), PolarMember()])

    def encode(self, view: TaskView) -> Tensor:
        """The tasks' codes (batch, code)."""
        return torch.cat([member.encode(view) for member in self._members()], dim=1)

    def forward(self, codes: Tensor, latents: Tensor) -> Tensor:
        """Logits (batch, tools, members), from codes (batch, code) and latents (batch, tools, 16)."""
        members = self._members()
        member_codes = codes.split([member.code_size for member in members], dim=1)
        logits = [member(code, latents) for member, code in zip(members, member_codes, strict=True)]
        return torch.stack(logits, dim=2)

    def _members(self) -> list[GridMember | PolarMember]:
        return cast(list[GridMember | PolarMember], [*self.grids, *self.polars])
