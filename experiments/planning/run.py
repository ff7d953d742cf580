"""`plan`: trials of a goal into a run folder."""

import math
from pathlib import Path

import numpy as np

from ...analysis.planning import planning_metrics, planning_sections
from ...core.errors import AffordlabError, UnreachableError
from ...core.goals import FARTHEST, MOST_PUSHES, Goal, anchor_at, pose_on_table
from ...datasets.folder import RUN, Metrics, write_atomically
from ...learners.devices import workers_on
from ...learners.dynamics.storage import model_fingerprint
from ...learners.shipped import model_folder
from ...robots.line_following import solve
from ...sim.backends.real_arm import backend_for, identity_of
from ...sim.pushing.building import build_scene
from ...sim.pushing.scene import Scene
from ..collection import describe_pushes
from ..configs.pushing import PlanJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.trial_files import TrialFiles
from ..runtime.workers import count_workers, run_jobs
from ..scenes import load_for_commands, note_on_arm, require_predictable, scene_of
from .trials import Trials


@takes_fields_of(PlanJob)
def plan(job: PlanJob) -> Metrics:
    """Try the goal with the model's pushes, random ones and a rule's, or resume or extend `out`; returns the metrics.

    `pose` is the x, y and yaw of the object's frame on the table; without it each trial draws its own.
    """
    workers = count_workers(workers_on(job.device, job.workers if job.robot is None else 1))
    model = load_for_commands(job.model)
    scene = build_scene(scene_of(job.model, job.scene, job.robot))
    _require_goal(job.goal, job.pose, job.model, scene, is_simulated=job.robot is None)
    if job.robot is None:
        require_predictable(model, scene)
    trials = Trials(model_folder(job.model).resolve(), scene, job.goal, job.pose, job.seed, job.device)
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), scene=identity_of(scene, job.robot)) as run:
        run.describe()
        files = TrialFiles(run.path, job.trials)
        backend = backend_for(scene, job.robot, run.path)
        missing = [(trial, backend) for trial in files.missing()]
        for finished in run_jobs(trials.carry_out, missing, workers, "Planning and pushing"):
            files.keep(*finished)

        table = files.table()
        table["first_episode"] = table["pushes"].cumsum() - table["pushes"]
        write_atomically(run.path / "trials.csv", table.round(3).to_csv(index=False))
        dataset = describe_pushes(run.path / "pushes", run.identity, scene, int(table["pushes"].sum()))
        dataset.write_all(files.pushes(scene.config.frames))

        how = f"in at most {MOST_PUSHES} pushes" if job.goal == "pose" else "with one push"
        start = "a random position and heading" if job.robot is None else "where the robot found the object"
        summary = f"{len(files):,} trial{'s' * (len(files) > 1)} of the goal {job.goal}, {how}, each from {start}."
        if job.robot is None:
            summary += note_on_arm(model, scene)
        if model.context and job.goal == "pose":
            summary += " The model remembers its own pushes of each trial."
        if unfamiliar := (~table["familiar"]).sum():
            summary += f" In {unfamiliar:,} of them the model met a shape or a push far outside its training."
        metrics = {"summary": summary, **planning_metrics(table)}
        return run.finish(f"Plan {run.name}", metrics, planning_sections(metrics, table, dataset, trials.goal_from))


def _require_goal(
    goal: Goal, pose: tuple[float, float, float] | None, model: str | Path, scene: Scene, is_simulated: bool
) -> None:
    if pose is not None and (goal != "pose" or not all(map(math.isfinite, pose))):
        raise AffordlabError("--pose takes three numbers, x and y in metres and the yaw in radians, with --goal pose.")
    if pose is not None and is_simulated:
        _require_in_reach(pose, scene)
    learned_in = scene_of(model, {"object": "box"})  # a model of logs may have no object of its own
    if goal == "pose" and any(
        (own.start, own.actions) != ("random", "continuous") for own in (learned_in, scene.config)
    ):
        raise AffordlabError(
            "--goal pose needs pushes of any length, from any side and resting pose. Train the model, and plan, "
            "with --start random --actions continuous."
        )


def _require_in_reach(pose: tuple[float, float, float], scene: Scene) -> None:
    around = scene.scale * FARTHEST[0]
    anchors = [anchor_at(body.shape, pose_on_table(body.shape.lying, *pose))[:2] for body in scene.objects]
    anchor = max(anchors, key=lambda each: np.linalg.norm(each - pose[:2]), default=np.array(pose[:2]))
    aside = np.linalg.norm(anchor - pose[:2])
    frame = f" It places the object's own frame, which lies {aside:.3g} m from its body." if aside > around else ""
    for x, y in anchor + around * np.vstack([np.eye(2), -np.eye(2)]):
        try:
            solve(scene.arm, np.array([x, y, 0.05 * scene.scale]), scene.home)
        except UnreachableError as error:
            raise UnreachableError(
                f"--pose {' '.join(map(str, pose))} is out of reach: the finger must get {around:.3g} m to every "
                f"side of it. Choose a goal, in metres, nearer to x = {scene.centre[0]}, y = {scene.centre[1]}.{frame}"
            ) from error
