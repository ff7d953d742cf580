"""`map`: where a push makes an object slide, tilt or flip, as a model believes and as the simulator finds."""

from dataclasses import replace

from ..analysis.maps import command_grid, map_metrics, map_sections, with_outcomes
from ..core.seeds import make_rng
from ..datasets.columns import COMMAND_COLUMNS
from ..datasets.folder import RUN, Metrics, write_atomically
from ..learners.dynamics.contact import touched_spots
from ..learners.dynamics.storage import model_fingerprint
from ..sim.playground import Playground
from ..sim.pushing.building import build_scene
from .collection import describe_pushes
from .configs.pushing import MapJob
from .runtime.jobs import takes_fields_of
from .runtime.run_folder import RunFolder
from .runtime.workers import count_workers, run_jobs
from .scenes import load_for_commands, note_on_arm, scene_of


@takes_fields_of(MapJob)
def map_outcomes(job: MapJob) -> Metrics:
    """Map a grid of pushes into the run folder `out`, or resume. Where objects or physics vary, the seed draws one."""
    model = load_for_commands(job.model, job.device)
    scene = build_scene(replace(scene_of(job.model, job.scene), start="fixed", actions="continuous"))
    is_drawn = not scene.is_fixed
    scene = scene.pinned(make_rng(job.seed, "map"))
    grid = command_grid(scene.fixed.ring, scene.strokes)
    commands = grid[COMMAND_COLUMNS].to_numpy()
    predicted = model.predict_from(scene.fixed, commands)  # first, since it may refuse the object
    with RunFolder.of(job, RUN, model=model_fingerprint(job.model), scene=scene.identity) as run:
        run.describe()
        dataset = describe_pushes(run.path / "pushes", run.identity, scene, len(grid))
        playground = Playground(scene, noisy=False, exact=True)
        missing = [(commands[ids], job.seed, ids.start) for ids in dataset.missing()]
        for shard in run_jobs(playground.push, missing, count_workers(job.workers), "Pushing"):
            dataset.write(shard)

        grid = with_outcomes(grid, dataset.load(), predicted)
        write_atomically(run.path / "map.csv", grid.round(5).to_csv(index_label="episode"))

        summary = f"{len(grid):,} of the longest pushes at one object, as the model believes and the simulator finds."
        if is_drawn:
            summary += f" The seed drew it: a {scene.fixed.shape.kind} of {scene.fixed.object.mass:.3g} kg."
        summary += note_on_arm(model, scene)
        if unfamiliar := (~grid["familiar"]).sum():
            summary += f" {unfamiliar:,} of them lie far outside the model's training, so its map is a guess."
        metrics = {"summary": summary, "map": map_metrics(grid)}
        spots = touched_spots(predicted)
        return run.finish(f"Map {run.name}", metrics, map_sections(metrics, grid, scene.fixed, spots))
