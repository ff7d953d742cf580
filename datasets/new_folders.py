"""A folder of another program's format, which appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import AffordlabError
from .locks import locked_without_trace


@contextmanager
def writing_new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, which then becomes `path`. That may be an empty folder, but nothing else."""
    _require_free(path)
    final = path.resolve()
    if final == Path.cwd():
        raise AffordlabError(f"{path} is the working folder, which cannot be replaced. Name a new folder in it.")
    final.parent.mkdir(parents=True, exist_ok=True)
    unfinished = final.with_name(f".unfinished-{final.name}")
    with locked_without_trace(final.with_name(f".lock-{final.name}"), path):
        shutil.rmtree(unfinished, ignore_errors=True)  # that of a command that was killed
        unfinished.mkdir()
        try:
            yield unfinished
            _require_free(path)
            if final.exists():
                final.rmdir()
            unfinished.rename(final)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def _require_free(path: Path) -> None:
    if path.is_file():
        raise AffordlabError(f"{path} is a file. Choose a new or empty folder.")
    if path.exists() and any(path.iterdir()):
        raise AffordlabError(f"{path} already holds files. Delete it, or choose a new or empty folder.")
