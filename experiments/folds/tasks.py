"""What a worker does: train a few folds as one stack, and score each."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...analysis.scoring import FoldEvaluation
from ...core.errors import DivergenceError
from ...core.predictor import Predictor
from ...datasets.sources import sample
from ...learners.config import Device
from ...learners.dynamics.catalogue import require_suitable
from ...learners.dynamics.checkpoints import Label
from ...learners.dynamics.config import LearnerConfig
from ...learners.dynamics.model import Fitting, Model, fit_together
from ...learners.dynamics.transfer import warm_start
from .splitting import Folds

_TO_TRY_A_START = 200  # episodes
_MOST_STACKED = 5  # folds on a CPU, whose cache holds no more
_MOST_EPISODES_TO_STACK = 2000  # on a CPU; larger batches leave nothing to gain


class Setting(NamedTuple):
    """What is cross-validated."""

    learner: LearnerConfig | Predictor
    train_size: int | None
    name: str | None = None  # among those of a sweep

    @staticmethod
    def of(learner: LearnerConfig | Predictor, name: str | None = None) -> "Setting":
        return Setting(learner, learner.train_size if isinstance(learner, LearnerConfig) else None, name)

    def stacks(self, folds: Folds, device: Device) -> list[list[int]]:
        """The folds that train together. Workers have no say, since rounding depends on it."""
        count = max(math.ceil(folds.total / _MOST_STACKED), 2)
        if (self.train_size or folds.fewest_for_training) > _MOST_EPISODES_TO_STACK:
            count = folds.total
        if device == "cuda":
            count = 1
        if not isinstance(self.learner, LearnerConfig):
            count = folds.total
        return [stack.tolist() for stack in np.array_split(np.arange(folds.total), count)]


def require_trainable(settings: Sequence[Setting], folds: Folds, start: Model | None) -> None:
    """Refuse, before anything is written, what the data or the starting model cannot serve."""
    for setting in settings:
        folds.require_enough_for(setting.train_size)
    learners = [setting.learner for setting in settings]
    require_suitable(folds.source, learners)
    if start is not None:
        some = sample(folds.source, _TO_TRY_A_START)
        for learner in learners:
            warm_start(start, some, learner, 0)


class FoldResult(NamedTuple):
    evaluation: FoldEvaluation
    model: Model | None
    predictions: Path | bytes | None  # a Parquet file


class Task(NamedTuple):
    setting: Setting
    seed: int
    stack: list[int]
    folders: list[Path]  # where each of those folds is to be kept
    keeps_models: bool = False
    keeps_predictions: bool = False

    def label(self, fold: int) -> Label:
        return Label("", fold, self.seed, self.setting.name)


def carry_out(
    number: int, task: Task, folds: Folds, start: Model | None, device: Device, scratch: Path | None
) -> tuple[int, list[FoldResult] | DivergenceError]:
    """`number` is only handed back. `scratch` is the task's own folder, unless the run's disk is out of reach."""
    if scratch is not None:
        scratch.mkdir(parents=True, exist_ok=True)
    learner = task.setting.learner
    fittings = []
    for fold in task.stack:
        training = folds.training(fold, task.setting.train_size)
        seed = int(np.random.default_rng([task.seed, fold]).integers(2**32))
        model = (
            Model.untrained(training, learner, seed) if start is None else warm_start(start, training, learner, seed)
        )
        fittings.append(Fitting(model.to(device), training, seed, task.label(fold)))
    try:
        fit_together(fittings, scratch)
        return number, [_scored(task, fitting, folds, scratch) for fitting in fittings]
    except DivergenceError as error:
        return number, error


def _scored(task: Task, fitting: Fitting, folds: Folds, scratch: Path | None) -> FoldResult:
    model = fitting.model.calibrate(fitting.source, fitting.seed)
    fold = fitting.label.fold
    assert fold is not None
    sink = None
    if task.keeps_predictions:
        sink = io.BytesIO() if scratch is None else scratch / f"{fold}.parquet"
    evaluation = FoldEvaluation.of(model, folds.test(fold), fold, sink, in_turn=True)
    predictions = sink.getvalue() if isinstance(sink, io.BytesIO) else sink
    return FoldResult(evaluation, model.to("cpu") if task.keeps_models else None, predictions)
