"""The evaluations of all folds as one run's metrics, files and report."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES
from ..datasets.columns import OBJECT_COLUMNS, PROBABILITY_COLUMNS, frame_index
from ..datasets.folder import Metrics
from ..datasets.shards import write_shard
from ..learners.dynamics.training import LossRecord, best_record
from .metrics import confusion, has_outcomes, summarise
from .prediction_report import prediction_sections
from .reliability import reliability
from .report import Section
from .schema import Confusion, Epochs
from .scoring import FoldEvaluation


def summarise_folds(
    out: Path, summary: str, evaluations: Sequence[FoldEvaluation], tests: Sequence[Episodes]
) -> tuple[Metrics, list[Section]]:
    """Write `predictions.parquet` and `errors.parquet` into the run folder `out`. `tests` are each fold's episodes."""
    truth = Episodes.concatenate(tests)
    folds = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    metrics: Metrics = {
        "summary": summary,
        "episodes": len(truth),
        "groups": len(set(truth.group)),
        "folds": len(tests),
    }
    modes = [mode for mode in evaluations[0].scores if all(mode in fold.scores for fold in evaluations)]
    predictions: dict[str, Prediction] = {}
    by_frame: dict[str, dict[str, list[float]]] = {}
    error_tables = []
    for mode in modes:
        parts = [fold.prediction(mode, test) for fold, test in zip(evaluations, tests, strict=True)]
        predictions[mode] = Episodes.concatenate(parts)
        metrics[mode] = {}
        by_frame[mode] = {}
        for name, of_first_fold in evaluations[0].scores[mode].items():
            scores = {}
            for metric in of_first_fold:
                scores[metric] = np.concatenate([fold.scores[mode][name][metric] for fold in evaluations])
            metrics[mode][name] = {metric: summarise(values, truth.group, folds) for metric, values in scores.items()}
            summed = np.sum([fold.summed_error_mm[mode][name] for fold in evaluations], axis=0)
            by_frame[mode][name] = (summed / len(truth)).tolist()
            labels = {"mode": pa.repeat(mode, len(truth)), "predictor": pa.repeat(name, len(truth))}
            error_tables.append(pa.table({"episode": truth.ids, "fold": folds, **labels, **scores}))

    rollout = predictions["rollout"]
    if has_outcomes(truth):
        counts = confusion(np.asarray(truth.outcome), np.asarray(rollout.outcome))
        metrics["confusion"] = Confusion(outcomes=list(OUTCOMES), counts=counts)
    if rollout.radius is not None:
        metrics["certainty"] = reliability(truth, rollout)
    curves = [fold.curves for fold in evaluations]
    networks = [name for name in curves[0] if all(name in fold for fold in curves)]
    metrics["epochs"] = {network: _epochs([fold[network] for fold in curves]) for network in networks}
    metrics["error_mm_by_frame"] = by_frame

    tables = [_prediction_table(mode, predicted, folds) for mode, predicted in predictions.items()]
    write_shard(out / "predictions.parquet", pa.concat_tables(tables, promote_options="default"))
    write_shard(out / "errors.parquet", pa.concat_tables(error_tables, promote_options="default"))
    return metrics, prediction_sections(metrics, truth, rollout, curves)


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
