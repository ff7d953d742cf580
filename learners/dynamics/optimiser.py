"""One step of training, for every network of a stack."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..devices import has_bfloat16
from ..muon import MOMENTUM, Muon
from .layers import tensors_for
from .schedule import Schedule
from .stack import Stack

_WARM_UP_SHARE = 0.1  # of the steps
_LARGEST_GRADIENT_NORM = 1.0


class Circumstances(NamedTuple):
    """What a loss is told besides its examples."""

    rng: np.random.Generator
    bfloat16: bool  # whether it may compute in that type


# From a stack's network, a batch of each of its examples' arrays and the circumstances, to each example's loss.
Loss = Callable[[Any, list[Tensor], Circumstances], Tensor]


class Optimiser:
    """Each network's gradient is that of its own mean loss, and is clipped by its own norm."""

    def __init__(
        self, stack: Stack, loss: Loss, schedule: Schedule, total_steps: int, momentum: float = MOMENTUM
    ) -> None:
        self._stack = stack
        self._weights = list(stack.network.parameters())
        self._loss = loss
        self._schedule = schedule
        self._total_steps = total_steps
        if not schedule.uses_muon:
            self._optimisers = [torch.optim.AdamW(self._weights, weight_decay=schedule.weight_decay, fused=True)]
            return
        matrices = stack.network.inner_matrices()
        others = [weights for weights in self._weights if not any(weights is matrix for matrix in matrices)]
        in_bfloat16 = schedule.bfloat16 and has_bfloat16()
        self._optimisers = [
            Muon([{"params": matrices}], schedule.weight_decay, in_bfloat16, are_stacked=True, momentum=momentum),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def losses(self, batch: Sequence[np.ndarray], rng: np.random.Generator) -> Tensor:
        """(G, B), of each network's examples."""
        network = self._stack.network
        circumstances = Circumstances(rng, self._schedule.bfloat16)
        return self._loss(network, tensors_for(network, *batch), circumstances).reshape(len(self._stack), -1)

    def step(self, number: int, batch: Sequence[np.ndarray], rng: np.random.Generator) -> Tensor:
        """Take the step with this number, from 0. Returns each network's loss (G,) from before."""
        for weights in self._weights:
            weights.grad = None
        losses = self.losses(batch, rng).mean(dim=1)
        losses.sum().backward()
        gradients = [weights.grad for weights in self._weights if weights.grad is not None]
        norms = torch.stack([gradient.flatten(1).norm(dim=1) for gradient in gradients]).norm(dim=0)
        shares = (_LARGEST_GRADIENT_NORM / (norms + 1e-6)).clamp(max=1)
        for gradient in gradients:
            gradient.mul_(shares.reshape(-1, *[1] * (gradient.ndim - 1)))

        progress = (number + 0.5) / self._total_steps
        share_of_peak = min(progress / _WARM_UP_SHARE, (1 - progress) / (1 - _WARM_UP_SHARE))
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = self._schedule.learning_rate * share_of_peak
            optimiser.step()
        return losses.detach()

    def state(self) -> dict[str, Tensor]:
        """Its momenta and the like, by names that `restore` reads."""
        tensors = {}
        for number, optimiser in enumerate(self._optimisers):
            for weights, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{weights}/{name}": tensor for name, tensor in state.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        states = [optimiser.state_dict() for optimiser in self._optimisers]
        for key, tensor in tensors.items():
            number, weights, name = key.split("/")
            states[int(number)]["state"].setdefault(int(weights), {})[name] = tensor
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)
