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

_SUPERSAMPLING = 4  # points along a pixel's side


def known_tools(count: int, random: np.random.Generator) -> list[Tool]:
    """Sticks and hooks: all that practice takes from the catalogue."""
    kinds = random.choice(KINDS[:2], count).tolist()
    return [Tool(draw_tool(kind, random), kind) for kind in kinds]


def render_patches(tools: Sequence[Tool], random: np.random.Generator, scales: tuple[float, float] = (1, 1)) -> Tensor:
    """Patches (tools, 40, 64), as if the tools lay in a toolkit at random angles, enlarged by a factor in `scales`."""
    masks = torch.tensor(np.array([_silhouette(tool.corners, random) for tool in tools]))
    scale = masks.new_tensor(random.uniform(*scales, len(tools)))
    return patches_of(masks, poses_of(masks), scale)


def encode_tools(network: CompactTasMON, tools: Sequence[Tool], random: np.random.Generator) -> Tensor:
    """The mean latents (tools, 16)."""
    mean, _ = network.backbone.shapes.encode(render_patches(tools, random).to(network.device))
    return mean


def decode_tools(network: CompactTasMON, latents: Tensor, parents: Sequence[Tool]) -> tuple[list[Tool], Tensor]:
    """The tools that latents (rows, 16) decode to, and the decoder's own patches (rows, 40, 64) of them."""
    patches = network.backbone.shapes.decode(latents).sigmoid().cpu()
    outlines = [trace_tool(patch - 0.5) for patch in patches.numpy()]
    tools = [Tool(outline, "imagined", parent) for outline, parent in zip(outlines, parents, strict=True)]
    return tools, patches


def imagined_paths(
    network: CompactTasMON, pictures: np.ndarray, starts: Sequence[Tool], candidates: int, random: np.random.Generator
) -> Tensor:
    """Imagine, without the check, for task pictures (tasks, 64, 64, 3) that each have a tool to start from.

    Returns:
        Latents (frames, tasks, candidates, 16). The first candidate of each task is its one-shot tool.
    """
    codes = network.encode_tasks(network.as_input(pictures))
    seed = int(random.integers(2**32))
    return propose(network, codes, encode_tools(network, starts, random), seed, candidates)


def _silhouette(outline: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The coverage (64, 64) of a tool that lies at a random angle, within half a pixel of the middle."""
    corners = Placement(False, random.uniform(0, 2 * np.pi), 0, 0).apply(outline) / PIXEL
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    corners += SIDE / 2 - middle + random.uniform(-0.5, 0.5, 2)
    left, top = corners.min(axis=0).clip(0).astype(int)
    right, bottom = np.ceil(corners.max(axis=0)).clip(0, SIDE).astype(int)
    x = _sample_points(left, right)
    y = _sample_points(top, bottom)
    inside = shapely.contains_xy(shapely.Polygon(corners), x, y[:, None])
    by_pixel = inside.reshape(bottom - top, _SUPERSAMPLING, right - left, _SUPERSAMPLING)
    mask = np.zeros((SIDE, SIDE), dtype=np.float32)
    mask[top:bottom, left:right] = by_pixel.mean(axis=(1, 3))
    return mask


def _sample_points(first_pixel: int, end_pixel: int) -> np.ndarray:
    return (np.arange(_SUPERSAMPLING * first_pixel, _SUPERSAMPLING * end_pixel) + 0.5) / _SUPERSAMPLING
