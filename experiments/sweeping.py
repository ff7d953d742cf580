"""`sweep`: a grid of settings, cross-validated on the same folds and compared."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from ..analysis.comparison.report import Entry, compare
from ..analysis.comparison.statistics import Errors, compared_metric
from ..analysis.fold_summary import ERRORS, error_table, scores_of, summaries_of
from ..analysis.report import Section
from ..analysis.schema import ComparedSetting
from ..analysis.scoring import Evaluations, FoldEvaluation, curves_of
from ..analysis.tables import Table, in_words, summary_cell
from ..core.arguments import converted
from ..core.errors import AffordlabError
from ..core.predictor import Predictor
from ..datasets.folder import RUN, Metrics, read_description, write_atomically, writing_whole
from ..datasets.shards import write_shard
from ..datasets.sources import identity_of, name_of, settings_of
from ..learners.devices import workers_on
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.history import HISTORY, history_lines
from ..learners.dynamics.own_predictor import predictor_in_words
from ..learners.dynamics.storage import load_model, model_fingerprint
from ..learners.dynamics.training import has_blown_up
from .configs.grids import learners_of, values_by_flag
from .configs.pushing import SweepJob
from .folds.running import SCORES, run_tasks
from .folds.splitting import Folds
from .folds.tasks import Setting, Task, require_trainable
from .learners import identity_of_learner
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.watching import tensorboard_writer
from .runtime.workers import worker_pool

_DIVERGED = "diverged.txt"  # in a setting's folder, with the cause


class Stored(TypedDict):
    """A setting in the run's config.json."""

    folder: str  # within settings/
    predictor: str | None  # the name of a user's own
    learner: dict[str, Any]  # the flags of ours, or only the train_size
    seeds: int


class _Result(NamedTuple):
    entry: Entry
    description: str
    trivial: dict[str, str]  # the final error of each trivial predictor


@takes_fields_of(SweepJob)
def sweep(job: SweepJob) -> Metrics:
    """Cross-validate each setting into the run folder `out`, or resume or extend it; returns the metrics.

    `vary` is such as {"hidden": [10, 32]}, and changes `learner`. `predictors` are your own, as a list or by name. They
    follow any grid as further settings, one for each train_size.
    """
    workers = workers_on(job.device, job.workers, job.scheduler)
    if job.tensorboard:
        tensorboard_writer()
    grid = values_by_flag(list(job.vary))
    asked = _settings_of(job, grid)
    start = None if job.init is None else load_model(job.init)
    folds = Folds.of(job.data, job.folds, job.seed, start, job.init, must_travel=job.scheduler is not None)
    require_trainable([setting for setting, _ in asked], folds, start)
    init = None if job.init is None else model_fingerprint(job.init)
    run = RunFolder.of(job, RUN, data=identity_of(folds.source), folds=folds.total, init=init)

    with worker_pool(workers, job.scheduler) as pool, run:
        earlier = read_description(run.path, RUN) if run.is_begun else {}
        flags = list(dict.fromkeys([*earlier.get("varied", []), *grid]))
        stored = _joined(earlier.get("settings", []), [own for _, own in asked])
        run.describe(source=settings_of(job.data), varied=flags, settings=list(stored.values()))
        tasks = []
        for setting, own in asked:
            tasks += _tasks_of(setting._replace(name=_name_of(own, flags)), stored[own["folder"]], folds, job, run.path)
        for task, error in run_tasks(tasks, folds, start, job.device, run, pool, job.tensorboard, {}):
            write_atomically(task.folders[0].parents[1] / _DIVERGED, f"{error}\n")
        return _finish(job, run, folds, list(stored.values()), flags)


def _settings_of(job: SweepJob, grid: dict[str, list[Any]]) -> list[tuple[Setting, Stored]]:
    predictors = _by_name(job.predictors)
    if not grid and not predictors:
        raise AffordlabError("There is nothing to compare. Give --vary FLAG=A,B,..., such as --vary hidden=10,32.")
    has_ours = bool(grid) or job.learner != LearnerConfig()
    learners = learners_of(job.learner, grid, job.seeds) if has_ours else []
    if taken := predictors.keys() & {"", *(learner.network for learner in learners)}:
        raise AffordlabError(f"A predictor is named '{taken.pop()}'. Give it a name of its own.")
    named: list[tuple[Setting, str | None]] = [(Setting.of(learner), None) for learner in learners]
    for name, predictor in predictors.items():
        named += [(Setting(predictor, size), name) for size in grid.get("train_size", [job.learner.train_size])]
    settings = []
    for setting, name in named:
        identity = identity_of_learner(setting.learner) | {"train_size": setting.train_size}
        given = {key: value for key, value in identity.items() if value is not None}  # a later flag changes no folder
        folder = hashlib.sha256(json.dumps([name, given], sort_keys=True).encode()).hexdigest()[:16]
        learner = identity if name is None else {"train_size": setting.train_size}
        settings.append((setting, Stored(folder=folder, predictor=name, learner=learner, seeds=job.seeds)))
    return settings


def _by_name(predictors: Any) -> dict[str, Predictor]:
    if isinstance(predictors, Mapping):
        return {str(name): converted(f"The predictor {name}", own, Predictor) for name, own in predictors.items()}
    named = {predictor_in_words(predictor): predictor for predictor in predictors or ()}
    if len(named) < len(predictors or ()):
        raise AffordlabError("Two of the predictors have the same class and settings. Give them in a dict, by name.")
    return named


