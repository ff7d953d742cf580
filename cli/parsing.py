"""From the words of a command line to a command and its arguments."""

import argparse
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tyro

from ..experiments.configs.options import Job
from ..experiments.configs.stored import read_arguments
from .commands import COMMANDS, Command
from .flags import arguments_in, flags_class

_DESCRIPTION = "A simulated robot learns what objects afford.\n\nExample: affordlab demo"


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
    classes: dict[str, Any] = {}
    for name, command in offered.items():
        from_file = _from_config_file(words[1:], command.job) if words[:1] == [name] else {}
        classes[name] = flags_class(command.job, from_file)
    flags = tyro.extras.subcommand_cli_from_dict(
        classes if is_tools else classes | {"tools": _Tools},
        prog="affordlab tools" if is_tools else "affordlab",
        description=inspect.getdoc(_Tools) if is_tools else _DESCRIPTION,
        args=words or ["--help"],
    )
    command = next(offered[name] for name, own in classes.items() if isinstance(flags, own))
    return command, arguments_in(flags, command.job)


def _from_config_file(words: list[str], job: type[Job]) -> dict[str, Any]:
    """It is read first, since it decides which of the other flags are still needed."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=Path, nargs="?")
    path = parser.parse_known_args(words)[0].config
    return {} if path is None else read_arguments(path, job)
