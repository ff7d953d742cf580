"""The metrics and the report of probing new objects."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..core.episodes import CENTRE_COLUMNS, Episodes
from ..datasets.folder import Metrics, write_atomically
from ..learners.dynamics.model import Model
from ..learners.dynamics.readout import Readout
from .animation import sketch
from .belief_film import belief_film
from .comparison.statistics import paired_means
from .metrics import error_mm
from .plots import COLOURS, panels
from .report import Film, Section
from .schema import ProbingMetrics, ProbingPoint
from .tables import Table, probing_tables

METHODS = ("chosen", "random")
TEST = "test"  # the group of the pushes that are predicted

_FILM_SIZE = (400, 300)
_BELIEF_FILMS = 2
_OBJECTS_LISTED = 10
_TRUE_CENTRE_COLUMNS = [f"true_{column}" for column in CENTRE_COLUMNS]


class ProbeResult(TypedDict):
    """A row of `trials.csv`. Errors and radii are of the last frame, as means over the trial's test pushes."""

    trial: int
    method: str
    probes: int
    error_mm: float
    no_motion_mm: float
    familiar: bool
    radius_mm: NotRequired[float]
    # As read from the belief, in the object's frame and in metres:
    centre_x: NotRequired[float]
    centre_y: NotRequired[float]
    centre_z: NotRequired[float]
    friction: NotRequired[float]
    true_centre_x: NotRequired[float]
    true_centre_y: NotRequired[float]
    true_centre_z: NotRequired[float]
    true_friction: NotRequired[float]


def probing_metrics(trials: pd.DataFrame) -> ProbingMetrics:
    """From the table of `trials.csv`. Each object is one observation."""
    curves: dict[str, list[ProbingPoint]] = {}
    for method in METHODS:
        curves[method] = [_point(rows) for _, rows in trials[trials["method"] == method].groupby("probes")]
    errors = trials.pivot(index="trial", columns=["method", "probes"], values="error_mm")
    differences = (errors["chosen"] - errors["random"]).to_numpy().T[1:]
    return ProbingMetrics(
        curves=curves, chosen_less_random=paired_means(list(differences)), no_motion_mm=trials["no_motion_mm"].mean()
    )


def _point(rows: pd.DataFrame) -> ProbingPoint:
    errors = rows["error_mm"].to_numpy()
    point = ProbingPoint(
        error_mm=errors.mean(), standard_error=errors.std(ddof=1) / len(errors) ** 0.5 if len(errors) > 1 else None
    )
    if "radius_mm" in rows:
        point["radius_mm"] = rows["radius_mm"].to_numpy().mean()
    if "true_friction" in rows:
        off = rows[CENTRE_COLUMNS].to_numpy() - rows[_TRUE_CENTRE_COLUMNS].to_numpy()
        point["centre_error_mm"] = 1000 * np.linalg.norm(off, axis=1).mean()
        point["friction_error"] = np.abs(rows["friction"] - rows["true_friction"]).mean()
    return point


def write_probing_curves(out: Path, metrics: Metrics) -> None:
    rows = []
    for method, curve in metrics["curves"].items():
        rows += [{"method": method, "probes": probes, **point} for probes, point in enumerate(curve)]
    write_atomically(out / "curves.csv", pd.DataFrame(rows).to_csv(index=False))


