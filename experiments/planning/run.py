"""`plan`: trials of a goal into a run folder."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.planning import planning_metrics, planning_sections
from ...analysis.report import write_report
from ...core.arguments import checked
from ...core.command import FRAMES
from ...core.errors import AffordlabError, UnreachableError, require_range, require_seed
from ...core.goals import FARTHEST, MOST_PUSHES, Goal
from ...core.robot import Robot
from ...datasets.columns import from_table, to_table
from ...datasets.folder import METRICS, RUN, claim, describe, read_json, write_atomically, write_json
from ...datasets.push_dataset import PushDataset
from ...datasets.shards import read_shard, shard_path, write_shard
from ...learners.config import Device
from ...learners.devices import workers_on
from ...learners.dynamics.storage import model_fingerprint
from ...robots.line_following import solve
from ...sim.pushing.config import SceneConfig
from ...sim.pushing.scene import Scene, build_scene
from ..collection import describe_pushes
from ..real_arm import identity_of, rig_for
from ..scenes import load_for_commands, note_on_arm, scene_of
from ..workers import count_workers, run_jobs
from .trials import Trials

MOST_TRIALS = 100_000


@checked
def plan(
    model: str | Path,
    goal: Goal,
    out: str | Path,
    trials: int = 50,
    pose: tuple[float, float, float] | None = None,
    scene: SceneConfig | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
    robot: Robot | None = None,
) -> dict[str, Any]:
    """Try the goal with the model's pushes, random ones and a rule's, or resume or extend `out`; returns the metrics.

    `pose` is the x, y and yaw of the polyflap's frame on the table; without it each trial draws its own.
    """
    require_range("--trials", trials, 1, MOST_TRIALS)
    require_seed(seed)
    out, workers = Path(out), count_workers(workers_on(device, workers if robot is None else 1))
    loaded = load_for_commands(model)
    built = build_scene(scene or scene_of(model))
    _require_goal(goal, pose, model, built, robot is None)
    config = {"command": "plan", "model": model_fingerprint(model), "goal": goal, "pose": pose}
    config |= {**identity_of(built, robot), "seed": seed}
    with claim(out, RUN, config):
        describe(out, RUN, config)
        parts, tried = out / "parts", Trials(Path(model).resolve(), built, goal, pose, seed, device)
        # Asking for fewer trials than the folder holds drops none.
        trials = max([trials, *(int(path.stem) + 1 for path in parts.glob("[0-9]*.json"))])
        files = [(shard_path(parts, n), shard_path(parts, n).with_suffix(".json")) for n in range(trials)]
        rig = rig_for(built, robot, out)
        missing = [(n, rig) for n, own in enumerate(files) if not all(path.exists() for path in own)]
        for trial, rows, pushes in run_jobs(tried.carry_out, missing, workers, "Planning and pushing"):
            write_shard(files[trial][0], to_table(pushes))
            write_json(files[trial][1], {"rows": rows})

        table = pd.DataFrame([row for _, path in files for row in read_json(path)["rows"]])
        table["first_episode"] = table["pushes"].cumsum() - table["pushes"]
        write_atomically(out / "trials.csv", table.round(3).to_csv(index=False))
        describe_pushes(out / "pushes", config, built, int(table["pushes"].sum()))
        dataset = PushDataset(out / "pushes")
        dataset.write_all(from_table(read_shard(path), FRAMES) for path, _ in files)

        how = f"in at most {MOST_PUSHES} pushes" if goal == "pose" else "with one push"
        start = "a random position and heading" if robot is None else "where the robot found the polyflap"
        summary = f"{trials:,} trials of the goal {goal}, {how}, each from {start}."
        summary += note_on_arm(loaded, built) if robot is None else ""
        if strange := (~table["familiar"]).sum():
            summary += f" In {strange:,} of them the model met a shape or a push far outside its training."
        metrics = {"summary": summary, **planning_metrics(table)}
        sections = planning_sections(metrics, table, dataset, tried.goal_from)
        write_report(out, f"Plan {out.resolve().name}", summary, sections)
        write_json(out / METRICS, metrics)
    return metrics


def _require_goal(
    goal: Goal, pose: tuple[float, float, float] | None, model: str | Path, scene: Scene, is_simulated: bool
) -> None:
    if pose is not None and (goal != "pose" or not all(map(math.isfinite, pose))):
        raise AffordlabError("--pose takes three numbers, x and y in metres and the yaw in radians, with --goal pose.")
    if pose is not None and is_simulated:
        _require_in_reach(pose, scene)
    if goal == "pose" and any(
        (each.start, each.actions) != ("random", "continuous") for each in (scene_of(model), scene.config)
    ):
        raise AffordlabError(
            "--goal pose needs pushes of any length, from any side and resting pose. Train the model, and plan, "
            "with --start random --actions continuous."
        )


def _require_in_reach(pose: tuple[float, float, float], scene: Scene) -> None:
    around = scene.scale * FARTHEST[0]
    for x, y in pose[:2] + around * np.vstack([np.eye(2), -np.eye(2)]):
        try:
            solve(scene.arm, np.array([x, y, 0.05 * scene.scale]), scene.home)
        except UnreachableError as error:
            raise UnreachableError(
                f"--pose {' '.join(map(str, pose))} is out of reach: the finger must get {around:.3g} m to every "
                f"side of it. Choose a goal, in metres, nearer to x = {scene.centre[0]}, y = {scene.centre[1]}."
            ) from error
