"""`replay`: a GIF of one episode."""

from pathlib import Path

from PIL import Image

from ..analysis.animation import OVERSAMPLING, film, sketch
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.progress import with_progress
from ..core.pushing.config import BUNDLED_ARMS, SceneConfig
from ..datasets.folder import write_new
from ..datasets.push_dataset import PushDataset
from .configs.data import ReplayJob
from .runtime.jobs import takes_fields_of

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
    if _can_show_arm(dataset, truth):
        write_new(out, _with_arm(_arm_of(dataset), truth, ghost))
    else:
        write_new(out, sketch(truth, ghost, _SIZE))


def _can_show_arm(dataset: PushDataset, truth: Episodes) -> bool:
    """A dataset may have travelled without its arm's URDF, and an export without some of its columns."""
    config = dataset.manifest["config"]
    arm = config.get("arm", "")
    is_whole = truth.joint_pos is not None and truth.shapes is not None and "joints" in dataset.manifest
    return is_whole and "robot" not in config and (arm in BUNDLED_ARMS or Path(arm).is_file())


def _arm_of(dataset: PushDataset) -> SceneConfig:
    """The episode itself says what was pushed, so no object's file is needed."""
    config = dataset.manifest["config"]
    return SceneConfig(arm=config["arm"], tip=config.get("tip"))


def _with_arm(config: SceneConfig, truth: Episodes, ghost: Episodes | None) -> bytes:
    # Imported logs replay without pybullet.
    from ..sim.pushing.building import build_scene
    from ..sim.pushing.filming import frame_episode, photograph

    scene = build_scene(config)
    camera = frame_episode(scene, truth, _SIZE).enlarged(OVERSAMPLING)
    frames = with_progress(photograph(scene, truth, camera), truth.frames, "Filming")
    return film(map(Image.fromarray, frames), camera, truth, ghost)
