"""The training loop that every network shares."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.sources import Source
from ..devices import has_bfloat16
from ..muon import Muon
from .examples import ExampleFile, ExampleList
from .layers import tensors_for

Loss = Callable[..., Tensor]  # from the network and a batch of each of its examples' arrays, to a scalar
ReadRows = Callable[[np.ndarray], Sequence[np.ndarray]]  # from row numbers, to those rows of each array

_FULL_EPOCHS_UP_TO = 450  # episodes
_WARM_UP_SHARE = 0.1  # of the steps
_LARGEST_GRADIENT_NORM = 1.0
_MOST_VALIDATIONS = 50  # in one training
_VALIDATION_BATCH = 256
_MOST_ROWS_FOR_FIRST_LOSS = 2000
_BATCHES_SORTED_TOGETHER = 8


class TrainingData(NamedTuple):
    """What a network is to learn from."""

    source: Source
    held_out: np.ndarray  # (N,), the episodes that only validate
    epochs: int | None  # as the user asks; None leaves it to the schedule
    seed: int
    scratch: Path | None  # the folder in which the examples wait


class Rows(NamedTuple):
    """The numbers of some examples."""

    training: np.ndarray
    validation: np.ndarray  # which choose the weights
    lengths: np.ndarray | None = None  # of every example, where they differ. A batch then gets like ones.


class Schedule(NamedTuple):
    """The hyperparameters of the optimiser."""

    epochs: int
    batch: int  # examples
    learning_rate: float  # at its peak
    weight_decay: float
    epoch_decay: float = 0.4
    uses_muon: bool = False  # for the matrices that the network names; all else is AdamW's

    def for_data(self, data: TrainingData) -> "Schedule":
        """With the epochs that the user asks for or else, for N episodes, epochs × min(1, 450 / N)^epoch_decay.

        Training time then grows more slowly than the data.
        """
        share = min(1, _FULL_EPOCHS_UP_TO / len(data.source)) ** self.epoch_decay
        return self._replace(epochs=data.epochs or max(1, round(self.epochs * share)))


class LossRecord(NamedTuple):
    """A point of a learning curve. Epoch 0 is before any training."""

    epoch: int
    training_loss: float
    validation_loss: float


def best_record(curve: Sequence[LossRecord]) -> LossRecord:
    """The first point with the lowest validation loss, whose weights are the ones kept."""
    return min(curve, key=lambda point: point.validation_loss)


def train_on_episodes(
    network: nn.Module,
    loss: Loss,
    examples_of: Callable[[Episodes], list[np.ndarray]],
    data: TrainingData,
    schedule: Schedule,
) -> list[LossRecord]:
    """`train_epochs`, on the one row that `examples_of` makes of each episode."""
    with ExampleFile(data.scratch) as examples:
        for chunk in data.source.chunks():
            examples.add(examples_of(chunk))
        rows = Rows(np.flatnonzero(~data.held_out), np.flatnonzero(data.held_out))
        return train_epochs(
            network, loss, examples.read, rows, schedule.for_data(data), np.random.default_rng(data.seed)
        )


def train_epochs(
    network: nn.Module, loss: Loss, read: ReadRows, rows: Rows, schedule: Schedule, rng: np.random.Generator
) -> list[LossRecord]:
    """Train the network in place, leave it with the weights that validate best, and return the learning curve.

    Args:
        network: Its present weights compete too.
        loss: Called as `loss(network, *batch)`.
        read: Gives the batch of some rows.
        rows: Without any to validate, the training ones stand in. Without any to train on, nothing happens.
        schedule: With the epochs that are to run.
        rng: Shuffles the rows in each epoch.
    """
    if not len(rows.training):
        return []
    validation_rows = rows.validation if len(rows.validation) else rows.training
    batch_count = math.ceil(len(rows.training) / schedule.batch)
    optimiser = _Optimiser(network, loss, schedule, total_steps=schedule.epochs * batch_count)
    validation_interval = math.ceil(schedule.epochs / _MOST_VALIDATIONS)

    @torch.no_grad()
    def mean_loss(chosen: np.ndarray) -> float:
        network.eval()
        weighted_losses = []
        for part in np.array_split(_by_length(chosen, rows), math.ceil(len(chosen) / _VALIDATION_BATCH)):
            batch = tensors_for(network, *read(part))
            weighted_losses.append(loss(network, *batch).item() * len(part))
        network.train()
        return sum(weighted_losses) / len(chosen)

    curve = [LossRecord(0, mean_loss(rows.training[:_MOST_ROWS_FOR_FIRST_LOSS]), mean_loss(validation_rows))]
    best_weights = copy.deepcopy(network.state_dict())
    for epoch in range(1, schedule.epochs + 1):
        summed_loss = torch.tensor(0.0)
        for batch_rows in _batches(rows, batch_count, rng):
            summed_loss = summed_loss + optimiser.step(read(batch_rows))

        # Counted from the end, so that the last epoch is always validated.
        if (schedule.epochs - epoch) % validation_interval == 0:
            record = LossRecord(epoch, (summed_loss / batch_count).item(), mean_loss(validation_rows))
            if not all(map(math.isfinite, record)):
                raise AffordlabError(f"The training diverged in epoch {epoch}. Give a lower --learning-rate.")
            curve.append(record)
            if best_record(curve) is record:
                best_weights = copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return curve


def _batches(rows: Rows, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch's. Where examples differ in length, a few batches at a time share theirs out by length."""
    batches = np.array_split(rng.permutation(rows.training), count)
    if rows.lengths is None:
        return batches
    alike = []
    for first in range(0, count, _BATCHES_SORTED_TOGETHER):
        together = batches[first : first + _BATCHES_SORTED_TOGETHER]
        alike += np.array_split(_by_length(np.concatenate(together), rows), len(together))
    return [alike[number] for number in rng.permutation(count)]


