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

LATENTS = 16  # of one tool

# Draws a batch, and gives its scalar losses by name.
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
        """Index the leading axes of every field."""
        return Tools(*(field[index] for field in self))


class Stage(NamedTuple):
    """A stretch of training. `prepare` returns what draws a batch and gives its losses, which are summed."""

    name: str
    steps: int
    learning_rates: dict[nn.Module, float]  # the modules that it trains, each with its peak rate
    prepare: Callable[[], Losses | Replayable]
    schedule: Callable[[float], float] = lambda _: 1.0  # the share of those rates, from the share of steps taken
    weight_decay: float = 0.0
    optimiser: Callable[..., torch.optim.Optimizer] = partial(torch.optim.AdamW, fused=True)


class ToolNetwork(nn.Module, ABC):
    """The interface of a tool model. Pictures are (batch, 3, 64, 64), from 0 to 1."""

    backbone: Any  # the module that pre-training trains

    @abstractmethod
    def encode_tasks(self, pictures: Tensor) -> Tensor:
        """One code (batch, code) for each task."""

    @abstractmethod
    def encode_toolkits(self, pictures: Tensor) -> Tools:
        """The tools (batch, 3, ...) in the three slots of each toolkit."""

    @abstractmethod
    def score(self, tasks: Tensor, latents: Tensor) -> Tensor:
        """Each ensemble member's logit (batch, tools, members) that tools (batch, tools, 16) reach in their task."""

    @abstractmethod
    def decode(self, latents: Tensor, origins: Tools) -> Tensor:
        """Fields (batch, height, width), positive inside the tools (batch, 16) that were imagined from `origins`."""

    @abstractmethod
    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        """The stages of pre-training, and last the one that learns from labels."""

    def belief(self, tasks: Tensor, latents: Tensor) -> Tensor:
        """The logit (batch, tools) of the members' mean probability, which no single confident member can carry."""
        logits = self.score(tasks, latents)
        log_reaches = functional.logsigmoid(logits).logsumexp(dim=-1)
        log_fails = functional.logsigmoid(-logits).logsumexp(dim=-1)
        return log_reaches - log_fails

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device

    def as_input(self, pictures: np.ndarray) -> Tensor:
        """Pictures as the network takes them, from bytes (batch, 64, 64, 3)."""
        return torch.tensor(pictures, device=self.device).permute(0, 3, 1, 2) / 255


def perceptron(*widths: int, activation: type[nn.Module]) -> nn.Sequential:
    """A multilayer perceptron from the first width to the last, with no activation at its end."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), activation()]
    return nn.Sequential(*layers[:-1])


def initialise_after_he(module: nn.Module) -> None:
    """Weights that keep a signal's size through rectifiers, and no biases."""
    for name, weights in module.named_parameters():
        if name.endswith("weight"):
            nn.init.kaiming_normal_(weights)
        else:
            nn.init.zeros_(weights)


def beside(tasks: Tensor, latents: Tensor) -> Tensor:
    """Each task's code (batch, any) joined to each of its tools' latents (batch, tools, 16)."""
    return torch.cat([tasks[:, None].expand(-1, latents.shape[1], -1), latents], dim=-1)


def sample(mean: Tensor, log_variance: Tensor, random: np.random.Generator) -> Tensor:
    """A draw from a diagonal Gaussian, by the reparameterisation trick."""
    noise = torch.from_numpy(random.standard_normal(mean.shape, dtype=np.float32)).to(mean)
    return reparameterise(mean, log_variance, noise)


def reparameterise(mean: Tensor, log_variance: Tensor, noise: Tensor) -> Tensor:
    """Standard normal `noise`, moved and scaled to a diagonal Gaussian."""
    return mean + noise * (log_variance / 2).exp()


def divergence_from_prior(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The KL divergence from the standard normal, summed over the last axis."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=-1) / 2


def warm_up_and_decay(warm_up: float, progress: float) -> float:
    """A share of the peak learning rate. It rises linearly for the share `warm_up` of a stage, and falls to zero."""
    return min(progress / warm_up, 1 - progress)


def batch_slices(count: int, batch: int) -> list[slice]:
    """Slices that take `count` rows, `batch` at a time."""
    return [slice(first, first + batch) for first in range(0, count, batch)]
