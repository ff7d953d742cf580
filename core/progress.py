"""Progress bars, where there is a terminal."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Result = TypeVar("Result")


def with_progress(items: Iterable[Result], total: int, label: str) -> Iterable[Result]:
    """The items, with a progress bar where there is a terminal."""
    with progress_bar(total) as progress:
        task = progress.add_task(label, total=total)
        for item in items:
            yield item
            progress.advance(task)


@contextmanager
def watching(label: str, total: int, done: Callable[[], int]) -> Iterator[None]:
    """A progress bar, where there is a terminal, for long jobs whose progress shows on disk.

    Another thread calls `done` once a second, for how many of the `total` are finished.
    """
    finished = threading.Event()
    with progress_bar(total) as progress:
        task = progress.add_task(label, total=total)

        def poll() -> None:
            while not progress.disable and not finished.wait(1):
                progress.update(task, completed=done())

        threading.Thread(target=poll, daemon=True).start()
        try:
            yield
        finally:
            finished.set()


@contextmanager
def progress_bar(total: int) -> Iterator[Progress]:
    """Only the main thread shows one: a bar swaps sys.stdout and sys.stderr, and two would restore each other's."""
    console = Console(stderr=True)
    is_shown = console.is_terminal and total > 0 and threading.current_thread() is threading.main_thread()
    progress = Progress(
        console=console,
        transient=True,
        disable=not is_shown,
        # Output that goes to a file must not come to the terminal instead.
        redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
    )
    # Some versions of rich print an empty line when a disabled bar stops.
    with progress if is_shown else nullcontext():
        yield progress
