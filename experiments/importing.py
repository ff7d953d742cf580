"""`import`: a real robot's logs into a dataset."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.command import FRAMES
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..datasets.drafts import Draft
from ..datasets.fingerprints import episode_fingerprints
from ..datasets.logs.cleaning import FEWEST_ROWS, Cleaner, Drop
from ..datasets.logs.config import MOST_FRAMES, LogFormat
from ..datasets.logs.doubts import doubts, paces
from ..datasets.logs.pushes import as_exported, resample
from ..datasets.logs.reading import read_log
from ..datasets.logs.rows import RowFile, Rows
from ..datasets.push_dataset import PushDataset
from .workers import with_progress


def import_logs(out: str | Path, files: Iterable[str | Path], log_format: LogFormat = LogFormat()) -> PushDataset:
    """Clean, split and resample logs into the dataset `out`. Nothing is written unless all can be read."""
    out, paths = Path(out), sorted({Path(file).resolve(): Path(file) for file in files}.values())
    if not paths:
        raise AffordlabError("There is no log to import. Name one or more files after the output folder.")
    with Draft() as draft:
        gathered = _Import(draft, log_format)
        for path in paths if len(paths) == 1 else with_progress(paths, len(paths), "Reading logs"):
            gathered.add_log(path, show_progress=len(paths) == 1)
        if not len(draft):
            reasons = "; ".join(dict.fromkeys(drop["why"] for drop in gathered.dropped))
            raise AffordlabError(
                f"No push of {FEWEST_ROWS} rows or more remains of the {gathered.rows:,} rows ({reasons}). "
                "Check --columns, the units and --split-gap."
            )
        config = {"command": "import", **asdict(log_format), "frames": gathered.frames, "logs": draft.fingerprint()}
        return draft.publish(out, config, **gathered.facts())


class _Import:
    def __init__(self, draft: Draft, log_format: LogFormat) -> None:
        self.frames, self.rows, self.dropped = log_format.frames, 0, list[dict[str, Any]]()
        self._draft, self._format, self._first = draft, log_format, None
        self._sources, self._seen, self._ignored = list[dict[str, str]](), dict[int, Path](), set[str]()
        self._paces = list[tuple[float, float, float]]()

    def add_log(self, path: Path, show_progress: bool) -> None:
        with RowFile() as file:
            log, ignored = read_log(path, self._format, file)
            self._ignored.update(ignored)
            first_path, columns = self._first = self._first or (path, log.names)
            if differing := (set(log.names) ^ set(columns)) - {"checksum", "episode"}:
                raise AffordlabError(
                    f"{path} and {first_path} differ in their columns ({', '.join(sorted(differing))}). "
                    "Import them apart."
                )
            episodes = log.episodes()
            for episode in with_progress(episodes, len(episodes), "Cleaning") if show_progress else episodes:
                for push, rows, is_exported in self._pushes(log, episode, path):
                    # A copy of a log would put the same push on both sides of a fold.
                    fingerprint = int(episode_fingerprints(push)[0])
                    if fingerprint in self._seen and not (is_exported and self._seen[fingerprint] == path):
                        log.drops.append(Drop("an exact copy of an earlier push", rows.lines))
                        continue
                    self._seen[fingerprint] = path
                    self._draft.add(replace(push, group=np.array([self._group(path, push)])))
                    self._paces.append(paces(push, rows["time"]))
                    self._sources.append({"file": path.as_posix(), "lines": f"{rows.lines[0]}-{rows.lines[-1]}"})
        self.rows += log.rows_read
        self.dropped += [_record(path, *drop) for drop in log.drops]

    def facts(self) -> dict[str, Any]:
        assert self._first is not None
        facts = {"columns_read": self._first[1], "rows": self.rows, "sources": self._sources, "dropped": self.dropped}
        return facts | {"doubts": list(doubts(np.array(self._paces), self._ignored))}

    def _pushes(self, log: Cleaner, episode: np.ndarray, path: Path) -> Iterator[tuple[Episodes, Rows, bool]]:
        fits = len(episode) == self.frames or (self.frames is None and len(episode) <= MOST_FRAMES)
        if "checksum" in log.names and fits and (push := as_exported(rows := log.read(episode), path)):
            self.frames = push.frames
            yield push, rows, True
            return
        for rows in log.pushes(episode):
            self.frames = self.frames or FRAMES
            yield resample(rows, self.frames, path), rows, False

    def _group(self, path: Path, push: Episodes) -> str:
        if self._format.group is None:
            return str(push.group[0] or len(self._draft))
        if not (match := re.search(self._format.group, path.as_posix())):
            raise AffordlabError(
                f"--group '{self._format.group}' matches nothing in the path {path}. Widen the pattern."
            )
        return match[0]


def _record(path: Path, why: str, lines: np.ndarray) -> dict[str, Any]:
    runs = np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1)
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return {"file": path.as_posix(), "why": why, "rows": len(lines), "lines": ranges}
