"""Scoring any world model beside the trivial predictors, on one fold's test episodes."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch

from ..core.episodes import Episodes, Prediction
from ..core.outcome import one_hot
from ..datasets.sources import Source, sample
from ..learners.dynamics.baselines import BASELINES
from ..learners.dynamics.checkpoints import Label
from ..learners.dynamics.model import Model
from ..learners.dynamics.training import LossRecord
from ..learners.weights import read_tensors, write_tensors
from .metrics import error_mm, score_episodes
from .predictions import PredictionWriter
from .reliability import judged_certainty

_SAMPLES = 16  # of each push, for the energy score
_TO_TELL_THE_KIND = 200  # episodes

Arrays = dict[str, np.ndarray]
ByPredictor = dict[str, Arrays]


class FoldEvaluation(NamedTuple):
    """How a model did on N test episodes of F frames. It holds no poses, so that it stays small."""

    scores: dict[str, ByPredictor]  # by mode, predictor and metric: (N,)
    summed_error_mm: ByPredictor  # by mode and predictor: (F,), over the episodes
    judged: Arrays  # of each rollout: its `final_error_mm`, any `outcome` and `predicted_outcome`, and its certainty
    curves: dict[str, list[LossRecord]]  # by network
    architecture: str
    schedules: dict[str, dict[str, Any]]  # by kind of network
    description: str

    @staticmethod
    def of(model: Model, test: Source, fold: int = 0, predictions: Path | BinaryIO | None = None) -> "FoldEvaluation":
        """In every mode that the model has and the episodes allow, a chunk at a time.

        Args:
            model: Which fits the episodes.
            test: The episodes.
            fold: Its number, for the `predictions`.
            predictions: Where those are written as Parquet.
        """
        modes = _modes(model, test)
        scores: dict[str, dict[str, list[Arrays]]] = {mode: defaultdict(list) for mode in modes}
        summed: ByPredictor = {mode: defaultdict(lambda: np.zeros(())) for mode in modes}
        judged = []
        with ExitStack() as stack:
            writer = None if predictions is None else stack.enter_context(PredictionWriter(predictions))
            for number, chunk in enumerate(test.chunks()):
                own = {"rollout": model.rollouts_of(chunk, _SAMPLES, number, [-1])}
                if "next" in modes:
                    own["next"] = model.next_frames_of(chunk)
                judged.append(_judged(chunk, own["rollout"]))
                for mode, prediction in own.items():
                    has_joints = prediction.joint_pos is not None
                    truth = chunk if has_joints else replace(chunk, joint_pos=None, joint_vel=None)
                    trivial = {name: predict(truth) for name, predict in BASELINES[mode].items()}
                    for name, predicted in ({"model": prediction} | trivial).items():
                        errors = error_mm(truth, predicted)
                        scores[mode][name].append(
                            score_episodes(truth, predicted, mode, model.frame_normaliser, errors)
                        )
                        summed[mode][name] = summed[mode][name] + errors.sum(axis=0)
                    if writer is not None:
                        writer.add(mode, prediction, fold)
        return FoldEvaluation(
            scores={mode: {name: joined(chunks) for name, chunks in scores[mode].items()} for mode in modes},
            summed_error_mm={mode: dict(summed[mode]) for mode in modes},
            judged=joined(judged),
            curves=model.curves,
            architecture=model.architecture,
            schedules={kind: schedule._asdict() for kind, schedule in model.schedules.items()},
            description=model.description,
        )

    def save(self, path: Path) -> None:
        """Each array is stored under the path of its keys."""
        arrays = {f"judged/{name}": array for name, array in self.judged.items()}
        for mode, by_predictor in self.scores.items():
            for predictor, by_metric in by_predictor.items():
                arrays[f"summed_error_mm/{mode}/{predictor}"] = self.summed_error_mm[mode][predictor]
                arrays |= {f"scores/{mode}/{predictor}/{metric}": array for metric, array in by_metric.items()}
        tensors = {key: torch.tensor(array) for key, array in arrays.items()}
        words = {"architecture": self.architecture, "schedules": self.schedules, "description": self.description}
        write_tensors(path, tensors, order=list(arrays), curves=self.curves, words=words)

    @staticmethod
    def load(path: Path) -> "FoldEvaluation":
        tensors, notes = read_tensors(path)
        fields = {}
        for key in notes["order"]:
            *branches, leaf = key.split("/")
            parent = fields
            for branch in branches:
                parent = parent.setdefault(branch, {})
            parent[leaf] = tensors[key].numpy()
        curves = {name: [LossRecord(*point) for point in curve] for name, curve in notes["curves"].items()}
        return FoldEvaluation(**fields, curves=curves, **notes["words"])


Evaluations = dict[int, list[FoldEvaluation]]  # by seed, that of each fold


def curves_of(evaluations: Evaluations, setting: str | None = None) -> dict[Label, list[LossRecord]]:
    return {
        Label(network, fold, seed, setting): curve
        for seed, by_fold in evaluations.items()
        for fold, evaluation in enumerate(by_fold)
        for network, curve in evaluation.curves.items()
    }


def _modes(model: Model, test: Source) -> list[str]:
    """Next frames need data like the model's own."""
    if not model.dynamics.predicts_next:
        return ["rollout"]
    some = sample_of(test)
    return ["rollout"] if some.are_endpoints or model.misfit(some, "next") else ["rollout", "next"]


def sample_of(test: Source) -> Episodes:
    """Enough to tell its kind and its frame rates: all that is in memory, or a few hundred of a stream."""
    return test if isinstance(test, Episodes) else sample(test, _TO_TELL_THE_KIND)


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _judged(truth: Episodes, rollout: Prediction) -> Arrays:
    """Outcomes are their numbers among OUTCOMES."""
    errors = error_mm(truth, rollout)
    arrays = {"final_error_mm": errors[:, -1].copy()}
    if truth.outcome is not None:
        arrays["outcome"] = one_hot(truth.outcome).argmax(axis=1)
    if rollout.outcome is not None:
        arrays["predicted_outcome"] = one_hot(rollout.outcome).argmax(axis=1)
    return arrays if rollout.radius is None else arrays | judged_certainty(errors, rollout)
