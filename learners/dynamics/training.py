"""The training loop that every network shares."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...datasets.sources import Source
from .examples import ExampleFile
from .layers import tensors_for

Loss = Callable[..., Tensor]
Read = Callable[[np.ndarray], Sequence[np.ndarray]]  # some rows of each of a loss's arguments

_MOST_CHECKS = 50


class Schedule(NamedTuple):
    epochs: int
    batch: int
    learning_rate: float
    weight_decay: float

    def sized(self, episodes: int, epochs: int | None) -> "Schedule":
        """Past 450 episodes fewer passes do, so that training time grows more slowly than the data."""
        return self._replace(epochs=epochs or max(1, round(self.epochs * min(1, 450 / episodes) ** 0.4)))


class LossRecord(NamedTuple):
    """A point of a learning curve. The weights of the lowest validation loss are kept."""

    epoch: int
    training_loss: float
    validation_loss: float


def best_record(curve: Sequence[LossRecord]) -> LossRecord:
    return min(curve, key=lambda point: point.validation_loss)


class TrainingData(NamedTuple):
    """What a network is to learn from."""

    source: Source
    held_out: np.ndarray  # which of its episodes only choose the checkpoint
    epochs: int | None
    seed: int
    scratch: Path | None  # where the examples wait


def learn(
    network: nn.Module,
    loss: Loss,
    examples_of: Callable[[Episodes], list[np.ndarray]],
    lesson: TrainingData,
    schedule: Schedule,
) -> list[LossRecord]:
    """Descend on one example for each episode."""
    with ExampleFile(lesson.scratch) as examples:
        for chunk in lesson.source.chunks():
            examples.add(examples_of(chunk))
        rows = np.flatnonzero(~lesson.held_out), np.flatnonzero(lesson.held_out)
        sized = schedule.sized(len(lesson.source), lesson.epochs)
        return train_epochs(network, loss, examples.read, *rows, sized, np.random.default_rng(lesson.seed))


def train_epochs(
    network: nn.Module,
    loss: Loss,
    read: Read,
    training: np.ndarray,
    validation: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[LossRecord]:
    """Minimise `loss(network, *batch)`, and keep the weights that do best on the validation rows."""
    batches = math.ceil(len(training) / schedule.batch)
    epochs = range(1, schedule.epochs + 1)
    rows_of_steps = (rows for _ in epochs for rows in np.array_split(rng.permutation(training), batches))
    losses = _steps(network, loss, read, rows_of_steps, schedule.epochs * batches, schedule)

    @torch.no_grad()
    def mean_loss(rows: np.ndarray) -> float:
        parts = np.array_split(rows, math.ceil(len(rows) / 256))
        return sum(loss(network, *tensors_for(network, *read(part))).item() * len(part) for part in parts) / len(rows)

    curve = [LossRecord(0, mean_loss(training), mean_loss(validation))]
    best = copy.deepcopy(network.state_dict())
    for epoch in epochs:
        training_loss = sum(islice(losses, batches), torch.tensor(0.0)) / batches
        if (schedule.epochs - epoch) % math.ceil(schedule.epochs / _MOST_CHECKS) == 0:
            curve.append(LossRecord(epoch, training_loss.item(), mean_loss(validation)))
            if best_record(curve) is curve[-1]:
                best = copy.deepcopy(network.state_dict())
    network.load_state_dict(best)
    return curve


def practise(
    network: nn.Module,
    loss: Loss,
    examples: Sequence[np.ndarray],
    steps: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Take a fixed number of steps, however many the examples."""
    count = len(examples[0])
    size = min(schedule.batch, count)
    order = np.concatenate([rng.permutation(count) for _ in range(math.ceil(steps * size / count))])
    rows_of_steps = order[: steps * size].reshape(steps, size)
    for _ in _steps(network, loss, lambda rows: [each[rows] for each in examples], rows_of_steps, steps, schedule):
        pass


def _steps(
    network: nn.Module,
    loss: Loss,
    read: Read,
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
        batch_loss = loss(network, *tensors_for(network, *read(rows)))
        batch_loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimiser.step()
        yield batch_loss.detach()
