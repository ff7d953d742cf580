"""The names that a log's columns may have."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

from ...core.errors import AffordlabError
from ..columns import COMMAND_COLUMNS, OBJECT_COLUMNS, TIP_COLUMNS, columns_of_fields, count_joints

SKIP = "skip"
MOST_COLUMNS = 1000
LABELS = ("episode", "group", "outcome", "jammed", "polyflap", "checksum", "collected_with")
QUATERNION = OBJECT_COLUMNS[3:]
REQUIRED = ["time", "object_x", "object_y"]
_NAMES = ["time", *OBJECT_COLUMNS, "object_yaw", *TIP_COLUMNS, "tip_yaw", *COMMAND_COLUMNS, *LABELS, "frame", SKIP]
_JOINT = re.compile(r"joint_(pos|vel)_(0|[1-9]\d{0,2})")
_OTHER_QUANTITY = re.compile(
    r"joint_(effort|torque|acc|current|temp).*|(object|tip)_([vwaf][xyz]|(vel|speed|acc|force|torque|id|name).*)"
)
_BRACKETED = re.compile(r"[(\[](.*?)[)\]]")
_SPELLINGS = {"°": "deg", "degrees": "deg", "radians": "rad", "sec": "s", "seconds": "s", "µs": "us"}


def normalised(name: str) -> str:
    """'Object X (mm)' is object_x."""
    return re.sub(r"[\s.\-]+", "_", _BRACKETED.sub("", name).strip("#% \t").lower())


def stated_unit(cell: str) -> str:
    """The unit in a cell above the data, be it 'x [mm]', 'x_mm' or just 'mm'."""
    bracketed = _BRACKETED.search(cell)
    unit = (bracketed[1] if bracketed else re.split(r"[_ ]", cell)[-1]).strip().lower()
    return _SPELLINGS.get(unit, unit)


def is_known(name: str) -> bool:
    return name in _NAMES or bool(_JOINT.fullmatch(name))


@cache
def unit_kind(name: str) -> str | None:
    if name in ("time", "command_duration"):
        return "time"
    if name.endswith(("_yaw", "_angle")) or name.startswith("joint_"):
        return "angle"
    return "length" if name.endswith(("_x", "_y", "_z", "_length")) else None


def names_in_header(header: Sequence[str], where: str) -> list[str]:
    """Foreign columns are skipped, but one that looks like a slip for a measurement is an error."""
    if len(header) > MOST_COLUMNS:
        raise AffordlabError(f"{where} has {len(header):,} columns, over {MOST_COLUMNS:,}. Save only those needed.")
    names = [normalised(cell) for cell in header]

    def may_be_a_slip(name: str) -> bool:
        absent = [known for known in _NAMES if known not in (*names, "frame", "checksum", "collected_with", SKIP)]
        is_close = name.startswith(("object_", "tip_", "joint_")) or difflib.get_close_matches(name, absent, 1, 0.85)
        return bool(is_close) and not _OTHER_QUANTITY.fullmatch(name)

    return checked([name if is_known(name) or may_be_a_slip(name) else SKIP for name in names], where)


def checked(names: list[str], where: str) -> list[str]:
    """The names, provided that they are known, distinct, and complete for what they describe."""
    for name, count in Counter(names).items():
        if not is_known(name):
            guess = "".join(f" Is it {close}?" for close in difflib.get_close_matches(name, _NAMES, 1))
            raise AffordlabError(
                f"{where} names an unknown column, '{name}'.{guess} Give --columns a name for each, out of: "
                f"{', '.join(_NAMES)}, joint_pos_N, joint_vel_N."
            )
        if count > 1 and name != SKIP:
            raise AffordlabError(f"{where} names {name} twice. Give --columns, with skip for one of them.")
    if "joint_pos_1" in names and not {"joint_pos_0", "joint_vel_0"} & set(names):  # counted from 1
        names = [_JOINT.sub(lambda joint: f"joint_{joint[1]}_{int(joint[2]) - 1}", name) for name in names]
    velocities = sum(name.startswith("joint_vel_") for name in names)
    joints = columns_of_fields(max(count_joints(names), velocities))
    needed_with = {
        "": REQUIRED,
        "object_q": QUATERNION,
        "tip_": TIP_COLUMNS[:2],
        "command_": COMMAND_COLUMNS,
        "joint_": joints["joint_pos"],
        "joint_vel_": joints["joint_vel"],
    }
    for prefix, needed in needed_with.items():
        absent = [name for name in needed if name not in names]
        if absent and any(name.startswith(prefix) for name in names):
            raise AffordlabError(f"{where} lacks {', '.join(absent)}. Say what each column means with --columns.")
    return names
