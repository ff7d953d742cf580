"""Where torch computes, and from which seed. Threads of one program may each train at once."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ..core.arguments import converted
from ..core.errors import AffordlabError
from .config import Device

_COUNTING = threading.Lock()
_counts_before: list[int] = []  # an entry for each `threads` that is open, in any thread
_own = threading.local()


def choose_device(device: Device) -> torch.device:
    """With auto, a GPU if there is one that works."""
    if converted("--device", device, Device) == "cpu":
        return torch.device("cpu")
    fault = _gpu_fault() if torch.cuda.is_available() else "torch finds no GPU here"
    if fault and device == "cuda":
        raise AffordlabError(f"--device is cuda, but {fault}. Use --device cpu or auto.")
    return torch.device("cpu" if fault else "cuda")


def workers_on(device: Device, workers: int | None, scheduler: str | None = None) -> int | None:
    """The processes for a job that uses a GPU only if told to. Each would open its own context there, so it gets one.

    A cluster's workers judge their own GPUs.
    """
    if device != "cuda" or scheduler is not None:
        return workers
    choose_device(device)
    return 1 if workers is None else workers


@cache
def _gpu_fault() -> str | None:
    """Torch also calls a card available that it has no kernels for, or whose memory is taken."""
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(2, 2, device="cuda")
            (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return f"torch cannot compute on the GPU here ({str(error).strip().splitlines()[0]})"
    return None


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Each Python thread has its own count, which a new one takes from whichever set it last."""
    with _COUNTING:
        found = torch.get_num_threads()
        outer = getattr(_own, "count", None)
        _counts_before.append(_counts_before[0] if _counts_before else found)
        torch.set_num_threads(count)
    _own.count = count
    try:
        yield
    finally:
        _own.count = outer
        with _COUNTING:
            before_any = _counts_before.pop()
            torch.set_num_threads(outer or before_any)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks run fastest on one thread, and their results then never depend on --workers."""
    with threads(1):
        yield


@contextmanager
def seeded_weights(seed: int) -> Iterator[torch.Generator]:
    """Networks built within draw from a generator of their own. Torch's global one belongs to all threads."""
    generator = torch.Generator().manual_seed(seed)
    with _DrawingFrom(generator):
        yield generator


class _DrawingFrom(TorchFunctionMode):
    """Layers take no generator, so it is handed to their initialisers. A mode holds for its own thread alone."""

    def __init__(self, generator: torch.Generator) -> None:
        super().__init__()
        self._generator = generator

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        draws = "generator" in kwargs or function in (torch.rand, torch.randn)
        if draws and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator}
        return function(*args, **kwargs)
