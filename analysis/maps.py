"""A grid of pushes, and pictures of where they have which outcome."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from ..core.episodes import Episodes, Prediction
from ..core.objects.shape import Shape
from ..core.objects.unfolding import Unfolding, unfold
from ..core.outcome import OUTCOMES, one_hot
from ..core.pose import place, wrapped
from ..core.pushing.actions import Ring, Strokes
from ..core.pushing.state import SceneState
from ..datasets.columns import COMMAND_COLUMNS, PROBABILITY_COLUMNS
from ..datasets.folder import Metrics
from .metrics import confusion
from .plots import OUTCOME_COLOURS, confusion_matrix, panels, sheet_label, stretch_of, with_outcome_legend
from .report import Section
from .schema import MapMetrics, Spot
from .tables import map_table

_SOURCES = ("model", "simulator")
_COLOURS = np.array([to_rgb(OUTCOME_COLOURS[outcome]) for outcome in OUTCOMES])

_AIMS = (-20, 0, 20)  # degrees to the left of the centre
_BEARINGS = 36
_HEIGHTS = 10

# The picture from above.
_ARC_SEGMENTS = 4  # in each cell
_OUTER_RADIUS = 2.2  # in radii of the ring
_LOW_SHADE = np.array(to_rgb("#e8e2d4"))
_HIGH_SHADE = np.array(to_rgb("#7a705c"))

_UNFOLDED_WIDTH = 9.6  # inches


def command_grid(ring: Ring, strokes: Strokes) -> pd.DataFrame:
    """The longest push for each aim, height, and bearing of the start from the ring's centre."""
    rows = []
    for aim, height, bearing in product(_AIMS, np.linspace(*ring.heights, _HEIGHTS), range(0, 360, 360 // _BEARINGS)):
        inward = np.radians(bearing + 180)
        heading = wrapped(inward + np.radians(aim))
        rows.append([aim, bearing, *ring.start(inward), height, heading, strokes.lengths[1], strokes.usual_duration])
    return pd.DataFrame(rows, columns=["aim_deg", "bearing_deg", *COMMAND_COLUMNS])


def with_outcomes(grid: pd.DataFrame, simulated: Episodes, predicted: Prediction) -> pd.DataFrame:
    """The grid with each push's outcomes. The model's is its likeliest or, out of distribution, its rollout's."""
    probability = predicted.probability
    if probability is None:  # a predictor without futures is sure of its rollouts
        probability = one_hot(np.asarray(predicted.outcome)).astype(float)
    likeliest = np.array(OUTCOMES)[probability.argmax(axis=1)]
    believed = np.where(np.asarray(predicted.familiar), likeliest, np.asarray(predicted.outcome))
    grid = grid.assign(simulator=simulated.outcome, model=believed, familiar=predicted.familiar)
    grid[PROBABILITY_COLUMNS] = probability
    return grid


def map_metrics(grid: pd.DataFrame) -> MapMetrics:
    """From a grid with its outcomes."""
    return MapMetrics(
        pushes=len(grid),
        agreement=float((grid["model"] == grid["simulator"]).mean()),
        commonest_share=float(grid["simulator"].value_counts(normalize=True).max()),
        counts=confusion(grid["simulator"].to_numpy(), grid["model"].to_numpy()),
    )


def map_sections(metrics: Metrics, grid: pd.DataFrame, state: SceneState, spots: list[Spot]) -> list[Section]:
    """The report on a map.

    Args:
        metrics: the run's, with those of `map_metrics` under "map".
        grid: with its outcomes.
        state: the object as it lies.
        spots: where each push of the grid touches.
    """
    unfolding = unfold(state.shape)
    return [
        Section(
            "Where a push starts",
            "The object from above, with its higher faces darker. Each cell is a push from that side, and the outer "
            "cells are the higher ones. The model's colours are mixed by its probabilities.",
            plots=[("map_from_above", _from_above(grid, state.shape, state.pose))],
        ),
        Section(
            "Where a push touches",
            f"{unfolding.caption} Each dot is where a commanded line first meets it.",
            plots=[("map_unfolded", _unfolded(grid, unfolding, spots))],
        ),
        Section(
            "Agreement",
            "The model's likeliest outcome against the simulator's, for one noisy try of each push.",
            [map_table(metrics["map"])],
            [("confusion_matrix", confusion_matrix(metrics["map"]["counts"]))],
        ),
    ]


def _colours(grid: pd.DataFrame, source: str) -> np.ndarray:
    """The RGB (N, 3) of each push. The model's is mixed by its probabilities, or pale if out of distribution."""
    pure = one_hot(grid[source].to_numpy()) @ _COLOURS
    if source == "simulator":
        return pure
    mixed = grid[PROBABILITY_COLUMNS].to_numpy() @ _COLOURS
    pale = (1 + pure) / 2
    return np.where(grid[["familiar"]], mixed, pale).clip(0, 1)


def _from_above(grid: pd.DataFrame, shape: Shape, pose: np.ndarray) -> Figure:
    aims = [int(aim) for aim in grid["aim_deg"].unique()]
    heights = np.unique(grid["command_z"])
    bearings = grid["bearing_deg"].nunique()
    starts = grid[["command_x", "command_y"]].to_numpy()
    centre = starts.mean(axis=0)
    # The edges of the cells, each of which is centred on its bearing.
    angles = 2 * np.pi * (np.arange(_ARC_SEGMENTS * bearings + 1) / _ARC_SEGMENTS - 0.5) / bearings
    radii = np.linalg.norm(starts[0] - centre) * np.linspace(1, _OUTER_RADIUS, len(heights) + 1)[:, None]

    figure, axes = panels(len(aims), len(_SOURCES), width=3.1, height=3.2)
    for panel, (source, aim) in zip(axes, product(_SOURCES, aims), strict=True):
        cells = _colours(grid[grid["aim_deg"] == aim], source).reshape(-1, bearings, 3).repeat(_ARC_SEGMENTS, axis=1)
        panel.pcolormesh(radii * np.cos(angles), radii * np.sin(angles), cells, rasterized=True)
        panel.add_collection(_seen_from_above(shape, pose, centre))
        side = "at the centre" if aim == 0 else f"{abs(aim)}° {'left' if aim > 0 else 'right'}"
        panel.set(title=f"{source}, aimed {side}", aspect="equal")
        panel.axis("off")
    title = f"from {1000 * heights[0]:.0f} mm high (inner) to {1000 * heights[-1]:.0f} mm (outer)"
    return with_outcome_legend(figure, title)


def _seen_from_above(shape: Shape, pose: np.ndarray, centre: np.ndarray) -> PolyCollection:
    faces = sorted((place(pose, face) for face in shape.faces), key=lambda face: face[:, 2].mean())
    heights = np.array([face[:, 2].mean() for face in faces])
    shades = _LOW_SHADE + (heights / heights.max())[:, None].clip(0, 1) * (_HIGH_SHADE - _LOW_SHADE)
    return PolyCollection([face[:, :2] - centre for face in faces], color=shades, linewidth=1.5)


def _unfolded(grid: pd.DataFrame, unfolding: Unfolding, spots: list[Spot]) -> Figure:
    touching = grid[[spot is not None for spot in spots]]
    along, up, sheet_of_spot = np.reshape([spot for spot in spots if spot is not None], (-1, 3)).T
    sheets = list(enumerate(unfolding.sheets))
    width, height = np.ptp(np.concatenate(unfolding.outlines), axis=0)
    stretch = stretch_of(unfolding)
    count = len(sheets) * len(_SOURCES)
    panel_width = _UNFOLDED_WIDTH / count
    figure, axes = panels(count, width=panel_width, height=min(panel_width * stretch * height / width + 1, 4))
    for panel, ((sheet, name), source) in zip(axes, product(sheets, _SOURCES), strict=True):
        for outline in unfolding.outlines:
            panel.fill(*outline.T, facecolor="#f6f3ea", edgecolor="#7a705c")
        on_sheet = sheet_of_spot == sheet
        panel.scatter(along[on_sheet], up[on_sheet], c=_colours(touching, source)[on_sheet], s=16, linewidths=0)
        panel.set(title=f"{source}, {sheet_label(unfolding, name)}", aspect=stretch)
        panel.axis("off")
    return with_outcome_legend(figure)
