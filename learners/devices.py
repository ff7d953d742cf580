"""Where torch computes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ...core.errors import AffordlabError
from .config import Device


def choose_device(device: Device) -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise AffordlabError("--device is cuda, but torch finds no GPU here. Use --device cpu or auto.")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Networks this small run fastest on one thread, and their results then never depend on --workers."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
