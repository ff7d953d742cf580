"""A job's config as the flags that tyro parses, with the values of --config in place of their defaults."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, field, fields, make_dataclass
from pathlib import Path
from typing import Annotated, Any, get_origin

from tyro.conf import OmitArgPrefixes, Positional, arg

from ..core.errors import AffordlabError
from ..core.pushing.config import outdated_by
from ..experiments.configs.options import Job, Setting

_CONFIG = arg(metavar="FILE", help="Take the flags that are not given from a run's config.json, or from TOML.")
_PATHS = arg(metavar="PATH...", help="Those that --config lacks, or else all.")


def flags_class(job: type[Job], from_file: Mapping[str, Any]) -> type:
    """A dataclass with a field for each of the job's flags, and one for --config.

    Args:
        job: the config, whose docstring becomes the command's help.
        from_file: values that take the place of its defaults, as `read_arguments` gives them.
    """
    settings = _with_flags(job)
    flags = []
    if _gives_positionals(job, from_file):
        # Which is which depends on how many there are, and tyro would fill them from the left.
        settings = [setting for setting in settings if not setting.option.is_positional]
        flags.append(("positionals", Annotated[Positional[tuple[Path, ...]], _PATHS], field(default=())))
    flags += [_flag(setting, from_file) for setting in settings]
    flags.append(("config", Annotated[Path | None, _CONFIG], field(default=None)))
    return make_dataclass(job.__name__, flags, namespace={"__doc__": job.__doc__}, frozen=True, kw_only=True)


def arguments_in(flags: Any, job: type[Job], from_file: Mapping[str, Any]) -> dict[str, Any]:
    """From an instance of `flags_class`, the keyword arguments of the job's function."""
    arguments = _positionals(flags.positionals, job, from_file) if _gives_positionals(job, from_file) else {}
    for setting in _with_flags(job):
        if setting.is_group:
            arguments[setting.name] = _group_in(flags, setting, from_file.get(setting.name, {}))
        elif setting.name not in arguments:
            arguments[setting.name] = getattr(flags, setting.flag)
    return arguments


def _with_flags(job: type[Job]) -> list[Setting]:
    return [setting for setting in job.settings() if not setting.option.is_python_only]


def _gives_positionals(job: type[Job], from_file: Mapping[str, Any]) -> bool:
    return any(setting.option.is_positional and setting.name in from_file for setting in job.settings())


def _flag(setting: Setting, from_file: Mapping[str, Any]) -> tuple[str, Any, Any]:
    """Its name, its annotation and its field."""
    if setting.is_group:
        group = _group_class(setting, from_file.get(setting.name, {}))
        return setting.flag, OmitArgPrefixes[group], field(default=group())
    option = setting.option
    # tyro would call a list of files optional, since it may be empty.
    hint = "(required)" if option.is_positional and _is_list(setting) else None
    described = arg(metavar=option.metavar, help=option.help, help_behavior_hint=hint)
    annotation = Annotated[Positional[setting.typed] if option.is_positional else setting.typed, described]
    default = from_file.get(setting.name, setting.field.default)
    if default is MISSING:
        return setting.flag, annotation, field()
    return setting.flag, annotation, field(default=Path(default) if setting.typed is Path else default)


def _group_class(setting: Setting, from_file: Mapping[str, Any]) -> Any:
    """The dataclass of a group of flags. One that is made here checks nothing, since a flag may yet mend a value."""
    takes_changes = setting.option.takes_changes
    originals: Any = fields(setting.typed)
    if not (takes_changes or from_file or any("metavar" in original.metadata for original in originals)):
        return setting.typed
    flags = []
    for original in originals:
        default = from_file.get(original.name, None if takes_changes else original.default)
        annotation = original.type | None if takes_changes else original.type
        if original.metadata.get("metavar"):
            annotation = Annotated[annotation, arg(metavar=original.metadata["metavar"])]
        flags.append((original.name, annotation, field(default=default, metadata=original.metadata)))
    return make_dataclass(setting.flag, flags, namespace={"__doc__": setting.option.help}, frozen=True)


def _group_in(flags: Any, setting: Setting, from_file: Mapping[str, Any]) -> Any:
    values = asdict(getattr(flags, setting.flag))
    changes = {name: value for name, value in values.items() if name in from_file and value != from_file[name]}
    for name, default in outdated_by(changes).items():
        if values[name] == from_file.get(name):
            values[name] = default
    return values if setting.option.takes_changes else setting.typed(**values)


def _positionals(typed: tuple[Path, ...], job: type[Job], from_file: Mapping[str, Any]) -> dict[str, Any]:
    """The `typed` ones are those that the file lacks, or else all."""
    settings = [setting for setting in job.settings() if setting.option.is_positional]
    lacking = [setting for setting in settings if setting.name not in from_file]
    for filled in (lacking, settings):
        ends_in_list = bool(filled) and _is_list(filled[-1])
        if len(typed) == len(filled) or (ends_in_list and len(typed) > len(filled)):
            values = {setting.name: from_file.get(setting.name) for setting in settings}
            for place, setting in enumerate(filled):
                values[setting.name] = typed[place:] if _is_list(setting) else typed[place]
            return values
    raise AffordlabError(
        f"Beside this --config, give {_metavars(lacking) or 'no path'}, or all of {_metavars(settings)}."
    )


def _metavars(settings: list[Setting]) -> str:
    return " ".join(str(setting.option.metavar) for setting in settings)


def _is_list(setting: Setting) -> bool:
    return get_origin(setting.typed) is tuple
