"""The metrics and the report of planned pushes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binomtest

from ..core.episodes import Episodes
from ..datasets.push_dataset import PushDataset
from .animation import sketch
from .plots import COLOURS, panels
from .report import Film, Section
from .tables import planning_table

_FILM_SIZE = (400, 300)
_FILMS = 3


def planning_metrics(trials: pd.DataFrame) -> dict[str, Any]:
    methods = {}
    for method, own in trials.groupby("method", sort=False):
        successes = int(own["success"].sum())
        methods[method] = {
            "trials": len(own),
            "successes": successes,
            "interval": [float(end) for end in binomtest(successes, len(own)).proportion_ci(method="wilson")],
            "mean_pushes": float(own["pushes"].mean()),
            "longest_seconds": float(own["seconds"].max()),
        }
    return {"methods": methods}


def planning_sections(
    metrics: dict[str, Any], trials: pd.DataFrame, pushes: PushDataset, goal_of: Callable[[np.ndarray, int], np.ndarray]
) -> list[Section]:
    own, to_pose = trials[trials["method"] == "model"], "off_mm" in trials

    def films(rows: pd.DataFrame) -> list[Film]:
        made = []
        for row in rows.head(_FILMS).to_dict("records"):
            episodes = [pushes.episode(row["first_episode"] + push) for push in range(row["pushes"])]
            whole = _end_to_end(episodes)
            if to_pose:
                goal = replace(whole, pose=np.broadcast_to(goal_of(whole.pose[0, 0], row["trial"]), whole.pose.shape))
                caption = f"{row['pushes']} pushes end {row['off_mm']:.0f} mm and {row['off_deg']:.0f}° from the goal"
            else:
                goal, caption = None, f"a {np.asarray(episodes[0].outcome)[0]}"
            made.append(Film(f"Trial {row['trial']}: {caption}.", sketch(whole, goal, _FILM_SIZE, "goal")))
        return made

    text = "All three methods start alike and meet the same noise. The rule knows the geometry, and learns nothing."
    plots = [("success_by_pushes", _success_by_pushes(trials))] if to_pose else []
    sections = [Section("Against random pushes and the rule", text, [planning_table(metrics)], plots)]
    for title, rows in (("successes", own[own["success"]]), ("failures", own[~own["success"]])):
        sections += [Section(f"The model's {title}", "The first few.", films=films(rows))] if len(rows) else []
    return sections


def _end_to_end(episodes: list[Episodes]) -> Episodes:
    """Several pushes as one episode, with every other frame of them."""
    if len(episodes) == 1:
        return episodes[0]
    pose = np.hstack([each.pose[:, ::2] for each in episodes])
    tip = np.hstack([(each.pusher_path() if each.tip is None else each.tip)[:, ::2] for each in episodes])
    return replace(episodes[0], time=np.arange(pose.shape[1])[None] * episodes[0].time[0, 2], pose=pose, tip=tip)


def _success_by_pushes(trials: pd.DataFrame) -> Figure:
    figure, (panel,) = panels(1)
    pushes = np.arange(trials["pushes"].max() + 1)
    for colour, (method, own) in zip(COLOURS, trials.groupby("method", sort=False), strict=False):
        shares = [100 * (own["success"] & (own["pushes"] <= most)).mean() for most in pushes]
        panel.plot(pushes, shares, "o-", color=colour, label=method)
    panel.set(xlabel="pushes", ylabel="trials at the goal, %", ylim=(-2, 102), xticks=pushes)
    panel.legend(frameon=False)
    return figure
