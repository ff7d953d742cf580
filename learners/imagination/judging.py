"""A network's view of tasks and their toolkits, for any number of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .network import ToolNetwork, Tools, batch_slices

_BATCH = 64


class Judgement(NamedTuple):
    """What a network makes of pairs of a task and a toolkit."""

    tasks: Tensor  # (rows, code)
    tools: Tools  # (rows, 3, ...)
    utility: np.ndarray  # (rows, 3): the logit that each slot's tool reaches; -inf for an empty slot
    slots: np.ndarray  # (rows, 64, 64): each pixel's slot from 1, or 0 for the background


@torch.no_grad()
def judge(network: ToolNetwork, tasks: np.ndarray, toolkits: np.ndarray) -> Judgement:
    """Find and score the tools of each toolkit for its task. Both are pictures (rows, 64, 64, 3) in bytes."""
    batches = batch_slices(len(tasks), _BATCH)
    codes = torch.cat([network.encode_tasks(network.as_input(tasks[rows])) for rows in batches])
    parts = [network.encode_toolkits(network.as_input(toolkits[rows])) for rows in batches]
    tools = Tools(
        torch.cat([part.latents for part in parts]),
        torch.cat([part.masks for part in parts]),
        torch.cat([part.present for part in parts]),
    )
    slots = torch.cat([_slot_of_each_pixel(part.masks) for part in parts])
    utility = network.belief(codes, tools.latents).where(tools.present, -torch.inf)
    return Judgement(codes, tools, utility.cpu().numpy(), slots.cpu().numpy())


def _slot_of_each_pixel(masks: Tensor) -> Tensor:
    background = 1 - masks.sum(dim=1, keepdim=True)
    return torch.cat([background, masks], dim=1).max(dim=1).indices.byte()
