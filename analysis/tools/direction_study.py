"""A model's latent directions for length, width and hook, found on the validation split."""

from typing import Any

import numpy as np
from PIL import Image

from ...core.reaching.catalogue import dimensions
from ...core.reaching.outlines import from_wkt
from ...core.reaching.task import SIDE, from_pixels
from ...core.seeds import make_rng
from ...datasets.reaching_dataset import ReachingDataset
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork
from ...learners.imagination.proposals import traced
from .directions import FEWEST_TOOLS, PROPERTIES, find_directions
from .metrics import MATCHING_IOU, overlaps
from .overlays import CHANGING, overlay
from .sheets import sheet

_TOOLKITS, _STEPS = 2000, 8


def study_directions(
    network: ToolNetwork, dataset: ReachingDataset, seed: int
) -> tuple[dict[str, Any], Image.Image | None]:
    """How well each direction explains its property, and a picture of sweeps; nothing if too few tools are seen."""
    truth, random = dataset.instances("validation"), make_rng(seed, "directions")
    truth = truth[random.permutation(len(truth))[:_TOOLKITS]]
    seen = judge(network, truth.tasks, truth.toolkits)
    rows, tools, slots = np.nonzero(overlaps(truth.masks, seen.slots) >= MATCHING_IOU)
    if len(rows) < FEWEST_TOOLS:
        return {}, None
    latents = seen.tools.latents[rows, slots].cpu().numpy()
    found = find_directions(
        latents, 100 * np.array([dimensions(from_wkt(t)) for t in truth.tools[rows, tools]]), random
    )
    typical = np.full(_STEPS, np.linalg.norm(latents - found.centre, axis=1).argmin())
    origins, blank, sweeps = seen.tools.select(rows[typical], slots[typical]), np.zeros((SIDE, SIDE, 3), np.uint8), []
    for which, name in enumerate(PROPERTIES):
        values, swept = found.sweep(which, _STEPS)
        outlines = traced(network, origins.latents.new_tensor(swept), origins)
        centred = [None if each is None else each + from_pixels(np.full(2, SIDE / 2)) for each in outlines]
        pictures = [overlay(blank, outline, CHANGING, zoom=2) for outline in centred]
        sweeps.append([(f"{name} {value:.1f} cm", picture) for value, picture in zip(values, pictures, strict=True)])
    fits = {
        name: dict(zip(PROPERTIES, getattr(found, name).tolist(), strict=True)) for name in ("explained", "by_chance")
    }
    return {**fits, "tools": found.tools, "readings": found.readings.tolist()}, sheet(sweeps)
