"""Finished cross-validations and evaluations, as the entries of a comparison."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ...datasets.folder import RUN, Metrics, read_description
from ...datasets.shards import read_shard
from ...learners.dynamics.config import LearnerConfig
from ..fold_summary import ERRORS
from ..schema import ComparedSetting
from .report import Entry
from .statistics import Errors, compared_metric


def entries_of(runs: Mapping[str, Metrics]) -> list[Entry]:
    """From their metrics, by their folders. The flags are those of the learner in which they differ."""
    configs = [read_description(Path(folder), RUN)["config"] for folder in runs]
    defaults = asdict(LearnerConfig()) | {"init": None}
    flags_of_each = []
    for config in configs:
        own = {flag: config.get(flag, default) for flag, default in defaults.items()} if "network" in config else {}
        flags_of_each.append(own | ({"network": config["predictor"]} if "predictor" in config else {}))
    varied = [flag for flag in defaults if len({own[flag] for own in flags_of_each if flag in own}) > 1]

    entries = []
    for (folder, metrics), config, flags in zip(runs.items(), configs, flags_of_each, strict=True):
        scores = {mode: metrics[mode]["model"] for mode in ("rollout", "next") if mode in metrics}
        setting = ComparedSetting(
            name=folder,
            flags={flag: flags[flag] for flag in varied if flag in flags},
            seeds=len(scores["rollout"]["final_position_mm"].get("by_seed", [0])),
            diverged=metrics.get("diverged", False),
            scores=scores,
            difference=None,
        )
        path = Path(folder) / ERRORS  # which version 0.1 did not write
        is_testable = path.is_file() and not setting["diverged"]
        entries.append(_with_errors(setting, path, config["data"]) if is_testable else Entry(setting, None))
    return entries


def _with_errors(setting: ComparedSetting, path: Path, data: str) -> Entry:
    table = read_shard(path).to_pandas().query("mode == 'rollout' and predictor == 'model'")
    metric = compared_metric(table.columns)
    by_episode = table.groupby("episode").agg({metric: "mean", "fold": "first", "group": "first"})
    tested = hashlib.sha256(by_episode.index.to_numpy().tobytes()).hexdigest()
    return Entry(setting, Errors(*(by_episode[column].to_numpy() for column in by_episode)), f"{data} {tested}")