def _joined(earlier: list[Stored], asked: list[Stored]) -> dict[str, Stored]:
    """By folder. No setting and no seed is dropped, but a predictor that has changed takes its old self's place.

    New settings follow the earlier ones, unless some of those are asked for again. Then the order is as asked.
    """
    old = {_key_of(own): own for own in earlier}
    new = {_key_of(own): own for own in asked}
    for key in old.keys() & new.keys():
        if old[key]["folder"] == new[key]["folder"]:
            new[key]["seeds"] = max(old[key]["seeds"], new[key]["seeds"])
    order = [*new, *old] if old.keys() & new.keys() else [*old, *new]
    every = old | new
    return {every[key]["folder"]: every[key] for key in order}


def _key_of(stored: Stored) -> object:
    return (stored["predictor"], stored["learner"]["train_size"]) if stored["predictor"] else stored["folder"]


def _flags_of(stored: Stored, flags: list[str]) -> dict[str, Any]:
    own = {} if stored["predictor"] is None else {"network": stored["predictor"]}
    return own | {flag: stored["learner"][flag] for flag in flags if flag in stored["learner"]}


def _name_of(stored: Stored, flags: list[str]) -> str:
    values = {flag: stored["learner"][flag] for flag in flags if flag in stored["learner"]}
    words = [f"{flag.replace('_', '-')}={'default' if value is None else value}" for flag, value in values.items()]
    return " ".join([stored["predictor"], *words] if stored["predictor"] else words) or stored["learner"]["network"]


def _fold_folders(run: Path, stored: Stored, folds: Folds) -> dict[int, list[Path]]:
    """By seed."""
    folder = run / "settings" / stored["folder"]
    seeds = range(folds.seed, folds.seed + stored["seeds"])
    return {seed: [folder / f"seed-{seed}" / str(fold) for fold in range(folds.total)] for seed in seeds}


def _tasks_of(setting: Setting, stored: Stored, folds: Folds, job: SweepJob, run: Path) -> list[Task]:
    if (run / "settings" / stored["folder"] / _DIVERGED).is_file():
        return []
    return [
        Task(setting, seed, stack, [folders[fold] for fold in stack])
        for seed, folders in _fold_folders(run, stored, folds).items()
        for stack in setting.stacks(folds, job.device)
    ]


def _finish(job: SweepJob, run: RunFolder, folds: Folds, stored: list[Stored], flags: list[str]) -> Metrics:
    """One setting's scores are in memory at a time."""
    results = []
    has_predictors = any(own["predictor"] for own in stored)
    with writing_whole(run.path / HISTORY) as history:
        for own in stored:
            folder = run.path / "settings" / own["folder"]
            shown = _flags_of(own, ["network", *flags] if has_predictors else flags)
            setting = ComparedSetting(
                name=_name_of(own, flags), flags=shown, seeds=0, diverged=False, scores={}, difference=None
            )
            if (folder / _DIVERGED).is_file():
                setting["diverged"] = True
                results.append(_Result(Entry(setting, None), (folder / _DIVERGED).read_text("utf-8").strip(), {}))
            elif evaluations := _finished_seeds(run.path, own, folds):
                results.append(_result_of(setting, evaluations, folds, folder))
                header, *lines = history_lines(curves_of(evaluations, setting["name"]))
                history.write("".join([header] * (bool(lines) and history.tell() == 0) + lines).encode())

    trivial = next((result.trivial for result in results if result.trivial), {})
    remark = " ".join(f"The final error of {in_words(name)} is {cell} mm." for name, cell in trivial.items())
    comparison, sections = compare(run.path, [result.entry for result in results], remark)
    descriptions = [[result.entry.setting["name"], result.description] for result in results]
    sections.append(Section("Settings", "What each of them ran.", tables=[Table("", ["setting", ""], descriptions)]))
    data, remarks = folds.in_words(were_asked_for=job.folds is not None)
    if len(results) < len(stored):
        remarks.append(f"Left out are {len(stored) - len(results):,} settings that an earlier command left unfinished.")
    summary = " ".join([f"{len(results):,} settings, on {data}, from seed {job.seed} on.", *remarks, remark]).strip()
    metrics = {"summary": summary, "comparison": comparison, "descriptions": descriptions}
    return run.finish(f"Sweep on {name_of(job.data)}", metrics, sections)


def _finished_seeds(run: Path, stored: Stored, folds: Folds) -> Evaluations:
    return {
        seed: [FoldEvaluation.load(folder / SCORES) for folder in folders]
        for seed, folders in _fold_folders(run, stored, folds).items()
        if all((folder / SCORES).is_file() for folder in folders)
    }


def _result_of(setting: ComparedSetting, evaluations: Evaluations, folds: Folds, folder: Path) -> _Result:
    """It also writes the setting's errors into its `folder`."""
    scores = scores_of(evaluations, folds.fold_of)
    write_shard(folder / ERRORS, error_table(scores, list(evaluations), folds.source, folds.fold_of))
    summaries = summaries_of(scores, folds.source.group, folds.fold_of)
    setting["scores"] = {mode: by_predictor["model"] for mode, by_predictor in summaries.items()}
    setting["seeds"] = len(evaluations)
    setting["diverged"] = any(map(has_blown_up, curves_of(evaluations).values()))
    metric = compared_metric(scores["rollout"]["model"])
    errors = Errors(scores["rollout"]["model"][metric].mean(axis=0), folds.fold_of, folds.source.group)
    trivial = {name: summary_cell(own[metric], metric) for name, own in summaries["rollout"].items() if name != "model"}
    descriptions = dict.fromkeys(fold.description for fold in next(iter(evaluations.values())))
    return _Result(Entry(setting, None if setting["diverged"] else errors), " ".join(descriptions), trivial)
