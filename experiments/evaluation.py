"""`evaluate`: a trained model on another dataset."""

from pathlib import Path
from typing import Any

from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, claim, describe
from ..datasets.push_dataset import PushDataset
from ..learners.config import Device
from ..learners.dynamics.storage import load_model, model_fingerprint
from .scoring import Contestant, write_scores


def evaluate(
    model: str | Path, data: str | Path | PushDataset, out: str | Path, device: Device = "auto"
) -> dict[str, Any]:
    """Score the model in the folder `model` into the run folder `out`, and return what `metrics.json` holds.

    Two datasets collected with one seed begin with the same episodes, so those that the model was trained
    on are left out, unless there are no others.
    """
    loaded, dataset, out = load_model(model, device), PushDataset(data), Path(out)
    episodes = dataset.load()
    loaded.require_fit(episodes)
    config = {"command": "evaluate", "model": model_fingerprint(model), "data": fingerprint(episodes)}
    seen = loaded.has_seen(episodes)
    tested = episodes if seen.all() else episodes[~seen]
    summary = f"The {loaded.learner.network} network with {loaded.learner.features} features, "
    if seen.all():
        summary += f"on {len(tested):,} episodes whose pushes it was trained on: these are training errors."
    else:
        summary += f"on {len(tested):,} episodes that it never saw."
        summary += f" Left out are {seen.sum():,} whose pushes it was trained on." if seen.any() else ""
    with claim(out, RUN, config):
        describe(out, RUN, config, source=dataset.manifest["config"])
        title = f"{Path(model).resolve().name} on {dataset.path.resolve().name}"
        return write_scores(out, title, summary, [Contestant.of(loaded, tested)], dataset.joint_speed_limits)
