"""Scoring models beside the trivial predictors, into a run folder."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES
from ..datasets.columns import OBJECT_COLUMNS, PROBABILITY_COLUMNS, frame_index
from ..datasets.features import Normaliser, frame_features
from ..datasets.folder import Metrics
from ..datasets.shards import write_shard
from ..learners.dynamics.baselines import BASELINES
from ..learners.dynamics.model import Model
from ..learners.dynamics.own_predictors import read_predictions
from ..learners.dynamics.training import LossRecord, best_record
from .metrics import confusion, error_mm, has_outcomes, score_episodes, summarise
from .prediction_report import prediction_sections
from .reliability import reliability
from .report import Section
from .schema import Confusion, Epochs, PredictorScores


class FoldEvaluation(NamedTuple):
    """One fold's model, and the episodes that it is tested on."""

    predictors: Mapping[str, Callable[[Episodes], Prediction]]  # by mode
    episodes: Episodes
    normaliser: Normaliser
    curves: dict[str, list[LossRecord]]

    @staticmethod
    def of(model: Model, episodes: Episodes) -> "FoldEvaluation":
        """Of one of our models, on its test episodes."""
        if model.learner.features == "object":
            episodes = replace(episodes, joint_pos=None, joint_vel=None)
        predictors = {"rollout": model.rollouts_of}
        if not episodes.are_endpoints:
            predictors["next"] = model.next_frames_of
        return FoldEvaluation(predictors, episodes, model.frame_normaliser, model.curves)

    @staticmethod
    def of_stored(folder: Path, training: Episodes, test: Episodes) -> "FoldEvaluation":
        """Of a user's own predictor, whose predictions are in `folder`."""
        stored = read_predictions(folder, test.frames)
        predictors = {mode: partial(_rows_for, predictions) for mode, predictions in stored.items()}
        poses_only = replace(test, joint_pos=None, joint_vel=None)
        return FoldEvaluation(predictors, poses_only, Normaliser.fit(frame_features(training, "object")), {})


class _ModeResults(NamedTuple):
    """Of all folds' test episodes, in one mode."""

    scores: PredictorScores
    error_mm_by_frame: dict[str, list[float]]  # by predictor, as a mean over the episodes
    predicted: Prediction  # by the model


def _rows_for(predictions: Prediction, truth: Episodes) -> Prediction:
    return predictions[np.isin(predictions.ids, truth.ids)]


def score_folds(out: Path, summary: str, tests: Sequence[FoldEvaluation]) -> tuple[Metrics, list[Section]]:
    """Score each fold's model on its test episodes, and write `predictions.parquet` into the run folder `out`."""
    truth = Episodes.concatenate([test.episodes for test in tests])
    folds = np.repeat(np.arange(len(tests)), [len(test.episodes) for test in tests])
    results = {mode: _score_mode(mode, tests, truth.group, folds) for mode in tests[0].predictors}
    rollout = results["rollout"].predicted
    curves = [test.curves for test in tests]

    metrics: Metrics = {
        "summary": summary,
        "episodes": len(truth),
        "groups": len(set(truth.group)),
        "folds": len(tests),
    }
    metrics |= {mode: result.scores for mode, result in results.items()}
    if has_outcomes(truth):
        counts = confusion(np.asarray(truth.outcome), np.asarray(rollout.outcome))
        metrics["confusion"] = Confusion(outcomes=list(OUTCOMES), counts=counts)
    if rollout.radius is not None:
        metrics["certainty"] = reliability(truth, rollout)
    metrics["epochs"] = {network: _epochs([fold[network] for fold in curves]) for network in curves[0]}
    metrics["error_mm_by_frame"] = {mode: result.error_mm_by_frame for mode, result in results.items()}

    tables = [_prediction_table(mode, result.predicted, folds) for mode, result in results.items()]
    write_shard(out / "predictions.parquet", pa.concat_tables(tables, promote_options="default"))
    return metrics, prediction_sections(metrics, truth, rollout, curves)


def _score_mode(mode: str, tests: Sequence[FoldEvaluation], groups: np.ndarray, folds: np.ndarray) -> _ModeResults:
    """Score the model and the trivial predictors, a chunk of episodes at a time to bound the memory."""
    chunk_scores: dict[str, list[dict[str, np.ndarray]]] = defaultdict(list)
    chunk_error_sums: dict[str, list[np.ndarray]] = defaultdict(list)
    model_predictions = []
    for test in tests:
        predictors = {"model": test.predictors[mode], **BASELINES[mode]}
        for truth in test.episodes.chunks():
            for name, predict in predictors.items():
                predicted = predict(truth)
                chunk_scores[name].append(score_episodes(truth, predicted, mode, test.normaliser))
                chunk_error_sums[name].append(error_mm(truth, predicted).sum(axis=0))
                if name == "model":
                    model_predictions.append(replace(predicted, tip=None, joint_pos=None, joint_vel=None))

    scores: PredictorScores = {}
    for name, chunks in chunk_scores.items():
        scores[name] = {}
        for metric in chunks[0]:
            scores[name][metric] = summarise(np.concatenate([chunk[metric] for chunk in chunks]), groups, folds)
    by_frame = {name: (np.sum(sums, axis=0) / len(groups)).tolist() for name, sums in chunk_error_sums.items()}
    return _ModeResults(scores, by_frame, Episodes.concatenate(model_predictions))


def _epochs(curves: list[list[LossRecord]]) -> Epochs:
    return Epochs(trained=[curve[-1].epoch for curve in curves], kept=[best_record(curve).epoch for curve in curves])


def _prediction_table(mode: str, predicted: Prediction, folds: np.ndarray) -> pa.Table:
    """A row for each frame, in the order of the episodes' numbers."""
    order = np.argsort(predicted.ids)
    frames = predicted.frames
    columns = {
        **frame_index(predicted.ids[order], frames),
        "fold": np.repeat(folds[order], frames),
        "mode": pa.repeat(mode, len(order) * frames),
        **dict(zip(OBJECT_COLUMNS, np.concatenate(predicted.pose[order]).T, strict=True)),
    }
    if predicted.radius is not None:
        columns["radius"] = predicted.radius[order].ravel()
    if predicted.probability is not None:
        probabilities = predicted.probability[order].repeat(frames, axis=0)
        columns |= dict(zip(PROBABILITY_COLUMNS, probabilities.T, strict=True))
    return pa.table(columns)
