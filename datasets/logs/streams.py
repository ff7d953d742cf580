"""A recording as named streams: the object, the pusher and the joints, each with its own times."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import AffordlabError
from ..columns import COMMAND_COLUMNS
from ..formats.cells import CellParser, is_dated
from ..formats.opening import open_recording
from ..formats.table import MOST_ROWS, PLAIN_TEXT, Block, Table
from .config import LogFormat
from .labels import BLANK, Labels
from .layout import Layout, layouts_of, undivided_by_names
from .measurements import Numbers, Units, measured_names, object_pose, tip_pose
from .names import AS_THEY_ARE, LABELS, PHYSICS, stream_of
from .rows import RowFile, Rows
from .sentinels import SENTINEL, suspicion_of

MOST_ROWS_IN_A_PUSH = 500_000
# What a stream keeps beside its measurements.
_EXTRAS = {"object": [*COMMAND_COLUMNS, *LABELS[1:], *AS_THEY_ARE], "tip": ["tip_yaw"], "joints": []}
_ABSURD = 1e8
_FREE_TEXT = ("group", "object")  # which an export marks as text, where a spreadsheet would run it


class Drop(NamedTuple):
    table: Table
    why: str
    lines: np.ndarray


class Stream:
    """Of its measured rows only the time, the episode and the group stay in memory."""

    def __init__(self, name: str, layout: Layout, is_y_up: bool, drops: list[Drop]) -> None:
        self.name = name
        self.table = layout.table
        self.is_y_up = is_y_up
        self.names = measured_names(layout.columns, name)
        self.keys = [key for key in ("episode", "group") if key in layout.columns]
        self.extras = [extra for extra in _EXTRAS[name] if extra in layout.columns]
        self.file = RowFile()
        # PlotJuggler names a transform's columns after its parent.
        parent = re.match(r"/tf/(\w+)/", self.table.columns[layout.columns[self.names[0]]].name)
        self.frame = parent[1] if parent else self.table.frame  # of reference, where the file names it
        self.began = np.inf  # its first time, even if nothing was measured then
        self.offset = 0.0  # seconds, which bring its clock to the object's
        self._drops = drops
        self._parts: dict[str, list[np.ndarray]] = {key: [] for key in ("time", *self.keys)}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, raw: Numbers, numbers: Numbers, time: np.ndarray, lines: np.ndarray) -> None:
        """Rows that are measured: as they were written, and in SI units."""
        suspicion = np.zeros(len(time))
        if self.name == "joints":
            measurements = np.column_stack([numbers[name] for name in self.names])
        else:
            own = {name: numbers[name] for name in self.names}
            measurements = (object_pose if self.name == "object" else tip_pose)(own, self.is_y_up)
            written = [raw.get(f"{self.name}_{part}", suspicion) for part in ("x", "y", "z", "yaw")]
            suspicion = suspicion_of(np.column_stack(written))
        values = np.column_stack([time, lines, suspicion, measurements, *(numbers[name] for name in self.extras)])
        is_true = np.ones(len(values), dtype=bool)
        if self.name == "object":
            is_true = np.abs(np.linalg.norm(measurements[:, 3:], axis=1) - 1) <= 0.1
            self.drop(lines[~is_true], SENTINEL)
        self.file.add(values if is_true.all() else values[is_true])
        for key, parts in self._parts.items():
            parts.append((time if key == "time" else numbers[key])[is_true])
        self._count += int(is_true.sum())

    def finish(self) -> None:
        self.time, *self._codes = (np.concatenate(self._parts.pop(key)) for key in ("time", *self.keys))

    def episodes(self, keys: list[str]) -> dict[tuple[int, ...], np.ndarray]:
        """The numbers of the rows with each value of those keys, in the order of their appearance."""
        codes = [self._codes[self.keys.index(key)] for key in keys]
        if not codes or not len(self):
            return {(): np.arange(len(self), dtype=np.int32)} if len(self) else {}
        order = np.lexsort(codes).astype(np.int32)
        ends = np.flatnonzero(np.any([np.diff(own[order]) for own in codes], axis=0)) + 1
        parts = sorted(np.split(order, ends), key=lambda rows: rows[0])
        return {self.key_of(rows[0], keys): rows for rows in parts}

    def key_of(self, row: int, keys: list[str]) -> tuple[int, ...]:
        return tuple(int(self._codes[self.keys.index(key)][row]) for key in keys)

    def read(self, numbers: np.ndarray) -> Rows:
        if len(numbers) > MOST_ROWS_IN_A_PUSH:
            raise too_long(self.table, self.read(numbers[:1]).lines[0])
        values = self.file.read(numbers)
        values[:, 0] += self.offset
        return Rows(values, len(self.names) if self.name == "joints" else 7)

    def drop(self, lines: np.ndarray, why: str) -> None:
        if len(lines):
            whose = "" if self.name == "object" else f"{self.name} alone, "
            self._drops.append(Drop(self.table, whose + why, lines))


def too_long(table: Table, line: int) -> AffordlabError:
    return AffordlabError(
        f"{table.where}, line {line}, starts a push of over {MOST_ROWS_IN_A_PUSH:,} rows. "
        "Tell its pushes apart with --split-gap, or an episode column."
    )


class Recording:
    """The streams of one file, or of several that are joined."""

    def __init__(self, tables: list[Table], log_format: LogFormat, stack: ExitStack, has_objects: bool = False) -> None:
        self.format = log_format
        self.has_objects = has_objects  # whether --objects was given, so that a column `object` holds their names
        self.layouts = layouts_of(tables, log_format, has_objects)
        self.units = Units(self.layouts, log_format)
        self.labels = Labels()
        self.drops: list[Drop] = []
        self.rows_read = 0
        self.streams: dict[str, Stream] = {}
        for layout in self.layouts:
            _rate_of(layout, log_format)
            is_y_up = (log_format.up or ("y" if layout.table.is_usually_y_up else "z")) == "y"
            if is_y_up and COMMAND_COLUMNS[0] in layout.columns:
                raise AffordlabError(f"{layout.table.where} has commands, whose z is up. Leave out --up y.")
            for name in layout.streams:
                self.streams[name] = Stream(name, layout, is_y_up, self.drops)
                stack.enter_context(closing(self.streams[name].file))
        frames = {stream.frame: stream.table.where for stream in self.streams.values() if stream.frame}
        for frame, where in frames.items():
            if "optical" in frame and log_format.up is None:
                raise AffordlabError(
                    f"{where} is in a camera's frame, {frame}, whose z is not up. Import a bag whose /tf leads on to "
                    "the world's, or pass --up z to take it as it is."
                )
        if len(frames) > 1:
            places = " and ".join(f"{where} is in the frame {frame}" for frame, where in frames.items())
            raise AffordlabError(f"{places}, and no /tf joins them. Import a bag that has /tf and /tf_static.")

    def read(self) -> None:
        for layout in self.layouts:
            reader = _TableReader(self, layout)
            for block in layout.table.read(sorted(set(layout.columns.values()))):
                reader.add(block)
            reader.finish()


@contextmanager
def opened(paths: list[Path], log_format: LogFormat, has_objects: bool = False) -> Iterator[Recording]:
    """Its layout is known, and its rows are yet to be read."""
    with ExitStack() as stack:
        tables = []
        for path in paths:
            own = stack.enter_context(open_recording(path))
            tables += undivided_by_names(own, log_format) if has_objects else own
        yield Recording(tables, log_format, stack, has_objects)


def _rate_of(layout: Layout, log_format: LogFormat) -> float:
    """Of its frame numbers or its rows, where it has no times."""
    table = layout.table
    if log_format.rate and table.rate and abs(log_format.rate / table.rate - 1) > 1e-3:
        raise AffordlabError(
            f"{table.where} states {table.rate:g} Hz, but --rate is {log_format.rate:g}. Leave it out."
        )
    if not (layout.has_times or table.rate or log_format.rate or log_format.endpoints):
        raise AffordlabError(
            f"{table.where} has no column of times that we know, or several. Name it with --map time=NAME, or each "
            "with object_time=NAME and tip_time=NAME. For evenly spaced rows or frame numbers, give their --rate."
        )
    return table.rate or log_format.rate or 1.0


class _TableReader:
    """Deals one table's rows out to its streams. A row may hold any of them."""

    def __init__(self, recording: Recording, layout: Layout) -> None:
        self._recording = recording
        self._layout = layout
        self._streams = [recording.streams[name] for name in layout.streams]
        self._parser = CellParser(layout.table.where)
        self._factors: dict[str, float] = {}
        self._dated: set[str] = set()
        self._begun: set[int] = set()  # episodes
        self._rows = 0
        self._rate = _rate_of(layout, recording.format)

    def add(self, block: Block) -> None:
        lines = block.lines
        raw = {
            name: self._numbers(name, block.cells[index], lines)
            for name, index in self._layout.columns.items()
            if name not in LABELS
        }
        numbers = {name: values * self._factors.get(name, 1.0) for name, values in raw.items()} | self._labels(block)
        is_labelled = numbers["episode"] != BLANK if "episode" in numbers else True
        is_filled = self._filled(raw, numbers.get("episode", np.zeros(len(lines))))
        has_any = np.zeros(len(lines), dtype=bool)
        for stream in self._streams:
            time = self._time(stream.name, numbers, len(lines))
            sizes = np.abs([raw[name] for name in stream.names])
            is_there = ~np.isnan(sizes).all(axis=0)
            is_whole = ~np.isnan(sizes).any(axis=0) & ~np.isnan(time) & is_labelled
            kept = is_whole & ~is_filled & (sizes <= _ABSURD).all(axis=0)
            stream.drop(lines[is_there & ~is_whole], "no measurement: empty or NaN")
            stream.drop(lines[is_whole & ~kept], SENTINEL)
            rows = slice(None) if kept.all() else kept
            own_raw, own = ({name: values[rows] for name, values in each.items()} for each in (raw, numbers))
            stream.add(own_raw, own, time[rows], lines[rows])
            stream.began = np.nanmin(time[~is_filled], initial=stream.began)
            has_any |= is_there
            self._require_size(stream)
        self._streams[0].drop(lines[~has_any], "no measurement: empty or NaN")
        self._rows += len(lines)

    def finish(self) -> None:
        self._parser.require_no_doubt()
        where = self._layout.table.where
        if not self._rows:
            raise AffordlabError(f"{where} holds no rows of numbers. Leave it out.")
        held = [name for stream in self._streams for name in (*stream.names, *stream.extras)]
        needed = [name for name in held if name not in (*LABELS, *PHYSICS)]
        clocks = [name for name in self._layout.columns if name.endswith("time")]
        if empty := [name for name in dict.fromkeys([*clocks, *needed]) if name not in self._factors]:
            raise AffordlabError(f"{where} has no value for {', '.join(empty)}. Pass those over with --map skip=NAME.")
        self._recording.rows_read += self._rows
        for stream in self._streams:
            stream.finish()

    def _numbers(self, name: str, cells: object, lines: np.ndarray) -> np.ndarray:
        """As written. Its unit is settled by its first values."""
        if name.endswith("time") and name not in self._factors and is_dated(cells):
            self._dated.add(name)
        if name in self._dated:
            self._factors[name] = 1.0
            return self._parser.unix_times(name, cells, lines)
        values = self._parser.numbers(name, cells, lines)
        if name not in self._factors and not np.isnan(values).all():
            self._factors[name] = self._recording.units.factor(self._layout, name, values)
        return values

    def _labels(self, block: Block) -> Numbers:
        labels = self._recording.labels
        columns = self._layout.columns
        is_text = self._layout.table.kind == PLAIN_TEXT
        cells = {name: block.cells[columns[name]] for name in LABELS if name in columns}
        codes = {name: labels.coded(own, is_escaped=is_text and name in _FREE_TEXT) for name, own in cells.items()}
        episodes = codes.get("episode", np.zeros(len(block.lines), dtype=int))
        if "group" in codes:
            codes["group"] = labels.filled("group", codes["group"], episodes)
            episodes = episodes + (codes["group"].astype(np.int64) << 32)  # each group may count its own
        if "object" in codes and self._recording.has_objects:
            # Now, since the row that has the name may yet be dropped.
            codes["object"] = labels.filled("object", codes["object"], episodes)
        return codes

    def _filled(self, raw: Numbers, episodes: np.ndarray) -> np.ndarray:
        """Rows that are filled with one value, their time too. An episode may begin with all at zero."""
        names = [name for name in raw if name == "time" or stream_of(name)]
        filled = np.all([raw[name] == raw[names[0]] for name in names[1:]], axis=0) & ("time" in raw)
        numbers, first = np.unique(episodes, return_index=True)
        first = first[[number not in self._begun for number in numbers.tolist()]]
        self._begun.update(numbers.tolist())
        filled[first] &= raw[names[0]][first] != 0
        return filled

    def _time(self, stream: str, numbers: Numbers, rows: int) -> np.ndarray:
        for whose in (f"{stream}_", ""):
            if f"{whose}time" in numbers:
                return numbers[f"{whose}time"] + 1e-9 * numbers.get(f"{whose}nanoseconds", 0)
        return numbers.get("frame", self._rows + np.arange(rows)) / self._rate

    def _require_size(self, stream: Stream) -> None:
        """As soon as it shows, and not after gigabytes more."""
        is_one_push = stream.name == "object" and not stream.keys and self._recording.format.split_gap is None
        if is_one_push and len(stream) > MOST_ROWS_IN_A_PUSH:
            raise too_long(stream.table, 1)
        if len(stream) > MOST_ROWS:
            raise AffordlabError(f"{stream.table.where} has over {MOST_ROWS:,} rows. Split it into several logs.")
