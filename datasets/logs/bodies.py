"""The things whose poses a table holds: rigid bodies, topics, arrays, or columns that share a prefix."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..formats.headings import Heading, body_name, heading_of, words_of
from ..formats.table import Column, Table

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
# The last word of a vector's name, and what its numbers then are.
VECTORS = {
    "position": ("x", "y", "z"),
    "planar": ("x", "y", "yaw"),
    "xyzw": ("qx", "qy", "qz", "qw"),
    "wxyz": ("qw", "qx", "qy", "qz"),
    "rpy": ("roll", "pitch", "yaw"),
    "rotvec": ("rx", "ry", "rz"),
}
_POSITION = r"(position|pos|xyz|xy|translation)"
_ORIENTATION = r"(quaternion|quat|orientation|rotation|rot|q)"
_PUSHER = re.compile(r"(^|_)(tip|fingertip|finger|pusher|tcp|ee|eef|end_effector|tool0?|gripper|rod|robot)\d*(_|$)")
_NO_POSE = re.compile(
    r"(^|_)(twist|linear|angular|force|torque|wrench|v|vel|velocity|speed|acc|accel|acceleration|gyro|command|cmd"
    r"|action|desired|error|goal|equilibrium|setpoint|target_(pose|tcp|frame)|(robot|tcp|ee|eef|tool)_target)(_|$)"
    r"|^(robot_)?base(_link)?$"
)


@dataclass(eq=False)
class Body:
    table: Table
    name: str  # as the file has it; empty where a table's columns name none
    parts: dict[str, int] = field(default_factory=dict)  # the column of each quantity
    unclear: list[str] = field(default_factory=list)  # its columns whose meaning the file does not state
    is_minor: bool = False
    is_pose: bool = True

    @property
    def label(self) -> str:
        """What --map calls it."""
        return self.name or self.table.name or self.table.path.name

    @property
    def has_position(self) -> bool:
        return {"x", "y"} <= self.parts.keys()

    @property
    def is_pusher(self) -> bool:
        if self.name or self.table.name:
            return bool(_PUSHER.search(words_of(self.label)))
        return bool(_PUSHER.fullmatch(body_name(words_of(self.table.path.stem)).rpartition("_")[2]))

    def is_called(self, source: str) -> bool:
        path = self.table.path
        names = [self.label, path.name, f"{path.name}:{self.name}", self.name or path.stem]
        return source == str(path) or body_name(words_of(source)) in [body_name(words_of(name)) for name in names]


def heading_in(column: Column) -> Heading:
    """What the format fixes, or else what the name says."""
    if column.quantity is not None:
        return Heading(words_of(column.name), column.unit, column.body, column.quantity)
    heading = heading_of(column.name)
    return heading._replace(unit=heading.unit or column.unit)


def vectors_in(table: Table) -> dict[str, list[int]]:
    """The columns of each numbered series, such as state[0] to state[9]."""
    vectors: dict[str, list[int]] = {}
    for index, column in enumerate(table.columns):
        heading = heading_in(column)
        if heading.quantity is None and (item := re.fullmatch(r"(.*[a-z])_?\d+", heading.words)):
            vectors.setdefault(item[1], []).append(index)
    return {name: indices for name, indices in vectors.items() if len(indices) > 1}


def bodies_in(table: Table, skipped: Sequence[int] = ()) -> list[Body]:
    bodies: dict[str, Body] = {}
    all_words = {heading_in(column).words for column in table.columns}
    for index, column in enumerate(table.columns):
        words, _, name, quantity = heading_in(column)
        is_torque = re.sub(r"t(?=_?[xyz]$)", "f", words) in all_words - {words}  # as tool_tx is beside tool_fx
        if quantity and index not in skipped and not is_torque:
            is_pose = not _NO_POSE.search(words_of(name))
            body = bodies.setdefault(name, Body(table, name, is_minor=column.is_minor, is_pose=is_pose))
            if quantity in body.parts and quantity in POSE:
                body.unclear.append(column.name)
            body.parts.setdefault(quantity, index)
    for words, indices in vectors_in(table).items():
        if indices[0] not in skipped and (meaning := _meaning_of_vector(table, words, len(indices))):
            name, quantities = meaning
            body = bodies.setdefault(name, Body(table, name, is_pose=not _NO_POSE.search(name)))
            body.parts |= dict(zip(quantities, indices, strict=False))
            body.unclear += [] if quantities else [words]
    return list(bodies.values())


def pose_in_vector(table: Table, words: str, width: int) -> Sequence[str]:
    """What a user means by giving a vector for a whole body; nothing where that is not clear."""
    if width == 6 and "tcp_pose" in words:  # Universal Robots'
        return (*POSE[:3], *VECTORS["rotvec"])
    if _is_planar(table, words, width):
        return VECTORS["planar"]
    return POSE[:width] if width in (2, 3, 7) else ()


def _meaning_of_vector(table: Table, words: str, width: int) -> tuple[str, Sequence[str]] | None:
    """Its body, and its quantities. Those are none where it is an orientation or a pose in an unstated order."""
    name, _, last = words.rpartition("_")
    if last in VECTORS and width == len(VECTORS[last]):
        return re.sub(f"(^|_){_ORIENTATION}$", "", body_name(name)), VECTORS[last]
    if re.fullmatch(_POSITION, last) and width in (2, 3) and "joint" not in name:
        return body_name(name), POSE[:width]
    if re.fullmatch(_ORIENTATION, last) and width in (3, 4):
        return body_name(name), ()
    if last == "pose":
        return body_name(name), pose_in_vector(table, words, width) if width == 6 or _is_planar(
            table, words, width
        ) else ()
    return None


def _is_planar(table: Table, words: str, width: int) -> bool:
    """As in the MIT push dataset, where each pose is a table of its own: the time, x, y and yaw."""
    return width == 3 and words.endswith("pose") and words == words_of(table.name)
