"""Plain text tables whose program fixes what some columns mean: rostopic, PlotJuggler, UR's RTDE and TUM."""

import re
from dataclasses import replace

import numpy as np

from .cells import number_in
from .headings import arm_joints_in_order
from .long_tables import by_body
from .table import Column, Table
from .text import TextFile

_TUM = ("time", "x", "y", "z", "qx", "qy", "qz", "qw")
_RTDE_UNITS = {r"timestamp": "s", r"actual_TCP_pose_[0-2]": "m", r"actual_TCP_pose_[3-5]|actual_qd?_\d": "rad"}


def plain_tables(file: TextFile) -> list[Table]:
    table = file.plain_table()
    data = [row.cells for row in file.opening[file.first_data() :]]
    names = [column.name for column in table.columns]
    if names[0] == "%time":
        return [_rostopic(own) for own in by_body(table)]
    if names[0] == "__time":
        return [_plotjuggler(table, data)]
    if {"timestamp", "actual_TCP_pose_0"} <= set(names):
        return [_rtde(table)]
    if not table.has_header and _is_tum(data[:20]):
        return [_tum(table)]
    return by_body(table)


def _rostopic(table: Table) -> Table:
    """A message's own stamp is when it was measured, and %time when it arrived. Some nodes leave the stamp at 0."""
    block = next(table.read(range(len(table.columns))))
    first = {column.name: block.cells[index][0].as_py() or "" for index, column in enumerate(table.columns)}
    stamp = next((name for name in first if name.endswith("header.stamp") and number_in(first[name])), "%time")
    joints = {cell: name.removeprefix("field.name") for name, cell in first.items() if name.startswith("field.name")}
    meanings = {}
    for place, joint in enumerate(arm_joints_in_order(list(joints))):
        meanings[f"field.position{joints[joint]}"] = f"joint_pos_{place}"
        meanings[f"field.velocity{joints[joint]}"] = f"joint_vel_{place}"

    columns = []
    for column in table.columns:
        if column.name == "%time" or column.name.endswith("header.stamp"):
            columns.append(Column(column.name, "ns", quantity="time" if column.name == stamp else ""))
        elif joints:
            columns.append(Column(column.name, "rad", quantity=meanings.get(column.name, "")))
        else:
            columns.append(column)
    frame = next((cell.strip("/") for name, cell in first.items() if name.endswith("header.frame_id")), "")
    return replace(table, kind="the output of rostopic echo -p", columns=columns, frame=frame or None)


def _plotjuggler(table: Table, data: list[list[str]]) -> Table:
    """Where a node left its stamps at 0, the time of arrival serves."""
    columns = []
    for index, column in enumerate(table.columns):
        filled = [cells[index] for cells in data if index < len(cells) and cells[index]]
        is_unset = "header/stamp" in column.name and len(filled) > 1 and not any(map(number_in, filled))
        # Whole seconds have no nanoseconds, and are set all the same.
        is_unset = is_unset and not column.name.endswith(("nsec", "nanosec"))
        columns.append(Column(column.name, quantity="") if is_unset else column)
    return replace(table, columns=columns)


def _rtde(table: Table) -> Table:
    """It is always in SI units, whatever the flags say of another file."""
    columns = []
    for column in table.columns:
        unit = next((unit for pattern, unit in _RTDE_UNITS.items() if re.fullmatch(pattern, column.name)), None)
        columns.append(column._replace(unit=column.unit or unit))
    return replace(table, columns=columns)


def _is_tum(data: list[list[str]]) -> bool:
    if any(len(cells) != len(_TUM) for cells in data):
        return False
    quaternions = np.array([[number_in(cell) or 0 for cell in cells[4:]] for cells in data])
    return bool((np.abs(np.linalg.norm(quaternions, axis=1) - 1) < 0.002).all())


def _tum(table: Table) -> Table:
    columns = [Column(column.name, quantity=name) for column, name in zip(table.columns, _TUM, strict=True)]
    return replace(table, kind="a TUM trajectory", columns=columns)
