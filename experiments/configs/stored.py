"""A job's arguments in a file: as a folder records them, and as --config reads them.

They stand side by side under their flags' names. A path counts from the file's own folder, so that a project may move.
"""

import difflib
import os
import tomllib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_args, get_origin

from ...core.arguments import converted
from ...core.errors import AffordlabError
from ...datasets.folder import identify, read_json
from .options import Job, Setting

ARGUMENTS = "arguments"
_FROM_PYTHON = "from_python"  # the arguments that were objects, which no file can hold
_NAMES_OR_FILES = ("arm", "polyflap")  # fields of a scene


def recorded_arguments(job: Job, folder: Path) -> dict[str, Any]:
    """What --config needs to repeat the job, as JSON for the description in `folder`."""
    recorded: dict[str, Any] = {}
    for setting in job.settings():
        value = getattr(job, setting.name)
        if not setting.option.repeats or value is None:
            continue
        try:
            recorded |= _as_flags(setting, value, folder)
        except TypeError:
            recorded.setdefault(_FROM_PYTHON, []).append(setting.name)
    return recorded


def _as_flags(setting: Setting, value: Any, folder: Path) -> dict[str, Any]:
    """Raises TypeError for what cannot be typed."""
    if setting.is_group and isinstance(value, setting.typed):
        return asdict(value)
    if setting.option.takes_changes:
        given = {name: change for name, change in value.items() if change is not None}
        return given | {name: _from_folder(given[name], folder) for name in _NAMES_OR_FILES if name in given}
    items: list[Any] = list(value) if isinstance(value, tuple) else [value]
    if _takes_paths(setting):
        items = [_from_folder(getattr(item, "path", item), folder) for item in items]
    if not all(isinstance(item, str | int | float) for item in items):
        raise TypeError(setting.name)
    return {setting.flag: items if isinstance(value, tuple) else items[0]}


def _from_folder(path: str | Path, folder: Path) -> str:
    """A name, such as a shipped model's, stays as it is."""
    if not os.path.exists(os.fspath(path)):  # noqa: PTH110 (it is false for a text that is too long for a path)
        return str(path)
    try:
        return Path(os.path.relpath(Path(path).resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive of Windows
        return Path(path).resolve().as_posix()


def read_arguments(path: Path, job: type[Job]) -> dict[str, Any]:
    """The values in a file for --config, by the job's fields. A group of settings, such as the scene, is a dict.

    Args:
        path: a TOML file, a folder of the same command, or such a folder's config.json or manifest.json.
        job: the config of the command.
    """
    folder = path if path.is_dir() else path.parent
    written = _in_toml(path) if path.suffix.lower() == ".toml" else _in_description(path, job)
    settings = [setting for setting in job.settings() if not setting.option.is_python_only]
    single = {setting.flag: setting for setting in settings if not setting.is_group}
    grouped = {
        field.name: (setting, field) for setting in settings if setting.is_group for field in fields(setting.typed)
    }

    arguments: dict[str, Any] = {}
    for key, value in written.items():
        flag = key.lower().lstrip("-").replace("-", "_")
        where = f"In {path}, {key}"
        if flag in single:
            setting = single[flag]
            if _takes_paths(setting):
                as_text = tuple[str, ...] if get_origin(setting.typed) is tuple else str
                arguments[setting.name] = _located(converted(where, value, as_text), folder, setting)
            else:
                arguments[setting.name] = converted(where, value, setting.typed)
        elif flag in grouped:
            setting, field = grouped[flag]
            if flag in _NAMES_OR_FILES and isinstance(value, str) and os.path.isfile(folder / value):  # noqa: PTH113
                value = str(folder / value)
            arguments.setdefault(setting.name, {})[flag] = converted(where, value, field.type)
        else:
            close = difflib.get_close_matches(flag, [*single, *grouped], 1)
            cure = f"Is it {close[0]}?" if close else f"See affordlab {job.command} --help."
            raise AffordlabError(f"{where} is no flag of {job.command}. {cure}")
    return arguments


def _in_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise AffordlabError(
            f'{path} is not TOML in UTF-8 ({error}). Write lines such as seed = 1 or arm = "panda".'
        ) from error


def _in_description(path: Path, job: type[Job]) -> dict[str, Any]:
    if path.is_file() and path.suffix.lower() != ".json":
        raise AffordlabError(f"--config is {path}, but must be a .toml file, or a run's config.json.")
    description = read_json(path) if path.is_file() else identify(path)[1]
    settings = description.get("config")
    if not isinstance(settings, dict):
        raise AffordlabError(f"{path} is no description of a dataset, model or run. Write your own settings in TOML.")
    if settings.get("command") != job.command:
        raise AffordlabError(f"{path} describes a run of {settings.get('command')}, and not of {job.command}.")
    arguments = description.get(ARGUMENTS)
    if not isinstance(arguments, dict):
        raise AffordlabError(
            f"{path} does not record its arguments: it is a part of another run, or version 0.1 wrote it. "
            "Give the flags."
        )
    if _FROM_PYTHON in arguments:
        raise AffordlabError(
            f"{path} was written from Python, with its own {' and '.join(arguments[_FROM_PYTHON])}. "
            "Repeat it from there."
        )
    return arguments


def _takes_paths(setting: Setting) -> bool:
    return Path in (setting.typed, *get_args(setting.typed))


def _located(value: Any, folder: Path, setting: Setting) -> Any:
    """An input that is not beside the file stays as it is, since it may be a name."""
    if isinstance(value, tuple):
        return tuple(_located(item, folder, setting) for item in value)
    is_output = not setting.option.repeats
    if is_output or (folder / value).exists() or len(Path(value).parts) > 1:
        return Path(os.path.relpath((folder / value).resolve()))
    return Path(value)
