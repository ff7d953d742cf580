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

_THREAD_COUNT_LOCK = threading.Lock()
# An entry for each `threads` block that is open, in any thread. Each is torch's count from before the first opened.
_original_counts: list[int] = []
_this_thread = threading.local()  # its `count` is that of this thread's innermost open block


def choose_device(device: Device) -> torch.device:
    """Auto is a GPU if there is one that works, and otherwise the CPU. Cuda without one is an AffordlabError."""
    if converted("--device", device, Device) == "cpu":
        return torch.device("cpu")
    fault = _gpu_fault() if torch.cuda.is_available() else "torch finds no GPU here"
    if fault and device == "cuda":
        raise AffordlabError(f"--device is cuda, but {fault}. Use --device cpu or auto.")
    return torch.device("cpu" if fault else "cuda")


def workers_on(device: Device, workers: int | None, scheduler: str | None = None) -> int | None:
    """The processes for a job that uses a GPU only if told to. Each would open its own context there, so it gets one.

    Args:
        device: As the user asks. Only cuda changes anything.
        workers: As the user asks, which holds; None leaves the number open.
        scheduler: The address of a cluster, whose workers judge their own GPUs.
    """
    if device != "cuda" or scheduler is not None:
        return workers
    choose_device(device)  # refuses a GPU that does not work
    return 1 if workers is None else workers


@cache
def _gpu_fault() -> str | None:
    """Why the GPU cannot be used, or None.

    Torch also calls a card available that it has no kernels for, or whose memory is taken.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            square = torch.ones(2, 2, device="cuda")
            (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        first_line = str(error).strip().splitlines()[0]
        return f"torch cannot compute on the GPU here ({first_line})"
    return None


@cache
def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16 itself. On others that type is slow."""
    return torch.cpu._is_avx512_bf16_supported()


def in_bfloat16(device: torch.device, is_wanted: bool) -> torch.autocast:
    """A block in which a processor that has the type computes matrix products in it."""
    return torch.autocast("cpu", torch.bfloat16, enabled=is_wanted and device.type == "cpu" and has_bfloat16())


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let torch compute on so many threads within the block. Blocks may nest, and be open in several threads.

    Each Python thread has its own count, which a new one takes from whichever set it last. The count that a block
    finds may therefore be another thread's. So an outermost block restores the one from before any was open.
    """
    enclosing_count = getattr(_this_thread, "count", None)
    with _THREAD_COUNT_LOCK:
        present_count = torch.get_num_threads()
        _original_counts.append(_original_counts[0] if _original_counts else present_count)
        torch.set_num_threads(count)
    _this_thread.count = count
    try:
        yield
    finally:
        _this_thread.count = enclosing_count
        with _THREAD_COUNT_LOCK:
            original_count = _original_counts.pop()
            torch.set_num_threads(enclosing_count or original_count)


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
        is_random = "generator" in kwargs or function in (torch.rand, torch.randn)
        if is_random and kwargs.get("generator") is None:
            kwargs = kwargs | {"generator": self._generator}
        return function(*args, **kwargs)
