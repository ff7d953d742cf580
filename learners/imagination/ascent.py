"""Imagination as published: gradient steps on one tool's latents, and the Random Walk that it is compared with.

Both take task codes (rows, code) and latents (rows, 16), and return a path (frames, rows, 16) that ends at the result.
A row stops once the model gives its tool a probability of CONFIDENCE.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .network import ToolNetwork

LEARNING_RATE = 0.01
STEPS = 5000
CONFIDENCE = 0.997
_RECORDED_STEPS = set(np.geomspace(1, STEPS, 80).round().tolist())  # the frames of a path


def plain_ascent(network: ToolNetwork, tasks: Tensor, latents: Tensor) -> Tensor:
    """Equation 6, with its sign put right: z ← z - LEARNING_RATE * ∇z (-log P(z reaches))."""
    return _follow(network, tasks, latents, lambda gradient: -LEARNING_RATE * gradient)


def random_walk(network: ToolNetwork, tasks: Tensor, latents: Tensor, random: np.random.Generator) -> Tensor:
    """Gaussian steps whose variance is the size of the gradient."""

    def move(gradient: Tensor) -> Tensor:
        return gradient.abs().sqrt() * gradient.new_tensor(random.standard_normal(gradient.shape))

    return _follow(network, tasks, latents, move)


@torch.enable_grad()
def _follow(network: ToolNetwork, tasks: Tensor, starts: Tensor, move: Callable[[Tensor], Tensor]) -> Tensor:
    confident_logit = math.log(CONFIDENCE / (1 - CONFIDENCE))
    path = [starts]
    latents = starts.clone()
    moving_rows = torch.arange(len(latents), device=latents.device)
    for step in range(1, STEPS + 1):
        current = latents[moving_rows].requires_grad_()
        logit = network.belief(tasks, current[:, None])[:, 0]
        (gradient,) = torch.autograd.grad(functional.softplus(-logit).sum(), current)
        unsure = logit < confident_logit
        if not unsure.all():
            moving_rows = moving_rows[unsure]
            tasks = tasks[unsure]
        if not len(moving_rows):
            break
        latents[moving_rows] += move(gradient[unsure])
        if step in _RECORDED_STEPS:
            path.append(latents.clone())
    return torch.stack([*path, latents])


def evenly_along(path: Tensor, frames: int) -> Tensor:
    """Latents (frames, 16) at even distances along one tool's path (any, 16), from its start to its end."""
    points = path.cpu().double().numpy()
    travelled = np.cumsum([0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
    wanted = np.linspace(0, travelled[-1], frames)
    return path.new_tensor(np.column_stack([np.interp(wanted, travelled, values) for values in points.T]))
