"""`evaluate`: a trained model on another dataset."""

from pathlib import Path
from typing import Any

from ..core.arguments import checked
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import RUN, claim, describe
from ..datasets.sources import Data, load_episodes, name_of, settings_of
from ..learners.config import Device
from ..learners.dynamics.storage import load_model, model_fingerprint
from .scoring import Contestant, write_scores


@checked
def evaluate(model: str | Path, data: Data, out: str | Path, device: Device = "auto") -> dict[str, Any]:
    """Score the model in the folder `model` into the run folder `out`, and return what `metrics.json` holds.

    Pushes and groups that the model was trained on are left out, unless there are no others.
    """
    loaded, out = load_model(model, device), Path(out)
    episodes = load_episodes(data)
    loaded.require_fit(episodes)
    config = {"command": "evaluate", "model": model_fingerprint(model), "data": fingerprint(episodes)}
    seen = loaded.has_seen(episodes)
    tested = episodes if seen.all() else episodes[~seen]

    summary = f"The {loaded.learner.network} network with {loaded.learner.features} features, "
    if seen.all():
        summary += f"on {len(tested):,} episodes whose pushes or groups it was trained on: these are training errors."
    else:
        summary += f"on {len(tested):,} episodes that it never saw."
        summary += f" Left out are {seen.sum():,} whose pushes or groups it was trained on." if seen.any() else ""
    summary += f" It runs {loaded.architecture}."
    if loaded.origin and episodes.origin and not loaded.origin.has_arm_of(episodes.origin):
        summary += f" It learned with the arm {loaded.origin.arm}, and is tested with {episodes.origin.arm}."
    with claim(out, RUN, config):
        describe(out, RUN, config, source=settings_of(data), architecture=loaded.architecture)
        title = f"{Path(model).resolve().name} on {name_of(data)}"
        return write_scores(out, title, summary, [Contestant.of(loaded, tested)])
