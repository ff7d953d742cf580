"""A grid of pushes, and pictures of where they have which outcome."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ..core.episodes import Episodes, Prediction
from ..core.outcome import OUTCOMES, one_hot
from ..core.polyflap import Polyflap
from ..core.pose import place, wrapped
from ..core.pushing.actions import Ring, Strokes
from ..datasets.columns import COMMAND_COLUMNS, PROBABILITY_COLUMNS
from .metrics import confusion
from .plots import OUTCOME_COLOURS, confusion_matrix, panels, with_outcome_legend
from .report import Section
from .tables import map_table

_SOURCES = ("model", "simulator")
_COLOURS = np.array([to_rgb(OUTCOME_COLOURS[outcome]) for outcome in OUTCOMES])

_AIMS = (-20, 0, 20)  # degrees to the left of the centre
_BEARINGS = 36
_HEIGHTS = 10

Spot = list[float] | None


def command_grid(ring: Ring, strokes: Strokes) -> pd.DataFrame:
    """The longest push for each aim, height, and bearing of the start from the ring's centre."""
    rows = []
    for aim, height, bearing in product(_AIMS, np.linspace(*ring.heights, _HEIGHTS), range(0, 360, 360 // _BEARINGS)):
        inward = np.radians(bearing + 180)
        heading = wrapped(inward + np.radians(aim))
        rows.append([aim, bearing, *ring.start(inward), height, heading, strokes.lengths[1], strokes.usual_duration])
    return pd.DataFrame(rows, columns=["aim_deg", "bearing_deg", *COMMAND_COLUMNS])


def with_outcomes(grid: pd.DataFrame, simulated: Episodes, predicted: Prediction) -> pd.DataFrame:
    """The model's outcome is its likeliest or, where it knows no probabilities, that of its rollout."""
    probability = np.asarray(predicted.probability)
    likeliest = np.array(OUTCOMES)[probability.argmax(axis=1)]
    believed = np.where(np.asarray(predicted.familiar), likeliest, np.asarray(predicted.outcome))
    grid = grid.assign(simulator=simulated.outcome, model=believed, familiar=predicted.familiar)
    grid[PROBABILITY_COLUMNS] = probability
    return grid


def map_metrics(grid: pd.DataFrame) -> dict[str, Any]:
    return {
        "pushes": len(grid),
        "agreement": float((grid["model"] == grid["simulator"]).mean()),
        "commonest_share": float(grid["simulator"].value_counts(normalize=True).max()),
        "counts": confusion(grid["simulator"].to_numpy(), grid["model"].to_numpy()),
    }


def map_sections(
    metrics: dict[str, Any], grid: pd.DataFrame, setup: tuple[Polyflap, np.ndarray], spots: list[Spot]
) -> list[Section]:
    return [
        Section(
            "Where a push starts",
            "The polyflap from above, with its raised plate darker. Each cell is a push from that side, and the outer "
            "cells are the higher ones. The model's colours are mixed by its probabilities.",
            plots=[("map_from_above", _from_above(grid, *setup))],
        ),
        Section(
            "Where a push touches",
            "The polyflap unfolded, with the raised plate on top. Each dot is where a commanded line first meets it.",
            plots=[("map_unfolded", _unfolded(grid, setup[0], spots))],
        ),
        Section(
            "Agreement",
            "The model's likeliest outcome against the simulator's, for one noisy try of each push.",
            [map_table(metrics["map"])],
            [("confusion_matrix", confusion_matrix(metrics["map"]["counts"]))],
        ),
    ]


def _colours(grid: pd.DataFrame, source: str) -> np.ndarray:
    named = one_hot(grid[source].to_numpy())
    if source == "simulator":
        return named @ _COLOURS
    # A guess far outside its training is shown pale.
    sure = grid[PROBABILITY_COLUMNS].to_numpy() @ _COLOURS
    return np.where(grid[["familiar"]], sure, (1 + named @ _COLOURS) / 2).clip(0, 1)


def _from_above(grid: pd.DataFrame, polyflap: Polyflap, pose: np.ndarray) -> Figure:
    aims, starts = list(map(int, grid["aim_deg"].unique())), grid[["command_x", "command_y"]].to_numpy()
    centre, heights, bearings = starts.mean(axis=0), np.unique(grid["command_z"]), grid["bearing_deg"].nunique()
    around = 2 * np.pi * (np.arange(4 * bearings + 1) / 4 - 0.5) / bearings
    radii = np.linalg.norm(starts[0] - centre) * np.linspace(1, 2.2, len(heights) + 1)[:, None]
    figure, axes = panels(len(aims), len(_SOURCES), 3.1, 3.2)
    for panel, (source, aim) in zip(axes, [(source, aim) for source in _SOURCES for aim in aims], strict=True):
        cells = _colours(grid[grid["aim_deg"] == aim], source).reshape(-1, bearings, 3).repeat(4, axis=1)
        panel.pcolormesh(radii * np.cos(around), radii * np.sin(around), cells, rasterized=True)
        for plate, shade in zip(polyflap.plates, ("#e8e2d4", "#7a705c"), strict=True):
            panel.fill(*(place(pose, plate.face())[:, :2] - centre).T, color=shade, linewidth=2, alpha=0.85)
        side = "at the centre" if aim == 0 else f"{abs(aim)}° {'left' if aim > 0 else 'right'}"
        panel.set(title=f"{source}, aimed {side}", aspect="equal")
        panel.axis("off")
    return with_outcome_legend(
        figure, f"from {1000 * heights[0]:.0f} mm high (inner) to {1000 * heights[-1]:.0f} mm (outer)"
    )


def _unfolded(grid: pd.DataFrame, polyflap: Polyflap, spots: list[Spot]) -> Figure:
    touching, points = grid[[spot is not None for spot in spots]], np.reshape([s for s in spots if s], (-1, 3))
    figure, axes = panels(4, width=2.4, height=4)
    for panel, (inside, source) in zip(axes, product((1, 0), _SOURCES), strict=True):
        for plate, up in zip(polyflap.plates, (-1, 1), strict=True):
            panel.fill(*(plate.polygon[:, ::-1] * [1, up]).T, facecolor="#f6f3ea", edgecolor="#7a705c")
        own = points[:, 2] == inside
        panel.scatter(*points[own, :2].T, c=_colours(touching, source)[own], s=16, linewidths=0)
        panel.set(title=f"{source}, {'inner' if inside else 'outer'} face", aspect="equal")
        panel.axis("off")
    return with_outcome_legend(figure)
