"""A network's view of tasks and their toolkits, for any number of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .network import ToolNetwork, Tools

_BATCH = 64


class Judgement(NamedTuple):
    tasks: Tensor  # their codes
    tools: Tools  # (rows, 3, ...)
    utility: np.ndarray  # (rows, 3): the logit that each slot's tool reaches; -inf for an empty slot
    slots: np.ndarray  # (rows, 64, 64): each pixel's slot from 1, or 0 for the background


@torch.no_grad()
def judge(network: ToolNetwork, tasks: np.ndarray, toolkits: np.ndarray) -> Judgement:
    """From pictures (rows, 64, 64, 3) in bytes."""
    batches = [slice(first, first + _BATCH) for first in range(0, len(tasks), _BATCH)]
    codes = torch.cat([network.encode_tasks(network.as_input(tasks[rows])) for rows in batches])
    seen = [network.encode_toolkits(network.as_input(toolkits[rows])) for rows in batches]
    slots = [
        torch.cat([1 - each.masks.sum(dim=1, keepdim=True), each.masks], 1).max(dim=1).indices.byte() for each in seen
    ]
    tools = Tools(*map(torch.cat, zip(*seen, strict=True)))
    utility = network.belief(codes, tools.latents).where(tools.present, -torch.inf)
    return Judgement(codes, tools, utility.cpu().numpy(), torch.cat(slots).cpu().numpy())
