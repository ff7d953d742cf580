"""How a field of Episodes declares the columns that store it."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any

# Units, as a manifest lists them: the quantity, and its symbol.
LENGTH = {"length": "m"}
ANGLE = {"angle": "rad"}
TIME = {"time": "s"}
MASS = {"mass": "kg"}


@dataclass(frozen=True, kw_only=True)
class Column:
    """One array of Episodes, and the column or columns of a table that store it."""

    field: str  # its name in Episodes
    names: tuple[str, ...]  # in the table; with `per_joint`, the stem of the numbered names
    has_last_axis: bool  # with an entry for each of its columns
    per_frame: bool  # or else per episode
    per_joint: bool
    dtype: type[float] | type[bool] | type[str]
    units: Mapping[str, str]
    required: bool  # or else it is None where it was not recorded
    if_absent: float | str | None

    def names_for(self, joints: int) -> list[str]:
        """Its names in the table of an arm with so many joints."""
        if self.per_joint:
            return [f"{self.names[0]}_{joint}" for joint in range(joints)]
        return list(self.names)


def stored(
    *,
    per_frame: bool,
    names: Sequence[str] = (),
    per_joint: bool = False,
    dtype: type[float] | type[bool] | type[str] = float,
    units: Mapping[str, str] | None = None,
    if_absent: float | str | None = None,
) -> dict[str, Any]:
    """The metadata of a dataclass field that is stored in a dataset.

    Args:
        per_frame: Whether the array is (N, F, ...), or else (N, ...).
        names: A column for each entry of its last axis. Without them, it has one column, named as the field is.
        per_joint: Whether its last axis has a column for each joint: FIELD_0, FIELD_1 and so on.
        dtype: What it holds. Floats must be finite, and are part of an episode's fingerprint.
        units: The symbol for each quantity in it, such as {"mass": "kg"}.
        if_absent: For a setting of the scene, the value that episodes without it get when they are joined to others.
            That may be NaN. Such a column is no part of a fingerprint, which joining would otherwise change.
    """
    layout = {"names": names, "per_frame": per_frame, "per_joint": per_joint, "dtype": dtype}
    return {**layout, "units": units or {}, "if_absent": if_absent}


def declared_columns(record: type) -> tuple[Column, ...]:
    """The declarations on a dataclass's fields, in their order."""
    return tuple(
        Column(
            field=field.name,
            names=tuple(field.metadata["names"]) or (field.name,),
            has_last_axis=bool(field.metadata["names"]) or field.metadata["per_joint"],
            per_frame=field.metadata["per_frame"],
            per_joint=field.metadata["per_joint"],
            dtype=field.metadata["dtype"],
            units=field.metadata["units"],
            required=field.default is MISSING,
            if_absent=field.metadata["if_absent"],
        )
        for field in fields(record)
        if field.metadata
    )
