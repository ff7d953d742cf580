"""Passing between outlines and the network: what it sees of a tool, and what it imagines from one."""

from collections.abc import Sequence

import numpy as np
import shapely
import torch
from torch import Tensor

from ....core.reaching.catalogue import KINDS, draw_tool
from ....core.reaching.task import PIXEL, SIDE, Placement
from ....core.reaching.tracing import trace_tool
from ..compact import CompactTasMON
from ..proposals import propose
from ..shapes import patches_of, poses_of
from .archive import Tool

_SAMPLES = 4  # along a pixel's side


def known_tools(count: int, random: np.random.Generator) -> list[Tool]:
    """Sticks and hooks: all that practice takes from the catalogue."""
    return [Tool(draw_tool(kind, random), kind) for kind in random.choice(KINDS[:2], count).tolist()]


def seen(tools: Sequence[Tool], random: np.random.Generator, scales: tuple[float, float] = (1, 1)) -> Tensor:
    """Their patches, as if they lay in a toolkit at random angles."""
    masks = torch.tensor(np.array([_silhouette(np.asarray(tool.outline), random) for tool in tools]))
    return patches_of(masks, poses_of(masks), masks.new_tensor(random.uniform(*scales, len(tools))))


def latents_of(network: CompactTasMON, tools: Sequence[Tool], random: np.random.Generator) -> Tensor:
    return network.backbone.shapes.encode(seen(tools, random).to(network.device))[0]


def imagined_paths(
    network: CompactTasMON, pictures: np.ndarray, starts: Sequence[Tool], count: int, random: np.random.Generator
) -> Tensor:
    """(frames, tasks, count, 16), without the check. The first of each task is its one-shot tool."""
    codes, seed = network.encode_tasks(network.as_input(pictures)), int(random.integers(2**32))
    return propose(network, codes, latents_of(network, starts, random), seed, count)


def made(network: CompactTasMON, latents: Tensor, parents: Sequence[Tool]) -> tuple[list[Tool], Tensor]:
    """The tools that latents (rows, 16) decode to, and the decoder's own pictures of them."""
    patches = network.backbone.shapes.decode(latents).sigmoid().cpu()
    outlines = map(trace_tool, patches.numpy() - 0.5)
    return [Tool(outline, "imagined", parent) for outline, parent in zip(outlines, parents, strict=True)], patches


def _silhouette(outline: np.ndarray, random: np.random.Generator) -> np.ndarray:
    turned = Placement(False, random.uniform(0, 2 * np.pi), 0, 0).apply(outline) / PIXEL
    turned += SIDE / 2 - (turned.min(axis=0) + turned.max(axis=0)) / 2 + random.uniform(-0.5, 0.5, 2)
    (left, top), (right, bottom) = (
        turned.min(axis=0).clip(0).astype(int),
        np.ceil(turned.max(axis=0)).clip(0, SIDE).astype(int),
    )
    x, y = (
        (np.arange(_SAMPLES * low, _SAMPLES * high) + 0.5) / _SAMPLES for low, high in ((left, right), (top, bottom))
    )
    inside = shapely.contains_xy(shapely.Polygon(turned), x, y[:, None])
    mask = np.zeros((SIDE, SIDE), dtype=np.float32)
    mask[top:bottom, left:right] = inside.reshape(bottom - top, _SAMPLES, right - left, _SAMPLES).mean(axis=(1, 3))
    return mask
