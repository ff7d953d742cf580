"""The part of the network that draws futures about its rollout.

From the rollout's hidden states it proposes a few *deviations*, each a whole path of twists. A second network turns
Gaussian noise into their weights. That one is not linear, so the futures may fall into separate kinds, as where a
push may flip the object or let it fall back. Both learn by the energy score, which is least for the true distribution.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..motion import MOTION

NOISE = 6  # Gaussian numbers that make a future
_DEVIATIONS = 8
_WIDTH = 64
_SMOOTHING = 1e-4  # of a squared distance in units of `motion_scale`; it gives the distance a gradient at zero
_LOG_SIZE_LIMIT = 5


class Deviations(NamedTuple):
    """The K ways in which the futures of B pushes may leave their rollouts."""

    growth: Tensor  # (B, T, K, 6), of each in each step
    context: Tensor  # (B, _WIDTH + 1), which shapes the distribution of their weights


class FuturesHead(nn.Module):
    """Twists are in each step's view and in units of the network's `motion_scale`."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.of_step = nn.Linear(inputs + MOTION, _WIDTH)
        self.of_push = nn.Sequential(
            nn.Linear(2 * _WIDTH + MOTION, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, 2 * _WIDTH + 1)
        )
        self.deviations = nn.Linear(_WIDTH, _DEVIATIONS * (MOTION + 1))
        self.of_noise = nn.Linear(NOISE, _WIDTH, bias=False)
        self.weights = nn.Sequential(nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _DEVIATIONS))

    def forward(self, hidden: Tensor, twists: Tensor, sizes: Tensor) -> Deviations:
        """
        Args:
            hidden: (B, T, inputs), the rollout's last hidden layer.
            twists: (B, T, 6), the rollout's steps.
            sizes: (B, T, 1), each step's progress, from 0 to 1.
        """
        by_step = self.of_step(torch.cat([hidden, twists.to(hidden.dtype)], dim=2))
        active = nn.functional.silu(by_step) * sizes
        summary = [active.sum(dim=1) / 8, active.amax(dim=1).relu(), (twists * sizes).sum(dim=1) / 4]
        for_steps, context = self.of_push(torch.cat(summary, dim=1)).split([_WIDTH, _WIDTH + 1], dim=1)

        # A deviation is partly the rollout's own twist, since a future may do less of the same, or more.
        proposed = self.deviations(nn.functional.silu(by_step + for_steps[:, None]))
        proposed = proposed.unflatten(2, (_DEVIATIONS, MOTION + 1))
        growth = (proposed[..., :MOTION] + proposed[..., MOTION:] * twists[:, :, None]) * sizes[..., None]
        return Deviations(growth, context)

    def mixtures(self, deviations: Deviations, noise: Tensor) -> Tensor:
        """The weights (B, S, K) of the deviations in S futures, from Gaussian `noise` (B or 1, S, NOISE)."""
        for_noise, log_size = deviations.context[:, None].split(_WIDTH, dim=2)
        size = log_size.clamp(-_LOG_SIZE_LIMIT, _LOG_SIZE_LIMIT).exp()
        return size * self.weights(for_noise + 2 * self.of_noise(noise))


def energy_score(futures: Tensor, truth: Tensor) -> Tensor:
    """(B,): E|X − y| − ½ E|X − X′|, from S ≥ 2 independent `futures` X (B, S, D) and the `truth` y (B, D)."""
    from_truth = ((futures - truth[:, None]).square().sum(dim=2) + _SMOOTHING).sqrt()
    products = futures @ futures.mT
    squares = products.diagonal(dim1=1, dim2=2)
    apart = ((squares[:, :, None] + squares[:, None] - 2 * products).clamp(min=0) + _SMOOTHING).sqrt()
    samples = futures.shape[1]
    return from_truth.mean(dim=1) - apart.sum(dim=(1, 2)) / (2 * samples * (samples - 1))
