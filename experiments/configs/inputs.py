"""The files and folders that a job reads: how a record names them, and whether they are still the same.

A path counts from the folder of the file that holds it, so that a project may move. Links are not followed.
"""

import hashlib
import json
import os
import re
from pathlib import Path

from ...core.errors import AffordlabError
from ...core.pushing.config import BUNDLED_ARMS, NAMED_OBJECTS, is_description
from ...datasets.folder import identify
from ...learners.shipped import SHIPPED, is_shipped

SCENE_FILES = ("arm", "polyflap", "object")  # the fields of a scene that may name a file
_MODELS = ("model", "models", "init", "runs", "path")
_SAMPLE = 1_000_000  # bytes from either end of a file
_OF_THE_CONTENT = ("config", "episodes", "instances", "weights_sha256", "finished")  # in a folder's description


def is_name(flag: str, value: str) -> bool:
    """Whether this is one of the words that the flag takes in place of a path."""
    if flag == "arm":
        return value.lower() in BUNDLED_ARMS
    if flag == "polyflap":
        return value in ("standard", "random") or is_description(value)
    if flag == "object":
        return value.lower() in NAMED_OBJECTS or is_description(value)
    if flag == "scenario":
        return bool(re.fullmatch("[A-Ha-h]", value))
    return flag in _MODELS and value in SHIPPED


def as_recorded(flag: str, value: str | Path, folder: Path) -> str:
    """A name as it is. A path begins with a dot or a root, so that it is never taken for a name."""
    if flag in _MODELS:
        if is_shipped(value):
            return Path(value).name
    elif is_name(flag, str(value)):
        return str(value)
    relative = _relative(Path(value), folder).as_posix()
    return relative if relative.startswith("../") or Path(relative).is_absolute() else f"./{relative}"


def located(flag: str, recorded: str, folder: Path) -> str:
    """The inverse of `as_recorded`, for the present working folder."""
    if is_name(flag, recorded):
        is_hidden = flag in _MODELS and Path(recorded).exists()
        return str(SHIPPED[recorded]) if is_hidden else recorded
    path = _relative(folder / recorded, Path())
    if not path.exists() and (folder / recorded).exists():  # the folder was reached by another link
        path = Path(os.path.realpath(folder / recorded))
    return str(path.absolute() if is_name(flag, str(path)) else path)


def digest_of(path: Path, group: str | None) -> str | None:
    """A quick fingerprint, or None for what is not there.

    Args:
        path: of a file, of which the size and both ends count; or of a dataset, model or run.
        group: import's pattern. What it matches in the path decides the folds, so that counts too.
    """
    if path.is_file():
        with path.open("rb") as file:
            content = b"%d " % path.stat().st_size + file.read(_SAMPLE)
            file.seek(max(path.stat().st_size - _SAMPLE, 0))
            content += file.read()
    elif path.is_dir():
        content = json.dumps(_content_of_folder(path), sort_keys=True).encode()
    else:
        return None
    match = re.search(group, path.as_posix()) if group else None
    return hashlib.sha256(content + (match[0].encode() if match else b"")).hexdigest()[:16]


def _content_of_folder(folder: Path) -> object:
    try:
        description = identify(folder)[1]
    except AffordlabError:  # a ROS 2 bag, or a folder of objects
        return sorted((file.name, digest_of(file, None)) for file in folder.iterdir() if file.is_file())
    return {key: description.get(key) for key in _OF_THE_CONTENT}


def _relative(path: Path, start: Path) -> Path:
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:  # on another drive of Windows
        return path.absolute()
