"""An exploration's run folder: the test set, a trial for each drive and seed, and the report."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ...analysis.report import write_report
from ...core.arguments import checked
from ...core.errors import AffordlabError, require_range, require_seed
from ...core.robot import Robot
from ...datasets.folder import METRICS, PUSH_DATASET, RUN, claim, describe, read_json, write_json
from ...datasets.push_dataset import PushDataset
from ...learners.config import Device
from ...learners.devices import workers_on
from ...learners.drives.catalogue import NamedDrive, find_drive
from ...learners.drives.drive import Drive
from ...learners.dynamics.model import Model
from ...learners.dynamics.storage import is_saved, load_model, model_fingerprint
from ...sim.pushing.config import SceneConfig
from ...sim.pushing.playground import Playground
from ...sim.pushing.scene import build_scene
from ..cluster import Cluster
from ..collection import describe_pushes
from ..real_arm import RealArm, identity_of, rig_for
from ..scenes import scene_of
from ..workers import hiring, run_jobs, watching
from .asking import Teacher
from .config import DEFAULT_DRIVES, ExploreConfig
from .records import RECORD, gather, read_record, write_curves
from .terminal import terminal_teacher
from .travelling import carry_out_on
from .trial import Trial


@checked
def explore(
    out: str | Path,
    drives: Sequence[str | type[Drive] | Drive] = DEFAULT_DRIVES,
    config: ExploreConfig = ExploreConfig(),
    seeds: int = 1,
    scene: SceneConfig | None = None,
    init: str | Path | None = None,
    teacher: Teacher | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
    scheduler: str | None = None,
    robot: Robot | None = None,
) -> dict[str, Any]:
    """Run each drive on seeds `seed` to `seed + seeds - 1`, or resume or extend `out`; returns the metrics.

    `scene` defaults to that of the model `init`. `teacher` rates each push of a drive that asks for rewards.
    """
    require_range("--seeds", seeds, 1, 1000)
    require_seed(seed)
    workers = workers_on(device, workers, scheduler)
    out, named = Path(out), _distinct(drives)
    if teacher is None and (asking := [drive.name for drive in named if drive.asks]):
        teacher = terminal_teacher(asking[0], out / "last-push.gif")
    scene = scene or scene_of(init)
    _require_playground(scene, config, robot)
    playground = Playground(build_scene(scene), config.playground == "noisy")
    start = None if init is None else _starting_model(init)
    if start is not None and robot is None:
        start.require_fit(playground.test_pushes(range(1)))
    identity = {"command": "explore", **identity_of(playground.scene, robot, scheduler), **asdict(config)}
    identity |= {"init": None if init is None else model_fingerprint(init), "seed": seed}

    with hiring(workers if robot is None else 1, scheduler) as hired, claim(out, RUN, identity):
        describe(out, RUN, identity)
        if robot is not None:
            playground = Playground(replace(playground.scene, seen=RealArm(robot, out).first_sight()), noisy=False)
        _collect_test_set(out / "test", identity, playground, hired, start, robot)
        trials = [
            Trial(out, identity, config, playground, drive, each, start, teacher if drive.asks else None, device, robot)
            for each in range(seed, seed + seeds)
            for drive in named
        ]
        unfinished = [trial for trial in trials if not _is_finished(trial)]
        # A changed drive must first show that it still chooses the pushes of its finished trials.
        repeated = [trial for trial in unfinished if (trial.folder / RECORD).exists()]
        _carry_out(repeated, hired)
        _carry_out([trial for trial in unfinished if trial not in repeated], hired)

        summary = (
            f"{config.pushes:,} {scene.actions} pushes for each drive and seed, in the {config.playground} playground"
            f"{'' if init is None else ', from a trained model'}, scored on {config.test_pushes:,} test pushes."
        )
        summary += f" The learner runs {load_model(trials[0].folder / 'model').architecture}."
        metrics, sections = write_curves(out, gather([out]))
        write_report(out, f"Exploration {out.resolve().name}", summary, sections)
        write_json(out / METRICS, metrics := {"summary": summary, **metrics})
    return metrics


def _distinct(drives: Sequence[str | type[Drive] | Drive]) -> list[NamedDrive]:
    if not drives:
        raise AffordlabError("Give a list of one or more drives, such as curiosity and random.")
    named: dict[str, NamedDrive] = {}
    for drive in map(find_drive, drives):
        if named.setdefault(drive.name.lower(), drive).version != drive.version:
            raise AffordlabError(f"Two different drives are called {drive.name}. Give each a `name` attribute.")
    return list(named.values())


def _require_playground(scene: SceneConfig, config: ExploreConfig, robot: Robot | None) -> None:
    if "random" in (scene.polyflap, scene.start):
        raise AffordlabError(
            "Exploring needs one polyflap in one place. Give --start fixed, and --polyflap standard or a file."
        )
    if robot is not None and config.playground == "noisy":
        raise AffordlabError("Only the simulator can kick the polyflap. With a robot, use the plain playground.")


def _starting_model(init: str | Path) -> Model:
    model = load_model(init)
    if model.learner.network != "default":
        raise AffordlabError(
            f"{init} is a {model.learner.network} network. Explore from one trained with --network default."
        )
    return model


def _carry_out(trials: list[Trial], workers: int | Cluster) -> None:
    # A teacher may be a person, or keep notes, so those trials run here and one at a time.
    for trial in (trial for trial in trials if trial.teacher is not None):
        trial.carry_out()
    alone = [trial for trial in trials if trial.teacher is None]
    if isinstance(workers, Cluster):
        return carry_out_on(workers, alone)
    total = sum(trial.config.pushes for trial in alone)
    with watching("Exploring", total, lambda: sum(_pushes_made(trial.folder) for trial in alone)):
        list(run_jobs(Trial.carry_out, [(trial,) for trial in alone], workers))


def _collect_test_set(
    folder: Path,
    identity: dict[str, Any],
    playground: Playground,
    workers: int | Cluster,
    start: Model | None,
    robot: Robot | None,
) -> None:
    describe_pushes(folder, identity, playground.scene, identity["test_pushes"])
    dataset, rig = PushDataset(folder), rig_for(playground.scene, robot, folder)
    for shard in run_jobs(
        playground.test_pushes, [(ids, rig) for ids in dataset.missing()], workers, "Pushing the test set"
    ):
        dataset.write(shard)
        if start is not None:
            start.require_fit(shard)
    if start is not None and start.has_seen(dataset.load()).any():
        raise AffordlabError("The --init model was trained on an exploration's test set. Train it on other pushes.")


def _is_finished(trial: Trial) -> bool:
    if not (trial.folder / RECORD).exists():
        return False
    record = read_record(trial.folder / RECORD)
    if record["teacher_version"] != trial.teacher_version:
        raise AffordlabError(f"{trial.folder} was taught by another teacher. Choose another folder.")
    is_whole = is_saved(trial.folder / "model") and not PushDataset(trial.folder / "pushes").missing()
    return is_whole and record["drive_version"] == trial.drive.version


def _pushes_made(folder: Path) -> int:
    manifest = folder / "pushes" / PUSH_DATASET.file
    return read_json(manifest)["episodes"] if manifest.exists() else 0
