"""From a start in the latent space to outlines."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...core.errors import require_range
from ...core.reaching import Task
from ...core.streams import stream
from ...learners.imagination.ascent import plain_ascent
from ...learners.imagination.careful import careful_ascent
from ...learners.imagination.compact import CompactTasMON
from ...learners.imagination.network import LATENTS, ToolNetwork, Tools
from ...sim.reaching.applicability import Probe
from ...sim.reaching.tracing import trace_tool

MOST_CANDIDATES = 256
_BATCH = 32


def require_candidates(candidates: int) -> None:
    require_range("--candidates", candidates, 1, MOST_CANDIDATES)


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
    return np.vstack([np.zeros(LATENTS), stream(seed, "starts").standard_normal((count - 1, LATENTS))])


@torch.no_grad()
def traced(network: ToolNetwork, latents: Tensor, origins: Tools) -> list[np.ndarray | None]:
    """The outline of each of the latents (rows, 16), or None where nothing could be made."""
    batches = (slice(first, first + _BATCH) for first in range(0, len(latents), _BATCH))
    fields = (network.decode(latents[rows], origins.select(rows)).cpu().numpy() for rows in batches)
    return [trace_tool(field) for batch in fields for field in batch]


def first_that_reaches(task: Task, outlines: Sequence[np.ndarray | None]) -> int:
    """The check's pick among proposals; the model's favourite if none reaches."""
    return next((i for i, outline in enumerate(outlines) if outline is not None and Probe(outline).reaches(task)), 0)
