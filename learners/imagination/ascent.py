"""Imagination as published: gradient steps on one tool's latents, and the Random Walk that it is compared with.

Each function takes task codes and latents (rows, 16), and returns a path (frames, rows, 16) that ends at the result.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .network import ToolNetwork

RATE, STEPS, CONFIDENCE = 0.01, 5000, 0.997
_FILMED = set(np.geomspace(1, STEPS, 80).round().tolist())


def plain_ascent(network: ToolNetwork, tasks: Tensor, latents: Tensor) -> Tensor:
    """Equation 6, with its sign put right: the loss descends."""
    return _follow(network, tasks, latents, lambda gradient: -RATE * gradient)


def random_walk(network: ToolNetwork, tasks: Tensor, latents: Tensor, random: np.random.Generator) -> Tensor:
    """Gaussian steps whose variance is the size of the gradient."""

    def move(gradient: Tensor) -> Tensor:
        return gradient.abs().sqrt() * gradient.new_tensor(random.standard_normal(gradient.shape))

    return _follow(network, tasks, latents, move)


@torch.enable_grad()
def _follow(network: ToolNetwork, tasks: Tensor, latents: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    latents, path = latents.clone(), [latents]
    moving = torch.arange(len(latents), device=latents.device)
    for step in range(1, STEPS + 1):
        trial = latents[moving].requires_grad_()
        logit = network.belief(tasks, trial[:, None])[:, 0]
        (gradient,) = torch.autograd.grad(functional.softplus(-logit).sum(), trial)
        unsure = logit < math.log(CONFIDENCE / (1 - CONFIDENCE))
        if not unsure.all():
            moving, tasks = moving[unsure], tasks[unsure]
        if not len(moving):
            break
        latents[moving] += move(gradient[unsure])
        if step in _FILMED:
            path.append(latents.clone())
    return torch.stack([*path, latents])


def evenly_along(path: Tensor, frames: int) -> Tensor:
    """Latents (frames, 16) at even distances along one tool's path (any, 16), from its start to its end."""
    points = path.cpu().double().numpy()
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
    wanted = np.linspace(0, travelled[-1], frames)
    return path.new_tensor(np.column_stack([np.interp(wanted, travelled, values) for values in points.T]))
