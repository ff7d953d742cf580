"""The plots of an exploration."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...core.objects.descriptions import shape_from_json
from ...core.objects.unfolding import Unfolding, unfold
from ..plots import COLOURS, OUTCOME_COLOURS, panels, sheet_label, stretch_of, with_outcome_legend
from .metrics import Series, baseline_of

if TYPE_CHECKING:  # only exploring needs torch
    from ...learners.drives.regions import RegionRecord

_FIXED_COLOURS = {"curiosity": COLOURS[0], "random": "#000000", "touching": "#999999"}
_OTHER_COLOURS = (*COLOURS[1:6], "#7b3294", "#8c6d31")
_LINE_STYLES = ("-", "--", "-.", ":")  # for the series of one drive
_OUTLINE_COLOUR = "#8c5c10"
_SPOT_PERIODS = 3
_OUTCOME_PERIODS = 10  # at most
_OUTCOME_COLUMNS = 3
_CUT_UNITS = {"angle": (180 / np.pi, "°"), "duration": (1, " s")}  # a factor and a unit; other fields are lengths
_LABEL_WIDTH = 32  # characters


def learning_curves(all_series: Sequence[Series]) -> Figure:
    """The test error over the pushes, with a panel for each test set."""
    tests = list(dict.fromkeys(series.test for series in all_series))
    colours = _drive_colours(all_series)
    figure, axes = panels(1, len(tests), width=9, height=4.2)
    for panel, test in zip(axes, tests, strict=True):
        same_test = [series for series in all_series if series.test == test]
        styles = {drive: itertools.cycle(_LINE_STYLES) for drive in colours}
        lines = []
        for series in same_test:
            errors = series.errors_mm
            colour = colours[series.drive]
            lines += panel.plot(series.pushes, errors.mean(axis=0), color=colour, linestyle=next(styles[series.drive]))
            panel.fill_between(series.pushes, errors.min(axis=0), errors.max(axis=0), color=colour, alpha=0.13, lw=0)
        baseline = baseline_of(same_test[0], all_series)
        if baseline is not None:
            panel.axhline(baseline.errors_mm[:, -1].mean(), color="black", linewidth=0.6, linestyle=":")
        panel.set_ylabel("final corner error on the test set, mm\n(logarithmic axis)")
        panel.set(xlabel="pushes", yscale="log", xlim=(0, None))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("{x:g}")
        labels = [_wrapped(series.label) for series in same_test]
        panel.legend(lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _drive_colours(all_series: Sequence[Series]) -> dict[str, str]:
    colours = dict(_FIXED_COLOURS)
    spare = itertools.cycle(_OTHER_COLOURS)
    for series in all_series:
        if series.drive not in colours:
            colours[series.drive] = next(spare)
    return colours


def touched_spots(all_series: Sequence[Series]) -> Figure:
    """A row for each drive and a column for each period, each with the unfolded object."""
    figure, axes = panels(_SPOT_PERIODS, len(all_series), width=2.9, height=2.6)
    for row, series in enumerate(all_series):
        edges = _period_edges(series, _SPOT_PERIODS)
        for column, (first, end) in enumerate(itertools.pairwise(edges)):
            _plot_spots(axes[row * _SPOT_PERIODS + column], series, first, end)
    return with_outcome_legend(figure)


def has_one_shape(series: Series) -> bool:
    shapes = {trial["polyflap"] for trial in series.trials}
    return len(shapes) == 1 and None not in shapes


def unfolding_of(series: Series) -> Unfolding:
    return unfold(shape_from_json(str(series.trials[0]["polyflap"])))


def _plot_spots(panel: Axes, series: Series, first: int, end: int) -> None:
    """The pushes from `first` up to `end` of every seed, with the sheets of the unfolded object side by side."""
    unfolding = unfolding_of(series)
    sheet_spacing = 1.25 * np.ptp(np.concatenate(unfolding.outlines)[:, 0])
    for sheet, name in enumerate(unfolding.sheets):
        for x, y in (outline.T for outline in unfolding.outlines):
            panel.fill(x + sheet * sheet_spacing, y, facecolor="#faf6ec", edgecolor=_OUTLINE_COLOUR, linewidth=0.6)
        x, y = unfolding.outlines[0].mean(axis=0)
        if len(unfolding.sheets) == 1:
            y = -y / 2  # below it, since pushes touch all over
        label = sheet_label(unfolding, name)
        panel.text(x + sheet * sheet_spacing, y, label, ha="center", color=_OUTLINE_COLOUR, size=8)

    spots = []
    colours = []
    for trial in series.trials:
        for spot, outcome in zip(trial["touched"][first:end], trial["outcome"][first:end], strict=True):
            if spot is not None:
                spots.append(spot)
                colours.append(OUTCOME_COLOURS[outcome])
    along, up, sheets = np.reshape(spots, (-1, 3)).T
    panel.scatter(along + sheet_spacing * sheets, up, c=colours, s=7, linewidths=0)
    share = len(spots) / max(len(series.trials) * (end - first), 1)
    panel.set_title(f"{_wrapped(series.label)}\npushes {first + 1}–{end}: {share:.0%} touch", size=9)
    panel.set(aspect=stretch_of(unfolding))
    panel.set_axis_off()


def outcome_mix(all_series: Sequence[Series]) -> Figure:
    """A panel for each drive, with the stacked shares of the outcomes over time."""
    columns = min(_OUTCOME_COLUMNS, len(all_series))
    figure, axes = panels(columns, math.ceil(len(all_series) / columns), width=3.1, height=2.4)
    for panel, series in zip(axes, all_series, strict=False):
        edges = np.unique(_period_edges(series, min(_OUTCOME_PERIODS, len(series.pushes) - 1)))
        below = np.zeros(len(edges) - 1)
        for outcome, colour in OUTCOME_COLOURS.items():
            above = below + _percent_by_period(series.outcomes == outcome, edges)
            panel.stairs(above, edges, baseline=below, fill=True, color=colour)
            below = above
        if series.is_noisy:
            panel.stairs(_percent_by_period(series.in_noise, edges), edges, baseline=None, color="black", linewidth=1.5)
        panel.set(xlabel="pushes", ylabel="%", xlim=(0, edges[-1]), ylim=(0, 100))
        panel.set_title(_wrapped(series.label), size=10)
    for unused in axes[len(all_series) :]:
        unused.set_axis_off()
    return with_outcome_legend(figure)


def _period_edges(series: Series, periods: int) -> np.ndarray:
    return np.linspace(0, series.pushes[-1], periods + 1).round().astype(int)


def _percent_by_period(is_counted: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of the pushes (seeds, pushes) between each two edges."""
    return 100 * np.add.reduceat(is_counted.mean(axis=0), edges[:-1]) / np.diff(edges)


