"""An exploration's run folder: the test set, a trial for each drive and seed, and the report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...analysis.exploration.metrics import Series
from ...analysis.exploration.records import RECORD, gather, read_record, write_curves
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.predictor import Predictor
from ...core.progress import watching
from ...core.robot import Robot
from ...datasets.folder import PUSH_DATASET, RUN, Identity, Metrics, read_json
from ...datasets.push_dataset import PushDataset
from ...learners.devices import workers_on
from ...learners.drives.catalogue import NamedDrive, find_drive
from ...learners.drives.drive import Drive
from ...learners.drives.user_code import Teacher
from ...learners.drives.versions import version_of_function
from ...learners.dynamics.config import LearnerConfig
from ...learners.dynamics.model import Model
from ...learners.dynamics.released.model import ReleasedModel
from ...learners.dynamics.sizes import for_exploring
from ...learners.dynamics.storage import is_saved, load_model, model_fingerprint
from ...sim.backends.real_arm import RealArm, backend_for, identity_of
from ...sim.playground import TEST_OBJECT_IN, Playground
from ...sim.pushing.building import build_scene
from ..collection import describe_pushes
from ..configs.pushing import ExploreConfig, ExploreJob
from ..learners import identity_of_learner
from ..runtime.cluster import Cluster
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.workers import Pool, run_jobs, worker_pool
from ..scenes import scene_of
from .remote import carry_out_on
from .trial import Trial

_OUR_STEPS = 60
_OTHER_STEPS = 200


@takes_fields_of(ExploreJob)
def explore(job: ExploreJob) -> Metrics:
    """Run each drive on seeds `seed` to `seed + seeds - 1`, or resume or extend `out`; returns the metrics.

    `scene` defaults to that of the model `init`, and `learner` may be a Predictor of your own.
    `teacher` rates each push of a drive that asks for rewards.
    """
    workers = workers_on(job.device, job.workers, job.scheduler)
    drives = _distinct(job.drives)
    _require_teacher(drives, job.teacher)
    teacher_version = None if job.teacher is None else version_of_function(job.teacher)
    settings = scene_of(job.init, job.scene, job.robot)
    playground = Playground(build_scene(settings), job.config.playground == "noisy")
    _require_playground(job.config, job.robot)
    start = None if job.init is None else load_model(job.init)
    if start is not None and job.robot is None:
        _require_fit(start, playground.test_pushes(range(1)))
    learner = _learner_of(job, start)
    run = RunFolder.of(
        job,
        RUN,
        learner=identity_of_learner(job.learner),
        scene=identity_of(playground.scene, job.robot, job.scheduler),
        init=None if job.init is None else model_fingerprint(job.init),
    )
    run.keep_stored("pushes")  # those that it began with, since its datasets are stamped with its identity
    if job.config.steps is None:
        is_ours = start.network == "default" if start else getattr(learner, "network", None) == "default"
        run.identity["steps"] = _OUR_STEPS if is_ours else _OTHER_STEPS
        run.keep_stored("steps")
    with worker_pool(workers if job.robot is None else 1, job.scheduler) as pool, run:
        run.describe()
        if job.robot is not None and not playground.is_varied:
            as_it_lies = RealArm(job.robot, playground.scene, run.path).first_sight()
            playground = Playground(replace(playground.scene, seen=as_it_lies), noisy=False)
        _collect_test_set(run.path / "test", run.identity, playground, pool, start, job.robot)
        trials = [
            Trial(
                run=run.path,
                run_config=run.identity,
                pushes=job.config.pushes,
                steps=run.identity["steps"],
                playground=playground,
                drive=drive,
                seed=seed,
                learner=learner,
                init=start,
                teacher=job.teacher if drive.asks else None,
                teacher_version=teacher_version if drive.asks else None,
                device=job.device,
                robot=job.robot,
            )
            for seed in range(job.seed, job.seed + job.seeds)
            for drive in drives
        ]
        unfinished = [trial for trial in trials if not _is_finished(trial)]
        if unfinished:
            _require_todays_learner(run.path)
        # A changed drive must first show that it still chooses the pushes of its finished trials.
        repeated = [trial for trial in unfinished if (trial.folder / RECORD).exists()]
        _carry_out(repeated, pool)
        _carry_out([trial for trial in unfinished if trial not in repeated], pool)

        all_series = gather([run.path])
        metrics, sections = write_curves(run.path, all_series)
        summary = _summary(job, all_series, playground, load_model(trials[0].folder / "model"))
        return run.finish(f"Exploration {run.name}", {"summary": summary, **metrics}, sections)


def _summary(job: ExploreJob, all_series: list[Series], playground: Playground, learner: Model) -> str:
    loop = job.config
    made = [trial["pushes"][-1] for series in all_series for trial in series.trials]
    pushes = " to ".join(dict.fromkeys(f"{count:,}" for count in (min(made), max(made))))
    is_cut = any(trial["pushes"] != series.pushes for series in all_series for trial in series.trials)
    return (
        f"{pushes} {playground.scene.config.actions} pushes for each drive and seed, "
        f"in the {loop.playground} playground"
        f"{'' if job.init is None else ', from a trained model'}, scored on {loop.test_pushes:,} test pushes. "
        f"{_variety_in_words(playground) if job.robot is None else ''}"
        f"{'A drive is scored up to the pushes that all its seeds were tested at. ' * is_cut}"
        f"The learner runs {learner.architecture}."
    )


def _variety_in_words(playground: Playground) -> str:
    objects = len(playground.scene.objects)
    if not playground.is_varied:
        return ""
    if objects == 0:
        return "A drive chooses the object too, and the test's objects are new. "
    if objects >= TEST_OBJECT_IN:
        return f"A drive chooses the object too. Of the {objects}, {objects // TEST_OBJECT_IN} are kept for the test. "
    return "A drive chooses the object and its start too. The test has the same objects, in new pushes. "


def _require_teacher(drives: list[NamedDrive], teacher: Teacher | None) -> None:
    asking = [drive.name for drive in drives if drive.asks]
    if asking and teacher is None:
        raise AffordlabError(
            f"The drive {asking[0]} needs a teacher. Pass teacher=a_function, or run affordlab explore in a terminal."
        )


def _distinct(drives: Sequence[str | type[Drive] | Drive]) -> list[NamedDrive]:
    if not drives:
        raise AffordlabError("Give a list of one or more drives, such as curiosity and random.")
    named: dict[str, NamedDrive] = {}
    for drive in map(find_drive, drives):
        if named.setdefault(drive.name.lower(), drive).version != drive.version:
            raise AffordlabError(f"Two different drives are called {drive.name}. Give each a `name` attribute.")
    return list(named.values())


def _require_playground(config: ExploreConfig, robot: Robot | None) -> None:
    if robot is not None and config.playground == "noisy":
        raise AffordlabError("Only the simulator can kick the object. With a robot, use the plain playground.")


def _learner_of(job: ExploreJob, start: Model | None) -> LearnerConfig | Predictor:
    if start is not None and job.learner != LearnerConfig():
        raise AffordlabError("With --init, that model learns on. Leave the learner's flags out.")
    if not isinstance(job.learner, LearnerConfig):
        return job.learner
    if job.learner.epochs or job.learner.next_epochs:
        raise AffordlabError(
            "An exploration trains for --steps after each batch. Leave --epochs and --next-epochs out."
        )
    if job.learner.train_size is not None:
        raise AffordlabError("An exploration trains on all its --pushes. Leave --train-size out.")
    if job.learner.context or job.learner.oracle:
        raise AffordlabError(
            "An exploration learns what objects have in common. Leave --context and --oracle out; probe finds out "
            "about one object."
        )
    if job.learner.network == "paper":
        return replace(job.learner, features="object")  # a push that is only planned has no joints
    if job.learner.network == "default":
        return for_exploring(job.learner)
    return job.learner


def _require_fit(start: Model, pushes: Episodes) -> None:
    start.require_fit(pushes)
    if start.is_oracle:
        raise AffordlabError("The --init model is an --oracle, which cannot judge a push beforehand.")
    if not start.predicts_commands:
        raise AffordlabError(
            "The --init model cannot judge a push beforehand. A paper network needs --features object."
        )


def _require_todays_learner(run: Path) -> None:
    """Drives can only be compared with one learner."""
    for weights in run.glob("drives/*/*/model/model.safetensors"):
        if isinstance(load_model(weights.parent), ReleasedModel):
            raise AffordlabError(f"Version 0.1 began {run}, with another learner than today's. Choose another folder.")
        return


def _carry_out(trials: list[Trial], workers: Pool) -> None:
    # A teacher may be a person, or keep notes, so those trials run here and one at a time.
    for trial in (trial for trial in trials if trial.teacher is not None):
        trial.carry_out()
    alone = [trial for trial in trials if trial.teacher is None]
    if isinstance(workers, Cluster):
        return carry_out_on(workers, alone)
    total = sum(trial.pushes for trial in alone)
    with watching("Exploring", total, lambda: sum(_pushes_made(trial.folder) for trial in alone)):
        list(run_jobs(Trial.carry_out, [(trial,) for trial in alone], workers))


def _collect_test_set(
    folder: Path,
    identity: Identity,
    playground: Playground,
    workers: Pool,
    start: Model | None,
    robot: Robot | None,
) -> None:
    dataset = describe_pushes(folder, identity, playground.scene, identity["test_pushes"])
    backend = backend_for(playground.scene, robot, folder)
    missing = [(ids, backend) for ids in dataset.missing()]
    for shard in run_jobs(playground.test_pushes, missing, workers, "Pushing the test set"):
        dataset.write(shard)
        if start is not None:
            _require_fit(start, shard)
    if start is not None and start.has_seen(dataset.load()).any():
        raise AffordlabError("The --init model was trained on an exploration's test set. Train it on other pushes.")


def _is_finished(trial: Trial) -> bool:
    if not (trial.folder / RECORD).exists():
        return False
    record = read_record(trial.folder / RECORD)
    if record["teacher_version"] != trial.teacher_version:
        raise AffordlabError(f"{trial.folder} was taught by another teacher. Choose another folder.")
    is_whole = is_saved(trial.folder / "model") and not PushDataset(trial.folder / "pushes").missing()
    return is_whole and record["pushes"][-1] >= trial.pushes and record["drive_version"] == trial.drive.version


def _pushes_made(folder: Path) -> int:
    manifest = folder / "pushes" / PUSH_DATASET.file
    return read_json(manifest)["episodes"] if manifest.exists() else 0
