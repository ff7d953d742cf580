"""Rendering against the geometry, the check against shapely, and what a full reaching dataset costs."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import shapely
from harness import affordlab, check

from affordlab.core.reaching.applicability import ANGLES, Probe
from affordlab.core.reaching.catalogue import KINDS, draw_tool
from affordlab.core.reaching.scenarios import draw_task
from affordlab.core.reaching.task import SCENARIOS, from_pixels
from affordlab.core.reaching.toolkits import scatter
from affordlab.sim.reaching.photographs import photograph_task, photograph_toolkit
from affordlab.sim.studio import Studio

EACH = 30  # tasks of each scenario
PROCESSES = 3  # the command and its two workers


def rendering(random: np.random.Generator) -> None:
    centres = from_pixels(np.dstack(np.meshgrid(np.arange(64), np.arange(64))) + 0.5).reshape(-1, 2)
    pixels = shapely.box(*(centres - 0.005).T, *(centres + 0.005).T)
    errors = []
    overlaps = []
    with Studio() as world:
        for number, scenario in enumerate(SCENARIOS * EACH):
            task = draw_task(scenario, random)
            (outline,) = scatter([draw_tool(KINDS[number % 3], random)], random)
            view = photograph_task(world, task)
            (kit, mask) = photograph_toolkit(world, [outline], [(255, 0, 0)])
            drawn = view[..., 1] / 128, view[..., 2] / 255, kit[..., 0] / 255
            walls = shapely.union_all(shapely.box(*task.obstacles.T))
            tool = shapely.Polygon(outline)
            for shares, shape in zip(drawn, (shapely.Point(task.target).buffer(0.015), walls, tool), strict=True):
                errors.append(np.abs(shares.ravel() - shapely.area(pixels & shape) / 1e-4).max())
            inside = shapely.contains_xy(tool, *centres.T)
            masked = mask.ravel() > 0
            overlaps.append((inside & masked).sum() / (inside | masked).sum())
    check(f"worst coverage error of a pixel in {2 * len(overlaps)} pictures", max(errors), at_most=0.25)
    check(f"worst mask IoU (mean {np.mean(overlaps):.4f})", min(overlaps), at_least=0.9)


def against_shapely(random: np.random.Generator) -> None:
    pairs = [(draw_task(s, random), draw_tool(KINDS[n % 3], random)) for n, s in enumerate(SCENARIOS * EACH)]
    turns = np.array([[np.cos(ANGLES), np.sin(ANGLES)], [-np.sin(ANGLES), np.cos(ANGLES)]]).transpose(2, 0, 1)
    probes = [Probe(outline) for _, outline in pairs]
    theirs = []
    probes[0].reaches(pairs[0][0])  # compiles
    start = time.perf_counter()
    ours = [Probe(outline).reaches(task) for task, outline in pairs]
    middle = time.perf_counter()
    for (task, _), probe in zip(pairs, probes, strict=True):
        about = probe.outline - probe.points[:, None]
        corners = (np.concatenate([about, about * [-1, 1]])[:, None] @ turns).reshape(-1, *probe.outline.shape)
        reaching = corners[corners[..., 1].min(axis=1) <= -task.target[1]] + task.target
        shapely.prepare(walls := shapely.union_all(shapely.box(*task.obstacles.T)))
        theirs.append(not shapely.intersects(walls, shapely.polygons(reaching)).all())
    mine, other = (1000 * seconds / len(pairs) for seconds in (middle - start, time.perf_counter() - middle))
    check(f"disagreements on {len(pairs)} pairs", np.not_equal(ours, theirs).sum(), at_most=0)
    check(f"times faster than shapely ({mine:.2f} and {other:.1f} ms a pair)", other / mine, at_least=50)


def generating(out: Path) -> None:
    cost = affordlab("tools", "generate", out)
    check("52,000 instances, minutes", cost.seconds / 60, at_most=15)
    check("memory if all processes peaked as the largest did, MB", PROCESSES * cost.peak_megabytes, at_most=2000)
    check("on disk, MB", sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6, at_most=150)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the dataset")
    keep = parser.parse_args().keep
    rendering(np.random.default_rng(0))
    against_shapely(np.random.default_rng(1))
    with tempfile.TemporaryDirectory() as scratch:
        generating(keep or Path(scratch))
