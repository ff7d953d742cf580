"""`replay`: a GIF of one episode."""

from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from ..analysis.animation import OVERSAMPLING, film, sketch
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.progress import with_progress
from ..datasets.folder import write_new
from ..datasets.push_dataset import PushDataset
from .configs.data import ReplayJob
from .film_sets import scene_to_show
from .runtime.jobs import takes_fields_of

if TYPE_CHECKING:
    from ..sim.pushing.scene import Scene

_SIZE = (560, 420)


@takes_fields_of(ReplayJob)
def replay(job: ReplayJob) -> None:
    """Film an episode into the GIF `out`, with the rollout of the model in the folder `model` as a ghost."""
    out = Path(job.out)
    dataset = PushDataset(job.data)
    if out.suffix.lower() != ".gif" or out.is_dir():
        raise AffordlabError(f"--out is {out}, but must be a file that ends in .gif.")
    truth = dataset.episode(job.episode)
    ghost = None
    if job.model is not None:
        from ..learners.dynamics.storage import load_model  # only a ghost needs torch

        ghost = load_model(job.model).roll_out(truth)
    if scene := scene_to_show(dataset, truth):
        write_new(out, _with_arm(scene, truth, ghost))
    else:
        write_new(out, sketch(truth, ghost, _SIZE))


def _with_arm(scene: "Scene", truth: Episodes, ghost: Episodes | None) -> bytes:
    from ..sim.pushing.filming import frame_episode, photograph  # imported logs replay without pybullet

    camera = frame_episode(scene, truth, _SIZE).enlarged(OVERSAMPLING)
    frames = with_progress(photograph(scene, truth, camera), truth.frames, "Filming")
    return film(map(Image.fromarray, frames), camera, truth, ghost)
