"""`probe`: trials with new objects into a run folder."""

from dataclasses import replace
from pathlib import Path

from ...analysis.probing import METHODS, probing_metrics, probing_sections, write_probing_curves
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.folder import RUN, Metrics, write_atomically
from ...learners.devices import workers_on
from ...learners.dynamics.model import Model
from ...learners.dynamics.readout import Readout
from ...learners.dynamics.storage import model_description, model_fingerprint
from ...learners.shipped import model_folder
from ...sim.backends.real_arm import backend_for, identity_of
from ...sim.pushing.building import build_scene
from ...sim.random_pushes import random_pushes
from ..collection import describe_pushes
from ..configs.pushing import ProbeJob
from ..runtime.jobs import takes_fields_of
from ..runtime.run_folder import RunFolder
from ..runtime.trial_files import TrialFiles
from ..runtime.workers import count_workers, run_jobs
from ..scenes import load_for_commands, note_on_arm, require_predictable, scene_of
from .trials import Trials

READOUT_PUSHES = 480
_READOUT_PUSHES_PER_OBJECT = 6
_READOUT_SEED = 2**31  # unlike any that a model is likely to have trained on


@takes_fields_of(ProbeJob)
def probe(job: ProbeJob) -> Metrics:
    """Probe a new object in each trial, or resume or extend `out`; returns the metrics."""
    workers = count_workers(workers_on(job.device, job.workers))
    model = load_for_commands(job.model)
    model.require_memory()
    if job.probes > model.context:
        raise AffordlabError(f"--probes is {job.probes}, but {job.model} reads only {model.context} earlier pushes.")
    scene = build_scene(scene_of(job.model, job.scene, job.robot))
    if job.robot is None:
        require_predictable(model, scene)
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), scene=identity_of(scene, job.robot)) as run:
        run.describe()
        readout = _readout_of(model, job.model, run.path / "readout", workers)
        folder = model_folder(job.model).resolve()
        trials = Trials(folder, run.name, scene, job.probes, job.tests, readout, job.seed, job.device)
        files = TrialFiles(run.path, job.trials)
        backend = backend_for(scene, job.robot, run.path)
        missing = [(trial, backend) for trial in files.missing()]
        for finished in run_jobs(trials.carry_out, missing, workers if job.robot is None else 1, "Probing"):
            files.keep(*finished)

        table = files.table().sort_values(["trial", "method", "probes"])
        write_atomically(run.path / "trials.csv", table.round(5).to_csv(index=False))
        pushes = len(files) * (len(METHODS) * job.probes + job.tests)
        describe_pushes(run.path / "pushes", run.identity, scene, pushes).write_all(files.pushes(scene.config.frames))

        summary = (
            f"{len(files):,} object{'s' * (len(files) > 1)}, each probed with {job.probes} chosen and with "
            f"{job.probes} random pushes that touch, and tested on {job.tests} others."
        )
        if job.robot is None:
            summary += note_on_arm(model, scene)
        if unfamiliar := table.loc[~table["familiar"], "trial"].nunique():
            summary += f" In {unfamiliar:,} of the trials the model met a shape or a push far outside its training."
        metrics = {"summary": summary, **probing_metrics(table)}
        write_probing_curves(run.path, metrics)
        sections = probing_sections(run.path, metrics, table, files.pushes(scene.config.frames), model, readout)
        return run.finish(f"Probe {run.name}", metrics, sections)


def _readout_of(model: Model, path: str | Path, folder: Path, workers: int) -> Readout | None:
    """Fitted on other objects, in the scene that the model learned in. None unless that was simulated."""
    if "arm" not in model_description(path).get("source", {}):
        return None
    scene = build_scene(replace(scene_of(path), pushes_per_object=_READOUT_PUSHES_PER_OBJECT))
    dataset = describe_pushes(folder, {"command": "collect", **scene.identity}, scene, READOUT_PUSHES)
    missing = [(scene, _READOUT_SEED, ids) for ids in dataset.missing()]
    for shard in run_jobs(random_pushes, missing, workers, "Pushing known objects"):
        dataset.write(shard)
    return Readout.fit(Episodes.concatenate(list(model.in_turn(dataset.load()))))
