"""The training loop that every network shares."""

import copy
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...datasets.sources import Source
from .examples import ExampleFile
from .layers import tensors_for

Loss = Callable[..., Tensor]  # from the network and a batch of each of its examples' arrays, to a scalar
ReadRows = Callable[[np.ndarray], Sequence[np.ndarray]]  # from row numbers, to those rows of each array

_FULL_EPOCHS_UP_TO = 450  # episodes
_EPOCH_DECAY_EXPONENT = 0.4
_WARM_UP_SHARE = 0.1  # of the steps
_LARGEST_GRADIENT_NORM = 1.0
_MOST_VALIDATIONS = 50  # in one training
_VALIDATION_BATCH = 256


class TrainingData(NamedTuple):
    """What a network is to learn from."""

    source: Source
    held_out: np.ndarray  # (N,), the episodes that only validate
    epochs: int | None  # as the user asks; None leaves it to the schedule
    seed: int
    scratch: Path | None  # the folder in which the examples wait


class Schedule(NamedTuple):
    """The hyperparameters of AdamW."""

    epochs: int
    batch: int  # examples
    learning_rate: float  # at its peak
    weight_decay: float

    def for_data(self, data: TrainingData) -> "Schedule":
        """With the epochs that the user asks for or else, for N episodes, epochs × min(1, 450 / N)^0.4.

        Training time then grows more slowly than the data.
        """
        share = min(1, _FULL_EPOCHS_UP_TO / len(data.source)) ** _EPOCH_DECAY_EXPONENT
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
        return train_epochs(
            network,
            loss,
            examples.read,
            training_rows=np.flatnonzero(~data.held_out),
            validation_rows=np.flatnonzero(data.held_out),
            schedule=schedule.for_data(data),
            rng=np.random.default_rng(data.seed),
        )


def train_epochs(
    network: nn.Module,
    loss: Loss,
    read: ReadRows,
    training_rows: np.ndarray,
    validation_rows: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
) -> list[LossRecord]:
    """Train the network in place, leave it with the weights that validate best, and return the learning curve.

    Args:
        network: Its present weights compete too.
        loss: Called as `loss(network, *batch)`.
        read: Gives the batch of some rows.
        training_rows: (N,), the row numbers to train on.
        validation_rows: (V,), the row numbers that choose the weights.
        schedule: With the epochs that are to run.
        rng: Shuffles the rows in each epoch.
    """
    batches = math.ceil(len(training_rows) / schedule.batch)
    optimiser = _Optimiser(network, loss, schedule, total_steps=schedule.epochs * batches)
    validation_interval = math.ceil(schedule.epochs / _MOST_VALIDATIONS)

    @torch.no_grad()
    def mean_loss(rows: np.ndarray) -> float:
        weighted_losses = []
        for part in np.array_split(rows, math.ceil(len(rows) / _VALIDATION_BATCH)):
            batch = tensors_for(network, *read(part))
            weighted_losses.append(loss(network, *batch).item() * len(part))
        return sum(weighted_losses) / len(rows)

    curve = [LossRecord(0, mean_loss(training_rows), mean_loss(validation_rows))]
    best_weights = copy.deepcopy(network.state_dict())
    for epoch in range(1, schedule.epochs + 1):
        summed_loss = torch.tensor(0.0)
        for rows in np.array_split(rng.permutation(training_rows), batches):
            summed_loss = summed_loss + optimiser.step(read(rows))

        # Counted from the end, so that the last epoch is always validated.
        if (schedule.epochs - epoch) % validation_interval == 0:
            record = LossRecord(epoch, (summed_loss / batches).item(), mean_loss(validation_rows))
            curve.append(record)
            if best_record(curve) is record:
                best_weights = copy.deepcopy(network.state_dict())
    network.load_state_dict(best_weights)
    return curve


def practise(
    network: nn.Module,
    loss: Loss,
    examples: Sequence[np.ndarray],
    steps: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Train the network in place for a fixed number of steps, however many the examples, with no validation.

    Args:
        network: It keeps the weights of the last step.
        loss: Called as `loss(network, *batch)`.
        examples: The loss's arguments, each (N, ...).
        steps: Of the optimiser.
        schedule: Its epochs are ignored.
        rng: Shuffles the rows in each pass over them.
    """
    count = len(examples[0])
    batch_size = min(schedule.batch, count)
    passes = math.ceil(steps * batch_size / count)
    order = np.concatenate([rng.permutation(count) for _ in range(passes)])
    optimiser = _Optimiser(network, loss, schedule, total_steps=steps)
    for rows in order[: steps * batch_size].reshape(steps, batch_size):
        optimiser.step([array[rows] for array in examples])


class _Optimiser:
    """AdamW with clipped gradients. The learning rate rises linearly from zero, and then falls linearly to zero."""

    def __init__(self, network: nn.Module, loss: Loss, schedule: Schedule, total_steps: int) -> None:
        self._network = network
        self._loss = loss
        self._peak_learning_rate = schedule.learning_rate
        self._total_steps = total_steps
        self._steps_taken = 0
        self._adam = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay, fused=True)

    def step(self, batch: Sequence[np.ndarray]) -> Tensor:
        """Update the weights, and return the batch's loss from before."""
        progress = (self._steps_taken + 0.5) / self._total_steps
        share_of_peak = min(progress / _WARM_UP_SHARE, (1 - progress) / (1 - _WARM_UP_SHARE))
        self._adam.param_groups[0]["lr"] = self._peak_learning_rate * share_of_peak

        self._adam.zero_grad()
        loss = self._loss(self._network, *tensors_for(self._network, *batch))
        loss.backward()
        nn.utils.clip_grad_norm_(self._network.parameters(), _LARGEST_GRADIENT_NORM, foreach=True)
        self._adam.step()
        self._steps_taken += 1
        return loss.detach()
