"""`categorise`: a machine extracted from pushes, whose last state is a push's category."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..analysis.categories import category_metrics, category_sections, to_dot
from ..analysis.report import write_report
from ..core.arguments import checked
from ..core.errors import require_range, require_seed
from ..datasets.fingerprints import fingerprint
from ..datasets.folder import METRICS, RUN, claim, describe, write_atomically, write_json
from ..datasets.sources import Data, open_source, sample
from ..learners.config import Device
from ..learners.dynamics.storage import load_model, model_fingerprint
from ..learners.machines.extraction import extract_machine
from ..learners.machines.pushes import SIZES, clusters, sequences_of

MOST_STATES, MOST_EPISODES = 100, 100_000
Origin = Literal["hidden", "sensorimotor"]


@checked
def categorise(
    model: str | Path,
    data: Data,
    out: str | Path,
    source: Origin = "hidden",
    states: int = 12,
    episodes: int = 5000,
    seed: int = 0,
    device: Device = "auto",
) -> dict[str, Any]:
    """Extract a machine of at most `states` from at most `episodes` pushes into `out`; returns the metrics."""
    require_range("--states", states, 2, MOST_STATES)
    require_range("--episodes", episodes, 2, MOST_EPISODES)
    require_seed(seed)
    out, loaded, stream = Path(out), load_model(model, device), open_source(data)
    pushes = sample(stream, episodes)
    loaded.require_fit(pushes, with_joints=False)
    config = {"command": "categorise", "model": model_fingerprint(model), "data": fingerprint(pushes)}
    config |= {"source": source, "states": states, "seed": seed}
    with claim(out, RUN, config):
        describe(out, RUN, config)
        read = sequences_of(pushes, loaded if source == "hidden" else None, seed)
        machine, visited = extract_machine(read.points, read.inputs, read.outputs, states, seed)
        exported = machine.to_json() | {
            "frames": read.frames.tolist(),
            "input_symbols": [{"stride": stride} for stride in read.strides.tolist()],
            "output_symbols": [
                {"now": dict(zip(SIZES, now, strict=True)), "largest": dict(zip(SIZES, largest, strict=True))}
                for now, largest in read.sizes.reshape(-1, 2, len(SIZES)).tolist()
            ],
        }
        for state in exported["states"]:
            row, step = _typical(read.points, visited, state["state"])
            state["example"] = {"episode": int(pushes.ids[row]), "frame": int(read.frames[step])}
        write_json(out / "machine.json", exported)
        write_atomically(out / "machine.dot", to_dot(exported))
        last = visited[:, -1]
        by_k_means = clusters(read.points[:, -1], len(set(last)), seed)
        table = pd.DataFrame({"episode": pushes.ids, "category": last, "k_means": by_k_means})
        write_atomically(out / "categories.csv", table.to_csv(index=False))

        origin = "the LSTM's hidden states" if source == "hidden" else "the sensorimotor sequences"
        summary = (
            f"A machine of {len(machine)} states from {origin}, for {len(pushes):,} of {len(stream):,} pushes. "
            f"They end in {len(set(last))} of the states, which are their categories."
        )
        metrics = {"summary": summary, "categories": category_metrics(last, by_k_means, pushes.outcome)}
        write_report(out, f"Categories {out.resolve().name}", summary, category_sections(metrics, exported, pushes))
        write_json(out / METRICS, metrics)
    return metrics


def _typical(points: np.ndarray, visited: np.ndarray, state: int) -> tuple[int, int]:
    """The push and step nearest the state's mean: among those that end there, if any do."""
    own = visited == state
    if own[:, -1].any():
        own[:, :-1] = False
    return tuple(np.argwhere(own)[np.linalg.norm(points[own] - points[own].mean(axis=0), axis=1).argmin()])
