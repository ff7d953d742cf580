"""The training loop that every network shares."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

Loss = Callable[..., Tensor]

_MOST_CHECKS = 50


class Schedule(NamedTuple):
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float

    def sized(self, episodes: int, epochs: int | None) -> "Schedule":
        """Past 450 episodes fewer passes do, so that training time grows more slowly than the data."""
        return self._replace(epochs=epochs or max(1, round(self.epochs * min(1, 450 / episodes) ** 0.4)))


class Checkpoint(NamedTuple):
    """A point of a learning curve. The weights of the lowest validation loss are kept."""

    epoch: int
    training_loss: float
    validation_loss: float


def descend(
    network: nn.Module,
    loss: Loss,
    examples: Sequence[Tensor],
    held_out: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[Checkpoint]:
    """Minimise `loss(network, *batch)`, and keep the weights that do best on the examples held out."""
    training, validation = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    batches = math.ceil(len(training) / schedule.batch)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)

    @torch.no_grad()
    def mean_loss(rows: np.ndarray) -> float:
        parts = np.array_split(rows, math.ceil(len(rows) / 256))
        return sum(loss(network, *(e[part] for e in examples)).item() * len(part) for part in parts) / len(rows)

    curve = [Checkpoint(0, mean_loss(training), mean_loss(validation))]
    best, lowest = copy.deepcopy(network.state_dict()), curve[0].validation_loss
    for epoch in range(1, schedule.epochs + 1):
        losses = []
        for batch, rows in enumerate(np.array_split(rng.permutation(training), batches)):
            progress = (epoch - 1 + (batch + 0.5) / batches) / schedule.epochs
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * _rise_and_fall(progress)
            optimiser.zero_grad()
            batch_loss = loss(network, *(each[rows] for each in examples))
            batch_loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            losses.append(batch_loss.detach())
        if (schedule.epochs - epoch) % math.ceil(schedule.epochs / _MOST_CHECKS) == 0:
            curve.append(Checkpoint(epoch, torch.stack(losses).mean().item(), mean_loss(validation)))
            if curve[-1].validation_loss < lowest:
                best, lowest = copy.deepcopy(network.state_dict()), curve[-1].validation_loss
    network.load_state_dict(best)
    return curve


def _rise_and_fall(progress: float) -> float:
    return min(progress / 0.1, (1 - progress) / 0.9)
