"""What every tool model can do: encode, score and decode."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...datasets.instances import Triplets
from .config import ToolLearnerConfig

LATENTS = 16

Losses = Callable[[np.random.Generator], dict[str, Tensor]]


class Replayable(NamedTuple):
    """Losses that a GPU can record once and replay: `draw` makes every random choice, always in the same shapes."""

    draw: Callable[[np.random.Generator], tuple[np.ndarray, ...]]
    losses: Callable[..., dict[str, Tensor]]  # of those arrays, as tensors


class Tools(NamedTuple):
    """Tools as a network sees them in toolkits. All fields have the same leading axes."""

    latents: Tensor  # (..., 16)
    masks: Tensor  # (..., 64, 64): the attention that each got; the rest is the background's
    present: Tensor  # False for an empty slot

    def select(self, *index: Tensor | np.ndarray | slice) -> "Tools":
        return Tools(*(field[index] for field in self))


class Stage(NamedTuple):
    """A stretch of training. `prepare` returns what draws a batch and gives its losses, which are summed."""

    name: str
    steps: int
    rates: dict[nn.Module, float]  # what it trains, and at most how fast
    prepare: Callable[[], Losses | Replayable]
    schedule: Callable[[float], float] = lambda _: 1.0  # the share of those rates, from the share of steps taken
    weight_decay: float = 0.0
    optimiser: Callable[..., torch.optim.Optimizer] = partial(torch.optim.AdamW, fused=True)


class ToolNetwork(nn.Module, ABC):
    """Pictures are (batch, 3, 64, 64), from 0 to 1."""

    backbone: Any  # the module that pre-training trains

    @abstractmethod
    def encode_tasks(self, pictures: Tensor) -> Tensor:
        """One code for each task."""

    @abstractmethod
    def encode_toolkits(self, pictures: Tensor) -> Tools:
        """Three slots for each toolkit."""

    @abstractmethod
    def score(self, tasks: Tensor, latents: Tensor) -> Tensor:
        """Logits (batch, tools, opinions) that tools (batch, tools, 16) reach. An ensemble has several opinions."""

    @abstractmethod
    def decode(self, latents: Tensor, origins: Tools) -> Tensor:
        """Pictures (batch, height, width), positive inside the tools that were imagined from `origins`."""

    @abstractmethod
    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        """Those of pre-training, and last the one that learns from labels."""

    def belief(self, tasks: Tensor, latents: Tensor) -> Tensor:
        """The logit (batch, tools) of the opinions' mean probability, which no single loud opinion can carry."""
        logits = self.score(tasks, latents)
        return functional.logsigmoid(logits).logsumexp(dim=-1) - functional.logsigmoid(-logits).logsumexp(dim=-1)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def as_input(self, pictures: np.ndarray) -> Tensor:
        """From bytes (batch, 64, 64, 3)."""
        return torch.tensor(pictures, device=self.device).permute(0, 3, 1, 2) / 255


def perceptron(*widths: int, activation: type[nn.Module]) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


def initialise_after_he(module: nn.Module) -> None:
    """Weights that keep a signal's size through rectifiers, and no biases."""
    for name, weights in module.named_parameters():
        (nn.init.kaiming_normal_ if name.endswith("weight") else nn.init.zeros_)(weights)


def beside(tasks: Tensor, latents: Tensor) -> Tensor:
    """Each task's code (batch, any) joined to each of its tools' latents (batch, tools, 16)."""
    return torch.cat([tasks[:, None].expand(-1, latents.shape[1], -1), latents], dim=-1)


def sample(mean: Tensor, log_variance: Tensor, random: np.random.Generator) -> Tensor:
    noise = torch.from_numpy(random.standard_normal(mean.shape, dtype=np.float32)).to(mean)
    return mean + noise * (log_variance / 2).exp()


def divergence_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL divergence from the standard normal, summed over the last axis."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=-1) / 2
