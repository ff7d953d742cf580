"""Our imagination: an ascent that a predictor's blind spots cannot fool, and that keeps tools short."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .compact import CompactTasMON

# Chosen on the validation split, also with models that had a scenario held out.
STEPS = 60
SPREAD, RATE = 1.2, 0.2  # of the starts about the chosen tool, and of Adam, in latents
GOAL = 3.0  # the logit that every opinion is to reach
CONVINCED = 2.0  # a tool that all opinions put above this is left as it is
PER_CENTIMETRE, TOWARDS_PRIOR = 0.2, 0.05
TOWARDS_START = 0.3  # times the belief that the chosen tool already works
SOLID, PER_FAINTNESS = 0.76, 100.0  # a picture is faint below this mean coverage


def careful_ascent(network: CompactTasMON, tasks: Tensor, latents: Tensor, offsets: np.ndarray) -> Tensor:
    """Paths (frames, rows, starts, 16) from latents (rows, 16), the most promising first.

    It scores what the decoder draws, and not the latents themselves, since the predictor also heeds directions
    that the decoder ignores.
    """
    moving = (latents[:, None] + SPREAD * latents.new_tensor(offsets)).requires_grad_()
    optimiser = torch.optim.Adam([moving], betas=(0.7, 0.9))
    path = [latents[:, None].expand_as(moving), moving.detach().clone()]
    least = moving.new_full(moving.shape[:2], torch.inf)
    loyalty = TOWARDS_START * network.belief(tasks, latents[:, None]).sigmoid()
    for step in range(STEPS):
        with torch.enable_grad():
            redrawn, coverage = network.redraw(moving)
            # Not the worst doubt alone: on a new kind of task, one opinion may be beyond convincing.
            doubt = functional.softplus(GOAL - network.score(tasks, redrawn)).mean(dim=-1)
            straying = TOWARDS_PRIOR * moving.square() + loyalty[..., None] * (moving - latents[:, None]).square()
            cost = doubt + _shape_cost(coverage) + straying.sum(dim=-1)
            (moving.grad,) = torch.autograd.grad(cost.sum(), moving)
        path.append(moving.detach().where((cost < least)[..., None], path[-1]))
        least = least.minimum(cost.detach())
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        optimiser.step()
    ranked = torch.stack(path).take_along_dim(least.argsort(dim=1)[None, ..., None], dim=2)
    works = network.score(tasks, network.redraw(latents[:, None])[0]).amin(dim=(1, 2)) > CONVINCED
    ranked[:, works, 0] = latents[works]
    return ranked


def _shape_cost(coverage: Tensor) -> Tensor:
    """Length costs a little. Faintness costs much: thinner is always better, until nothing is left to print."""
    profile = coverage.sum(dim=-2)
    area, along = profile.sum(dim=-1), torch.arange(profile.shape[-1], device=profile.device)
    centre = (profile * along).sum(dim=-1) / area
    length = (12 * (profile * (along - centre[..., None]).square()).sum(dim=-1) / area).sqrt()
    solidity = coverage.square().sum(dim=(-2, -1)) / area
    return PER_CENTIMETRE * length + PER_FAINTNESS * functional.softplus(SOLID - solidity, beta=100)
