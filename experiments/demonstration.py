"""`demo`: collect, cross-validate and film a prediction; then imagine a tool and use it."""

from pathlib import Path

import numpy as np

from ..analysis.metrics import error_mm
from ..datasets.folder import Metrics
from ..datasets.push_dataset import PushDataset
from ..learners.devices import choose_device
from ..learners.dynamics.storage import load_model
from .collection import collect
from .configs.data import DemoJob
from .cross_validation import crossval, fold_folder
from .replaying import replay
from .runtime.jobs import takes_fields_of
from .tools.demonstration import demonstrate_tools

EPISODES = 500
FOLDS = 4


@takes_fields_of(DemoJob)
def demo(job: DemoJob) -> Metrics:
    """Write `pushes/`, `crossval/`, `push.gif` and `tools/` into `out`, and return the cross-validation's metrics."""
    choose_device(job.device)
    out = Path(job.out)
    dataset = collect(out / "pushes", EPISODES, seed=job.seed, workers=job.workers)
    metrics = crossval(dataset, out / "crossval", FOLDS, seed=job.seed, workers=job.workers, device=job.device)
    if not (out / "push.gif").exists():
        _film_typical_flip(dataset, fold_folder(out / "crossval", 0), out / "push.gif")
    demonstrate_tools(out, job.seed, job.device)
    return metrics


def _film_typical_flip(dataset: PushDataset, model_folder: Path, out: Path) -> None:
    """Of the flips that the model never saw, that with the median error."""
    model = load_model(model_folder)
    episodes = dataset.load()
    flips = episodes[(episodes.outcome == "flip") & ~model.has_seen(episodes)]
    final_errors = error_mm(flips, model.roll_out(flips))[:, -1]
    typical = np.argsort(final_errors)[len(flips) // 2]
    replay(dataset, int(flips.ids[typical]), out, model_folder)
