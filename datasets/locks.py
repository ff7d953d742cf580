"""Locks that keep two commands from writing one file or folder. The system frees a killed command's lock."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import AffordlabError


@contextmanager
def locked(lock_file: Path, guarded: Path) -> Iterator[None]:
    """Hold `lock_file`, or refuse at once if another command does. `guarded` is the path that the refusal names."""
    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise AffordlabError(f"Another command is writing to {guarded}. Wait for it, or stop it.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked_without_trace(lock_file: Path, guarded: Path) -> Iterator[None]:
    """As `locked`, but delete `lock_file` afterwards, since it lies among the user's own files.

    POSIX must delete it before the release: later, it may be the next command's lock. Windows cannot delete an open
    file, so there it is deleted after the release, and that fails harmlessly if the next command holds it.
    """
    must_close_first = False
    try:
        with locked(lock_file, guarded):
            try:
                yield
            finally:
                try:
                    lock_file.unlink(missing_ok=True)
                except PermissionError:
                    must_close_first = True
    finally:
        if must_close_first:
            with suppress(PermissionError):
                lock_file.unlink(missing_ok=True)