def region_tree(tree: "RegionRecord") -> Figure:
    """The regions of the progress drive as a dendrogram, with a row for each leaf."""
    depths = _leaf_depths(tree)
    figure, (panel,) = panels(1, width=9, height=0.6 + 0.36 * len(depths))
    _draw_region(panel, tree, depth=0, free_rows=itertools.count())
    panel.set(xlim=(-0.1, 1.55 * max(depths) + 1), ylim=(len(depths) - 0.5, -1))
    panel.set_axis_off()
    return figure


def _leaf_depths(region: "RegionRecord") -> list[int]:
    if "field" not in region:
        return [0]
    return [depth + 1 for depth in _leaf_depths(region["below"]) + _leaf_depths(region["above"])]


def _draw_region(panel: Axes, region: "RegionRecord", depth: int, free_rows: Iterator[int]) -> float:
    """Returns the row at which it stands."""
    if "field" not in region:
        row = next(free_rows)
        error = f"error {1000 * region['error']:.1f} mm"
        progress = f"progress {1000 * region['progress']:+.1f} mm"
        panel.text(depth, row, f" {region['pushes']} pushes, {error}, {progress}", va="center", size=9)
        return row
    below = _draw_region(panel, region["below"], depth + 1, free_rows)
    above = _draw_region(panel, region["above"], depth + 1, free_rows)
    panel.plot([depth + 1, depth, depth, depth + 1], [below, below, above, above], color=COLOURS[0], linewidth=0.8)
    scale, unit = _CUT_UNITS.get(region["field"], (1000, " mm"))
    for row, sign in ((below, "<"), (above, "≥")):
        condition = f"{region['field']} {sign} {scale * region['value']:.3g}{unit}"
        panel.text(depth + 0.04, row, condition, va="bottom", size=7)
    return (below + above) / 2


def _wrapped(label: str) -> str:
    return textwrap.fill(label, _LABEL_WIDTH)
