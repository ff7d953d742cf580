"""`map`: where a push makes a polyflap slide, tilt or flip, as a model believes and as the simulator finds."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.maps import map_metrics, map_sections
from ..analysis.report import write_report
from ..core.arguments import checked
from ..core.errors import require_seed
from ..core.outcome import OUTCOMES
from ..core.pose import wrapped
from ..core.streams import stream
from ..datasets.columns import COMMAND_COLUMNS, PROBABILITY_COLUMNS
from ..datasets.folder import METRICS, RUN, claim, describe, write_atomically, write_json
from ..datasets.push_dataset import PushDataset
from ..learners.config import Device
from ..learners.dynamics.contact import touched_spots
from ..learners.dynamics.storage import model_fingerprint
from ..sim.pushing.actions import Ring, Strokes
from ..sim.pushing.config import SceneConfig
from ..sim.pushing.playground import Playground
from ..sim.pushing.polyflaps import draw_polyflap
from ..sim.pushing.scene import build_scene
from .collection import describe_pushes
from .scenes import load_for_commands, note_on_arm, scene_of
from .workers import count_workers, run_jobs

AIMS, BEARINGS, HEIGHTS = (-20, 0, 20), 36, 10


@checked
def map_outcomes(
    model: str | Path,
    out: str | Path,
    scene: SceneConfig | None = None,
    seed: int = 0,
    workers: int | None = None,
    device: Device = "auto",
) -> dict[str, Any]:
    """Map a grid of pushes into the run folder `out`, or resume. For a random polyflap, the seed draws one."""
    require_seed(seed)
    out, workers, loaded = Path(out), count_workers(workers), load_for_commands(model, device)
    scene = replace(scene or scene_of(model), start="fixed", actions="continuous")
    if scene.polyflap == "random":
        scene = replace(scene, polyflap=draw_polyflap(stream(seed, "map")).to_json())
    built = build_scene(scene)
    polyflap, pose = built.fixed
    grid = _grid(built.fixed.ring, built.strokes)
    commands = grid[COMMAND_COLUMNS].to_numpy()
    config = {"command": "map", "model": model_fingerprint(model), **built.identity, "seed": seed}
    with claim(out, RUN, config):
        describe(out, RUN, config)
        describe_pushes(out / "pushes", config, built, len(grid))
        dataset = PushDataset(out / "pushes")
        jobs = [(commands[ids], seed, ids.start) for ids in dataset.missing()]
        for shard in run_jobs(Playground(built, noisy=False, exact=True).push, jobs, workers, "Pushing"):
            dataset.write(shard)

        predicted = loaded.predict_pushes(commands, pose, polyflap)
        probability = np.asarray(predicted.probability)
        likeliest = np.where(
            np.asarray(predicted.familiar),
            np.array(OUTCOMES)[probability.argmax(axis=1)],
            np.asarray(predicted.outcome),
        )
        grid = grid.assign(simulator=dataset.load().outcome, model=likeliest, familiar=predicted.familiar)
        grid[PROBABILITY_COLUMNS] = probability
        write_atomically(out / "map.csv", grid.round(5).to_csv(index_label="episode"))

        summary = f"{len(grid):,} of the longest pushes at one polyflap, as the model believes and the simulator finds."
        summary += note_on_arm(loaded, built)
        if strange := (~grid["familiar"]).sum():
            summary += f" {strange:,} of them lie far outside the model's training, so its map is a guess."
        metrics = {"summary": summary, "map": map_metrics(grid)}
        spots = touched_spots(polyflap, predicted.pose[:, 0], commands)
        write_report(out, f"Map {out.resolve().name}", summary, map_sections(metrics, grid, built.fixed, spots))
        write_json(out / METRICS, metrics)
    return metrics


def _grid(ring: Ring, strokes: Strokes) -> pd.DataFrame:
    """The bearing of the start from the ring's centre, the height, and the aim to the left of the centre."""
    rows = []
    for aim, height, bearing in product(AIMS, np.linspace(*ring.heights, HEIGHTS), range(0, 360, 360 // BEARINGS)):
        inward = np.radians(bearing + 180)
        heading = wrapped(inward + np.radians(aim))
        rows.append([aim, bearing, *ring.start(inward), height, heading, strokes.lengths[1], strokes.usual_duration])
    return pd.DataFrame(rows, columns=["aim_deg", "bearing_deg", *COMMAND_COLUMNS])
