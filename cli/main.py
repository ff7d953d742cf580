"""The `affordlab` command: parse, run, and turn a user's mistake into one message.

Only what is quick to import is imported at the top, since Ctrl-C there would print a traceback.
"""

import errno
import gc
import io
import os
import select
import signal
import sys
from collections.abc import Sequence

from .interrupts import run_interruptibly

_RESUME = "Finished work is kept; repeat the command to resume."
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at the usual 700, collecting garbage takes a sixth of the imports


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `arguments`, this is the whole program."""
    words = sys.argv[1:] if arguments is None else list(arguments)
    if arguments is None:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        try:
            return run_interruptibly(lambda: _run_and_explain(words))
        except KeyboardInterrupt:
            return _fail(f"Interrupted. {_RESUME}", status=_INTERRUPTED)
        finally:
            if arguments is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
                # Only the libraries' exit handlers remain, which would print a traceback.
                signal.signal(signal.SIGINT, signal.SIG_DFL)
            if sys.stdout is not None:
                sys.stdout.flush()  # now, while a closed pipe can still be caught
    except BrokenPipeError:
        # Python flushes once more as it exits.
        for descriptor in _closed_pipes():
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return _PIPE_CLOSED


def _run_and_explain(arguments: list[str]) -> int:
    from concurrent.futures import BrokenExecutor

    from ..core.errors import AffordlabError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a cluster's ASCII locale has no ± or °
    try:
        _run(arguments)
    except AffordlabError as error:
        return _fail(str(error))
    except OSError as error:
        if isinstance(error, BrokenPipeError) and _closed_pipes():
            raise
        return _fail(
            f"{error.filename or 'A file'}: {error.strerror or error}. "
            + (_RESUME if error.errno in _FULL else "Check the path.")
        )
    except (BrokenExecutor, MemoryError):
        return _fail(f"A process was killed or ran out of memory; try fewer --workers. {_RESUME}")
    return 0


def _run(arguments: list[str]) -> None:
    from importlib import metadata

    if arguments == ["--version"]:
        print(f"affordlab {metadata.version('affordlab')}")
        return

    from .parsing import parse

    command, fields = parse(arguments)
    command.run(**fields)


def _closed_pipes() -> list[int]:
    """The descriptors of standard output and error, of those whose reader has gone, as `head` does."""
    if not hasattr(select, "poll"):  # Windows cannot tell which
        return [1, 2]
    poll = select.poll()
    poll.register(1)
    poll.register(2)
    return [descriptor for descriptor, events in poll.poll(0) if events & (select.POLLERR | select.POLLHUP)]


def _fail(message: str, status: int = 2) -> int:
    for line in message.splitlines():
        print(f"affordlab: {line}", file=sys.stderr)
    return status
