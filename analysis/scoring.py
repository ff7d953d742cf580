"""Scoring any world model beside the trivial predictors, on one fold's test episodes."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES, one_hot
from ..learners.dynamics.baselines import BASELINES
from ..learners.dynamics.model import Model
from ..learners.dynamics.training import LossRecord
from ..learners.weights import read_tensors, write_tensors
from .metrics import error_mm, score_episodes

_SAMPLES = 16  # of each push, for the energy score
_PREDICTED = ("pose", "radius", "probability", "familiar")  # the arrays of a Prediction that are kept

ByPredictor = dict[str, dict[str, np.ndarray]]


class FoldEvaluation(NamedTuple):
    """How a model did on N test episodes of F frames. Each dict but the last is by mode."""

    scores: dict[str, ByPredictor]  # and then by metric: (N,)
    summed_error_mm: ByPredictor  # (F,), over the episodes
    predicted: ByPredictor  # by field, of the model's Prediction; the outcome is its number among OUTCOMES
    curves: dict[str, list[LossRecord]]  # by network
    architecture: str
    inheritance: str

    @staticmethod
    def of(model: Model, test: Episodes) -> "FoldEvaluation":
        """In every mode that the model has and the episodes allow, a chunk at a time to bound the memory."""
        modes = ["rollout"]
        if model.dynamics.predicts_next and not test.are_endpoints and not model.misfit(test, "next"):
            modes.append("next")
        evaluation = FoldEvaluation({}, {}, {}, model.curves, model.architecture, model.inheritance)
        for mode in modes:
            evaluation._add(model, test, mode)
        return evaluation

    def _add(self, model: Model, test: Episodes, mode: str) -> None:
        scores: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
        error_sums: dict[str, list[np.ndarray]] = defaultdict(list)
        predictions = []
        for number, chunk in enumerate(test.chunks()):
            own = model.next_frames_of(chunk) if mode == "next" else model.rollouts_of(chunk, _SAMPLES, number, [-1])
            predictions.append(_arrays_of(own))
            truth = chunk if own.joint_pos is not None else replace(chunk, joint_pos=None, joint_vel=None)
            trivial = {name: predict(truth) for name, predict in BASELINES[mode].items()}
            for name, predicted in ({"model": own} | trivial).items():
                scores[name].append(score_episodes(truth, predicted, mode, model.frame_normaliser))
                error_sums[name].append(error_mm(truth, predicted).sum(axis=0))
        self.scores[mode] = {name: _joined(chunks) for name, chunks in scores.items()}
        self.summed_error_mm[mode] = {name: np.sum(sums, axis=0) for name, sums in error_sums.items()}
        self.predicted[mode] = _joined(predictions)

    def prediction(self, mode: str, test: Episodes) -> Prediction:
        """The model's, of the same `test` episodes."""
        arrays = dict(self.predicted[mode])
        if "outcome" in arrays:
            arrays["outcome"] = np.array(OUTCOMES)[arrays["outcome"]]
        without_arm = replace(test, tip=None, joint_pos=None, joint_vel=None, outcome=None, jammed=None)
        return Prediction.of(without_arm, **arrays)

    def save(self, path: Path) -> None:
        """Each array is stored under the path of its keys."""
        arrays = {}
        for mode, by_predictor in self.scores.items():
            arrays |= {f"predicted/{mode}/{name}": array for name, array in self.predicted[mode].items()}
            for predictor, by_metric in by_predictor.items():
                arrays[f"summed_error_mm/{mode}/{predictor}"] = self.summed_error_mm[mode][predictor]
                arrays |= {f"scores/{mode}/{predictor}/{metric}": array for metric, array in by_metric.items()}
        tensors = {key: torch.tensor(array) for key, array in arrays.items()}
        words = {"architecture": self.architecture, "inheritance": self.inheritance}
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


def _arrays_of(predicted: Prediction) -> dict[str, np.ndarray]:
    arrays = {name: getattr(predicted, name) for name in _PREDICTED if getattr(predicted, name) is not None}
    if predicted.outcome is not None:
        arrays["outcome"] = one_hot(predicted.outcome).argmax(axis=1)
    return arrays


def _joined(chunks: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
