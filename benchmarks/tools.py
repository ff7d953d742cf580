"""A tool model's evaluation against its floors; then its tools in the arm's hand, its speed, and foreign pictures."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import affordlab, check
from PIL import Image

from affordlab import ReachingDataset, working_pose
from affordlab.core.errors import UnreachableError
from affordlab.core.reaching.outlines import from_wkt, read_outline
from affordlab.sim.reaching.holding import lower_tool

IN_HAND = 50  # tasks of each scenario
PICTURED = 50
FLOORS = [
    ("TI-Infeasible", "ABCD", 95),
    ("TI-Infeasible", "EFG", 80),
    ("snug", "ABCD", 85),
    ("snug", "EFG", 70),
    ("TI-Feasible", "ABCDEFG", 95),
    ("TU", "ABCD", 98),
    ("TU", "EFG", 88),
    ("TS", "ABCDEFG", 92),
    ("TD", "ABCDEFGH", 98),
]


def floors(run: Path, model: str) -> None:
    scores = pd.read_csv(run / "table.csv").set_index(["method", "metric", "scenario"]).value.sort_index()

    def mean(method: str, metric: str, scenarios: str) -> float:
        return scores[method, metric][list(scenarios)].mean()

    for metric, scenarios, floor in FLOORS:
        check(f"{metric}, {scenarios}", mean(model, metric, scenarios), at_least=floor)
    for control, scenarios, floor in (("best constant tool", "ABCD", 25), (f"{model}, swapped", "EFG", 15)):
        lead = mean(model, "snug", scenarios) - mean(control, "snug", scenarios)
        check(f"snug, {scenarios}, points above {control}", lead, at_least=floor)


def after_practice(run: Path, before: str, after: str) -> None:
    scores = pd.read_csv(run / "table.csv").set_index(["method", "metric", "scenario"]).value.sort_index()
    check("TI-Infeasible, H", scores[after, "TI-Infeasible", "H"], at_least=60)
    for metric in ("TI-Infeasible", "snug"):
        losses = (scores[before, metric] - scores[after, metric]).drop("H")
        check(f"{metric}, the most points lost, in {losses.idxmax()}", losses.max(), at_most=3)


def in_hand(dataset: ReachingDataset, run: Path, model: str) -> None:
    imagined = pd.read_parquet(run / "imagined.parquet")
    passing = imagined[(imagined.model == model) & (imagined.metric == "TI-Infeasible") & imagined.passes]
    outcomes = []
    for scenario, own in passing.groupby("scenario"):
        tasks = dataset.instances("test", str(scenario)).geometry
        for row, text in own[["row", "tool"]].head(IN_HAND).itertuples(index=False):
            task = tasks[row]
            outline = from_wkt(text)
            try:
                outcomes.append(lower_tool(task, outline, working_pose(task, outline)).succeeded)
            except UnreachableError:
                outcomes.append(False)
        print(f"  {scenario}: {sum(outcomes)} of {len(outcomes)} so far")
    check(f"of {len(outcomes)} passing tools, % that succeed in the arm's hand", 100 * np.mean(outcomes), at_least=90)


def pictures(dataset: ReachingDataset, model: str, scratch: Path) -> None:
    scenarios = [dataset.instances("validation", scenario) for scenario in "ABCD"]
    rows = [(own, row) for own in scenarios for row in np.flatnonzero(~own.feasible)[:PICTURED]]
    for side, kind, floor in ((64, "png", 99), (64, "jpg", 96), (500, "jpg", 99)):
        (folder := scratch / f"{side}-{kind}").mkdir()
        files = {name: [folder / f"{name}{n}.{kind}" for n in range(len(rows))] for name in ("task", "toolkit")}
        for name, paths in files.items():
            for path, (own, row) in zip(paths, rows, strict=True):
                Image.fromarray(getattr(own, f"{name}s")[row]).resize((side, side), Image.Resampling.BICUBIC).save(path)
        flags = [part for name, paths in files.items() for part in (f"--{name}", *paths)]
        for method, options in (("one shot", ["--candidates", 1]), ("checked", [])):
            run = folder / method
            cost = affordlab(
                "tools", "imagine", *flags, *options, "--out", run, "--model", model, "--no-films", cores=1
            )
            passing = 0
            for path, (own, row) in zip(files["task"], rows, strict=True):
                tool = run / path.stem / "tool.wkt"
                passing += tool.exists() and working_pose(own.geometry[row], read_outline(tool)) is not None
            label = f"{side} pixel {kind}, {method}"
            check(f"{label}: % of {len(rows)} that pass on the true task", 100 * passing / len(rows), at_least=floor)
            check(f"{label}: seconds a tool on one core, start-up included", cost.seconds / len(rows), at_most=0.3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="what tools generate wrote")
    parser.add_argument("run", type=Path, help="what tools evaluate wrote for the test split")
    parser.add_argument("--model", default="default")
    parser.add_argument("--before", help="the model that --model was before it practised on H, if the run has both")
    given = parser.parse_args()
    if given.before:
        after_practice(given.run, Path(given.before).name, Path(given.model).name)
    floors(given.run, Path(given.model).name)
    in_hand(ReachingDataset(given.data), given.run, Path(given.model).name)
    with tempfile.TemporaryDirectory() as temporary:
        pictures(ReachingDataset(given.data), given.model, Path(temporary))
