"""A real robot's recordings as the episodes of one dataset."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.command import FRAMES
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.origin import Origin
from ...core.progress import with_progress
from ..drafts import Contents, Draft
from ..fingerprints import checksums
from ..groups import are_named
from .bodies import heading_in
from .cleaning import FEWEST_ROWS, Cleaner, Push
from .clocks import align
from .config import MOST_FRAMES, LogFormat
from .names import listed
from .objects import ObjectFiles
from .outlines import OutlineCheck
from .plausibility import Plausibility
from .pushes import as_exported, needs_cutting, resampled, with_finger_radius
from .sentinels import SENTINEL, rests_at_origin
from .streams import Drop, Recording, opened

_NEAR_ORIGIN = 0.005  # metres
_STILL = 0.001
_UNIX_TIME = 1e8


def read_recordings(
    draft: Draft, files: Sequence[Path], log_format: LogFormat, objects: ObjectFiles | None
) -> Contents:
    """Add the files' pushes to the draft, cleaned, split and resampled, and with any `objects`. Then settle it."""
    paths = sorted({file.resolve(): file for file in files}.values())
    if not paths:
        raise AffordlabError("There is no log to import. Name one or more files after the output folder.")
    recordings = [paths] if log_format.join else [[path] for path in paths]
    is_alone = len(recordings) == 1
    gathered = _Import(draft, log_format, objects)
    for own in recordings if is_alone else with_progress(recordings, len(recordings), "Reading logs"):
        with opened(own, log_format, has_objects=objects is not None) as recording:
            gathered.add(recording, show_progress=is_alone)
    kept = gathered.choose_episodes()
    return draft.settle(kept, *gathered.groups(), gathered.origin, **gathered.facts(kept))


class _Source(NamedTuple):
    """Where an episode stands in its recording, and what decides whether it is kept."""

    file: str
    lines: tuple[int, int]
    rows: int
    push: int  # the number of the first episode that was cut from the same push
    is_exported: bool
    rests_at_origin: bool
    starts_at_origin: bool
    moves: bool

    @property
    def place(self) -> dict[str, str]:
        return {"file": self.file, "lines": f"{self.lines[0]}-{self.lines[1]}"}


