"""Our imagination: a gradient ascent that a predictor's blind spots cannot fool, and that keeps tools short.

From several starts about a tool z0, Adam lowers this cost of the latents z:

    mean over the members of softplus(GOAL_LOGIT - logit(encode(decode(z))))
    + LENGTH_WEIGHT * length + FAINTNESS_WEIGHT * softplus(LEAST_SOLIDITY - solidity)
    + PRIOR_WEIGHT * |z|² + START_WEIGHT * P(z0 reaches) * |z - z0|²

It scores what the decoder draws, and not the latents themselves, since the predictor also heeds directions that the
decoder ignores.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .compact import CompactTasMON

# Chosen on the validation split, also with models that had a scenario held out.
STEPS = 60
LEARNING_RATE = 0.2  # at the first step; it falls linearly
ADAM_BETAS = (0.7, 0.9)
START_SPREAD = 1.2  # the standard deviation of the starts about the chosen tool, in latents
GOAL_LOGIT = 3.0  # which every member of the ensemble is to reach
WORKING_LOGIT = 2.0  # a tool that all members put above this is left as it is
LENGTH_WEIGHT = 0.2  # per centimetre
PRIOR_WEIGHT = 0.05
START_WEIGHT = 0.3
FAINTNESS_WEIGHT = 100.0
LEAST_SOLIDITY = 0.76  # a picture is faint below this mean coverage
_FAINTNESS_SHARPNESS = 100  # the beta of its softplus


def careful_ascent(network: CompactTasMON, tasks: Tensor, latents: Tensor, offsets: np.ndarray) -> Tensor:
    """Imagine a tool for each task from each of several starts.

    Args:
        network: the model.
        tasks: the tasks' codes (rows, code).
        latents: the tool (rows, 16) that was chosen for each task.
        offsets: the starts (starts, 16) about that tool, in units of START_SPREAD.

    Returns:
        Paths (STEPS + 2, rows, starts, 16), the cheapest start first. The first frame is the chosen tool, and each
        later one holds the cheapest latents so far.
    """
    chosen = latents[:, None]
    moving = (chosen + START_SPREAD * latents.new_tensor(offsets)).requires_grad_()
    optimiser = torch.optim.Adam([moving], betas=ADAM_BETAS)
    start_weight = START_WEIGHT * network.belief(tasks, chosen).sigmoid()
    path = [chosen.expand_as(moving), moving.detach().clone()]
    least_cost = moving.new_full(moving.shape[:2], torch.inf)
    for step in range(STEPS):
        with torch.enable_grad():
            cost = _cost(network, tasks, moving, chosen, start_weight)
            (moving.grad,) = torch.autograd.grad(cost.sum(), moving)
        improved = cost < least_cost
        path.append(torch.where(improved[..., None], moving.detach(), path[-1]))
        least_cost = least_cost.minimum(cost.detach())
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
        optimiser.step()

    ranking = least_cost.argsort(dim=1)
    paths = torch.stack(path).take_along_dim(ranking[None, ..., None], dim=2)
    redrawn, _ = network.redraw(chosen)
    already_works = network.score(tasks, redrawn).amin(dim=(1, 2)) > WORKING_LOGIT
    paths[:, already_works, 0] = latents[already_works]
    return paths


def _cost(network: CompactTasMON, tasks: Tensor, latents: Tensor, chosen: Tensor, start_weight: Tensor) -> Tensor:
    """The cost (rows, starts) of latents (rows, starts, 16)."""
    redrawn, coverage = network.redraw(latents)
    # The mean, and not the worst: on a new kind of task, one member may be beyond convincing.
    task_cost = functional.softplus(GOAL_LOGIT - network.score(tasks, redrawn)).mean(dim=-1)
    from_prior = PRIOR_WEIGHT * latents.square()
    from_start = start_weight[..., None] * (latents - chosen).square()
    return task_cost + _shape_cost(coverage) + (from_prior + from_start).sum(dim=-1)


def _shape_cost(coverage: Tensor) -> Tensor:
    """Length costs a little. Faintness costs much: thinner is always better, until nothing is left to print."""
    widths = coverage.sum(dim=-2)
    area = widths.sum(dim=-1)
    along = torch.arange(widths.shape[-1], device=widths.device)  # a pixel is a centimetre
    centre = (widths * along).sum(dim=-1) / area
    second_moment = (widths * (along - centre[..., None]).square()).sum(dim=-1)
    length = (12 * second_moment / area).sqrt()  # of a uniform bar with the same variance
    solidity = coverage.square().sum(dim=(-2, -1)) / area
    length_cost = LENGTH_WEIGHT * length
    return length_cost + FAINTNESS_WEIGHT * functional.softplus(LEAST_SOLIDITY - solidity, beta=_FAINTNESS_SHARPNESS)
