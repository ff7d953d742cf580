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
from .network import LATENTS, ToolNetwork, Tools, batch_slices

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
    for rows in batch_slices(len(tasks), _BATCH):
        judgement = judge(network, np.array(tasks[rows]), np.array(toolkits[rows]))
        best = judgement.tools.select(np.arange(len(judgement.utility)), judgement.utility.argmax(axis=1))
        paths = propose(network, judgement.tasks, best.latents, seed, candidates)
        beliefs = expit(network.belief(judgement.tasks, paths[-1]).cpu().numpy())
        for row, utility in enumerate(judgement.utility):
            belief_in_kit = float(expit(utility.max()))
            yield Proposals(paths[:, row], beliefs[row], belief_in_kit, partial(_trace, network, best, row))


def _trace(network: ToolNetwork, origins: Tools, row: int, latents: Tensor) -> list[np.ndarray | None]:
    return traced(network, latents, origins.select(np.full(len(latents), row)))


def propose(network: ToolNetwork, tasks: Tensor, latents: Tensor, seed: int, candidates: int) -> Tensor:
    """Imagine tools by the ascent that suits the network.

    Args:
        network: the model.
        tasks: the tasks' codes (rows, code).
        latents: the tool (rows, 16) to start from for each task.
        seed: of the further starts about that tool.
        candidates: how many tools to imagine for each task.

    Returns:
        Paths (frames, rows, candidates, 16). The first candidate is the one-shot tool.
    """
    if isinstance(network, CompactTasMON):
        return _careful_paths(network, tasks, latents, seed, candidates)
    starts = latents[:, None] + latents.new_tensor(_offsets(seed, candidates))
    paths = plain_ascent(network, tasks.repeat_interleave(candidates, dim=0), starts.flatten(0, 1))
    return paths.unflatten(1, (-1, candidates))


def _careful_paths(network: CompactTasMON, tasks: Tensor, latents: Tensor, seed: int, candidates: int) -> Tensor:
    # Starts are ranked within groups, so that the one-shot tool is the same whatever the number of candidates.
    offsets = _offsets(seed, max(candidates, network.starts))
    groups = [offsets[starts] for starts in batch_slices(len(offsets), network.starts)]
    batches = []
    for rows in batch_slices(len(tasks), _BATCH):
        paths = [careful_ascent(network, tasks[rows], latents[rows], group) for group in groups]
        batches.append(torch.cat(paths, dim=2)[:, :, :candidates])
    return torch.cat(batches, dim=1)


def _offsets(seed: int, count: int) -> np.ndarray:
    """The same for every task, so that a task's tool does not depend on the tasks beside it. The first is zero."""
    return np.vstack([np.zeros(LATENTS), make_rng(seed, "starts").standard_normal((count - 1, LATENTS))])


@torch.no_grad()
def traced(network: ToolNetwork, latents: Tensor, origins: Tools) -> list[np.ndarray | None]:
    """The outline in metres of each of the latents (rows, 16), or None where nothing could be made.

    `origins` (rows, ...) are the tools that they were imagined from.
    """
    outlines = []
    for rows in batch_slices(len(latents), _BATCH):
        fields = network.decode(latents[rows], origins.select(rows)).cpu().numpy()
        outlines += [trace_tool(field) for field in fields]
    return outlines


def first_that_reaches(task: Task, outlines: Sequence[np.ndarray | None]) -> int:
    """The index of the first proposal that passes the check; or 0, the model's favourite, if none does."""
    for index, outline in enumerate(outlines):
        if outline is not None and Probe(outline).reaches(task):
            return index
    return 0
