"""The plots of a cross-validation or an evaluation."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..core.objects.unfolding import Unfolding
from ..core.outcome import OUTCOMES
from .tables import in_words

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000", "#999999")
OUTCOME_COLOURS = dict[str, str](zip(OUTCOMES, ("#c8c8c8", "#56b4e9", "#e69f00", "#a3215c"), strict=True))

Curve = Sequence[tuple[int, float, float]]  # the epoch, the training loss and the validation loss

_MAX_LABEL_LENGTH = 36  # characters, from the end of a run's path
_FLATTEST_SHEET = 0.3  # its height over its width, as drawn


def panels(columns: int, rows: int = 1, width: float = 4.6, height: float = 3.2) -> tuple[Figure, list[Any]]:
    """A figure and its axes, row by row. Each panel is `width` by `height` inches."""
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def with_outcome_legend(figure: Figure, title: str | None = None) -> Figure:
    """Add the outcomes' colours below the figure."""
    handles = [Patch(color=colour, label=outcome) for outcome, colour in OUTCOME_COLOURS.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False, title=title)
    return figure


def learning_curves(models: Sequence[Mapping[str, Curve]]) -> Figure:
    """A panel for each kind of network, and in it a pair of lines for each one trained."""
    by_kind: dict[str, list[Curve]] = {}
    for curves in models:
        for name, curve in curves.items():
            by_kind.setdefault(name.split("_")[0], []).append(curve)
    figure, axes = panels(len(by_kind))
    for panel, (kind, same_kind) in zip(axes, sorted(by_kind.items(), reverse=True), strict=True):
        for curve in same_kind:
            epoch, training, validation = np.array(curve).T
            panel.plot(epoch, validation, color=COLOURS[1], linewidth=0.8, alpha=0.6)
            panel.plot(epoch, training, color=COLOURS[0], linewidth=0.8, alpha=0.6)
        panel.set(title=f"{kind} network", xlabel="epoch", ylabel="loss (logarithmic axis)", yscale="log")
        panel.legend(["validation", "training"], frameon=False)
    return figure


def error_over_frames(errors: Mapping[str, Mapping[str, list[float]]], measure: str) -> Figure:
    """A panel for each mode, with a line for each predictor or run.

    Args:
        errors: millimetres at each frame, by mode and then by predictor. Beside a "model", the others are dashed.
        measure: what the errors are of, such as "corner".
    """
    figure, axes = panels(len(errors))
    for panel, (mode, predictors) in zip(axes, errors.items(), strict=True):
        is_one_run = "model" in predictors
        lines = []
        labels = []
        for colour, (name, by_frame) in zip(cycle(COLOURS), predictors.items(), strict=False):
            is_trivial = is_one_run and name != "model"
            lines += panel.plot(by_frame, color=colour, linestyle="--" if is_trivial else "-")
            labels.append(in_words(name) if is_one_run else name[-_MAX_LABEL_LENGTH:])
        panel.set(title=mode, xlabel="frame", ylabel=f"mean {measure} error, mm", ylim=(0, None))
        legend = panel.legend(lines, labels, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)  # the name of a user's run may hold a $
    return figure


def confusion_matrix(counts: list[list[int]]) -> Figure:
    """Counts with a row for each true outcome, shaded by their share of the row."""
    figure, (panel,) = panels(1, width=3.8)
    shares = np.array(counts) / np.maximum(np.sum(counts, axis=1, keepdims=True), 1)
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.5 else "black"
        panel.text(column, row, counts[row][column], ha="center", va="center", color=colour)
    ticks = range(len(OUTCOMES))
    panel.set(xticks=ticks, yticks=ticks, xticklabels=OUTCOMES, yticklabels=OUTCOMES)
    panel.set(xlabel="predicted by the rollout", ylabel="true outcome")
    return figure


def stretch_of(unfolding: Unfolding) -> int:
    """How many times too high it is drawn. The unrolled sides of a flat object would be a mere line."""
    width, height = np.ptp(np.concatenate(unfolding.outlines), axis=0)
    return int(np.ceil(_FLATTEST_SHEET * width / height))


def sheet_label(unfolding: Unfolding, name: str) -> str:
    stretch = stretch_of(unfolding)
    return name if stretch == 1 else f"{name}, height × {stretch}"
