"""Inner loops, compiled by numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Cached on disk where numba finds a folder that it may write to, and else compiled in each process."""
    try:
        return njit(cache=True)(function)
    except RuntimeError:
        return njit(function)