class _Import:
    def __init__(self, draft: Draft, log_format: LogFormat, objects: ObjectFiles | None) -> None:
        self.frames = 2 if log_format.endpoints else log_format.frames
        self.origin: Origin | None = None
        self._draft = draft
        self._format = log_format
        self._objects = objects
        self._plausibility = Plausibility()
        self._outlines = OutlineCheck({} if objects is None else objects.files)
        self._misfits: list[str] = []  # too few to refuse an outline for
        self._sources: list[_Source] = []
        self._dropped: list[dict[str, Any]] = []
        self._unread: dict[str, None] = {}
        self._chosen: dict[str, None] = {}
        self._first: tuple[str, set[str]] | None = None  # a file, and what it holds
        self._unnamed_spans: list[tuple[float, float, str]] = []
        self._has_unnamed_frame = False
        self._rows = 0
        self._pairs = 0  # pieces of two rows

    def add(self, recording: Recording, show_progress: bool) -> None:
        self._require_alike(recording)
        if self._format.group is not None:  # before the wait
            _group_in(recording.streams["object"].table.path.as_posix(), self._format.group)
        if self._objects is not None:
            self._objects.require_names(recording)
        recording.read()
        align(recording)
        cleaner = Cleaner(recording)
        for push, episodes, is_exported in self._pushes(cleaner, recording, show_progress):
            first = len(self._draft)
            if len(episodes) > 1 and not episodes[0].group[0]:
                group = np.array([f"long push {checksums(episodes[0])[0]}"])
                episodes = [replace(episode, group=group) for episode in episodes]
            for episode in episodes:
                if not is_exported:
                    self._plausibility.check(episode, push, recording)
                self._add_episode(episode, push, recording, first, is_exported)
        self._rows += recording.rows_read
        self._dropped += map(_record, recording.drops)
        self._unread |= dict.fromkeys(name for layout in recording.layouts for name in layout.unread if name)
        self._note_span(recording)
        self._note_chosen(recording)
        frames = {stream.frame for stream in recording.streams.values() if stream.name != "joints"}
        self._has_unnamed_frame |= len(frames) > 1

    def choose_episodes(self) -> np.ndarray:
        """Which episodes (N,) are kept, now that all are known."""
        sources = self._sources
        if not sources:
            reasons = "; ".join(dict.fromkeys(drop["why"] for drop in self._dropped))
            cure = "For two rows a push, pass --endpoints." if self._pairs else "Check the columns and --split-gap."
            raise AffordlabError(
                f"No push of {FEWEST_ROWS} rows or more remains of {self._rows:,} rows ({reasons}). {cure}"
            )
        self._plausibility.require_known_vertical()
        originals = self._draft.originals().tolist()
        copies = [row for row, original in enumerate(originals) if original != row]
        of_other_files = [sources[row] for row in copies if sources[originals[row]].file != sources[row].file]
        copied_files = {source.file for source in of_other_files if source.moves}
        self._require_no_simultaneous_files({sources[row].file for row in copies})
        starts = [source.starts_at_origin for source in sources if not source.rests_at_origin]
        counts_from_start = not starts or np.mean(starts) > 0.5
        kept = np.ones(len(sources), dtype=bool)
        for row, source in enumerate(sources):
            original = sources[originals[row]]
            # An export comes back whole, the parts of a long push may be alike, and so may any two misses.
            is_copy = original.push != source.push and (source.moves or source.file in copied_files)
            is_copy &= original.file != source.file or (source.moves and not source.is_exported)
            if is_copy or (source.rests_at_origin and not counts_from_start):
                kept[row] = False
                why = "a copy of an earlier push" if is_copy else SENTINEL
                self._dropped.append({"why": why, "rows": source.rows} | source.place)
        self._misfits = self._outlines.judge(kept)
        return kept

    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Each episode's group, and whether that is a name to keep."""
        given = self._draft.groups
        return given, are_named(given, self._draft.pushes) | (self._format.group is not None)

    def facts(self, kept: np.ndarray) -> dict[str, Any]:
        assert self._first is not None
        doubts = []
        if self._chosen:
            doubts.append(f"Read {listed(list(self._chosen))}. To read others, pass --map.")
        if self._unread:
            doubts.append(f"Not read: {listed(list(self._unread))}. If they matter, name them with --map.")
        if self._objects is None and "object" in self._unread:
            doubts.append("If the column object names the objects, give a folder of their shapes with --objects.")
        if self._has_unnamed_frame:
            doubts.append("Only one of object and pusher names its frame of reference. Both are taken to be in that.")
        if cut := len({source.push for row, source in enumerate(self._sources) if source.push != row}):
            doubts.append(
                f"{cut:,} long push(es) would have lost their motion in {self.frames} frames, so each is cut into "
                "episodes of one group. If they are many pushes, tell those apart with --split-gap or an episode "
                "column."
            )
        return {
            "columns_read": sorted(self._first[1]),
            "rows": self._rows,
            "sources": [source.place for source in compress(self._sources, kept)],
            "dropped": self._dropped,
            "doubts": [*doubts, *self._plausibility.doubts(), *self._misfits],
        }

    def _pushes(
        self, cleaner: Cleaner, recording: Recording, show_progress: bool
    ) -> Iterator[tuple[Push, list[Episodes], bool]]:
        """Each push, its episodes, and whether it stands as `export` wrote it."""

        def counted(items: list[np.ndarray], is_counted: bool) -> Iterable[np.ndarray]:
            return with_progress(items, len(items), "Cleaning") if show_progress and is_counted else items

        has_checksums = "checksum" in recording.streams["object"].extras
        for episode in counted(cleaner.episodes, len(cleaner.episodes) > 1):
            fits = len(episode) == self.frames or (self.frames is None and len(episode) <= MOST_FRAMES)
            if has_checksums and fits and (exported := as_exported(push := cleaner.as_written(episode), recording)):
                self.frames = exported.frames
                yield push, [exported], True
                continue
            for piece in counted(cleaner.pieces(episode), len(cleaner.episodes) == 1):
                self._pairs += len(piece) == 2
                for whole in cleaner.pushes(piece):
                    frames = self.frames = self.frames or FRAMES
                    for push in cleaner.parted_at_holes(whole) if needs_cutting(whole, frames, recording) else [whole]:
                        yield push, resampled(push, frames, recording), False

    def _add_episode(self, episode: Episodes, push: Push, recording: Recording, first: int, is_exported: bool) -> None:
        rows = push["object"]
        file = recording.streams["object"].table.path.as_posix()
        if episode.origin is not self.origin:
            self._note_origin(episode.origin, file)
        if self._format.group is not None:
            episode = replace(episode, group=np.array([_group_in(file, self._format.group)]))
        episode = with_finger_radius(episode, rows, recording)
        if self._objects is not None:
            episode = self._objects.with_object(episode, rows, recording)
            self._outlines.add(episode, first, f"{file}, line {rows.lines[0]}")
        self._draft.add(episode)
        pose = episode.pose[0]
        source = _Source(
            file=file,
            lines=(rows.lines[0], rows.lines[-1]),
            rows=len(rows),
            push=first,
            is_exported=is_exported,
            rests_at_origin=not is_exported and rests_at_origin(rows),
            starts_at_origin=abs(pose[0, 0]) + abs(pose[0, 1]) < _NEAR_ORIGIN,
            moves=np.abs(pose - pose[0]).max() > _STILL,
        )
        self._sources.append(source)

    def _note_origin(self, origin: Origin | None, file: str) -> None:
        if origin and self.origin and not origin.has_arm_of(self.origin):
            raise AffordlabError(
                f"{file} holds pushes of the arm {origin.arm}, and those before are of {self.origin.arm}. "
                "Import them apart."
            )
        self.origin = Origin.shared_by([self.origin, origin]) if len(self._draft) else origin

    def _require_alike(self, recording: Recording) -> None:
        held = {name for stream in recording.streams.values() for name in (*stream.names, *stream.extras)}
        where = str(recording.streams["object"].table.path)
        first, first_held = self._first = self._first or (where, held)
        if differing := (held ^ first_held) - {"checksum", "collected_with"}:
            raise AffordlabError(
                f"{where} and {first} differ in their columns ({listed(sorted(differing))}). Import them apart or, if "
                "they are streams of one recording, pass --join."
            )

    def _note_chosen(self, recording: Recording) -> None:
        """The bodies that were taken by their names alone, for the user to check."""
        mapped = {pair.partition("=")[0].partition("_")[0].lower() for pair in self._format.map}
        for layout in recording.layouts if not self._format.columns else ():
            for stream in (name for name in layout.streams if name != "joints" and name not in mapped):
                column = layout.table.columns[layout.columns[f"{stream}_x"]]
                heading = heading_in(column)
                vector = "" if heading.quantity else re.sub(r"\W?_?\d+\W?$", "", column.name)
                source = heading.body or layout.table.name or vector
                if source and not source.startswith(stream):
                    self._chosen[f"{source} as the {stream}"] = None

    def _note_span(self, recording: Recording) -> None:
        """Of a file that has Unix times, and does not say which body it shows."""
        stream = recording.streams["object"]
        layout = next(layout for layout in recording.layouts if layout.table is stream.table)
        is_unnamed = not heading_in(stream.table.columns[layout.columns["object_x"]]).body
        if (
            is_unnamed
            and not (self._format.columns or self._format.map)
            and len(stream)
            and stream.time[0] > _UNIX_TIME
        ):
            self._unnamed_spans.append((stream.time.min(), stream.time.max(), stream.table.path.as_posix()))

    def _require_no_simultaneous_files(self, with_copies: set[str]) -> None:
        for (_, end, file), (start, _, other) in pairwise(sorted(self._unnamed_spans)):
            if start < end and not {file, other} & with_copies:
                raise AffordlabError(
                    f"{file} and {other} were recorded at the same time. If they are the object and the pusher, pass "
                    "--join with --map object=FILE tip=FILE. If not, import them apart and merge them."
                )


def _group_in(file: str, pattern: str) -> str:
    match = re.search(pattern, file)
    if not match:
        raise AffordlabError(f"--group '{pattern}' matches nothing in the path {file}. Widen the pattern.")
    return match[0]


def _record(drop: Drop) -> dict[str, Any]:
    lines = np.sort(drop.lines)
    runs = np.split(lines, np.flatnonzero(np.diff(lines) != 1) + 1)
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    topic = {"table": drop.table.name} if drop.table.name else {}
    return {"file": drop.table.path.as_posix(), **topic, "why": drop.why, "rows": len(lines), "lines": ranges}
