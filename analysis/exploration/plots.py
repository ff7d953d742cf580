"""The plots of an exploration."""

import itertools
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ...core.polyflap import Polyflap
from ..plots import COLOURS, OUTCOME_COLOURS, panels, with_outcome_legend
from .metrics import Series, baseline_of

_FIXED_COLOURS = {"curiosity": COLOURS[0], "random": "#000000", "touching": "#999999"}
_OTHER_COLOURS = (*COLOURS[1:6], "#7b3294", "#8c6d31")
_PERIODS = 3
_CUT_UNITS = {"angle": (180 / np.pi, "°"), "duration": (1, " s")}


def learning_curves(everything: Sequence[Series]) -> Figure:
    """A panel for each test set."""
    tests = list(dict.fromkeys(series.test for series in everything))
    figure, axes = panels(1, len(tests), width=9, height=4.2)
    others = [drive for drive in dict.fromkeys(series.drive for series in everything) if drive not in _FIXED_COLOURS]
    colours = dict(zip(others, itertools.cycle(_OTHER_COLOURS), strict=False)) | _FIXED_COLOURS
    for panel, test in zip(axes, tests, strict=True):
        alike = [series for series in everything if series.test == test]
        styles = {drive: itertools.cycle(("-", "--", "-.", ":")) for drive in colours}
        lines = []
        for series in alike:
            errors, colour = series.each("error_mm"), colours[series.drive]
            lines += panel.plot(series.pushes, errors.mean(axis=0), color=colour, linestyle=next(styles[series.drive]))
            panel.fill_between(series.pushes, errors.min(axis=0), errors.max(axis=0), color=colour, alpha=0.13, lw=0)
        if (baseline := baseline_of(alike[0], everything)) is not None:
            panel.axhline(baseline.each("error_mm")[:, -1].mean(), color="black", linewidth=0.6, linestyle=":")
        panel.set_ylabel("final corner error on the test set, mm\n(logarithmic axis)")
        panel.set(xlabel="pushes", yscale="log", xlim=(0, None))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("{x:g}")
        panel.legend(
            lines, [_wrapped(series.label) for series in alike], frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
    return figure


def touched_spots(everything: Sequence[Series]) -> Figure:
    """A row for each drive and a column for each period, each with both faces of the unfolded polyflap."""
    figure, axes = panels(_PERIODS, len(everything), width=2.9, height=2.6)
    for row, series in enumerate(everything):
        polyflap = Polyflap.from_json(series.trials[0]["polyflap"])
        lying, raised = (plate.polygon[:, ::-1] for plate in polyflap.plates)
        beside = 1.25 * np.ptp(np.concatenate([lying, raised])[:, 0])
        edges = np.linspace(0, series.pushes[-1], _PERIODS + 1).round().astype(int)
        for panel, (first, end) in zip(axes[row * _PERIODS :], itertools.pairwise(edges), strict=False):
            pushes = [
                pair
                for t in series.trials
                for pair in zip(t["touched"][first:end], t["outcome"][first:end], strict=True)
            ]
            touches = [(spot, outcome) for spot, outcome in pushes if spot is not None]
            for shift, face in ((0, "outside"), (beside, "inside")):
                for plate in (raised, lying * [1, -1]):
                    panel.fill(
                        plate[:, 0] + shift, plate[:, 1], facecolor="#faf6ec", edgecolor="#8c5c10", linewidth=0.6
                    )
                panel.text(lying[:, 0].mean() + shift, -lying[:, 1].mean(), face, ha="center", color="#8c5c10", size=8)
            panel.scatter(
                [along + beside * inside for (along, _, inside), _ in touches],
                [height for (_, height, _), _ in touches],
                c=[OUTCOME_COLOURS[outcome] for _, outcome in touches],
                s=7,
                linewidths=0,
            )
            share = len(touches) / max(len(pushes), 1)
            panel.set_title(f"{_wrapped(series.label)}\npushes {first + 1}–{end}: {share:.0%} touch", size=9)
            panel.set(aspect=1)
            panel.set_axis_off()
    return with_outcome_legend(figure)


def outcome_mix(everything: Sequence[Series]) -> Figure:
    columns = min(3, len(everything))
    figure, axes = panels(columns, -(-len(everything) // columns), width=3.1, height=2.4)
    for panel, series in itertools.zip_longest(axes, everything):
        if series is None:
            panel.set_axis_off()
            continue
        edges = np.unique(np.linspace(0, series.pushes[-1], min(11, len(series.pushes))).round().astype(int))

        def shares(marked: np.ndarray, edges: np.ndarray = edges) -> np.ndarray:
            return 100 * np.add.reduceat(marked.mean(axis=0), edges[:-1]) / np.diff(edges)

        below = np.zeros(len(edges) - 1)
        for outcome, colour in OUTCOME_COLOURS.items():
            above = below + shares(series.each("outcome") == outcome)
            panel.stairs(above, edges, baseline=below, fill=True, color=colour)
            below = above
        if series.settings["playground"] == "noisy":
            panel.stairs(shares(series.each("in_noise")), edges, baseline=None, color="black", linewidth=1.5)
        panel.set(xlabel="pushes", ylabel="%", xlim=(0, edges[-1]), ylim=(0, 100))
        panel.set_title(_wrapped(series.label), size=10)
    return with_outcome_legend(figure)


def region_tree(tree: dict[str, Any]) -> Figure:
    def leaves(node: dict[str, Any]) -> int:
        return leaves(node["below"]) + leaves(node["above"]) if "field" in node else 1

    figure, (panel,) = panels(1, width=9, height=0.6 + 0.36 * leaves(tree))
    rows, depths = itertools.count(), []

    def draw(node: dict[str, Any], depth: int) -> float:
        depths.append(depth)
        if "field" not in node:
            error, progress = 1000 * node["error"], 1000 * node["progress"]
            text = f" {node['pushes']} pushes, error {error:.1f} mm, progress {progress:+.1f} mm"
            panel.text(depth, row := next(rows), text, va="center", size=9)
            return row
        scale, unit = _CUT_UNITS.get(node["field"], (1000, " mm"))
        ends = [draw(node[side], depth + 1) for side in ("below", "above")]
        panel.plot([depth + 1, depth, depth, depth + 1], np.repeat(ends, 2), color=COLOURS[0], linewidth=0.8)
        for end, sign in zip(ends, "<≥", strict=True):
            panel.text(
                depth + 0.04, end, f"{node['field']} {sign} {scale * node['value']:.3g}{unit}", va="bottom", size=7
            )
        return float(np.mean(ends))

    draw(tree, 0)
    panel.set(xlim=(-0.1, 1.55 * max(depths) + 1), ylim=(leaves(tree) - 0.5, -1))
    panel.set_axis_off()
    return figure


def _wrapped(label: str) -> str:
    return textwrap.fill(label, 32)
