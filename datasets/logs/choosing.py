"""Choosing the object's, the pusher's and the joints' columns by their names, or as --map says."""

import re
from collections.abc import Sequence

from ...core.errors import AffordlabError
from ..formats.headings import words_of
from ..formats.table import Table
from . import names
from .bodies import VECTORS, Body, bodies_in, heading_in, pose_in_vector, vectors_in
from .names import ROLES, SKIP, listed, stream_of

_OTHER_NAMES = {"episode_index": "episode"}
_NAME_OF_OBJECT = "object_name"  # in --map, for the column `object`, since object= names a body


class Chooser:
    """`columns` is the result. What --map says comes first, then our own names, and then the bodies' names."""

    def __init__(self, tables: list[Table], pairs: Sequence[str], has_objects: bool) -> None:
        self._tables = tables
        self._where = " and ".join(dict.fromkeys(str(table.path) for table in tables))
        self.columns: dict[Table, dict[str, int]] = {table: {} for table in tables}
        self.skipped: dict[Table, list[int]] = {table: [] for table in tables}
        self._bodies = [body for table in tables for body in bodies_in(table)]
        mapped = [(words_of(name), source) for name, _, source in (pair.partition("=") for pair in pairs)]
        if has_objects:
            mapped = [(_NAME_OF_OBJECT if self._gives_names(*pair) else pair[0], pair[1]) for pair in mapped]
        for name, source in mapped:
            self._map(name, source)
        self._bodies = [body for table in tables for body in bodies_in(table, self._taken(table))]
        whole = {name for name, _ in mapped if name in ROLES}
        has_our_header = any([self._take_our_names(table, whole) for table in tables])
        if not has_our_header or len(tables) > 1:
            self._take_bodies()
        if has_objects and not self._has("object"):
            self._take_names_of_objects()
        for table in tables:
            self._take_clocks(table)

    def _taken(self, table: Table) -> list[int]:
        measured = [index for name, index in self.columns[table].items() if not name.endswith(("time", "seconds"))]
        return [*measured, *self.skipped[table]]

    def _has(self, name: str) -> bool:
        return any(name in columns for columns in self.columns.values())

    def _gives_names(self, name: str, source: str) -> bool:
        """Whether this is --map object=COLUMN. One column cannot be a body."""
        if name != "object" or self._body_called(source, name):
            return False
        return all(len(indices) == 1 for _, indices in self._sources(source))

    def _map(self, name: str, source: str) -> None:
        role, _, part = name.partition("_")
        if name == SKIP:
            for table, indices in self._sources(source):
                self.skipped[table] += indices
        elif name in ROLES and (body := self._body_called(source, name)):
            self._assign(name, body)
        elif name in (*ROLES, "joint_pos", "joint_vel") or (role in ROLES and part in VECTORS):
            self._map_vector(name, source)
        else:
            name = "object" if name == _NAME_OF_OBJECT else name
            names.require_known([name], "--map")
            found = [(table, indices) for table, indices in self._sources(source) if len(indices) == 1]
            if not found or (len(found) > 1 and stream_of(name)):
                raise AffordlabError(
                    f"--map {name}={source} must name one column. Put FILE: before it, or an [item] after."
                )
            for table, (index,) in found:
                self.columns[table][name] = index

    def _map_vector(self, name: str, source: str) -> None:
        (table, indices), *others = self._sources(source)
        role, _, part = name.partition("_")
        if role.startswith("joint"):
            quantities = [f"joint_{part or 'pos'}_{joint}" for joint in range(len(indices))]
        else:
            width = 3 if role == "tip" and len(indices) in (6, 7) else len(indices)
            meant = VECTORS[part] if part else pose_in_vector(table, words_of(source), width)
            quantities = [f"{role}_{quantity}" for quantity in meant]
            indices = indices[:width]
        if others or len(quantities) != len(indices):
            raise AffordlabError(
                f"--map {name}={source} names {len(indices)} numbers in {1 + len(others)} place(s). A body is x, y and "
                "perhaps z, or those and qx, qy, qz, qw. Choose some, as in state[0:7], or map its parts: "
                f"{', '.join(f'object_{part}' for part in VECTORS)}."
            )
        self.columns[table] |= {
            own: index for own, index in zip(quantities, indices, strict=True) if names.is_known(own)
        }

    def _body_called(self, source: str, role: str) -> Body | None:
        usable = [body for body in self._bodies if _can_be(body, role) and not body.unclear]
        called = [body for body in usable if body.label == source] or [b for b in usable if b.is_called(source)]
        called = [body for body in called if not body.is_minor] or called
        if len(called) > 1:
            labels = [f"{body.table.path.name}:{body.name}" for body in called]
            raise AffordlabError(f"--map {role}={source} fits {listed(labels)}. Name one of those.")
        return next(iter(called), None)

    def _sources(self, source: str) -> list[tuple[Table, list[int]]]:
        """Each table that has it, with its columns there."""
        found = [(table, self._columns_called(source, table)) for table in self._tables]
        found = [(table, indices) for table, indices in found if indices]
        if not found:
            raise AffordlabError(f"{self._where} has nothing called '{source}'. It has: {self._contents()}.")
        return found

    def _columns_called(self, source: str, table: Table) -> list[int]:
        """Those of a column, a vector or a slice of one, or a body."""
        source = source.removeprefix(f"{table.path.name}:")
        sliced = re.fullmatch(r"(?P<name>.*)\[(?P<start>\d*):(?P<stop>\d*)\]", source)
        words = words_of(sliced["name"] if sliced else source)
        exact = []
        alike = []
        for index, column in enumerate(table.columns):
            if column.name == source:
                exact.append(index)
            elif words in (words_of(column.name), heading_in(column).words):
                alike.append(index)
        bodies = [body for body in self._bodies if body.table is table and body.name and body.is_called(source)]
        of_bodies = [index for body in bodies for index in body.parts.values()]
        indices = exact or vectors_in(table).get(words) or alike or of_bodies
        if sliced:
            return indices[int(sliced["start"] or 0) : int(sliced["stop"] or len(indices))]
        return indices

    def _contents(self) -> str:
        bodies = [body.label for body in self._bodies if body.name and (body.has_position or _can_be(body, "joints"))]
        columns = [column.name for table in self._tables for column in table.columns if column.quantity is None]
        columns = [re.sub(r"\[\d+\]$", "[…]", name) for name in columns]
        return listed(list(dict.fromkeys([*bodies, *columns])) or [column.name for column in self._tables[0].columns])

    def _take_our_names(self, table: Table, mapped_streams: set[str]) -> bool:
        """Whether it names the object as we do. Then other bodies are foreign, and a slip is an error."""
        free = self._free_names(table, mapped_streams)
        has_our_header = {"object_x", "object_y"} <= set(free.values())
        ours = {index: name for index, name in free.items() if names.is_known(name) and name not in names.CLOCKS}
        to_check = list(ours.values())
        if has_our_header:
            foreign = [name for name in free.values() if not names.is_known(name)]
            to_check += [name for name in free.values() if name == "time"]
            to_check += [name for name in foreign if names.may_be_a_slip(name, free.values())]
        names.require_known(to_check, f"{table.where},")
        for index, name in ours.items():
            if name == SKIP:
                self.skipped[table].append(index)
            # Otherwise the bodies are chosen later, since their own spellings may complete them.
            elif has_our_header or not name.startswith(("object_", "tip_")):
                self.columns[table][name] = index
        return has_our_header

    def _free_names(self, table: Table, mapped_streams: set[str]) -> dict[int, str]:
        """By index, the names of the columns whose meaning neither --map nor the format has settled."""
        taken = self._taken(table)
        is_of_a_dataset = names.are_of_a_dataset([column.name for column in table.columns])
        free = {}
        for index, column in enumerate(table.columns):
            if index in taken or column.quantity is not None:
                continue
            words = heading_in(column).words
            if words in names.AMBIGUOUS and not (is_of_a_dataset and column.name == words):
                continue
            name = _OTHER_NAMES.get(words, words)
            if name not in self.columns[table] and (name in names.LABELS or stream_of(name) not in mapped_streams):
                free[index] = name
        return free

    def _take_names_of_objects(self) -> None:
        """From the table that has the object's pose."""
        for table in (table for table in self._tables if "object_x" in self.columns[table]):
            taken = self._taken(table)
            free = {words_of(column.name): index for index, column in enumerate(table.columns) if index not in taken}
            for name in ("object", _NAME_OF_OBJECT):
                if name in free:
                    self.columns[table].setdefault("object", free[name])

    def _take_bodies(self) -> None:
        poses = [body for body in self._bodies if body.is_pose and (body.has_position or body.unclear)]
        poses = [body for body in poses if not set(body.parts.values()) & set(self._taken(body.table)) - {0}]
        objects = [body for body in poses if not body.is_pusher]
        objects = [body for body in objects if not body.is_minor] or objects
        pushers = [body for body in poses if body.is_pusher]
        candidates = {
            "object": [body for body in objects if words_of(body.name) == "object"] or objects,
            "tip": [body for body in pushers if not body.is_minor] or pushers[: len(pushers) == 1],
            "joints": [body for body in self._bodies if _can_be(body, "joints") and not body.is_minor],
        }
        for role, first in zip(ROLES, ("object_x", "tip_x", "joint_pos_0"), strict=True):
            if self._has(first) or (role == "joints" and self._has("joint_pos_1")):
                continue
            if len(candidates[role]) > 1:
                labels = [body.label for body in candidates[role]]
                raise AffordlabError(
                    f"{self._where} has {len(labels)} candidates for the {role}: {listed(labels)}. Choose one, as in "
                    f"--map {role}={labels[0]}."
                )
            for body in candidates[role]:
                self._assign(role, body)
        if not self._has("object_x"):
            raise AffordlabError(self._why_no_object([body.label for body in candidates["tip"]]))

    def _why_no_object(self, pushers: list[str]) -> str:
        if pushers:
            return (
                f"{self._where} holds only what seems to be the pusher ({listed(pushers)}). To read it beside the "
                f"object's file, pass --join. If it is the object, pass --map object={pushers[0]}."
            )
        if not all(table.has_header for table in self._tables):
            return f"{self._where} has no header. Say what its columns mean with --columns, or as in --map object_x=2."
        return (
            f"{self._where} names no object's x and y. Say which they are, as in --map object_x=NAME object_y=NAME or "
            f"--map object=NAME. It has: {self._contents()}."
        )

    def _assign(self, role: str, body: Body) -> None:
        columns = self.columns[body.table]
        if body.unclear and (role == "object" or not body.has_position):
            name = body.unclear[0]
            parts = "object_xyzw, object_wxyz, object_rpy, object_rotvec or skip"
            cure = f"Map it to {parts}, as in --map object_wxyz={name}."
            if not body.has_position:
                cure = (
                    f"For x, y and z, perhaps with qx, qy, qz and qw, pass --map {role}={name}. For x, y and yaw, pass "
                    f"--map {role}_planar={name}. An orientation is one of {parts}."
                )
            raise AffordlabError(f"{body.table.where} does not state what the numbers of {name} are. {cure}")
        self._require_in_one_table(body)
        for quantity, index in body.parts.items():
            name = quantity if quantity.startswith("joint_") else f"{role}_{quantity}"
            # A pose's own yaw is seldom the way that a round finger pushes, which is what tip_yaw tells a model.
            is_mere_pose = name == "tip_yaw" and heading_in(body.table.columns[index]).quantity is None
            if names.is_known(name) and stream_of(name) == role and not is_mere_pose and quantity != "time":
                columns.setdefault(name, index)
            elif quantity not in ("time", "nanoseconds", "frame") and not is_mere_pose:
                self.skipped[body.table].append(index)
        if body.name and "time" in body.parts and "time" not in columns:
            columns.setdefault(f"{role}_time", body.parts["time"])
            if "nanoseconds" in body.parts:
                columns[f"{role}_nanoseconds"] = body.parts["nanoseconds"]

    def _require_in_one_table(self, body: Body) -> None:
        for other in self._bodies:
            is_part = other.name == body.name and other.table.path == body.table.path and not other.has_position
            if (
                body.name
                and is_part
                and other.table is not body.table
                and (other.unclear or other.parts.keys() - {"time"})
            ):
                name = next(iter(other.unclear), None) or other.table.columns[max(other.parts.values())].name
                raise AffordlabError(
                    f"In {body.table.path}, {name} has other rows than the position of {body.name}. Save a row of each "
                    f"for every time, or pass --map skip={name}."
                )

    def _take_clocks(self, table: Table) -> None:
        columns = self.columns[table]
        taken = self._taken(table)
        if not any(map(stream_of, columns)):
            columns.clear()
            return
        headings = {
            i: heading_in(c) for i, c in enumerate(table.columns) if i not in taken and i not in columns.values()
        }
        for index, heading in headings.items():
            if heading.words in names.CLOCKS[3:]:
                columns.setdefault(heading.words, index)
        clocks = [index for index, heading in headings.items() if heading.quantity == "time"]
        shared = [index for index in clocks if not headings[index].body] or clocks[: len(clocks) == 1]
        shared.sort(key=lambda index: (headings[index].words != "time", "stamp" not in headings[index].words))
        if shared and not {"time", "frame"} & columns.keys():
            columns["time"] = shared[0]
        if "time" in columns:
            stem = re.sub(r"_?(secs?|seconds)$", "", words_of(table.columns[columns["time"]].name))
            for index in headings:
                if re.fullmatch(f"{stem}_?(nanosecs?|nanoseconds|nsecs?)", words_of(table.columns[index].name)):
                    columns.setdefault("nanoseconds", index)
        for index, heading in headings.items():
            if heading.quantity == "frame" and "time" not in columns:
                columns.setdefault("frame", index)


def _can_be(body: Body, role: str) -> bool:
    return "joint_pos_0" in body.parts if role == "joints" else body.has_position
