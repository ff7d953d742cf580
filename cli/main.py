"""The `affordlab` command: parse, run, and turn a user's mistake into one message."""

import errno
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from importlib import metadata
from typing import Any

import tyro

from ..core.errors import AffordlabError
from .commands import COMMANDS

_RESUME = "Finished work is kept; repeat the command to resume."
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if list(arguments) == ["--version"]:
        print(f"affordlab {metadata.version('affordlab')}")
        return 0
    try:
        command: Any = tyro.extras.subcommand_cli_from_dict(
            {command.__name__.lower(): command for command in COMMANDS},
            prog="affordlab",
            description="A simulated robot learns what objects afford.\n\nExample: affordlab demo",
            args=arguments or ["--help"],
        )
        command.run()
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


def _fail(message: str, status: int = 2) -> int:
    print(f"affordlab: {message}", file=sys.stderr)
    return status
