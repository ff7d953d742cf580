"""One step of gradient descent. On a GPU, a step that allows it is recorded once as a CUDA graph and then replayed."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from .network import Losses, Replayable

_STEPS_BEFORE_RECORDING = 3  # in which cuDNN chooses its kernels and the optimiser makes its state

# From each parameter group's learning rate and the step's random stream, to the losses before the step.
TrainingStep = Callable[[Sequence[float], np.random.Generator], dict[str, Tensor]]


def make_training_step(source: Losses | Replayable, optimiser: Optimizer, device: torch.device) -> TrainingStep:
    """A function that draws a batch from `source` and takes one step of the optimiser on its summed losses."""
    if isinstance(source, Replayable) and device.type == "cuda":
        return _Replay(source, optimiser, device)

    def training_step(rates: Sequence[float], random: np.random.Generator) -> dict[str, Tensor]:
        _set_learning_rates(optimiser, rates)
        if isinstance(source, Replayable):
            choices = [torch.from_numpy(array) for array in source.draw(random)]
            return _step(source.losses(*choices), optimiser)
        return _step(source(random), optimiser)

    return training_step


def total_loss(losses: dict[str, Tensor]) -> Tensor:
    """The sum of scalar losses."""
    return torch.stack(list(losses.values())).sum()


def _set_learning_rates(optimiser: Optimizer, rates: Sequence[float] | Tensor) -> None:
    for group, rate in zip(optimiser.param_groups, rates, strict=True):
        group["lr"] = rate


def _step(losses: dict[str, Tensor], optimiser: Optimizer) -> dict[str, Tensor]:
    optimiser.zero_grad()
    total_loss(losses).backward()
    optimiser.step()
    return {name: loss.detach() for name, loss in losses.items()}


class _Replay:
    """A step is a thousand small kernels, and Python launches them more slowly than a GPU runs them.

    A graph reads and writes fixed addresses, so each step's rates and random choices are copied into the same tensors.
    """

    def __init__(self, source: Replayable, optimiser: Optimizer, device: torch.device) -> None:
        self._source = source
        self._optimiser = optimiser
        self._device = device
        self._stream = torch.cuda.Stream(device)  # the default stream cannot be recorded
        self._graph = torch.cuda.CUDAGraph()
        self._inputs: list[Tensor] = []
        self._losses: dict[str, Tensor] = {}
        self._taken = 0

    def __call__(self, rates: Sequence[float], random: np.random.Generator) -> dict[str, Tensor]:
        self._load([np.array(rates, dtype=np.float32), *self._source.draw(random)])
        self._taken += 1
        if self._taken <= _STEPS_BEFORE_RECORDING:
            torch.cuda.synchronize(self._device)
            with torch.cuda.stream(self._stream):
                self._compute()
            torch.cuda.synchronize(self._device)
            return self._losses
        if self._taken == _STEPS_BEFORE_RECORDING + 1:
            self._optimiser.zero_grad()
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._compute()
        self._graph.replay()
        return self._losses

    def _load(self, arrays: list[np.ndarray]) -> None:
        drawn = [torch.from_numpy(array).pin_memory() for array in arrays]
        if not self._inputs:
            self._inputs = [torch.empty_like(tensor, device=self._device) for tensor in drawn]
        for fixed, tensor in zip(self._inputs, drawn, strict=True):
            fixed.copy_(tensor, non_blocking=True)

    def _compute(self) -> None:
        rates, *choices = self._inputs
        _set_learning_rates(self._optimiser, rates)
        was_benchmarking = torch.backends.cudnn.benchmark
        torch.backends.cudnn.benchmark = True
        try:
            with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
                losses = self._source.losses(*choices)
            self._losses = _step(losses, self._optimiser)
        finally:
            torch.backends.cudnn.benchmark = was_benchmarking
