"""Our names for what a recording's columns mean."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Sequence

from ...core.errors import AffordlabError
from ...core.schema import LENGTH
from ..columns import (
    COMMAND_COLUMNS,
    OBJECT_COLUMNS,
    OTHER_COLUMNS,
    SHAPE_COLUMNS,
    TIP_COLUMNS,
    columns_of_fields,
    count_joints,
)
from ..formats.units import Kind

ROLES = ("object", "tip", "joints")
_MOST_LISTED = 30
SKIP = "skip"
LABELS = ("episode", "group", "outcome", "jammed", *SHAPE_COLUMNS, "object", "checksum", "collected_with")
POSITION = OBJECT_COLUMNS[:3]
QUATERNION = OBJECT_COLUMNS[3:]
ROTATION_VECTOR = ["object_rx", "object_ry", "object_rz"]
EULER = ["object_roll", "object_pitch", "object_yaw"]
MATRIX = [f"object_r{row}{column}" for row in range(3) for column in range(3)]
TIP = [*TIP_COLUMNS, "tip_yaw"]
CLOCKS = ["time", "nanoseconds", "frame", "object_time", "tip_time", "joints_time"]
AS_THEY_ARE = [name for column in OTHER_COLUMNS for name in column.names]  # with the object
PHYSICS = [name for column in OTHER_COLUMNS if column.if_absent is not None for name in column.names]  # may be unknown
# A lab's log may mean anything by these, such as a force by friction, or the object's position by centre_x.
AMBIGUOUS = ("object", "shape", *PHYSICS)
NAMES = [*AS_THEY_ARE, *CLOCKS, *OBJECT_COLUMNS, *EULER, *ROTATION_VECTOR, *TIP, *COMMAND_COLUMNS, *LABELS, SKIP]

_LENGTHS = [name for column in OTHER_COLUMNS if column.units == LENGTH for name in column.names]
_JOINT = re.compile(r"joint_(pos|vel)_(0|[1-9]\d{0,2})")
_OTHER_QUANTITY = re.compile(
    r"joint_(effort|torque|acc|current|temp).*|(object|tip)(_([vwaf][xyz]|(vel|speed|acc|force|torque|id|name).*))?"
    r"|tip_([qr][xyzw]|roll|pitch)"
)
_OPTIONAL = {*CLOCKS[1:], *AS_THEY_ARE, "object", "shape", "checksum", "collected_with", SKIP}


def is_known(name: str) -> bool:
    return name in NAMES or name in MATRIX or bool(_JOINT.fullmatch(name))


def are_of_a_dataset(columns: Collection[str]) -> bool:
    """Whether a table with columns of these names was exported, or saved from a dataset's own files."""
    return "checksum" in columns or set(SHAPE_COLUMNS) <= set(columns)


def stream_of(name: str) -> str | None:
    """Commands and labels go with the object."""
    if name in CLOCKS[:3] or name in ("episode", "group"):
        return None
    return "tip" if name.startswith("tip_") else "joints" if name.startswith("joint") else "object"


def unit_kind(name: str) -> Kind | None:
    if name in AS_THEY_ARE:
        return "length" if name in _LENGTHS else None
    if name.endswith(("time", "_duration")):
        return "time"
    if name in (*EULER, *ROTATION_VECTOR, "tip_yaw", "command_angle") or _JOINT.fullmatch(name):
        return "angle"
    return "length" if name.endswith(("_x", "_y", "_z", "_length")) else None


def may_be_a_slip(name: str, present: Collection[str]) -> bool:
    """Whether a foreign column looks like one of ours that is absent."""
    absent = [known for known in NAMES if known not in present and known not in _OPTIONAL]
    is_close = name.startswith(("object_", "tip_", "joint_")) or difflib.get_close_matches(name, absent, 1, 0.85)
    return bool(is_close) and not _OTHER_QUANTITY.fullmatch(name)


def require_known(names: list[str], where: str) -> None:
    for name, count in Counter(names).items():
        if not is_known(name):
            guess = "".join(f" Is it {close}?" for close in difflib.get_close_matches(name, NAMES, 1))
            raise AffordlabError(
                f"{where} names an unknown column, '{name}'.{guess} Say what it is with --map, or pass it over with "
                f"--map skip={name}. The names are: {', '.join(NAMES)}, joint_pos_N, joint_vel_N."
            )
        if count > 1 and name != SKIP:
            raise AffordlabError(f"{where} names {name} twice. Give --columns, with skip for one of them.")


def counted_from_zero(columns: dict[str, int]) -> dict[str, int]:
    if "joint_pos_1" not in columns or {"joint_pos_0", "joint_vel_0"} & set(columns):
        return columns
    return {
        _JOINT.sub(lambda joint: f"joint_{joint[1]}_{int(joint[2]) - 1}", name): index
        for name, index in columns.items()
    }


def require_complete(names: Collection[str], where: str) -> None:
    """Each thing that is there at all must be there whole."""
    velocities = [name for name in names if name.startswith("joint_vel_")]
    joints = columns_of_fields(max(count_joints(names), len(velocities)))
    needs = [
        ([name for name in names if stream_of(name) == "object"], POSITION[:2]),
        (TIP, TIP[:2]),
        *((together, together) for together in (QUATERNION, ROTATION_VECTOR, MATRIX, COMMAND_COLUMNS)),
        ([name for name in names if _JOINT.fullmatch(name)], joints["joint_pos"]),
        (velocities, joints["joint_vel"]),
    ]
    for present, needed in needs:
        absent = [name for name in needed if name not in names]
        if absent and any(name in names for name in present):
            raise AffordlabError(
                f"{where} lacks {', '.join(absent)}. Say what its columns mean with --map or --columns."
            )


def listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
