"""A model's latent directions for length, width and hook, found on the validation split."""

import numpy as np
from PIL import Image

from ...core.reaching.catalogue import dimensions
from ...core.reaching.outlines import from_wkt
from ...core.reaching.task import SIDE, from_pixels
from ...core.seeds import make_rng
from ...datasets.folder import Metrics
from ...datasets.reaching_dataset import ReachingDataset
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork, Tools
from ...learners.imagination.proposals import traced
from .directions import FEWEST_TOOLS, PROPERTIES, Directions, find_directions
from .metrics import MATCHING_IOU, overlaps
from .overlays import CHANGING, overlay
from .sheets import Cell, sheet

_TOOLKITS = 2000
_SWEEP_STEPS = 8


def study_directions(network: ToolNetwork, dataset: ReachingDataset, seed: int) -> tuple[Metrics, Image.Image | None]:
    """How well each direction explains its property, and a picture of sweeps; nothing if too few tools are seen."""
    random = make_rng(seed, "directions")
    truth = dataset.instances("validation")
    truth = truth[random.permutation(len(truth))[:_TOOLKITS]]
    judgement = judge(network, truth.tasks, truth.toolkits)
    rows, tools, slots = np.nonzero(overlaps(truth.masks, judgement.slots) >= MATCHING_IOU)
    if len(rows) < FEWEST_TOOLS:
        return {}, None
    latents = judgement.tools.latents[rows, slots].cpu().numpy()
    properties_cm = 100 * np.array([dimensions(from_wkt(text)) for text in truth.tools[rows, tools]])
    directions = find_directions(latents, properties_cm, random)
    study = {
        "explained": dict(zip(PROPERTIES, directions.explained.tolist(), strict=True)),
        "by_chance": dict(zip(PROPERTIES, directions.by_chance.tolist(), strict=True)),
        "tools": directions.tools,
        "readings": directions.readings.tolist(),
    }
    typical = np.full(_SWEEP_STEPS, np.linalg.norm(latents - directions.centre, axis=1).argmin())
    origins = judgement.tools.select(rows[typical], slots[typical])
    return study, sheet([_sweep(network, directions, which, origins) for which in range(len(PROPERTIES))])


def _sweep(network: ToolNetwork, directions: Directions, which: int, origins: Tools) -> list[Cell]:
    values, latents = directions.sweep(which, _SWEEP_STEPS)
    outlines = traced(network, origins.latents.new_tensor(latents), origins)
    blank = np.zeros((SIDE, SIDE, 3), np.uint8)
    middle = from_pixels(np.full(2, SIDE / 2))
    cells: list[Cell] = []
    for value, outline in zip(values, outlines, strict=True):
        centred = None if outline is None else outline + middle
        cells.append((f"{PROPERTIES[which]} {value:.1f} cm", overlay(blank, centred, CHANGING, zoom=2)))
    return cells
