"""The training loop that every network shares. Networks of one shape train together, as a stack."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...core.errors import DivergenceError
from ...datasets.sources import Source
from .checkpoints import Checkpoint, Label, Status
from .context import TrainingContext, read_context
from .examples import Examples, read_batch
from .optimiser import Loss, Optimiser
from .schedule import Schedule
from .stack import Stack

_MOST_VALIDATIONS = 50  # in one training
_VALIDATION_ROWS = 512  # at a time, over the whole stack
_MOST_ROWS_FOR_FIRST_LOSS = 2000
_BATCHES_SORTED_TOGETHER = 8
_CLEARLY = 1.15  # the ratio of two validation losses
_BLOWN_UP = 10
_BRIEF_MOMENTUM = 0.85  # for the few steps of `practise`


class TrainingData(NamedTuple):
    """What a model is to learn from."""

    source: Source
    held_out: np.ndarray  # (N,), the episodes that only validate
    seed: int
    scratch: Path | None  # the folder in which the examples wait


class Trainee(NamedTuple):
    """A network, with all that it trains on."""

    network: nn.Module
    loss: Loss
    schedule: Schedule
    seed: Sequence[int]
    examples: Examples
    held_out: np.ndarray  # for each example, whether it only validates
    lengths: np.ndarray | None = None  # of each example, where they differ. A batch then gets like ones.
    context: TrainingContext | None = None  # for a network that reads other pushes of an example's object

    @property
    def training_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.held_out)

    @property
    def validation_rows(self) -> np.ndarray:
        """Without any, the training ones stand in."""
        return np.flatnonzero(self.held_out) if self.held_out.any() else self.training_rows

    def by_length(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.lengths is None else rows[self.lengths[rows].argsort(kind="stable")]


class LossRecord(NamedTuple):
    """A point of a learning curve. Epoch 0 is before any training."""

    epoch: int
    training_loss: float
    validation_loss: float


def best_record(curve: Sequence[LossRecord]) -> LossRecord:
    """The point of a finished training whose weights are kept: the last, unless another validates clearly better.

    A few validation episodes rank close points by chance, and the last has had the smallest steps.
    """
    lowest = _lowest(curve)
    to_beat = min(_CLEARLY * lowest.validation_loss, curve[0].validation_loss)
    return curve[-1] if curve[-1].validation_loss < to_beat else lowest


def _lowest(curve: Sequence[LossRecord]) -> LossRecord:
    return min(curve, key=lambda point: point.validation_loss)


def has_blown_up(curve: Sequence[LossRecord]) -> bool:
    """Whether the loss ended far above where it began, though it is still a number."""
    return curve[-1].training_loss > _BLOWN_UP * curve[0].training_loss


def one_for_each_episode(examples_of: Callable[[Episodes], list[np.ndarray]], data: TrainingData) -> Examples:
    examples = Examples(may_spill=True, folder=data.scratch)
    for chunk in data.source.chunks():
        examples.add(examples_of(chunk))
    return examples


def train_together(trainees: Mapping[Label, Trainee], checkpoints: Path | None) -> dict[Label, list[LossRecord]]:
    """Train the networks in place, leave each with the weights of its `best_record`, and return their learning curves.

    The weights that they come with compete too. One with nothing to train on stays as it is, and has no curve.

    Args:
        trainees: Those that are alike in their shapes, loss and schedule make one stack.
        checkpoints: The folder from which a training resumes, and in which it can be watched.
    """
    stacks: dict[object, list[Label]] = {}
    for label, trainee in trainees.items():
        if len(trainee.training_rows):
            shapes = tuple(weights.shape for weights in trainee.network.parameters())
            stacks.setdefault((trainee.loss, trainee.schedule, shapes), []).append(label)
    trainings = [_StackTraining([trainees[label] for label in own], own, checkpoints) for own in stacks.values()]
    curves = {}
    for labels, training in zip(stacks.values(), trainings, strict=True):
        curves |= dict(zip(labels, training.run(), strict=True))
    return curves


class _StackTraining:
    """All take the same steps, so one with fewer examples than the others sees a few of its own twice in an epoch.

    Whatever is random follows from the step's number, so a resumed training ends as one that was left alone.
    """

    def __init__(self, trainees: list[Trainee], labels: list[Label], checkpoints: Path | None) -> None:
        first = trainees[0]
        self._trainees = trainees
        self._examples = [trainee.examples for trainee in trainees]
        self._epochs = first.schedule.epochs
        self._most_rows = max(len(trainee.training_rows) for trainee in trainees)
        self._batch_count = math.ceil(self._most_rows / first.schedule.batch_size)
        self._stack = Stack([trainee.network for trainee in trainees])
        self._status = Status(
            labels=labels, steps_taken=0, steps=self._epochs * self._batch_count, curves=[[] for _ in labels]
        )
        self._optimiser = Optimiser(self._stack, first.loss, first.schedule, self._status["steps"])
        self._weights = self._stack.network.state_dict()
        self._best = {name: tensor.clone() for name, tensor in self._weights.items()}
        self._summed_loss = torch.zeros(len(trainees), device=next(iter(self._weights.values())).device)
        self._checkpoint = Checkpoint(checkpoints, labels)
        if saved := self._checkpoint.load():
            self._restore(*saved)
        self._checkpoint.report(self._status)

    def run(self) -> list[list[LossRecord]]:
        status = self._status
        checkpoint = self._checkpoint
        if not status["steps_taken"]:
            first_rows = [trainee.training_rows[:_MOST_ROWS_FOR_FIRST_LOSS] for trainee in self._trainees]
            self._validate(0, self._mean_losses(first_rows))

        batches = None
        for step in range(status["steps_taken"], status["steps"]):
            epoch, number = divmod(step, self._batch_count)
            if batches is None or number == 0:
                batches = np.stack([self._batches(trainee, epoch) for trainee in self._trainees], axis=1)
            rng = np.random.default_rng([*self._trainees[0].seed, epoch, 1 + number])
            self._summed_loss += self._optimiser.step(step, self._read(batches[number], rng), rng)
            if number == self._batch_count - 1:
                self._end_epoch(epoch + 1)
            status["steps_taken"] = step + 1
            if status["steps_taken"] == status["steps"]:
                checkpoint.save(_prefixed("best", self._best), status)
            elif checkpoint.is_due:
                checkpoint.save(self._state(), status)
            checkpoint.report(status)
        self._stack.write_back(self._best)
        return status["curves"]

    def _read(self, rows: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        """The arrays of the examples `rows` (G, B), and then those of any context."""
        contexts = [trainee.context for trainee in self._trainees if trainee.context is not None]
        return read_batch(self._examples, rows) + (read_context(contexts, rows, rng) if contexts else [])

    def _batches(self, trainee: Trainee, epoch: int) -> np.ndarray:
        """(batches, B). Where examples differ in length, a few batches at a time share theirs out by length."""
        size = math.ceil(self._most_rows / self._batch_count)
        rows = np.random.default_rng([*trainee.seed, epoch]).permutation(trainee.training_rows)
        rows = np.resize(rows, self._batch_count * size)
        together = _BATCHES_SORTED_TOGETHER * size
        rows = np.concatenate(
            [trainee.by_length(part) for part in np.split(rows, range(together, len(rows), together))]
        )
        # In one order for the whole stack, so that its short batches meet.
        order = np.random.default_rng([*self._trainees[0].seed, epoch, 0]).permutation(self._batch_count)
        return rows.reshape(-1, size)[order]

    def _end_epoch(self, epoch: int) -> None:
        training_losses = (self._summed_loss / self._batch_count).tolist()
        self._summed_loss.zero_()
        _require_finite(training_losses, epoch)
        # Counted from the end, so that the last epoch is always validated.
        if (self._epochs - epoch) % math.ceil(self._epochs / _MOST_VALIDATIONS) == 0:
            self._validate(epoch, training_losses)

    def _validate(self, epoch: int, training_losses: list[float]) -> None:
        validation_losses = self._mean_losses([trainee.validation_rows for trainee in self._trainees])
        _require_finite(validation_losses, epoch)
        for number, curve in enumerate(self._status["curves"]):
            curve.append(LossRecord(epoch, training_losses[number], validation_losses[number]))
            kept = best_record(curve) if epoch == self._epochs else _lowest(curve)
            if kept is curve[-1]:
                for name, tensor in self._weights.items():
                    self._best[name][number] = tensor[number]

    @torch.no_grad()
    def _mean_losses(self, rows: list[np.ndarray]) -> list[float]:
        """Of each network on its own `rows`."""
        longest = max(map(len, rows))
        table = np.array(
            [np.resize(own.by_length(each), longest) for own, each in zip(self._trainees, rows, strict=True)]
        )
        self._stack.network.eval()
        parts = []
        for part in np.array_split(table, min(math.ceil(table.size / _VALIDATION_ROWS), longest), axis=1):
            # Always the same draws, so that validations can be compared.
            rng = np.random.default_rng(0)
            parts.append(self._optimiser.losses(self._read(part, rng), rng))
        self._stack.network.train()
        return [losses[: len(own)].mean().item() for losses, own in zip(torch.cat(parts, dim=1), rows, strict=True)]

    def _state(self) -> dict[str, Tensor]:
        tensors = _prefixed("weights", self._weights) | _prefixed("best", self._best)
        return tensors | _prefixed("optimiser", self._optimiser.state()) | {"loss/summed": self._summed_loss}

    def _restore(self, tensors: dict[str, Tensor], status: dict) -> None:
        self._status["steps_taken"] = status["steps_taken"]
        self._status["curves"] = [[LossRecord(*point) for point in curve] for curve in status["curves"]]
        in_place = _prefixed("weights", self._weights) | _prefixed("best", self._best)
        for name, tensor in (in_place | {"loss/summed": self._summed_loss}).items():
            tensor.copy_(tensors.pop(name, tensor))  # a finished one holds only the best
        self._optimiser.restore({name.removeprefix("optimiser/"): tensor for name, tensor in tensors.items()})


def _prefixed(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def _require_finite(losses: list[float], epoch: int) -> None:
    if not all(map(math.isfinite, losses)):
        raise DivergenceError(f"The training diverged in epoch {epoch}. Give a lower --learning-rate.")


def practise(
    networks: Sequence[nn.Module],
    loss: Loss,
    examples: Examples,
    steps: int,
    schedule: Schedule,
    rng: np.random.Generator,
) -> None:
    """Train networks in place for a fixed number of steps, however many the examples, with no validation.

    Args:
        networks: Of one shape. They keep the weights of the last step.
        loss: Of each example.
        examples: Without any, nothing happens.
        steps: Of the optimiser.
        schedule: Its epochs are ignored.
        rng: Shuffles each network's rows in each pass over them.
    """
    count = len(examples)
    if not count or not steps:
        return
    size = min(schedule.batch_size, count)
    passes = math.ceil(steps * size / count)
    orders = rng.permuted(np.tile(np.arange(count), (len(networks), passes, 1)), axis=2).reshape(len(networks), -1)
    stack = Stack(networks)
    optimiser = Optimiser(stack, loss, schedule, total_steps=steps, momentum=_BRIEF_MOMENTUM)
    for step in range(steps):
        losses = optimiser.step(step, read_batch([examples] * len(networks), orders[:, step * size :][:, :size]), rng)
        if step == steps - 1:
            _require_finite(losses.tolist(), passes)
    stack.write_back(stack.network.state_dict())
