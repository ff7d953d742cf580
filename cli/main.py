"""The `affordlab` command: parse, run, and turn a user's mistake into one message."""

import errno
import inspect
import io
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import metadata
from typing import Any

import tyro

from ..core.errors import AffordlabError
from .commands import COMMANDS, Tools
from .tools import TOOL_COMMANDS

_DESCRIPTION = "A simulated robot learns what objects afford.\n\nExample: affordlab demo"
_RESUME = "Finished work is kept; repeat the command to resume."
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a cluster's ASCII locale has no ± or °
    if list(arguments) == ["--version"]:
        print(f"affordlab {metadata.version('affordlab')}")
        return 0
    try:
        if list(arguments[:1]) == ["tools"]:
            _parse("affordlab tools", inspect.getdoc(Tools), TOOL_COMMANDS, arguments[1:]).run()
        else:
            _parse("affordlab", _DESCRIPTION, COMMANDS, arguments).run()
    except AffordlabError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(
            f"{error.filename or 'A file'}: {error.strerror or error}. "
            + (_RESUME if error.errno in _FULL else "Check the path.")
        )
    except (BrokenExecutor, MemoryError):
        return _fail(f"A process was killed or ran out of memory; try fewer --workers. {_RESUME}")
    except KeyboardInterrupt:
        return _fail(f"Interrupted. {_RESUME}", status=130)
    return 0


def _parse(program: str, description: str | None, commands: Sequence[type], arguments: Sequence[str]) -> Any:
    by_name = {command.__name__.lower(): command for command in commands}
    return tyro.extras.subcommand_cli_from_dict(
        by_name, prog=program, description=description, args=arguments or ["--help"]
    )


def _fail(message: str, status: int = 2) -> int:
    for line in message.splitlines():
        print(f"affordlab: {line}", file=sys.stderr)
    return status
