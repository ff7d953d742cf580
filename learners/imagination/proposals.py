"""From a start in the latent space to outlines."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from ...core.reaching.applicability import Probe
from ...core.reaching.task import Task
from ...core.reaching.tracing import trace_tool
from ...core.seeds import make_rng
from .ascent import plain_ascent
from .careful import careful_ascent
from .compact import CompactTasMON
from .judging import judge
from .network import LATENTS, ToolNetwork, Tools

_BATCH = 32


class Proposals(NamedTuple):
    """What the model makes of one task."""

    paths: Tensor  # (frames, candidates, 16): latents, from a tool of the kit to each proposal
    beliefs: np.ndarray  # (candidates,): the probability that it gives each of reaching
    belief_in_kit: float
    trace: Callable[[Tensor], list[np.ndarray | None]]  # outlines in metres, from latents (rows, 16)


def proposals_for(
    network: ToolNetwork, tasks: Sequence[np.ndarray], toolkits: Sequence[np.ndarray], candidates: int, seed: int
) -> Iterator[Proposals]:
    """For each pair of pictures (64, 64, 3), starting from the tool of the kit that the model believes in most."""
    for first in range(0, len(tasks), _BATCH):
        batch = slice(first, first + _BATCH)
        seen = judge(network, np.array(tasks[batch]), np.array(toolkits[batch]))
        best = seen.tools.select(np.arange(len(seen.utility)), seen.utility.argmax(axis=1))
        paths = propose(network, seen.tasks, best.latents, seed, candidates)
        beliefs = expit(network.belief(seen.tasks, paths[-1]).cpu().numpy())
        for row, utility in enumerate(seen.utility):
            belief_in_kit = float(expit(utility.max()))
            yield Proposals(paths[:, row], beliefs[row], belief_in_kit, partial(_trace, network, best, row))


def _trace(network: ToolNetwork, origins: Tools, row: int, latents: Tensor) -> list[np.ndarray | None]:
    return traced(network, latents, origins.select(np.full(len(latents), row)))


def propose(network: ToolNetwork, tasks: Tensor, latents: Tensor, seed: int, candidates: int) -> Tensor:
    """Paths (frames, rows, candidates, 16) by the network's own ascent. The first candidate is the one-shot one."""
    if not isinstance(network, CompactTasMON):
        starts = latents[:, None] + latents.new_tensor(_offsets(seed, candidates))
        paths = plain_ascent(network, tasks.repeat_interleave(candidates, dim=0), starts.flatten(0, 1))
        return paths.unflatten(1, (-1, candidates))
    # The one-shot ascent's starts come first, whatever the number of candidates.
    offsets, batches = _offsets(seed, max(candidates, network.starts)), []
    for own_tasks, own_latents in zip(tasks.split(_BATCH), latents.split(_BATCH), strict=True):
        groups = [
            careful_ascent(network, own_tasks, own_latents, offsets[first : first + network.starts])
            for first in range(0, len(offsets), network.starts)
        ]
        batches.append(torch.cat(groups, dim=2)[:, :, :candidates])
    return torch.cat(batches, dim=1)


def _offsets(seed: int, count: int) -> np.ndarray:
    """The same for every task, so that a task's tool does not depend on the tasks beside it. The first is zero."""
    return np.vstack([np.zeros(LATENTS), make_rng(seed, "starts").standard_normal((count - 1, LATENTS))])


@torch.no_grad()
def traced(network: ToolNetwork, latents: Tensor, origins: Tools) -> list[np.ndarray | None]:
    """The outline of each of the latents (rows, 16), or None where nothing could be made."""
    batches = (slice(first, first + _BATCH) for first in range(0, len(latents), _BATCH))
    fields = (network.decode(latents[rows], origins.select(rows)).cpu().numpy() for rows in batches)
    return [trace_tool(field) for batch in fields for field in batch]


def first_that_reaches(task: Task, outlines: Sequence[np.ndarray | None]) -> int:
    """The check's pick among proposals; the model's favourite if none reaches."""
    return next((i for i, outline in enumerate(outlines) if outline is not None and Probe(outline).reaches(task)), 0)
