"""From the words of a command line to a command and its arguments."""

import argparse
import inspect
import os
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import tyro

from ..core.errors import AffordlabError
from ..experiments.configs.options import Job
from ..experiments.configs.stored import StoredArguments, read_arguments
from .commands import COMMANDS, Command
from .flags import arguments_in, flags_class

_DESCRIPTION = "A simulated robot learns what objects afford.\n\nExample: affordlab demo"
_REPEATABLE = ("--vary", "--map", "--offset", "--drive", "--task", "--toolkit", "--camera")


@dataclass(frozen=True)
class _Tools:
    """Reaching tasks: learn which tools reach, imagine one that does, and use it.

    Example: affordlab tools generate runs/reaching
    """


def parse(words: list[str]) -> tuple[Command, dict[str, Any]]:
    """Exits after --help, and after a mistake in the flags."""
    is_tools = words[:1] == ["tools"]
    prefix = "tools " if is_tools else ""
    words = words[1:] if is_tools else words
    offered = {
        name.removeprefix(prefix): own for name, own in COMMANDS.items() if name.startswith("tools ") == is_tools
    }
    named = offered.get(words[0]) if words else None
    stored = StoredArguments({}, []) if named is None else _from_config_file(words[1:], named.job)
    classes: dict[str, Any] = {
        name: flags_class(command.job, stored.values if command is named else {}) for name, command in offered.items()
    }
    flags = tyro.extras.subcommand_cli_from_dict(
        classes if is_tools else classes | {"tools": _Tools},
        prog="affordlab tools" if is_tools else "affordlab",
        description=inspect.getdoc(_Tools) if is_tools else _DESCRIPTION,
        args=_with_lists_joined(words) or ["--help"],
    )
    command = next(offered[name] for name, own in classes.items() if isinstance(flags, own))
    arguments = arguments_in(flags, command.job, stored.values)
    _require_unchanged(stored.changed, arguments, words)
    return command, arguments


def _with_lists_joined(words: list[str]) -> list[str]:
    """A flag that takes a list may be repeated. tyro would keep only the last."""
    joined: list[str] = []
    lists: dict[str, list[str]] = {}
    receiver = joined
    for word in words:
        flag, _, value = word.partition("=")
        if flag in _REPEATABLE and sum(other.partition("=")[0] == flag for other in words) > 1:
            receiver = lists.setdefault(flag, [flag])
            receiver += [value] if value else []
            continue
        if word.startswith("--"):
            receiver = joined
        receiver.append(word)
    return joined + [word for listed in lists.values() for word in listed]


def _from_config_file(words: list[str], job: type[Job]) -> StoredArguments:
    """It is read first, since it decides which of the other flags are still needed."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=Path, nargs="?", action="append", default=[])
    paths = [path for path in parser.parse_known_args(words)[0].config if path is not None]
    if len(paths) > 1:
        raise AffordlabError("--config takes one file. Put the settings together, or give some as flags.")
    return read_arguments(paths[0], job) if paths else StoredArguments({}, [])


def _require_unchanged(changed: list[str], arguments: dict[str, Any], words: list[str]) -> None:
    """An input that is not what the earlier run read must be replaced, or named again."""
    typed = {Path(word.rpartition("=")[2] if word.startswith("--") else word).absolute() for word in words}
    used = {Path(value).resolve() for value in _texts_in(arguments)} if changed else set()
    for path in map(Path, changed):
        if path.resolve() in used and path.absolute() not in typed:
            raise AffordlabError(
                f"{path} has changed since the run that --config names, or its --group matches another part of that "
                "path from here. To take it as it is now, give it on the command line."
            )


def _texts_in(value: Any) -> Iterator[str]:
    """Those that may be paths."""
    if is_dataclass(value) or isinstance(value, dict):
        value = tuple((value if isinstance(value, dict) else vars(value)).values())
    if isinstance(value, tuple):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, str | Path) and os.path.exists(value):  # noqa: PTH110 (a text may be too long for a path)
        yield str(value)
