"""The metrics and the report of planned pushes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from ..core.episodes import Episodes
from ..core.objects.shape import Shape
from ..datasets.folder import Metrics
from ..datasets.push_dataset import PushDataset
from .animation import sketch
from .plots import COLOURS, panels
from .report import Film, Section
from .schema import MethodMetrics, PlanningMetrics
from .tables import planning_table

_FILM_SIZE = (400, 300)
_FILMS = 3
_FRAME_STRIDE = 2  # in a film of several pushes

# From a trial's shape, its first pose (7,) and its number, to its goal (7,).
GoalOf = Callable[[Shape, np.ndarray, int], np.ndarray]


def planning_metrics(trials: pd.DataFrame) -> PlanningMetrics:
    """From the table of `trials.csv`, which has a row for each trial and method."""
    methods = {}
    for method, rows in trials.groupby("method", sort=False):
        successes = int(rows["success"].sum())
        interval = binomtest(successes, len(rows)).proportion_ci(method="wilson")
        methods[method] = MethodMetrics(
            trials=len(rows),
            successes=successes,
            interval=[float(interval.low), float(interval.high)],
            mean_pushes=float(rows["pushes"].mean()),
            longest_seconds=float(rows["seconds"].max()),
        )
    return PlanningMetrics(methods=methods)


def planning_sections(metrics: Metrics, trials: pd.DataFrame, pushes: PushDataset, goal_of: GoalOf) -> list[Section]:
    """The report on a plan.

    Args:
        metrics: the run's, with those of `planning_metrics`.
        trials: the table of `trials.csv`.
        pushes: all that were made.
        goal_of: gives a trial's goal, if that is a pose.
    """
    text = "All three methods start alike and meet the same noise. The rule knows the geometry, and learns nothing."
    plots = [("success_by_pushes", _success_by_pushes(trials))] if _goal_is_pose(trials) else []
    sections = [Section("Against random pushes and the rule", text, [planning_table(metrics)], plots)]

    by_model = trials[trials["method"] == "model"]
    results = {"successes": by_model[by_model["success"]], "failures": by_model[~by_model["success"]]}
    for result, rows in results.items():
        if len(rows):
            films = _films(rows.head(_FILMS), pushes, goal_of)
            sections.append(Section(f"The model's {result}", "The first few.", films=films))
    return sections


def _goal_is_pose(trials: pd.DataFrame) -> bool:
    return "off_mm" in trials


def _films(trials: pd.DataFrame, pushes: PushDataset, goal_of: GoalOf) -> list[Film]:
    films = []
    for row in trials.to_dict("records"):
        episode = _end_to_end([pushes.episode(row["first_episode"] + push) for push in range(row["pushes"])])
        if _goal_is_pose(trials):
            assert episode.shapes is not None
            goal = goal_of(episode.shapes.each[0], episode.pose[0, 0], row["trial"])
            ghost = replace(episode, pose=np.broadcast_to(goal, episode.pose.shape))
            caption = f"{row['pushes']} pushes end {row['off_mm']:.0f} mm and {row['off_deg']:.0f}° from the goal"
        else:
            ghost = None
            caption = f"a {np.asarray(episode.outcome)[0]}"
        films.append(Film(f"Trial {row['trial']}: {caption}.", sketch(episode, ghost, _FILM_SIZE, ghost_is="goal")))
    return films


def _end_to_end(pushes: list[Episodes]) -> Episodes:
    """Several pushes as one episode, with fewer frames of each."""
    if len(pushes) == 1:
        return pushes[0]
    paths = [push.pusher_path() if push.tip is None else push.tip for push in pushes]
    tip = np.hstack([path[:, ::_FRAME_STRIDE] for path in paths])
    pose = np.hstack([push.pose[:, ::_FRAME_STRIDE] for push in pushes])
    time = np.arange(pose.shape[1])[None] * pushes[0].time[0, _FRAME_STRIDE]
    return replace(pushes[0], time=time, pose=pose, tip=tip)


def _success_by_pushes(trials: pd.DataFrame) -> Figure:
    figure, (panel,) = panels(1)
    pushes = np.arange(trials["pushes"].max() + 1)
    for colour, (method, rows) in zip(COLOURS, trials.groupby("method", sort=False), strict=False):
        shares = [100 * (rows["success"] & (rows["pushes"] <= most)).mean() for most in pushes]
        panel.plot(pushes, shares, "o-", color=colour, label=method)
    panel.set(xlabel="pushes", ylabel="trials at the goal, %", ylim=(-2, 102), xticks=pushes)
    panel.legend(frameon=False)
    return figure
