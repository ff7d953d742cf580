"""A job's arguments in a file, under their flags' names: as a folder records them, and as --config reads them."""

import difflib
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from ...core.arguments import converted
from ...core.errors import AffordlabError
from ...datasets.folder import identify, read_json
from .inputs import SCENE_FILES, as_recorded, digest_of, is_name, located
from .options import Job, Setting

ARGUMENTS = "arguments"
_DIGESTS = "digests"  # among them: that of each input, by its recorded path
_FROM_PYTHON = "from_python"  # the arguments that were objects, which no file can hold


class StoredArguments(NamedTuple):
    values: dict[str, Any]  # by the job's fields; a group of settings, such as the scene, is a dict
    changed: list[str]  # the inputs among them that are no longer what the run read


def recorded_arguments(job: Job, folder: Path) -> dict[str, Any]:
    """What --config needs to repeat the job, as JSON for the description in `folder`."""
    flags: dict[str, Any] = {}
    for setting in job.settings():
        value = getattr(job, setting.name)
        if not setting.option.repeats or value is None:
            continue
        try:
            flags |= _as_flags(setting, value)
        except TypeError:
            flags.setdefault(_FROM_PYTHON, []).append(setting.name)

    digests = {}

    def record(flag: str, path: str) -> str:
        recorded = as_recorded(flag, path, folder)
        if not is_name(flag, recorded):
            digests[recorded] = digest_of(Path(path), flags.get("group"))
        return recorded

    for flag in _flags_of_paths(type(job)):
        value = flags.get(flag)
        if value is not None:
            flags[flag] = [record(flag, path) for path in value] if isinstance(value, list) else record(flag, value)
    return flags | {_DIGESTS: digests}


def _as_flags(setting: Setting, value: Any) -> dict[str, Any]:
    """Raises TypeError for what cannot be typed."""
    if setting.is_group and isinstance(value, setting.typed):
        return asdict(value)
    if setting.option.takes_changes:
        types = {field.name: field.type for field in fields(setting.typed)}
        return {name: converted(name, change, types[name]) for name, change in value.items() if change is not None}
    items: list[Any] = list(value) if isinstance(value, tuple) else [value]
    items = [str(item.path) if setting.takes_paths and hasattr(item, "path") else item for item in items]
    if not all(isinstance(item, str | int | float) for item in items):
        raise TypeError(setting.name)
    return {setting.flag: items if isinstance(value, tuple) else items[0]}


def _flags_of_paths(job: type[Job]) -> list[str]:
    return [*(setting.flag for setting in job.settings() if setting.takes_paths), *SCENE_FILES]


def read_arguments(path: Path, job: type[Job]) -> StoredArguments:
    """The values in a file for --config.

    Args:
        path: a TOML file, a folder of the same command, or such a folder's config.json or manifest.json.
        job: the config of the command.
    """
    folder = path if path.is_dir() else path.parent
    written = _in_toml(path) if path.suffix.lower() == ".toml" else _in_description(path, job)
    digests = converted(f"In {path}, {_DIGESTS}", written.pop(_DIGESTS, {}), dict)
    stored = StoredArguments({}, [])

    def locate(flag: str, recorded: str) -> str:
        found = located(flag, recorded, folder)
        if recorded in digests and digest_of(Path(found), written.get("group")) not in (None, digests[recorded]):
            stored.changed.append(found)
        return found

    for setting, flag, value in _checked(written, job, path):
        if flag in SCENE_FILES:
            value = locate(flag, value)
        elif setting.takes_paths and isinstance(value, tuple):
            value = tuple(Path(locate(flag, item)) for item in value)
        elif setting.takes_paths:
            value = Path(locate(flag, value))
        if setting.is_group:
            stored.values.setdefault(setting.name, {})[flag] = value
        else:
            stored.values[setting.name] = value
    return stored


def _checked(written: dict[str, Any], job: type[Job], path: Path) -> Iterator[tuple[Setting, str, Any]]:
    """Each entry as its setting or group, its flag, and a value of that flag's type. A path is still text."""
    known: dict[str, tuple[Setting, Any]] = {}
    for setting in job.settings():
        if setting.is_group:
            known |= {field.name: (setting, field.type) for field in fields(setting.typed)}
        elif setting.takes_paths:
            known[setting.flag] = setting, tuple[str, ...] if get_origin(setting.typed) is tuple else str
        elif not setting.option.is_python_only:
            known[setting.flag] = setting, setting.typed
    seen = set()
    for key, value in written.items():
        flag = key.lower().lstrip("-").replace("-", "_")
        where = f"In {path}, {key}"
        if flag not in known:
            close = difflib.get_close_matches(flag, known, 1)
            cure = f"Is it {close[0]}?" if close else f"See affordlab {job.command} --help."
            raise AffordlabError(f"{where} is no flag of {job.command}. {cure}")
        if flag in seen:
            raise AffordlabError(f"{where} is given twice, in two spellings. Keep one.")
        seen.add(flag)
        setting, annotation = known[flag]
        yield setting, flag, converted(where, value, annotation)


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
