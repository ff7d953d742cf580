"""Retraining the default network's VAE and predictor on tools that were tried."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..compact import TASK_LOSS_WEIGHT, WEIGHT_DECAY, CompactTasMON
from ..network import divergence_from_prior, sample
from ..predictor import TaskView
from ..shapes import BETA

# A batch takes so many tables from each replay buffer, and so many tasks and tools from each table.
_BATCH_TABLES = 3
_BATCH_TASKS = 8
_BATCH_TOOLS = 24
_BATCH_PATCHES = 36  # from each set, for the VAE

_VAE_LEARNING_RATE = 1e-3
_GRID_LEARNING_RATE = 2e-3
_POLAR_LEARNING_RATE = 5e-3
_TRIED_TOOLS_BETA = BETA / 10  # the weight of the KL divergence of tools that the decoder need not draw


class Tables(NamedTuple):
    """In each table, every tool was tried on every task."""

    tasks: Tensor  # (tables, tasks, 64, 64, 3) bytes
    patches: Tensor  # (tables, tools, 40, 64) bytes
    reaches: Tensor  # (tables, tasks, tools)


def joined(parts: Sequence[Tables]) -> Tables:
    """The tables of all parts, in order."""
    return Tables(
        torch.cat([part.tasks for part in parts]),
        torch.cat([part.patches for part in parts]),
        torch.cat([part.reaches for part in parts]),
    )


def retrain(
    network: CompactTasMON,
    replay_buffers: Sequence[Sequence[Tables]],
    patch_sets: Sequence[Tensor],
    schedule: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Train the network in place, with a new optimiser.

    Args:
        network: the model, which is left without gradients.
        replay_buffers: for each kind of task, the tables of every round so far. The predictor learns from these.
        patch_sets: for each kind of tool, patches (tools, 40, 64) from 0 to 1. The decoder learns only these, so that
            its capacity goes to tools that are of use.
        schedule: (steps,), each step's share of the learning rates.
        random: draws the batches and the latents.
    """
    vae = network.backbone.shapes
    learning_rates = {
        vae: _VAE_LEARNING_RATE,
        network.predictor.grids: _GRID_LEARNING_RATE,
        network.predictor.polars: _POLAR_LEARNING_RATE,
    }
    groups = [{"params": module.requires_grad_().parameters()} for module in learning_rates]
    optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
    for share in schedule.tolist():
        for group, learning_rate in zip(optimiser.param_groups, learning_rates.values(), strict=True):
            group["lr"] = learning_rate * share
        tables = _draw_batch(replay_buffers, random)
        patches = torch.cat([pool[random.integers(len(pool), size=_BATCH_PATCHES)] for pool in patch_sets])
        vae_loss = sum(vae.sampled_losses(patches, random).values())
        loss = vae_loss + _predictor_loss(network, tables, random)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    network.requires_grad_(False)


def _draw_batch(replay_buffers: Sequence[Sequence[Tables]], random: np.random.Generator) -> Tables:
    parts = []
    for rounds in replay_buffers:
        for _ in range(_BATCH_TABLES):
            # Later rounds come more often: they hold what the network now gets wrong.
            tables = rounds[int(len(rounds) * random.random() ** 0.5)]
            parts.append(_random_part(tables, random))
    return joined(parts)


def _random_part(tables: Tables, random: np.random.Generator) -> Tables:
    """Some tasks and tools of one of the tables."""
    table_count, task_count, tool_count = tables.reaches.shape
    table = random.integers(table_count)
    tasks = random.permutation(task_count)[:_BATCH_TASKS]
    tools = random.permutation(tool_count)[:_BATCH_TOOLS]
    reaches = tables.reaches[table, tasks][:, tools]
    return Tables(tables.tasks[table, tasks][None], tables.patches[table, tools][None], reaches[None])


def _predictor_loss(network: CompactTasMON, tables: Tables, random: np.random.Generator) -> Tensor:
    pictures = tables.tasks.to(network.device).flatten(0, 1).permute(0, 3, 1, 2) / 255
    mirror = pictures.new_tensor(random.choice([-1, 1], len(pictures)))
    codes = network.predictor.encode(TaskView(pictures, scale=torch.ones_like(mirror), mirror=mirror))
    mean, log_variance = network.backbone.shapes.encode(tables.patches.to(network.device) / 255)
    tasks_per_table = tables.tasks.shape[1]
    latents = sample(mean, log_variance, random).repeat_interleave(tasks_per_table, dim=0)
    logits = network.score(codes, latents)
    labels = tables.reaches.to(network.device).flatten(0, 1)[..., None].expand_as(logits).float()
    task_loss = TASK_LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(logits, labels)
    return task_loss + _TRIED_TOOLS_BETA * divergence_from_prior(mean, log_variance).mean()