def probing_sections(
    out: Path, metrics: Metrics, trials: pd.DataFrame, pushes: Iterator[Episodes], model: Model, readout: Readout | None
) -> list[Section]:
    """The report. The first object's film of its belief is also written as `belief.gif`.

    Args:
        out: The run folder.
        metrics: With those of `probing_metrics`.
        trials: The table of `trials.csv`.
        pushes: Those of each trial in turn.
        model: Which remembers nothing yet.
        readout: None where the model did not learn in a simulator.
    """
    first_trials = list(islice(pushes, _BELIEF_FILMS))
    text = (
        "The error is that of the final pose of other pushes of the same object. Both methods meet the object as it "
        "lies for the same starts, and choose among the same candidates, unless a real robot pushes."
    )
    sections = [Section("Against random pushes", text, probing_tables(metrics), [("probes", _curves(metrics))])]
    if readout is not None:
        films = []
        for number, own in enumerate(first_trials):
            films.append(Film(f"Object {number}.", belief_film(own[own.group == "chosen"], model, readout)))
        write_atomically(out / "belief.gif", films[0].gif)
        text = (
            "Blue dots are draws of where it believes the centre of mass to be, and a red cross is the true one. The "
            "model is never told either. They are read from its belief by a linear map, fitted on other objects."
        )
        last = trials[(trials["method"] == "chosen") & (trials["probes"] == trials["probes"].max())]
        plots = [("physics", _read_against_true(last, trials))] if "true_friction" in trials else []
        sections.append(Section("Its belief", text, [_physics_table(last)], plots, films))
    text = "Of the first object's test pushes, that which moves it farthest. The prediction is the blue ghost."
    return [*sections, Section("What it now predicts", text, films=_before_and_after(first_trials[0], model))]


def _before_and_after(pushes: Episodes, model: Model) -> list[Film]:
    test = pushes[pushes.group == TEST]
    truth = test[int(np.linalg.norm(test.pose[:, -1, :3] - test.pose[:, 0, :3], axis=1).argmax())]
    films = []
    for when, own in (("Before", model), ("After", model.remembering(pushes[pushes.group == "chosen"]))):
        predicted = own.rollouts_of(truth)
        caption = f"{when} probing, it ends {error_mm(truth, predicted)[0, -1]:.1f} mm off."
        films.append(Film(caption, sketch(truth, predicted, _FILM_SIZE)))
    return films


def _physics_table(last: pd.DataFrame) -> Table:
    header = ["object", "centre as read, mm", "true", "friction as read", "true"]
    rows = []
    for row in last.head(_OBJECTS_LISTED).to_dict("records"):
        cells = [str(row["trial"]), ", ".join(f"{1000 * row[axis]:.0f}" for axis in CENTRE_COLUMNS), "unknown"]
        cells += [f"{row['friction']:.2f}", "unknown"]
        if "true_friction" in row:
            cells[2] = ", ".join(f"{1000 * row[axis]:.0f}" for axis in _TRUE_CENTRE_COLUMNS)
            cells[4] = f"{row['true_friction']:.2f}"
        rows.append(cells)
    return Table("The first objects after their chosen pushes, each in its own frame", header, rows)


def _curves(metrics: Metrics) -> Figure:
    figure, (panel,) = panels(1)
    for colour, (method, curve) in zip(COLOURS, metrics["curves"].items(), strict=False):
        errors = [point["error_mm"] for point in curve]
        spreads = [point["standard_error"] or 0 for point in curve]
        panel.errorbar(range(len(curve)), errors, spreads, fmt="o-", color=colour, label=method)
    panel.set(xlabel="probing pushes", ylabel="final corner error ± standard error, mm", ylim=(0, None))
    panel.locator_params("x", integer=True)
    panel.legend(frameon=False)
    return figure


def _read_against_true(last: pd.DataFrame, trials: pd.DataFrame) -> Figure:
    figure, (centres, frictions) = panels(2, width=3.6)
    # Before any push, it reads the centre that the shape would have at an even density.
    even = trials.loc[(trials["method"] == "chosen") & (trials["probes"] == 0), CENTRE_COLUMNS].to_numpy()
    true = 1000 * (last[_TRUE_CENTRE_COLUMNS].to_numpy() - even)
    read = 1000 * (last[CENTRE_COLUMNS].to_numpy() - even)
    for axis, colour in enumerate(COLOURS[:3]):
        centres.scatter(true[:, axis], read[:, axis], s=6, color=colour, linewidths=0, label="xyz"[axis])
    centres.set(xlabel="true offset of the centre, mm", ylabel="as read")
    centres.legend(frameon=False)
    frictions.scatter(last["true_friction"], last["friction"], s=6, color=COLOURS[0], linewidths=0)
    frictions.set(xlabel="true friction", ylabel="as read")
    for panel, values in ((centres, true), (frictions, last["true_friction"].to_numpy())):
        panel.axline((values.mean(), values.mean()), slope=1, color="0.6", linestyle="--", linewidth=0.8)
    return figure
