"""Keeping back the line that a C library prints on import, and nothing else."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STDERR = 2


@contextmanager
def without_banner(start: bytes) -> Iterator[None]:
    """Hold back the process's standard error, and then pass it on without the line that begins with `start`.

    C prints past `sys.stderr`, so the file descriptor is redirected, for all threads. Use this only at the top of a
    module, where Python's import lock lets it run once.
    """
    with ExitStack() as stack:
        try:
            original = stack.enter_context(os.fdopen(os.dup(_STDERR), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile("a+b"))
        except OSError:  # there is no standard error, or nowhere to hold it
            yield
            return
        try:
            os.dup2(held.fileno(), _STDERR)
            yield
        finally:
            os.dup2(original.fileno(), _STDERR)
            held.seek(0)
            original.write(re.sub(re.escape(start) + rb".*\n", b"", held.read(), count=1))
