"""`import`: a real robot's logs into a dataset."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..datasets.fingerprints import episode_fingerprints, fingerprint
from ..datasets.folder import PUSH_DATASET, claim, describe
from ..datasets.logs.cleaning import FEWEST_ROWS, clean
from ..datasets.logs.config import LogFormat
from ..datasets.logs.doubts import doubts
from ..datasets.logs.reading import read_log
from ..datasets.logs.resampling import resample
from ..datasets.push_dataset import UNITS, PushDataset
from .workers import with_progress


def import_logs(out: str | Path, files: Iterable[str | Path], log_format: LogFormat = LogFormat()) -> PushDataset:
    """Clean, split and resample logs into the dataset `out`. Nothing is written unless all can be read."""
    out, paths = Path(out), sorted({Path(file).resolve(): Path(file) for file in files}.values())
    if not paths:
        raise AffordlabError("There is no log to import. Name one or more files after the output folder.")
    pushes: list[Episodes] = []
    sources, dropped, rows_read, columns, seen = [], [], 0, None, dict[int, Any]()
    ignored, longest_hole = set[str](), 0.0
    for path in with_progress(paths, len(paths), "Reading logs"):
        log = read_log(path, log_format)
        ignored.update(log.attrs.pop("ignored"))
        columns = columns or sorted(log.columns)
        if differing := set(log.columns) ^ set(columns):
            raise AffordlabError(
                f"{path} and {paths[0]} differ in their columns ({', '.join(sorted(differing))}). Import them apart."
            )
        pieces, drops = clean(log, log_format, path)
        rows_read += len(log)
        dropped += [_record(path, *drop) for drop in drops]
        for rows in pieces:
            group = _group(path, log_format, rows, len(pushes))
            push = resample(rows, log_format.frames, len(pushes), group, path)
            if pushes and push.shapes != pushes[0].shapes:
                raise AffordlabError(f"{path}, line {rows.index[0]}, has another polyflap. An import holds one shape.")
            # A copy of a log would put the same push on both sides of a fold.
            if seen.setdefault(episode_fingerprints(push)[0], push) is not push:
                dropped.append(_record(path, "an exact copy of an earlier push", rows.index.to_numpy()))
                continue
            pushes.append(push)
            longest_hole = max(longest_hole, np.diff(rows["time"]).max())
            sources.append({"file": path.as_posix(), "lines": f"{rows.index[0]}-{rows.index[-1]}"})
    if not pushes:
        reasons = "; ".join(dict.fromkeys(drop["why"] for drop in dropped))
        raise AffordlabError(
            f"No push of {FEWEST_ROWS} rows or more remains of the {rows_read:,} rows ({reasons}). "
            "Check --columns, the units and --split-gap."
        )

    episodes = Episodes.concatenate(pushes)
    config = {"command": "import", **asdict(log_format), "logs": fingerprint(episodes)}
    with claim(out, PUSH_DATASET, config):
        facts = {"columns_read": columns, "rows": rows_read, "sources": sources, "dropped": dropped}
        facts["doubts"] = list(doubts(episodes, longest_hole, ignored))
        describe(out, PUSH_DATASET, config, episodes=len(episodes), frames=episodes.frames, units=UNITS, **facts)
        dataset = PushDataset(out)
        for ids in dataset.missing():
            dataset.write(episodes[ids.start : ids.stop])
    return dataset


def _group(path: Path, log_format: LogFormat, rows: Any, number: int) -> str:
    if log_format.group is None:
        return rows["group"].iloc[0] if "group" in rows else str(number)
    if not (match := re.search(log_format.group, path.as_posix())):
        raise AffordlabError(f"--group '{log_format.group}' matches nothing in the path {path}. Widen the pattern.")
    return match[0]


def _record(path: Path, why: str, lines: np.ndarray) -> dict[str, Any]:
    runs = np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1)
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return {"file": path.as_posix(), "why": why, "rows": len(lines), "lines": ranges}
