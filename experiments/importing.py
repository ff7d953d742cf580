"""`import`: a real robot's logs into a dataset."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.arguments import checked
from ..core.command import FRAMES
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.origin import Origin
from ..datasets.drafts import Draft
from ..datasets.groups import are_named
from ..datasets.logs.cleaning import FEWEST_ROWS, Cleaner
from ..datasets.logs.config import MOST_FRAMES, LogFormat
from ..datasets.logs.doubts import doubts, paces
from ..datasets.logs.pushes import as_exported, resample
from ..datasets.logs.reading import read_log
from ..datasets.logs.rows import RowFile, Rows
from ..datasets.push_dataset import PushDataset
from .workers import with_progress


@checked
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
        kept = gathered.drop_copies()
        named = are_named(draft.groups, draft.pushes) | (log_format.group is not None)
        fingerprint = draft.settle(kept, draft.groups, named)
        config = {"command": "import", **asdict(log_format), "frames": gathered.frames, "logs": fingerprint}
        return draft.publish(out, config, gathered.origin, **gathered.facts(kept))


class _Source(NamedTuple):
    """Where an episode stands in its log."""

    path: Path
    first_line: int
    last_line: int
    rows: int
    is_exported: bool


class _Import:
    def __init__(self, draft: Draft, log_format: LogFormat) -> None:
        self.frames, self.rows, self.dropped = log_format.frames, 0, list[dict[str, Any]]()
        self.origin: Origin | None = None
        self._draft, self._format, self._first = draft, log_format, None
        self._sources, self._ignored = list[_Source](), set[str]()
        self._paces = list[tuple[float, float, float]]()

    def add_log(self, path: Path, show_progress: bool) -> None:
        with RowFile() as file:
            log, ignored = read_log(path, self._format, file)
            self._ignored.update(ignored)
            first_path, columns = self._first = self._first or (path, log.names)
            if differing := (set(log.names) ^ set(columns)) - {"checksum", "collected_with", "episode"}:
                raise AffordlabError(
                    f"{path} and {first_path} differ in their columns ({', '.join(sorted(differing))}). "
                    "Import them apart."
                )
            episodes = log.episodes()
            for episode in with_progress(episodes, len(episodes), "Cleaning") if show_progress else episodes:
                for push, rows, is_exported in self._pushes(log, episode, path):
                    self._note_origin(push.origin, path)
                    self._draft.add(replace(push, group=np.array([self._group(path, push)])))
                    self._paces.append(paces(push, rows["time"]))
                    self._sources.append(_Source(path, rows.lines[0], rows.lines[-1], len(rows), is_exported))
        self.rows += log.rows_read
        self.dropped += [_record(path, *drop) for drop in log.drops]

    def drop_copies(self) -> np.ndarray:
        """Which episodes (N,) are kept. An export comes back whole, whatever copies its dataset held."""
        kept = np.ones(len(self._sources), dtype=bool)
        for row, original in enumerate(self._draft.originals()):
            source = self._sources[row]
            if original != row and not (source.is_exported and self._sources[original].path == source.path):
                kept[row] = False
                self.dropped.append({"why": "a copy of an earlier push", "rows": source.rows} | _place(source))
        return kept

    def facts(self, kept: np.ndarray) -> dict[str, Any]:
        assert self._first is not None
        sources = [_place(source) for source in compress(self._sources, kept)]
        facts = {"columns_read": self._first[1], "rows": self.rows, "sources": sources, "dropped": self.dropped}
        return facts | {"doubts": list(doubts(np.array(self._paces), self._ignored))}

    def _note_origin(self, origin: Origin | None, path: Path) -> None:
        if origin and self.origin and not origin.has_arm_of(self.origin):
            raise AffordlabError(
                f"{path} holds pushes of the arm {origin.arm}, and those before are of {self.origin.arm}. "
                "Import them apart."
            )
        self.origin = Origin.shared_by([self.origin, origin]) if len(self._draft) else origin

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
            return str(push.group[0])
        if not (match := re.search(self._format.group, path.as_posix())):
            raise AffordlabError(
                f"--group '{self._format.group}' matches nothing in the path {path}. Widen the pattern."
            )
        return match[0]


def _place(source: _Source) -> dict[str, str]:
    return {"file": source.path.as_posix(), "lines": f"{source.first_line}-{source.last_line}"}


def _record(path: Path, why: str, lines: np.ndarray) -> dict[str, Any]:
    runs = np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1)
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return {"file": path.as_posix(), "why": why, "rows": len(lines), "lines": ranges}
