"""The text exports of motion capture: Motive, Vicon and Qualisys."""

import re
import sys
from itertools import pairwise

from ...core.errors import AffordlabError
from .cells import number_in
from .table import Column, Table
from .text import TextFile

_VICON = {"tx": "x", "ty": "y", "tz": "z", "x": "x", "y": "y", "z": "z", "rx": "rx", "ry": "ry", "rz": "rz"}
_VICON_WITHOUT_POSES = ("Devices", "Joints", "Model Outputs")
_VICON_QUATERNION = {"rx": "qx", "ry": "qy", "rz": "qz", "rw": "qw"}
# Its Euler angles follow a setting that the file does not state, so the matrix is read. It lists it by columns.
_QUALISYS = {"x": "x", "y": "y", "z": "z"} | {f"rot[{n}]": f"r{n % 3}{n // 3}" for n in range(9)}


def motion_capture_tables(file: TextFile) -> list[Table]:
    """None, if it is no such export."""
    rows = [row.cells for row in file.opening[:50]]
    starts = [[cell.lower() for cell in cells[:2]] for cells in rows]
    if any(cells[0] == "NO_OF_FRAMES" for cells in rows[:5]):
        return [_qualisys(file, rows)]
    for place, start in enumerate(starts):
        if start == ["frame", "sub frame"] and place >= 2:
            return _vicon_sections(file)
        if start[0] == "frame" and start[-1].startswith("time") and ["", "name"] in starts[:place]:
            return [_motive(file, rows, place)]
    return []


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
    rate = number_in(title.get("Export Frame Rate", ""))
    return file.table("a Motive export", columns, file.first_data(header), True, rate=rate, is_usually_y_up=True)


def _vicon_sections(file: TextFile) -> list[Table]:
    """Nexus writes them one below the other. Each has a title, a rate and a row of names above its header."""
    headers = file.lines_matching(r'(?i)^"?frame"?\W+sub frame')
    starts = [1, *(header - 3 for header in headers[1:])]
    sections = [TextFile(file.path, range(start, end)) for start, end in pairwise([*starts, sys.maxsize])]
    tracked = [section for section in sections if section.opening[0].cells[0] not in _VICON_WITHOUT_POSES]
    if not tracked:
        raise AffordlabError(f"{file.path} is a Vicon export without poses. Export its objects, segments or markers.")
    return [_vicon(section, is_one_of_several=len(tracked) > 1) for section in tracked]


def _vicon(file: TextFile, is_one_of_several: bool) -> Table:
    rows = [row.cells for row in file.opening[:50]]
    header = next(place for place, cells in enumerate(rows) if cells[0].lower() == "frame")
    width = max(map(len, rows[header:]))
    names, axes, units = (rows[place] + [""] * width for place in (header - 1, header, header + 1))
    if header < 2 or not names[2]:
        raise AffordlabError(f"{file.path} is a Vicon export, but no row of names stands right above its header.")
    is_of_markers = is_one_of_several and rows[0][0] == "Trajectories"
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
            columns.append(
                Column(f"{body} {axes[index]}", units[index] or None, body, quantities.get(axis, ""), is_of_markers)
            )
    rate = number_in(rows[header - 2][0])
    return file.table(
        "a Vicon export",
        columns,
        file.first_data(header),
        True,
        rate=rate,
        name=rows[0][0] if is_one_of_several else "",
    )


def _qualisys(file: TextFile, rows: list[list[str]]) -> Table:
    facts = {cells[0]: cells[1:] for cells in rows}
    names = iter(facts.get("BODY_NAMES") or facts.get("MARKER_NAMES") or [])
    header = next(
        (n for n, cells in enumerate(rows) if any(re.fullmatch(r"(.* )?X", cell) for cell in cells[:3])), None
    )
    if header is None:
        raise AffordlabError(f"{file.path} is a Qualisys export without its column header. Export it with that.")
    columns = []
    body = ""
    for cell in rows[header]:
        word = cell.lower().rpartition(" ")[2]
        body = next(names, cell[:-1].strip()) if word == "x" else body
        if body:
            quantity = _QUALISYS.get(word, "")
            columns.append(Column(f"{body} {word}", "mm" if len(quantity) == 1 else None, body, quantity))
        else:
            columns.append(Column(cell, "s" if word == "time" else None, quantity=word))
    rate = number_in(next(iter(facts.get("FREQUENCY", [])), ""))
    return file.table("a Qualisys export", columns, file.first_data(header), True, rate=rate)
