"""A table's numbers as times and poses: in SI units, with z up. What a planar log lacks is zero."""

from collections.abc import Collection

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.errors import AffordlabError
from ..columns import OTHER_COLUMNS
from ..formats.units import FACTORS, Kind, unit_name
from .bodies import heading_in
from .config import LogFormat
from .layout import Layout
from .names import EULER, MATRIX, POSITION, QUATERNION, ROTATION_VECTOR, TIP, stream_of, unit_kind

Numbers = dict[str, np.ndarray]  # (rows,) for each of our names

_UNIX_TIMES = 9e8, 4e9  # seconds, from 1998 to 2096
_NO_UNIT = ("", "-", "1")


class Units:
    """What each column of a recording is multiplied by. What the file states comes first, and then the flag."""

    def __init__(self, layouts: list[Layout], log_format: LogFormat) -> None:
        self._format = log_format
        self._stated = {layout.table: _stated_units(layout) for layout in layouts}
        self.assumed: set[Kind] = set()  # the kinds for which some column has no unit from its file or a flag
        for kind in FACTORS:
            flag = log_format.unit(kind)
            units = [
                (t, name, unit)
                for t, own in self._stated.items()
                for name, unit in own.items()
                if unit_kind(name) == kind
            ]
            is_needed = any(unit is None for *_, unit in units)
            self.assumed |= {kind} if is_needed and flag is None else set()
            for table, name, unit in units:
                if unit in FACTORS[kind] and flag not in (None, unit) and not is_needed:
                    raise AffordlabError(
                        f"{table.where} gives {name} in {unit}, but --{kind}-unit is {flag}. Leave that flag out."
                    )

    def factor(self, layout: Layout, name: str, values: np.ndarray) -> float:
        """`values` are the column's first, since a Unix time shows its own unit."""
        kind = unit_kind(name)
        if kind is None:
            _require_declared_unit(layout, name)
            return 1.0
        stated = self._stated[layout.table][name]
        flag = self._format.unit(kind)
        if stated in FACTORS[kind]:
            return FACTORS[kind][stated]
        unix_unit = _unit_of_unix_time(values) if name.endswith("time") else None
        # In a joined recording the flag may be for another file, and would put these times centuries ahead.
        if flag is not None and not (unix_unit and FACTORS[kind][flag] > FACTORS[kind][unix_unit]):
            return FACTORS[kind][flag]
        if stated is not None and flag is None:
            raise AffordlabError(
                f"{layout.table.where} gives {name} in '{stated}', which is no unit of {kind} that we know "
                f"({', '.join(FACTORS[kind])}). Convert it or, if that is no unit, pass --{kind}-unit."
            )
        return FACTORS[kind][unix_unit] if unix_unit else 1.0


def _require_declared_unit(layout: Layout, name: str) -> None:
    """A column such as the mass is not converted, so it must not state another unit than a dataset's."""
    stated = unit_name(heading_in(layout.table.columns[layout.columns[name]]).unit or "")
    for column in OTHER_COLUMNS:
        if name in column.names and stated not in (*_NO_UNIT, *map(unit_name, column.units.values())):
            wanted = " ".join(column.units.values()) or "a plain number"
            raise AffordlabError(
                f"{layout.table.where} gives {name} in '{stated}', but a dataset holds it as {wanted}. Convert it, or "
                "leave it out."
            )


def _unit_of_unix_time(values: np.ndarray) -> str | None:
    typical = np.median(values[np.isfinite(values)]) if np.isfinite(values).any() else 0
    fitting = (unit for unit in ("ms", "us", "ns") if _UNIX_TIMES[0] < typical * FACTORS["time"][unit] < _UNIX_TIMES[1])
    return next(fitting, None)


def _stated_units(layout: Layout) -> dict[str, str | None]:
    """A column without a unit takes that of its body's others, as in 'x [mm], y, z'."""
    stated: dict[str, str | None] = {}
    for name, index in layout.columns.items():
        if kind := unit_kind(name):
            for_all = {unit for unit in layout.table.units if unit in FACTORS[kind]}
            unit = unit_name(heading_in(layout.table.columns[index]).unit or "")
            stated[name] = unit if unit not in _NO_UNIT else for_all.pop() if len(for_all) == 1 else None
    if "nanoseconds" in layout.columns:
        stated["time"] = "s"
    by_body = {(name.partition("_")[0], unit_kind(name)): unit for name, unit in stated.items() if unit}
    return {name: unit or by_body.get((name.partition("_")[0], unit_kind(name))) for name, unit in stated.items()}


def measured_names(columns: Collection[str], stream: str) -> list[str]:
    """Those that make a row of the stream. Of several orientations, the first in this order wins."""
    if stream == "object":
        orientations = (
            [name for name in kind if name in columns] for kind in (QUATERNION, MATRIX, ROTATION_VECTOR, EULER)
        )
        return [name for name in POSITION if name in columns] + next(filter(None, orientations), [])
    own = [name for name in columns if stream_of(name) == stream and not name.endswith(("time", "seconds"))]
    return sorted(own, key=lambda name: (name[:9], len(name), name))


def object_pose(numbers: Numbers, is_y_up: bool) -> np.ndarray:
    """(rows, 7), from finite numbers. A quaternion keeps its length, and a matrix that is no rotation gives 0."""
    position = _stacked(numbers, POSITION)
    if QUATERNION[0] in numbers:
        quaternion = _stacked(numbers, QUATERNION)
    elif MATRIX[0] in numbers:
        matrix = _stacked(numbers, MATRIX).reshape(-1, 3, 3)
        is_rotation = np.abs(np.linalg.det(matrix) - 1) < 0.1
        quaternion = np.zeros((len(matrix), 4))
        quaternion[is_rotation] = Rotation.from_matrix(matrix[is_rotation]).as_quat()
    elif ROTATION_VECTOR[0] in numbers:
        quaternion = Rotation.from_rotvec(_stacked(numbers, ROTATION_VECTOR)).as_quat()
    else:
        # Yaw is about the vertical, whichever axis that is.
        return np.hstack([_with_z_up(position, is_y_up), _from_euler(*_stacked(numbers, EULER).T)])
    return np.hstack([_with_z_up(position, is_y_up), _with_z_up(quaternion, is_y_up)])


def tip_pose(numbers: Numbers, is_y_up: bool) -> np.ndarray:
    """(rows, 7)."""
    x_y_z_yaw = _stacked(numbers, TIP)
    level = np.zeros(len(x_y_z_yaw))
    return np.hstack([_with_z_up(x_y_z_yaw[:, :3], is_y_up), _from_euler(level, level, x_y_z_yaw[:, 3])])


def _from_euler(roll: np.ndarray, pitch: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """As in ROS: about the fixed x, y and z in turn."""
    if roll.any() or pitch.any():
        return Rotation.from_euler("xyz", np.column_stack([roll, pitch, yaw])).as_quat()
    return np.column_stack([roll, pitch, np.sin(yaw / 2), np.cos(yaw / 2)])  # as most logs are, and ten times as fast


def _with_z_up(values: np.ndarray, is_y_up: bool) -> np.ndarray:
    """A quarter turn about x, of positions or quaternions. The object's own axes turn alike."""
    if not is_y_up:
        return values
    return np.column_stack([values[:, 0], -values[:, 2], values[:, 1], values[:, 3:]])


def _stacked(numbers: Numbers, names: list[str]) -> np.ndarray:
    zeros = np.zeros(len(next(iter(numbers.values()))))
    return np.column_stack([numbers.get(name, zeros) for name in names])
