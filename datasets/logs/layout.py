"""Which of a recording's tables are read, and what their columns mean."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.errors import AffordlabError
from ..formats.headings import words_of
from ..formats.table import PLAIN_TEXT, Column, Table
from ..formats.text import TextFile
from . import names
from .bodies import Body, heading_in
from .choosing import Chooser
from .config import LogFormat
from .names import ROLES, SKIP, stream_of

_BOOKKEEPING = ("header_seq", "frame_id")


class Layout(NamedTuple):
    table: Table
    columns: dict[str, int]  # each index by our name for it
    unread: list[str]

    @property
    def streams(self) -> list[str]:
        return [role for role in ROLES if any(stream_of(name) == role for name in self.columns)]

    @property
    def has_times(self) -> bool:
        return all({"time", f"{stream}_time"} & self.columns.keys() for stream in self.streams)


def layouts_of(tables: list[Table], log_format: LogFormat, has_objects: bool) -> list[Layout]:
    """One for each table that is needed. If the import `has_objects`, the column of their names is read too."""
    if log_format.columns:
        found = {tables[0]: _named_in_order(tables, log_format.columns)}
        skipped = None
    else:
        chooser = Chooser(tables, log_format.map, has_objects)
        found = chooser.columns
        skipped = chooser.skipped
    layouts = []
    for table, columns in found.items():
        layout = Layout(table, names.counted_from_zero(columns), [])
        if layout.streams:
            names.require_complete(layout.columns, "--columns" if log_format.columns else table.where)
            layouts.append(layout)
            if skipped is not None:
                used = {*columns.values(), *skipped[table]}
                foreign = [column for index, column in enumerate(table.columns) if index not in used]
                layout.unread.extend(c.name for c in foreign if _may_matter(c))
    for role in ROLES:
        if len(holders := [layout.table.where for layout in layouts if role in layout.streams]) > 1:
            raise AffordlabError(f"Both {holders[0]} and {holders[1]} hold the {role}. Choose one with --map.")
    if not any("object" in layout.streams for layout in layouts):
        raise AffordlabError("--columns lacks object_x, object_y.")
    for table, columns in found.items():
        layouts[0].unread.extend(table.unread)
        if not columns and not all(heading_in(column).quantity == "time" for column in table.columns):
            is_of_arrays = any("[" in column.name for column in table.columns) or " rows" in table.name
            names_in_file = dict.fromkeys(column.name.partition("[")[0] for column in table.columns)
            layouts[0].unread.extend([table.name] if table.name and not is_of_arrays else names_in_file)
    return layouts


def undivided_by_names(tables: list[Table], log_format: LogFormat) -> list[Table]:
    """One file's tables, as one again if they were divided by the column of the objects' names.

    Names that stand on each episode's first row alone change as often as those of bodies whose rows alternate.
    """
    first = tables[0]
    if len(tables) == 1 or first.kind != PLAIN_TEXT:
        return tables
    pairs = [pair.partition("=") for pair in log_format.map]
    mapped = [(words_of(name), words_of(source)) for name, _, source in pairs]
    of_objects = {"object", *(source for name, source in mapped if name in ("object", "object_name"))}
    in_order = zip(log_format.columns, first.columns, strict=False)
    of_objects |= {words_of(column.name) for name, column in in_order if name == "object"}
    is_by_names = any(column.quantity == "" and words_of(column.name) in of_objects for column in first.columns)
    bodies = {source for name, source in mapped if name in ROLES}
    are_bodies = any(Body(table, "").is_pusher or words_of(table.name) in bodies for table in tables)
    return [TextFile(first.path).plain_table()] if is_by_names and not are_bodies else tables


def _may_matter(column: Column) -> bool:
    heading = heading_in(column)
    is_bookkeeping = heading.quantity in ("", "time", "nanoseconds", "frame") or heading.words.endswith(_BOOKKEEPING)
    return not (is_bookkeeping or column.is_minor)


def _named_in_order(tables: list[Table], given: Sequence[str]) -> dict[str, int]:
    table = tables[0]
    ours = [words_of(name) for name in given]
    if len(tables) > 1:
        raise AffordlabError(f"{table.path} has several topics or clocks. Name them with --map, in place of --columns.")
    names.require_known(ours, "--columns")
    count = len(table.columns)
    ours = _with_columns_of_the_scene(ours, table)
    # An export's last column is newer than some users' lists; and arrays of episodes number those themselves.
    if len(ours) == count - 1 and (last := table.columns[-1].name) in ("collected_with", "episode"):
        ours.append(SKIP if last in ours else last)
    if len(ours) < count or (len(ours) > count and table.has_header) or set(ours[count:]) - {SKIP}:
        raise AffordlabError(
            f"{table.path} has {count} columns, but {len(ours)} are named. Name every one with --columns (skip for "
            "those unused), or only those needed with --map."
        )
    for name, column in zip(ours, table.columns, strict=False):
        stated = heading_in(column).quantity or ""
        if table.has_header and name in names.QUATERNION and stated.startswith("q") and name != f"object_{stated}":
            raise AffordlabError(
                f"{table.path} calls a column {column.name}, but --columns calls it {name}. Name the quaternion in "
                "the file's order, or leave out --columns."
            )
    return {name: index for index, name in enumerate(ours) if name != SKIP}


def _with_columns_of_the_scene(given: list[str], table: Table) -> list[str]:
    """A list for an export of version 0.1 lacks the shape, the object and the physics. They are put in their places."""
    header = [column.name for column in table.columns]
    newer = [index for index, name in enumerate(header) if name in names.AMBIGUOUS]
    if not names.are_of_a_dataset(header) or set(given) & set(names.AMBIGUOUS) or len(given) + len(newer) > len(header):
        return given
    completed = list(given)
    for index in newer:
        completed.insert(index, SKIP if header[index] == "shape" and "polyflap" not in given else header[index])
    return completed
