"""`demo`: collect, cross-validate and film a prediction; then imagine a tool and use it."""

from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.metrics import error_mm
from ..core.arguments import checked
from ..learners.config import Device
from ..learners.devices import choose_device
from ..learners.dynamics.storage import load_model
from .collection import collect
from .cross_validation import crossval, fold_folder
from .replaying import replay
from .tools.demonstration import demonstrate_tools

EPISODES = 500
FOLDS = 4


@checked
def demo(
    out: str | Path = "runs/demo", seed: int = 0, workers: int | None = None, device: Device = "auto"
) -> dict[str, Any]:
    """Write `pushes/`, `crossval/`, `push.gif` and `tools/` into `out`, and return the cross-validation's metrics."""
    choose_device(device)
    out = Path(out)
    dataset = collect(out / "pushes", EPISODES, seed=seed, workers=workers)
    metrics = crossval(dataset, out / "crossval", FOLDS, seed=seed, workers=workers, device=device)
    if not (out / "push.gif").exists():
        folder = fold_folder(out / "crossval", 0)
        model, episodes = load_model(folder), dataset.load()
        flips = episodes[(episodes.outcome == "flip") & ~model.has_seen(episodes)]
        typical = np.argsort(error_mm(flips, model.roll_out(flips))[:, -1])[len(flips) // 2]
        replay(dataset, int(flips.ids[typical]), out / "push.gif", folder)
    demonstrate_tools(out, seed, device)
    return metrics
