"""What a column's name says: which body, which quantity, and in which unit."""

import re
from functools import lru_cache
from typing import NamedTuple

from .units import is_unit

_BRACKETED = re.compile(r"\((?!\d+\))(.*?)\)|\[(?!\d+\])(.*?)\]")
# The end of a name, and the quantity that it means. The first that fits counts.
_ENDINGS = {
    r"(?:header_)?(?:stamp_|time_)?(?:nanosecs?|nanoseconds|nsecs?)": "nanoseconds",
    r"(?:header_)?(?:stamp_|time_)?(?:secs?|seconds)": "time",
    r"(?:header_)?(?:time_?stamps?|stamps?|times?|t)": "time",
    r"frame(?:_index|_number)?": "frame",
    r"(?:orientation|rotation|quaternion|quat|rot|ori|q)_?([xyzw])": r"q\1",
    r"(?:rotation_vector_|rotvec_|r_?)([xyz])": r"r\1",
    r"(?:orientation_|rotation_|euler_)?(roll|pitch|yaw)": r"\1",
    r"theta|heading": "yaw",
    r"(?:position_|translation_|point_|pos_?|[pt]_?)?([xyz])": r"\1",
}
# What else stands in brackets: a clock, a frame of reference, or how a value was come by.
_REMARK = re.compile(
    r"utc|gmt|local|unix|epoch|ros|world|map|odom|base|global|robot|table|camera|.*(frame|link)|ccw|raw|filtered"
    r"|smoothed|measured|estimated|est\.?",
    re.IGNORECASE,
)
_GRIPPER = re.compile("finger|gripper|knuckle|robotiq", re.IGNORECASE)
_WRAPPINGS = re.compile(r"(?:(?:^|_)(?:field|pose|transform|transforms\d*))+$")


class Heading(NamedTuple):
    words: str  # the whole name in lower case, joined by _, without its unit
    unit: str | None
    body: str
    quantity: str | None


def words_of(name: str) -> str:
    """'Object X (mm)' and 'objectX' are object_x."""
    name = _BRACKETED.sub("", name).replace("°", " deg")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def body_name(words: str) -> str:
    """Without what a message wraps its numbers in."""
    return _WRAPPINGS.sub("", words)


@lru_cache(maxsize=4096)
def heading_of(name: str) -> Heading:
    bracketed = _BRACKETED.search(name)
    unit = (bracketed[1] or bracketed[2] or "").strip() if bracketed else ""
    unit = "" if _REMARK.fullmatch(unit) else unit
    # EuRoC's p_RS_R_x names the frames of reference.
    words = words_of(re.sub(r"(?<=^[pq])_[A-Z]{2}(_[A-Z])?(?=_[xyzw])", "", name))
    before, _, last = words.rpartition("_")
    is_part_of_stamp = before.endswith("stamp") and last.startswith(("sec", "nanosec", "nsec"))
    if before and not unit and is_unit(last) and last != "min" and not is_part_of_stamp:
        words = before.removesuffix("_in")
        unit = last
    for ending, quantity in _ENDINGS.items():
        if match := re.fullmatch(f"(?:.*?_)??(?P<ending>{ending})", words):
            meant = re.sub(f"^(?:{ending})$", quantity, match["ending"])
            return Heading(words, unit or None, body_name(words[: match.start("ending")].rstrip("_")), meant)
    return Heading(words, unit or None, "", None)


def arm_joints_in_order(names: list[str]) -> list[str]:
    """ROS lists joints in any order. A gripper's are left out, unless there are no others."""
    arm = [name for name in names if not is_gripper(name)] or names
    return sorted(arm, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))  # 2 before 10


def is_gripper(joint: str) -> bool:
    return bool(_GRIPPER.search(joint))
