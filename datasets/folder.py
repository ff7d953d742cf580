"""Output folders that survive a kill and never mix results."""

import filecmp
import json
import os
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ..core.errors import AffordlabError
from .locks import locked, locked_without_trace


class Format(NamedTuple):
    """A kind of folder, the JSON file that describes one, and the newest version that this program reads."""

    kind: str
    file: str
    version: int


Identity = dict[str, Any]  # the settings that change a folder's results, as its description holds them under "config"
Metrics = dict[str, Any]  # what metrics.json holds: its "command", its "summary", and that command's own results

VERSION = 2
PUSH_DATASET = Format("push dataset", "manifest.json", VERSION)
MODEL = Format("model", "config.json", VERSION)
RUN = Format("run", "config.json", VERSION)
REACHING_DATASET = Format("reaching dataset", "manifest.json", VERSION)
TOOL_MODEL = Format("tool model", "config.json", VERSION)
FORMATS = (PUSH_DATASET, MODEL, RUN, REACHING_DATASET, TOOL_MODEL)
METRICS = "metrics.json"  # of a run

# Hidden, since pandas passes over files whose names start with a dot.
_UNFINISHED = ".unfinished-"
_LOCK = ".lock"
_LONGEST_SHOWN = 300  # characters of a setting, in a message
_COMMANDS_IN_VERSION_1 = {  # of the runs within a report, by a key of their metrics
    "rollout": "crossval",
    "categories": "categorise",
    "map": "map",
    "methods": "plan",
    "table": "tools evaluate",
    "tools": "tools imagine",
}
_LIBRARIES = {"affordlab", "mujoco", "numpy", "pyarrow", "pybullet", "scipy", "torch"}


def write_atomically(path: Path, content: bytes | str) -> None:
    with writing_whole(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def writing_new(path: Path) -> Iterator[BinaryIO]:
    """Write a file, unless that would replace another."""

    def require_no_other(written: Path) -> None:
        if path.exists() and not filecmp.cmp(written, path, shallow=False):
            raise AffordlabError(f"{path} already holds something else. Delete it, or choose another name.")

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = path.with_name(f"{_LOCK}-{path.name}")
    with locked_without_trace(lock, path), writing_whole(path, require_no_other) as file:
        yield file


def write_new(path: Path, content: bytes) -> None:
    with writing_new(path) as file:
        file.write(content)


@contextmanager
def writing_whole(path: Path, check: Callable[[Path], None] = lambda _: None) -> Iterator[BinaryIO]:
    """The file appears whole or not at all. `check` sees it just before, and may raise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(_UNFINISHED + path.name)
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        check(unfinished)
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise AffordlabError(f"{path} is damaged ({error}). Restore it from a copy.") from error


def identify(folder: Path) -> tuple[Format, dict[str, Any]]:
    """What kind of folder this is, and its description."""
    if not folder.exists():
        raise AffordlabError(f"{folder} does not exist. Check the path.")
    for known in FORMATS:
        description = read_json(folder / known.file) if (folder / known.file).is_file() else {}
        if description.get("kind") != known.kind:
            continue
        version = description.get("format_version")
        if not isinstance(version, int) or not isinstance(description.get("config"), dict):
            raise AffordlabError(f"{folder / known.file} is damaged: it lacks its format version or its config.")
        if version > known.version:
            raise AffordlabError(
                f"{folder} is a {known.kind} of format version {version}, newer than version "
                f"{known.version}, which this program reads. Upgrade affordlab."
            )
        return known, description
    raise AffordlabError(
        f"{folder} is not a dataset, model or run: it holds no manifest.json or config.json of affordlab's."
    )


def read_description(folder: Path, expected: Format) -> dict[str, Any]:
    found, description = identify(folder)
    if found != expected:
        raise AffordlabError(f"{folder} is a {found.kind}, but a {expected.kind} is needed here.")
    return description


def read_metrics(folder: Path) -> Metrics:
    """Those of a finished run or practice. Version 1 did not say which command's they are."""
    metrics = {"command": identify(folder)[1]["config"].get("command"), **read_json(folder / METRICS)}
    for own in metrics.get("runs", {}).values():
        if "command" not in own:
            own["command"] = next(command for key, command in _COMMANDS_IN_VERSION_1.items() if key in own)
    return metrics


def describe(folder: Path, kind: Format, config: Identity, **facts: Any) -> None:
    """Write the folder's description. `config` is its identity: every setting that changes its results."""
    libraries = {d.name: d.version for name in sorted(_LIBRARIES) for d in metadata.distributions(name=name)}
    version = kind.version
    if kind in (PUSH_DATASET, REACHING_DATASET) and (folder / kind.file).is_file():
        version = read_description(folder, kind)["format_version"]  # that of the shards that it already holds
    header = {"kind": kind.kind, "format_version": version, "config": config}
    write_json(folder / kind.file, {**header, **facts, "libraries": libraries})


@contextmanager
def claim(folder: Path, kind: Format, config: Identity) -> Iterator[None]:
    """Lock a folder for writing, provided that it is empty or holds work of the same config."""
    _require_same_work(folder, kind, config)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / _LOCK, folder):
        # Another command may have come and gone since the first look.
        _require_same_work(folder, kind, config)
        yield


def _require_same_work(folder: Path, kind: Format, config: Identity) -> None:
    if folder.is_file():
        raise AffordlabError(f"{folder} is a file. Choose a new or empty folder.")
    if not folder.exists() or all(entry.name.startswith((_LOCK, _UNFINISHED)) for entry in folder.iterdir()):
        return
    if not any((folder / known.file).is_file() for known in FORMATS):
        raise AffordlabError(f"{folder} holds other files. Choose a new or empty folder.")
    found, description = identify(folder)
    if found != kind:
        raise AffordlabError(f"{folder} already holds a {found.kind}. Choose a new or empty folder.")
    stored = description["config"]
    wanted = json.loads(json.dumps(config))
    changes = [
        f"{name} is {_briefly(stored.get(name))} there and {_briefly(wanted.get(name))} now"
        for name in (["command"] if stored.get("command") != wanted.get("command") else stored | wanted)
        if stored.get(name) != wanted.get(name)
    ]
    if_unchanged = ""
    if description["format_version"] == 1:
        if_unchanged = (
            " Version 0.1 wrote it, and some defaults and results have changed since: see Upgrading in CHANGELOG.md. "
            "It still opens."
        )
    if changes:
        raise AffordlabError(
            f"{folder} holds results of other settings ({'; '.join(changes)}). "
            f"Repeat those settings to resume, or choose another folder.{if_unchanged}"
        )


def _briefly(setting: Any) -> str:
    """A mesh's description runs to pages, so a digest stands for most of it."""
    text = str(setting)
    if len(text) <= _LONGEST_SHOWN:
        return text
    return f"{text[: _LONGEST_SHOWN // 2]}… ({zlib.crc32(text.encode()):08x})"
