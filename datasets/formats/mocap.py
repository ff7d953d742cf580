"""Text exports whose program fixes what their columns mean: Motive, Vicon, Qualisys, rostopic and TUM."""

import re
from dataclasses import replace

import numpy as np

from ...core.errors import AffordlabError
from .cells import looks_numeric
from .table import Column, Table
from .text import TextFile

_TUM = ("time", "x", "y", "z", "qx", "qy", "qz", "qw")
_VICON = {"tx": "x", "ty": "y", "tz": "z", "x": "x", "y": "y", "z": "z", "rx": "rx", "ry": "ry", "rz": "rz"}
_VICON_QUATERNION = {"rx": "qx", "ry": "qy", "rz": "qz", "rw": "qw"}
# Its Euler angles follow a setting that the file does not state, so the matrix is read. It lists it by columns.
_QUALISYS = {"x": "x", "y": "y", "z": "z"} | {f"rot[{n}]": f"r{n % 3}{n // 3}" for n in range(9)}


def as_its_program_means_it(file: TextFile) -> Table:
    rows = [row.cells for row in file.opening[:50]]
    starts = [[cell.lower() for cell in cells[:2]] for cells in rows]
    if rows[0][0] == "NO_OF_FRAMES":
        return _qualisys(file, rows)
    for place, start in enumerate(starts):
        if start == ["frame", "sub frame"] and place >= 2:
            return _vicon(file, rows, place)
        if start[0] == "frame" and start[-1].startswith("time") and ["", "name"] in starts[:place]:
            return _motive(file, rows, place)
    table = file.plain_table()
    data = [row.cells for row in file.opening[file.first_data() :][:20]]
    if table.columns[0].name == "%time":
        return _rostopic(table, data[0])
    return _tum(table) if not table.has_header and _is_tum(data) else table


def _motive(file: TextFile, rows: list[list[str]], header: int) -> Table:
    title = dict(zip(rows[0][::2], rows[0][1::2], strict=False)) if rows[0][0] == "Format Version" else {}
    if title.get("Rotation Type", "Quaternion") != "Quaternion" and "Rotation" in rows[header - 1]:
        raise AffordlabError(f"{file.path} has Motive's Euler angles. Export it with Rotation Type: Quaternion.")
    by_label = {cells[1].lower(): cells for cells in rows[:header] if len(cells) > 2}
    # The row of types has no label in some versions.
    types = by_label.get("type") or rows[rows.index(by_label["name"]) - 1]
    columns = [Column("Frame", quantity=""), Column("Time", "s", quantity="time")]
    for kind, name, what, axis in list(zip(types, by_label["name"], rows[header - 1], rows[header], strict=False))[2:]:
        quantity = {"Position": axis.lower(), "Rotation": f"q{axis.lower()}"}.get(what, "")
        body = name if kind in ("Rigid Body", "Marker") else f"{name} ({kind})"
        unit = title.get("Length Units") if what == "Position" else None
        columns.append(Column(f"{body} {what} {axis}".strip(), unit, body, quantity, kind != "Rigid Body"))
    columns += [Column("", quantity="")] * (max(map(len, rows[header:])) - len(columns))
    rate = _number(title.get("Export Frame Rate", ""))
    return file.table("a Motive export", columns, file.first_data(header), True, rate=rate, is_usually_y_up=True)


def _vicon(file: TextFile, rows: list[list[str]], header: int) -> Table:
    width = max(map(len, rows[header:]))
    names, axes, units = (rows[place] + [""] * width for place in (header - 1, header, header + 1))
    columns = [Column("Frame", quantity="frame"), Column("Sub Frame", quantity="")]
    starts = [index for index in range(2, width) if names[index]]
    for start, end in zip(starts, [*starts[1:], width], strict=True):
        if "euler" in names[start].lower():
            raise AffordlabError(f"{file.path} has Vicon's Euler angles. Export it with quaternions or helical angles.")
        own = [axis.lower() for axis in axes[start:end]]
        quantities = _VICON | (_VICON_QUATERNION if "rw" in own else {})
        parts = re.sub(r"^Global Angle (\(\w+\) )?", "", names[start]).split(":")
        body = ":".join(dict.fromkeys(parts))
        for index, axis in enumerate(own, start):
            columns.append(Column(f"{body} {axes[index]}", units[index] or None, body, quantities.get(axis, "")))
    rate = _number(rows[header - 2][0])
    return file.table("a Vicon export", columns, file.first_data(header), True, rate=rate)


def _qualisys(file: TextFile, rows: list[list[str]]) -> Table:
    facts = {cells[0]: cells[1:] for cells in rows}
    names = iter(facts.get("BODY_NAMES") or facts.get("MARKER_NAMES") or [])
    header = next(
        (n for n, cells in enumerate(rows) if any(re.fullmatch(r"(.* )?X", cell) for cell in cells[:3])), None
    )
    if header is None:
        raise AffordlabError(f"{file.path} is a Qualisys export without its column header. Export it with that.")
    columns, body = [], ""
    for cell in rows[header]:
        word = cell.lower().rpartition(" ")[2]
        body = next(names, cell[:-1].strip()) if word == "x" else body
        if body:
            quantity = _QUALISYS.get(word, "")
            columns.append(Column(f"{body} {word}", "mm" if len(quantity) == 1 else None, body, quantity))
        else:
            columns.append(Column(cell, "s" if word == "time" else None, quantity=word))
    rate = _number(next(iter(facts.get("FREQUENCY", [])), ""))
    return file.table("a Qualisys export", columns, file.first_data(header), True, rate=rate)


def _rostopic(table: Table, first: list[str]) -> Table:
    """A message's own stamp is when it was measured, and %time when it arrived. Some nodes leave the stamp at 0."""
    cells = dict(zip((column.name for column in table.columns), first, strict=False))
    stamp = next((name for name in cells if name.endswith("header.stamp") and _number(cells[name])), "%time")
    columns = [
        Column(column.name, "ns", quantity="time" if column.name == stamp else "")
        if column.name == "%time" or column.name.endswith("header.stamp")
        else column
        for column in table.columns
    ]
    frame = next((cell.strip("/") for name, cell in cells.items() if name.endswith("header.frame_id")), "")
    return replace(table, kind="the output of rostopic echo -p", columns=columns, frame=frame or None)


def _is_tum(data: list[list[str]]) -> bool:
    if any(len(cells) != len(_TUM) for cells in data):
        return False
    last = np.array([[_number(cell) or 0 for cell in cells[4:]] for cells in data])
    return bool((np.abs(np.linalg.norm(last, axis=1) - 1) < 0.002).all())


def _tum(table: Table) -> Table:
    columns = [Column(column.name, quantity=name) for column, name in zip(table.columns, _TUM, strict=True)]
    return replace(table, kind="a TUM trajectory", columns=columns)


def _number(cell: str) -> float | None:
    return float(cell.replace(",", ".").replace("−", "-")) if looks_numeric(cell) and ":" not in cell else None
