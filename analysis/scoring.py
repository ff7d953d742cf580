"""Scoring models beside the trivial predictors, into a run folder."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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


class FoldEvaluation(NamedTuple):
    """One fold's model, and the episodes that it is tested on."""

    predictors: Mapping[str, Callable[[Episodes], Prediction]]  # by mode
    episodes: Episodes
    normaliser: Normaliser
    curves: dict[str, list[LossRecord]]

    @staticmethod
    def of(model: Model, episodes: Episodes) -> "FoldEvaluation":
        if model.learner.features == "object":
            episodes = replace(episodes, joint_pos=None, joint_vel=None)
        predictors = {"rollout": model.rollouts_of} | ({} if episodes.are_endpoints else {"next": model.next_frames_of})
        return FoldEvaluation(predictors, episodes, model.frame_normaliser, model.curves)

    @staticmethod
    def of_stored(folder: Path, training: Episodes, test: Episodes) -> "FoldEvaluation":
        """Of a user's own predictor, whose predictions are in `folder`."""
        stored = read_predictions(folder, test.frames)
        predictors = {mode: partial(_rows_for, predictions) for mode, predictions in stored.items()}
        poses_only = replace(test, joint_pos=None, joint_vel=None)
        return FoldEvaluation(predictors, poses_only, Normaliser.fit(frame_features(training, "object")), {})


def _rows_for(predictions: Prediction, truth: Episodes) -> Prediction:
    return predictions[np.isin(predictions.ids, truth.ids)]


def score_folds(out: Path, summary: str, tests: Sequence[FoldEvaluation]) -> tuple[Metrics, list[Section]]:
    """Score each fold's model on its test episodes, and write `predictions.parquet` into the run folder `out`."""
    truth = Episodes.concatenate([test.episodes for test in tests])
    folds = np.repeat(np.arange(len(tests)), [len(test.episodes) for test in tests])
    metrics: dict[str, Any] = {
        "summary": summary,
        "episodes": len(truth),
        "groups": len(set(truth.group)),
        "folds": len(tests),
    }
    by_frame, predicted = {}, {}
    for mode in tests[0].predictors:
        scores, errors, predicted[mode] = _score(mode, tests)
        metrics[mode] = {
            predictor: {name: summarise(np.concatenate(parts), truth.group, folds) for name, parts in own.items()}
            for predictor, own in scores.items()
        }
        by_frame[mode] = {predictor: (np.sum(sums, axis=0) / len(truth)).tolist() for predictor, sums in errors.items()}
    if has_outcomes(truth):
        counts = confusion(np.asarray(truth.outcome), np.asarray(predicted["rollout"].outcome))
        metrics["confusion"] = {"outcomes": list(OUTCOMES), "counts": counts}
    if predicted["rollout"].radius is not None:
        metrics["certainty"] = reliability(truth, predicted["rollout"])
    curves = [test.curves for test in tests]
    metrics["epochs"] = {
        name: {
            "trained": [each[name][-1].epoch for each in curves],
            "kept": [best_record(each[name]).epoch for each in curves],
        }
        for name in curves[0]
    }
    metrics["error_mm_by_frame"] = by_frame

    write_shard(out / "predictions.parquet", _prediction_table(predicted, folds))
    return metrics, prediction_sections(metrics, truth, predicted["rollout"], curves)


def _score(
    mode: str, tests: Sequence[FoldEvaluation]
) -> tuple[dict[str, dict[str, list[np.ndarray]]], dict[str, list[np.ndarray]], Prediction]:
    """For each predictor its scores and its summed error by frame, a chunk at a time; and the model's poses."""
    scores, errors, own = defaultdict(lambda: defaultdict(list)), defaultdict(list), []
    for test in tests:
        predictors = {"model": test.predictors[mode], **BASELINES[mode]}
        for truth in test.episodes.chunks():
            predictions = {name: predict(truth) for name, predict in predictors.items()}
            own.append(replace(predictions["model"], tip=None, joint_pos=None, joint_vel=None))
            for predictor, predicted in predictions.items():
                errors[predictor].append(error_mm(truth, predicted).sum(axis=0))
                for name, values in score_episodes(truth, predicted, mode, test.normaliser).items():
                    scores[predictor][name].append(values)
    return dict(scores), errors, Episodes.concatenate(own)


def _prediction_table(predicted: dict[str, Prediction], folds: np.ndarray) -> pa.Table:
    tables = []
    for mode, episodes in predicted.items():
        order, frames = np.argsort(episodes.ids), episodes.frames
        columns = {
            **frame_index(episodes.ids[order], frames),
            "fold": np.repeat(folds[order], frames),
            "mode": pa.repeat(mode, len(order) * frames),
            **dict(zip(OBJECT_COLUMNS, np.concatenate(episodes.pose[order]).T, strict=True)),
        }
        if episodes.radius is not None:
            columns["radius"] = episodes.radius[order].ravel()
        if episodes.probability is not None:
            columns |= dict(zip(PROBABILITY_COLUMNS, episodes.probability[order].repeat(frames, axis=0).T, strict=True))
        tables.append(pa.table(columns))
    return pa.concat_tables(tables, promote_options="default")