def _by_length(chosen: np.ndarray, rows: Rows) -> np.ndarray:
    return chosen if rows.lengths is None else chosen[rows.lengths[chosen].argsort(kind="stable")]


def practise(
    network: nn.Module, loss: Loss, examples: ExampleList, steps: int, schedule: Schedule, rng: np.random.Generator
) -> None:
    """Train the network in place for a fixed number of steps, however many the examples, with no validation.

    Args:
        network: It keeps the weights of the last step.
        loss: Called as `loss(network, *batch)`.
        examples: Without any, nothing happens.
        steps: Of the optimiser.
        schedule: Its epochs are ignored.
        rng: Shuffles the rows in each pass over them.
    """
    count = len(examples)
    if not count or not steps:
        return
    batch_size = min(schedule.batch, count)
    passes = math.ceil(steps * batch_size / count)
    order = np.concatenate([rng.permutation(count) for _ in range(passes)])
    optimiser = _Optimiser(network, loss, schedule, total_steps=steps)
    for rows in order[: steps * batch_size].reshape(steps, batch_size):
        optimiser.step(examples.read(rows))


class _Optimiser:
    """With clipped gradients. The learning rate rises linearly from zero, and then falls linearly to zero."""

    def __init__(self, network: nn.Module, loss: Loss, schedule: Schedule, total_steps: int) -> None:
        self._network = network
        self._weights = list(network.parameters())
        self._loss = loss
        self._peak_learning_rate = schedule.learning_rate
        self._total_steps = total_steps
        self._steps_taken = 0
        if not schedule.uses_muon:
            self._optimisers = [torch.optim.AdamW(self._weights, weight_decay=schedule.weight_decay, fused=True)]
            return
        named: Any = network
        matrices = named.inner_matrices()
        others = [weights for weights in self._weights if not any(weights is matrix for matrix in matrices)]
        self._optimisers = [
            Muon([{"params": matrices}], schedule.weight_decay, in_bfloat16=has_bfloat16()),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, batch: Sequence[np.ndarray]) -> Tensor:
        """Update the weights, and return the batch's loss from before."""
        progress = (self._steps_taken + 0.5) / self._total_steps
        share_of_peak = min(progress / _WARM_UP_SHARE, (1 - progress) / (1 - _WARM_UP_SHARE))
        for weights in self._weights:
            weights.grad = None
        loss = self._loss(self._network, *tensors_for(self._network, *batch))
        loss.backward()
        nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT_NORM, foreach=True)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._peak_learning_rate * share_of_peak
            optimiser.step()
        self._steps_taken += 1
        return loss.detach()
