"""A job's config as the flags that tyro parses."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, field, fields, make_dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, get_origin

from tyro.conf import OmitArgPrefixes, Positional, arg

from ..experiments.configs.options import Job, Setting

_CONFIG = arg(metavar="FILE", help="Take the flags that are not given from a run's config.json, or from TOML.")


def flags_class(job: type[Job], from_file: Mapping[str, Any]) -> type:
    """A dataclass with a field for each of the job's flags, and one for --config.

    Args:
        job: the config, whose docstring becomes the command's help.
        from_file: values that take the place of its defaults, as `read_arguments` gives them.
    """
    flags = [(each.flag, _annotation(each, from_file), _default(each, from_file)) for each in _with_flags(job)]
    flags.append(("config", Annotated[Path | None, _CONFIG], field(default=None)))
    return make_dataclass(job.__name__, flags, namespace={"__doc__": job.__doc__}, frozen=True, kw_only=True)


def arguments_in(flags: Any, job: type[Job]) -> dict[str, Any]:
    """From an instance of `flags_class`, the keyword arguments of the job's function."""
    arguments = {}
    for setting in _with_flags(job):
        value = getattr(flags, setting.flag)
        arguments[setting.name] = asdict(value) if setting.option.takes_changes else value
    return arguments


@cache
def _group_class(setting: Setting) -> Any:
    """The dataclass of a group of flags. For changes, each of them is None unless it is given."""
    if not setting.option.takes_changes:
        return setting.typed
    originals: Any = fields(setting.typed)
    optional = [(own.name, own.type | None, field(default=None, metadata=own.metadata)) for own in originals]
    return make_dataclass("Changes", optional, namespace={"__doc__": setting.option.help}, frozen=True)


def _with_flags(job: type[Job]) -> list[Setting]:
    return [setting for setting in job.settings() if not setting.option.is_python_only]


def _annotation(setting: Setting, from_file: Mapping[str, Any]) -> Any:
    if setting.is_group:
        return OmitArgPrefixes[_group_class(setting)]
    option = setting.option
    # tyro would call a list of files optional, since it may be empty.
    is_needed_list = option.is_positional and get_origin(setting.typed) is tuple and setting.name not in from_file
    described = arg(
        metavar=option.metavar, help=option.help, help_behavior_hint="(required)" if is_needed_list else None
    )
    return Annotated[Positional[setting.typed] if option.is_positional else setting.typed, described]


def _default(setting: Setting, from_file: Mapping[str, Any]) -> Any:
    if setting.is_group:
        return field(default=_group_class(setting)(**from_file.get(setting.name, {})))
    default = from_file.get(setting.name, setting.field.default)
    if default is MISSING:
        return field()
    return field(default=Path(default) if setting.typed is Path else default)
