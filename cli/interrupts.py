"""Ctrl-C as one clean KeyboardInterrupt, wherever it lands."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType

_RETRY_SECONDS = 0.02
_LONGEST_WAIT_SECONDS = 5.0  # a user's module may do anything while it is imported


def run_interruptibly(command: Callable[[], int]) -> int:
    """Call `command`, and put Ctrl-C off while it imports a module.

    Libraries that are interrupted in their import raise errors of their own, carry on as if nothing had happened, or
    abort the process. Python itself only prints a KeyboardInterrupt in a destructor or in a callback from C, so such
    a one is sent again.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return command()
    outermost = sys._getframe()
    report_unraisable = sys.unraisablehook
    retry: threading.Timer | None = None
    deadline: float | None = None

    def retry_soon() -> None:
        nonlocal retry
        _cancel(retry)
        retry = threading.Timer(_RETRY_SECONDS, _interrupt_main_thread)
        retry.start()

    def on_interrupt(_signal: int, frame: FrameType | None) -> None:
        nonlocal deadline
        deadline = deadline or time.monotonic() + _LONGEST_WAIT_SECONDS
        if not _is_importing(frame, outermost) or time.monotonic() > deadline:
            raise KeyboardInterrupt
        retry_soon()

    def on_unraisable(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            retry_soon()
        else:
            report_unraisable(unraisable)

    try:
        signal.signal(signal.SIGINT, on_interrupt)
        sys.unraisablehook = on_unraisable
        status = command()
    finally:
        sys.unraisablehook = report_unraisable
        signal.signal(signal.SIGINT, signal.default_int_handler)
        _cancel(retry)
    if deadline is not None:  # the command ended before the retry came
        raise KeyboardInterrupt
    return status


def _is_importing(frame: FrameType | None, outermost: FrameType) -> bool:
    while frame is not None and frame is not outermost:
        if frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            return True
        frame = frame.f_back
    return False


def _interrupt_main_thread() -> None:
    if hasattr(signal, "pthread_kill"):
        # A real signal, which also ends a wait.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


def _cancel(timer: threading.Timer | None) -> None:
    if timer is not None:
        timer.cancel()
