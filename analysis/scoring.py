"""Scoring any world model beside the trivial predictors, on one fold's test episodes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch

from ..core.episodes import Episodes
from ..datasets.sources import Source, sample
from ..learners.dynamics.baselines import BASELINES
from ..learners.dynamics.checkpoints import Label
from ..learners.dynamics.model import Model
from ..learners.dynamics.training import LossRecord
from ..learners.weights import read_tensors, write_tensors
from .metrics import error_mm, score_episodes
from .predictions import PredictionWriter
from .reliability import judge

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
    def of(
        model: Model,
        test: Source,
        fold: int = 0,
        predictions: Path | BinaryIO | None = None,
        modes: Sequence[str] | None = None,
        in_turn: bool = False,
    ) -> "FoldEvaluation":
        """A chunk at a time.

        Args:
            model: Which fits the episodes.
            test: The episodes.
            fold: Its number, for the `predictions`.
            predictions: Where those are written as Parquet.
            modes: By default, all that the model has and the episodes allow.
            in_turn: Whether a model with a memory reads, for each episode, the earlier ones of its object.
        """
        modes = modes or modes_of(model, sample_of(test))
        scores: dict[str, dict[str, list[Arrays]]] = {mode: defaultdict(list) for mode in modes}
        summed: ByPredictor = {mode: defaultdict(lambda: np.zeros(())) for mode in modes}
        judged = []
        with ExitStack() as stack:
            writer = None if predictions is None else stack.enter_context(PredictionWriter(predictions))
            for number, chunk in enumerate(model.in_turn(test) if in_turn else test.chunks()):
                own = {"rollout": model.rollouts_of(chunk, _SAMPLES, number, [-1])}
                if "next" in modes:
                    own["next"] = model.next_frames_of(chunk)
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
                        if (mode, name) == ("rollout", "model"):
                            judged.append(judge(truth, prediction, errors))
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

    @staticmethod
    def concatenate(parts: Sequence["FoldEvaluation"]) -> "FoldEvaluation":
        """Of one model, on the episodes of all parts in order."""
        first = parts[0]
        scores: dict[str, ByPredictor] = {}
        summed: ByPredictor = {}
        for mode, by_predictor in first.scores.items():
            scores[mode] = {name: joined([part.scores[mode][name] for part in parts]) for name in by_predictor}
            summed[mode] = {
                name: np.sum([part.summed_error_mm[mode][name] for part in parts], axis=0) for name in by_predictor
            }
        return first._replace(scores=scores, summed_error_mm=summed, judged=joined([part.judged for part in parts]))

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


def modes_of(model: Model, some: Episodes) -> list[str]:
    """For a sample of the test episodes. Next frames need data like the model's own."""
    scores_next = model.dynamics.predicts_next and not some.are_endpoints and not model.misfit(some, "next")
    return ["rollout", "next"] if scores_next else ["rollout"]


def sample_of(test: Source) -> Episodes:
    """Enough to tell its kind and its frame rates: all that is in memory, or a few hundred of a stream."""
    return test if isinstance(test, Episodes) else sample(test, _TO_TELL_THE_KIND)


def joined(parts: list[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
