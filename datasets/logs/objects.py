"""The objects of --objects: which of them each push names, and its shape."""

import difflib
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.objects.batches import Shapes
from ...core.objects.shape import Shape
from .names import listed
from .rows import Rows
from .streams import Recording


class ObjectFiles:
    """A log's name is only ever compared with these files' names, so it cannot lead to any other file."""

    def __init__(self, path: Path, files: Mapping[str, Path], read: Callable[[Path], Shape]) -> None:
        """`path` is the folder or the one file, and `files` are by their objects' names. Each is read once needed."""
        self.files = files
        self._path = path
        self._read = read
        self._names: dict[str, str] = {}  # by the log's spelling
        self._shapes: dict[str, Shape] = {}
        self._digest = hashlib.sha256()

    @property
    def fingerprint(self) -> str:
        """Of the shapes that were given out, and of which push got which."""
        return f"{len(self._shapes)} object(s) ({self._digest.hexdigest()[:16]})"

    def require_names(self, recording: Recording) -> None:
        """Refuse a recording that cannot say which of several objects was pushed. Its rows need not be read yet."""
        stream = recording.streams["object"]
        if len(self.files) > 1 and "object" not in stream.extras:
            raise AffordlabError(
                f"{stream.table.where} has no column 'object' to say which of the {len(self.files):,} objects in "
                f"{self._path} was pushed. Name that column with --map object_name=COLUMN, or give --objects one file."
            )

    def with_object(self, episode: Episodes, rows: Rows, recording: Recording) -> Episodes:
        """One episode, with the name and the shape of the object that its push's `rows` name."""
        name = self._name_in(rows, recording)
        if name not in self._shapes:
            self._shapes[name] = self._read(self.files[name])
            self._digest.update(self._shapes[name].to_json().encode())
        self._digest.update(ascii(name).encode())
        return replace(episode, object=np.array([name]), shapes=Shapes.of(self._shapes[name]))

    def _name_in(self, rows: Rows, recording: Recording) -> str:
        stream = recording.streams["object"]
        if "object" not in stream.extras:
            return next(iter(self.files))
        where = f"{stream.table.where}, line {rows.lines[0]},"
        written = recording.labels.written_in(rows.extras[:, stream.extras.index("object")])
        if written == [""]:
            raise AffordlabError(f"{where} starts a push without an object's name. Write one on its first row.")
        for text in written:
            if text not in self._names:
                self._names[text] = self._called(text, where)
        first, *others = dict.fromkeys(self._names[text] for text in written)
        if others:
            raise AffordlabError(
                f"{where} starts a push that names two objects, {first!r} and {others[0]!r}. Give each push one "
                "name, or tell the pushes apart with an episode column or --split-gap."
            )
        return first

    def _called(self, text: str, where: str) -> str:
        """The name of the object that is meant. An exact spelling comes before a loose one."""
        if text in self.files:
            return text
        for form in (str, _loosely):
            fitting = [name for name in self.files if form(text) in map(form, self._spellings(name))]
            if len(fitting) == 1:
                return fitting[0]
            if fitting:
                raise AffordlabError(
                    f"{where} names the object {text!r:.80}, which in {self._path} may be any of {listed(fitting)}. "
                    "Write one of those."
                )
        by_loose_name = {_loosely(name): name for name in self.files}
        close = difflib.get_close_matches(_loosely(text), by_loose_name, 1)
        cure = f"Is it {by_loose_name[close[0]]}?" if close else f"It holds {listed(list(self.files))}."
        if len(self.files) == 1:
            cure += " To use that for every push, leave the column out, as with --map skip=object."
        raise AffordlabError(f"{where} names the object {text!r:.80}, which {self._path} lacks. {cure}")

    def _spellings(self, name: str) -> list[str]:
        file = self.files[name]
        has_own_folder = self._path not in (file, file.parent)
        return [name, file.name, file.stem, *([file.parent.name] if has_own_folder else [])]


def _loosely(name: str) -> str:
    """Without its letter case and outer spaces. A spreadsheet may have made 7 or 7.0 of 007."""
    name = name.strip().casefold()
    number = re.fullmatch(r"0*(\d+)(\.0*)?", name)
    return number[1] if number else name
