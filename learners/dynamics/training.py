"""The training loop that every network shares."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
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


def kept_checkpoint(curve: Sequence[Checkpoint]) -> Checkpoint:
    return min(curve, key=lambda point: point.validation_loss)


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
    epochs = range(1, schedule.epochs + 1)
    rows_of_steps = (rows for _ in epochs for rows in np.array_split(rng.permutation(training), batches))
    losses = _steps(network, loss, examples, rows_of_steps, schedule.epochs * batches, schedule)

    @torch.no_grad()
    def mean_loss(rows: np.ndarray) -> float:
        parts = np.array_split(rows, math.ceil(len(rows) / 256))
        return sum(loss(network, *(e[part] for e in examples)).item() * len(part) for part in parts) / len(rows)

    curve = [Checkpoint(0, mean_loss(training), mean_loss(validation))]
    best = copy.deepcopy(network.state_dict())
    for epoch in epochs:
        training_loss = torch.stack(list(islice(losses, batches))).mean()
        if (schedule.epochs - epoch) % math.ceil(schedule.epochs / _MOST_CHECKS) == 0:
            curve.append(Checkpoint(epoch, training_loss.item(), mean_loss(validation)))
            if kept_checkpoint(curve) is curve[-1]:
                best = copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return curve


def practise(
    network: nn.Module, loss: Loss, examples: Sequence[Tensor], steps: int, schedule: Schedule, rng: np.random.Generator
) -> None:
    """Take a fixed number of steps, however many the examples."""
    count = len(examples[0])
    size = min(schedule.batch, count)
    order = np.concatenate([rng.permutation(count) for _ in range(math.ceil(steps * size / count))])
    for _ in _steps(network, loss, examples, order[: steps * size].reshape(steps, size), steps, schedule):
        pass


def _steps(
    network: nn.Module,
    loss: Loss,
    examples: Sequence[Tensor],
    rows_of_steps: Iterable[np.ndarray],
    steps: int,
    schedule: Schedule,
) -> Iterator[Tensor]:
    """Yield each step's loss. The learning rate rises over the first tenth, and then falls to zero."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
    for step, rows in enumerate(rows_of_steps):
        progress = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * min(progress / 0.1, (1 - progress) / 0.9)
        optimiser.zero_grad()
        batch_loss = loss(network, *(each[rows] for each in examples))
        batch_loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        yield batch_loss.detach()
