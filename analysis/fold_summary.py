"""The evaluations of all folds and seeds as one run's metrics, files and report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.episodes import Episodes
from ..core.outcome import OUTCOMES
from ..datasets.folder import Metrics
from ..datasets.shards import write_shard
from ..datasets.sources import Source
from ..learners.dynamics.training import LossRecord, best_record, has_blown_up
from .metrics import confusion, summarise
from .prediction_report import prediction_sections
from .predictions import PREDICTIONS, merge_predictions, predicted_poses
from .reliability import reliability_of
from .report import Section
from .schema import Confusion, Epochs, PredictorScores
from .scoring import Arrays, ByPredictor, Evaluations, curves_of, joined

ERRORS = "errors.parquet"

Scores = dict[str, ByPredictor]  # by mode, predictor and metric: (seeds, N), in the order of the data


def scores_of(evaluations: Evaluations, fold_of: np.ndarray) -> Scores:
    """For the N episodes whose folds are `fold_of`, in the modes that every fold has."""
    every = [fold for by_fold in evaluations.values() for fold in by_fold]
    scores: Scores = {}
    for mode, by_predictor in every[0].scores.items():
        if not all(mode in fold.scores for fold in every):
            continue
        scores[mode] = {}
        for name, by_metric in by_predictor.items():
            by_seed = [_in_order([fold.scores[mode][name] for fold in own], fold_of) for own in evaluations.values()]
            scores[mode][name] = {metric: np.array([own[metric] for own in by_seed]) for metric in by_metric}
    return scores


def summaries_of(scores: Scores, groups: np.ndarray, fold_of: np.ndarray) -> dict[str, PredictorScores]:
    """By mode."""
    return {
        mode: {
            name: {metric: summarise(values, groups, fold_of) for metric, values in by_metric.items()}
            for name, by_metric in by_predictor.items()
        }
        for mode, by_predictor in scores.items()
    }


def error_table(scores: Scores, seeds: Sequence[int], source: Source, fold_of: np.ndarray) -> pa.Table:
    """The content of `errors.parquet`."""
    tables = []
    for number, seed in enumerate(seeds):
        for mode, by_predictor in scores.items():
            for name, by_metric in by_predictor.items():
                labels = {"seed": seed, "mode": mode, "predictor": name}
                columns = {"episode": source.ids, "fold": fold_of}
                columns |= {key: pa.repeat(value, len(source)) for key, value in labels.items()}
                columns |= {"group": source.group} | {metric: values[number] for metric, values in by_metric.items()}
                tables.append(pa.table(columns))
    return pa.concat_tables(tables, promote_options="default")


def summarise_folds(
    out: Path, summary: str, source: Source, fold_of: np.ndarray, evaluations: Evaluations, predictions: Sequence[Path]
) -> tuple[Metrics, list[Section]]:
    """Write `predictions.parquet` and `errors.parquet`. All but the scores are of the first seed.

    Args:
        out: The run folder.
        summary: The run, in words.
        source: The N test episodes of all folds.
        fold_of: (N,).
        evaluations: Of those folds.
        predictions: The files that hold them.
    """
    first = next(iter(evaluations.values()))
    scores = scores_of(evaluations, fold_of)
    metrics: Metrics = {
        "summary": summary,
        "episodes": len(source),
        "groups": len(set(source.group)),
        "folds": len(first),
        **summaries_of(scores, source.group, fold_of),
    }
    judged = _in_order([fold.judged for fold in first], fold_of)
    if "outcome" in judged and "predicted_outcome" in judged:
        counts = confusion(*np.array(OUTCOMES)[[judged["outcome"], judged["predicted_outcome"]]])
        metrics["confusion"] = Confusion(outcomes=list(OUTCOMES), counts=counts)
    if "radius_mm" in judged:
        metrics["certainty"] = reliability_of(judged)
    curves = [fold.curves for fold in first]
    networks = [name for name in curves[0] if all(name in fold for fold in curves)]
    metrics["epochs"] = {network: _epochs([fold[network] for fold in curves]) for network in networks}
    metrics["diverged"] = any(map(has_blown_up, curves_of(evaluations).values()))
    metrics["error_mm_by_frame"] = {
        mode: {name: _mean_by_frame(evaluations, mode, name, len(source)) for name in by_predictor}
        for mode, by_predictor in scores.items()
    }

    merge_predictions(predictions, list(scores), source.ids, out / PREDICTIONS)
    write_shard(out / ERRORS, error_table(scores, list(evaluations), source, fold_of))

    def episode_at(row: int) -> tuple[Episodes, Episodes]:
        truth = next(source[np.arange(len(source)) == row].chunks())
        outcome = np.array(OUTCOMES)[judged["predicted_outcome"][[row]]] if "predicted_outcome" in judged else None
        pose = predicted_poses(out / PREDICTIONS, truth.ids[0])[None]
        return truth, replace(truth, pose=pose, outcome=outcome, tip=None, joint_pos=None, joint_vel=None)

    return metrics, prediction_sections(metrics, judged, episode_at, curves)


def _in_order(by_fold: list[Arrays], fold_of: np.ndarray) -> Arrays:
    order = fold_of.argsort(kind="stable").argsort()
    return {name: values[order] for name, values in joined(by_fold).items()}


def _mean_by_frame(evaluations: Evaluations, mode: str, predictor: str, episodes: int) -> list[float]:
    sums = [fold.summed_error_mm[mode][predictor] for by_fold in evaluations.values() for fold in by_fold]
    return (np.sum(sums, axis=0) / (episodes * len(evaluations))).tolist()


def _epochs(curves: list[list[LossRecord]]) -> Epochs:
    return Epochs(trained=[curve[-1].epoch for curve in curves], kept=[best_record(curve).epoch for curve in curves])
