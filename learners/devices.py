"""Where torch computes, and from which seed."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..core.errors import AffordlabError, require_choice
from .config import Device


def choose_device(device: Device) -> torch.device:
    require_choice("--device", device, Device)
    if device == "cuda" and not torch.cuda.is_available():
        raise AffordlabError("--device is cuda, but torch finds no GPU here. Use --device cpu or auto.")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def one_thread() -> Iterator[None]:
    """Small networks run fastest on one thread, and their results then never depend on --workers."""
    with threads(1):
        yield


@contextmanager
def seeded_weights(seed: int) -> Iterator[None]:
    """Networks built within start from this seed, and torch's global generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
