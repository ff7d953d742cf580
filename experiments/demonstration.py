"""`demo`: collect, cross-validate and film a prediction; predict a new object; imagine a tool and use it."""

import json
import operator
from functools import partial
from pathlib import Path

import numpy as np
import pybullet_data

from ..analysis.metrics import error_mm
from ..core.pushing.config import SceneConfig
from ..datasets.folder import RUN, Metrics, read_description, write_atomically
from ..datasets.push_dataset import PushDataset
from ..learners.devices import choose_device, workers_on
from ..learners.dynamics.config import LearnerConfig
from ..learners.dynamics.storage import load_model
from .collection import collect
from .configs.data import DemoJob
from .cross_validation import crossval, fold_folder
from .evaluation import evaluate
from .replaying import replay
from .runtime.jobs import takes_fields_of
from .runtime.workers import count_workers, run_jobs
from .tools.demonstration import demonstrate_tools

EPISODES = 500
FOLDS = 4
_HURRIED = LearnerConfig(members=2, epochs=30, next_epochs=8)
_DUCK_PUSHES = 50
_DUCK_SCALE = 0.07  # which makes it 12 cm long


@takes_fields_of(DemoJob)
def demo(job: DemoJob) -> Metrics:
    """Write `pushes/`, `crossval/`, `push.gif`, `duck/` and `tools/` into `out`. Returns the first run's metrics."""
    choose_device(job.device)
    out = Path(job.out)
    dataset = collect(out / "pushes", EPISODES, seed=job.seed, workers=job.workers)
    learner = _learner_for(out / "crossval")
    metrics = crossval(dataset, out / "crossval", FOLDS, learner, job.seed, job.workers, job.device)
    duck = _push_duck(out / "duck", job.seed)
    acts = [
        (partial(evaluate, device=job.device), "general", duck, out / "duck/evaluation"),
        (demonstrate_tools, out, job.seed, job.device),
        (_film_typical, duck, "general", ["slide", "tilt", "flip"], out / "duck/push.gif"),
        (_film_typical, dataset, fold_folder(out / "crossval", 0), ["flip"], out / "push.gif"),
    ]
    list(run_jobs(operator.call, acts, count_workers(workers_on(job.device, job.workers)), "Filming"))
    return metrics


def _learner_for(run: Path) -> LearnerConfig:
    """A run that was begun keeps its settings."""
    if not (run / RUN.file).is_file():
        return _HURRIED
    stored = read_description(run, RUN)["config"]
    return LearnerConfig(
        members=stored.get("members"), epochs=stored.get("epochs"), next_epochs=stored.get("next_epochs")
    )


def _push_duck(out: Path, seed: int) -> PushDataset:
    """The shipped model has never met a duck."""
    mesh = Path(pybullet_data.getDataPath()) / "duck_vhacd.obj"
    description = f'kind = "mesh"\nfile = {json.dumps(str(mesh), ensure_ascii=False)}\nscale = {_DUCK_SCALE}\n'
    write_atomically(out / "duck.toml", description)
    scene = SceneConfig(object=str(out / "duck.toml"), start="random")
    return collect(out / "pushes", _DUCK_PUSHES, scene=scene, seed=seed, workers=1)


def _film_typical(dataset: PushDataset, model_folder: str | Path, outcomes: list[str], out: Path) -> None:
    """Of the pushes with those outcomes that the model never saw, that with the median error."""
    if out.exists():
        return
    model = load_model(model_folder)
    episodes = dataset.load()
    episodes = episodes[np.isin(np.asarray(episodes.outcome), outcomes) & ~model.has_seen(episodes)]
    final_errors = error_mm(episodes, model.predict(episodes))[:, -1]
    typical = np.argsort(final_errors)[len(episodes) // 2]
    replay(dataset, int(episodes.ids[typical]), out, model_folder)
