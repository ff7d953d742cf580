"""What `inspect` says of a recording: what it holds, and the `import` command to try."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import numpy as np

from ...core.errors import AffordlabError
from ...datasets.formats import table as recorded
from ...datasets.formats.cells import CellParser
from ...datasets.formats.opening import open_recording
from ...datasets.logs.bodies import bodies_in, heading_in, vectors_in
from ...datasets.logs.config import LogFormat
from ...datasets.logs.names import listed
from ...datasets.logs.streams import Recording
from ..tables import Table

_SOME_RATE = 100.0  # Hz, to try whether a rate is all that a file lacks
_PLACEHOLDERS = ("time=COLUMN", "object_x=COLUMN", "object_y=COLUMN")


def recording_tables(path: Path) -> list[Table]:
    with open_recording(path) as tables:
        contents = Table(f"{path}: {tables[0].kind}", ["name", "holds", "unit"], list(_contents(tables)))
        refusals = []
        for pairs, rate in product([(), *_suggested_maps(tables)], (None, _SOME_RATE)):
            try:
                with ExitStack() as stack:
                    recording = Recording(tables, LogFormat(map=pairs, rate=rate), stack)
            except AffordlabError as error:
                refusals.append(str(error))
            else:
                return [contents, *_advice(path, recording, refusals[:1])]
        return [contents, Table(refusals[0], [], []), _command(path, ["--map", *_PLACEHOLDERS])]


def _advice(path: Path, recording: Recording, notes: list[str]) -> list[Table]:
    """The command that reads it so. `notes` say why that is only a guess."""
    flags = []
    if recording.format.map:
        flags += ["--map", *recording.format.map]
    if recording.format.rate:
        flags += ["--rate", "HZ"]
    if _has_two_rows_an_episode(recording):
        flags.append("--endpoints")
    if recording.streams["object"].is_y_up:
        flags += ["--up", _likely_vertical(recording)]
        notes = [*notes, "It does not state its up axis. The object moves least along that below."]
    return [*(Table(note, [], []) for note in notes), _reading(recording, is_guess=bool(notes)), _command(path, flags)]


def _contents(tables: list[recorded.Table]) -> Iterator[list[str]]:
    """A row for each body, and then for each other column."""
    for table in tables:
        shown: set[int] = set()
        for body in bodies_in(table):
            if body.name and (body.has_position or "joint_pos_0" in body.parts):
                shown.update(body.parts.values())
                units = (heading_in(table.columns[index]).unit for index in body.parts.values())
                frame = f", in {table.frame}" if table.frame else ""
                yield [body.label, listed(list(body.parts)) + frame, " ".join(dict.fromkeys(filter(None, units)))]
        for indices in vectors_in(table).values():
            if not shown & set(indices):
                shown.update(indices)
                first, last = (table.columns[index].name for index in (indices[0], indices[-1]))
                yield [f"{first} to {last}", f"{len(indices)} numbers", ""]
        for index, column in enumerate(table.columns):
            heading = heading_in(column)
            if index not in shown and column.name and not (table.name and heading.quantity == "time"):
                yield [column.name, heading.quantity or "", heading.unit or ""]


def _suggested_maps(tables: list[recorded.Table]) -> Iterator[tuple[str, ...]]:
    """Guesses, for a user to check: the first bodies, or a position before four numbers of unit length."""
    bodies = [body for table in tables for body in bodies_in(table) if body.is_pose]
    bodies = [body for body in bodies if body.has_position and not body.unclear]
    bodies.sort(key=lambda body: (body.is_minor, body.is_pusher))
    pushers = [f"tip={body.label}" for body in bodies[1:] if body.is_pusher]
    arms = [body for table in tables for body in bodies_in(table) if "joint_pos_0" in body.parts]
    joints = [body.label for body in arms if not body.is_minor]
    if bodies and not bodies[0].is_pusher:
        yield f"object={bodies[0].label}", *pushers[:1], *(f"joints={label}" for label in joints[:1])
    for table in tables:
        for indices in vectors_in(table).values():
            name = table.columns[indices[0]].name.rpartition("[")[0]
            if name and len(indices) >= 7 and (block := next(table.read(indices), None)):
                values = [block.cells[index] for index in indices]
                for first in range(len(indices) - 6) if isinstance(values[0], np.ndarray) else ():
                    if np.allclose(np.linalg.norm(values[first + 3 : first + 7], axis=0), 1, atol=1e-3):
                        pose = f"object={name}[{first}:{first + 7}]"
                        has_tip = len(indices) == first + 10
                        yield (pose, f"tip={name}[{first + 7}:]") if has_tip else (pose,)


def _has_two_rows_an_episode(recording: Recording) -> bool:
    layout = next(layout for layout in recording.layouts if "object" in layout.streams)
    index = layout.columns.get("episode")
    block = None if index is None else next(layout.table.read([index]), None)
    if index is None or block is None:
        return False
    _, rows = np.unique(recording.labels.coded(block.cells[index], is_escaped=False), return_counts=True)
    return bool(np.median(rows) == rows.max() == 2)


def _likely_vertical(recording: Recording) -> str:
    layout = next(layout for layout in recording.layouts if "object" in layout.streams)
    indices = {axis: layout.columns.get(f"object_{axis}", layout.columns["object_y"]) for axis in "yz"}
    block = next(layout.table.read(sorted(set(indices.values()))))
    parser = CellParser(layout.table.where)
    positions = {axis: parser.numbers(axis, block.cells[index], block.lines) for axis, index in indices.items()}
    spreads = {axis: np.std(own[~np.isnan(own)]) if np.isfinite(own).any() else 0 for axis, own in positions.items()}
    return "z" if spreads["z"] < spreads["y"] / 2 else "y"


def _reading(recording: Recording, is_guess: bool) -> Table:
    rows = []
    for layout in recording.layouts:
        for name in layout.streams:
            sources = [layout.table.columns[layout.columns[own]].name for own in recording.streams[name].names]
            rows.append([name, layout.table.name, listed(list(dict.fromkeys(sources)))])
    return Table("The command below is a guess, and reads" if is_guess else "The command below reads", [], rows)


def _command(path: Path, flags: list[str]) -> Table:
    file = f"./{path}" if str(path).startswith("-") else str(path)
    return Table(shlex.join(["affordlab", "import", "runs/imported", file, *flags]), [], [])
