"""Retraining the default network's VAE and predictor on tools that were tried."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .compact import LAMBDA, CompactTasMON
from .network import divergence_from_prior, sample
from .predictor import TaskView
from .shapes import BETA

_TABLES, _TASKS, _TOOLS = 3, 8, 24  # in a batch, from each kind of task
_DRAWN = 36  # from each kind of tool, for the VAE
_RATES = 1e-3, 2e-3, 5e-3  # of the VAE, the grid judges and the polar judges


class Tables(NamedTuple):
    """In each table, every tool was tried on every task."""

    tasks: Tensor  # (tables, T, 64, 64, 3) bytes
    patches: Tensor  # (tables, U, 40, 64) bytes
    reaches: Tensor  # (tables, T, U)

    @staticmethod
    def draw(rounds: Sequence["Tables"], random: np.random.Generator) -> "Tables":
        """Parts of some, the later ones more often: they hold what the network now gets wrong."""
        parts = []
        for own in (rounds[int(len(rounds) * random.random() ** 0.5)] for _ in range(_TABLES)):
            table, (_, tasks, tools) = random.integers(len(own.tasks)), own.reaches.shape
            rows, columns = random.permutation(tasks)[:_TASKS], random.permutation(tools)[:_TOOLS]
            parts.append((own.tasks[table, rows], own.patches[table, columns], own.reaches[table, rows][:, columns]))
        return Tables(*map(torch.stack, zip(*parts, strict=True)))


def relearn(
    network: CompactTasMON,
    tried: Sequence[Sequence[Tables]],
    to_draw: Sequence[Tensor],
    paces: np.ndarray,
    random: np.random.Generator,
) -> None:
    """A step for each of `paces`, its share of the learning rates.

    The predictor learns from the rounds of each kind of task in `tried`. The decoder learns only the patches in
    `to_draw`, so that its room goes to tools that are of use.
    """
    shapes, predictor = network.backbone.shapes, network.predictor
    modules = shapes, predictor.grids, predictor.polars
    optimiser = torch.optim.AdamW(
        [{"params": m.requires_grad_().parameters()} for m in modules], weight_decay=0.02, fused=True
    )
    for pace in paces.tolist():
        for group, rate in zip(optimiser.param_groups, _RATES, strict=True):
            group["lr"] = rate * pace
        drawn = zip(*(Tables.draw(rounds, random) for rounds in tried), strict=True)
        patches = torch.cat([own[random.integers(len(own), size=_DRAWN)] for own in to_draw])
        mean, log_variance = shapes.encode(patches)
        losses = shapes.losses(patches, mean, log_variance, sample(mean, log_variance, random))
        total = sum(losses.values()) + _judging_loss(
            network, Tables(*(torch.cat(each).to(network.device) for each in drawn)), random
        )
        optimiser.zero_grad()
        total.backward()
        optimiser.step()
    network.requires_grad_(False)


def _judging_loss(network: CompactTasMON, tables: Tables, random: np.random.Generator) -> Tensor:
    pictures = tables.tasks.flatten(0, 1).permute(0, 3, 1, 2) / 255
    mirror = pictures.new_tensor(random.choice([-1, 1], len(pictures)))
    codes = network.predictor.encode(TaskView(pictures, mirror.abs(), mirror))
    mean, log_variance = network.backbone.shapes.encode(tables.patches / 255)
    latents = sample(mean, log_variance, random).repeat_interleave(tables.tasks.shape[1], dim=0)
    logits = network.score(codes, latents)
    labels = tables.reaches.flatten(0, 1)[..., None].expand_as(logits).float()
    error = functional.binary_cross_entropy_with_logits(logits, labels)
    return LAMBDA * error + BETA / 10 * divergence_from_prior(mean, log_variance).mean()
