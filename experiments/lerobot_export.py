"""`export --format lerobot`, with videos that workers film by replay."""

from collections.abc import Iterable
from functools import reduce
from pathlib import Path

import numpy as np

from ..core.camera import Camera
from ..core.pushing.config import CameraName
from ..datasets.lerobot_export import Footage, LeRobotWriter
from ..datasets.lerobot_features import frame_rate_of
from ..datasets.new_folders import writing_new_folder
from ..datasets.push_dataset import PushDataset
from ..datasets.summaries import Summary
from ..datasets.videos import require_encodable, writing_video
from .film_sets import FilmSet
from .runtime.workers import count_workers, run_jobs

_SUMMARISED_EVERY = 4  # pixels, across and down


def export_lerobot(
    dataset: PushDataset, out: Path, names: Iterable[CameraName], size: tuple[int, int], workers: int | None
) -> None:
    """Write the folder `out`, with a video of `size` pixels from each camera named."""
    names = list(dict.fromkeys(names))
    if names:
        require_encodable(size)
    rate = frame_rate_of(dataset)
    with writing_new_folder(out) as folder:
        writer = LeRobotWriter(dataset, folder, rate)
        writer.write(_footage(dataset, writer, names, size, rate, count_workers(workers)) if names else {})


def _footage(
    dataset: PushDataset, writer: LeRobotWriter, names: list[CameraName], size: tuple[int, int], rate: int, workers: int
) -> dict[str, Footage]:
    film_set = FilmSet.of(dataset)
    footage: dict[str, Footage] = {name: Footage(film_set.region.camera(name, size), {}) for name in names}
    jobs = [
        (dataset, film_set, name, footage[name].camera, rate, file, episodes)
        for name in names
        for file, episodes in writer.video_files(name).items()
    ]
    for name, summaries in run_jobs(_film, jobs, workers, "Filming"):
        footage[name].summaries.update(summaries)
    return footage


def _film(
    dataset: PushDataset, film_set: FilmSet, name: CameraName, camera: Camera, rate: int, file: Path, episodes: range
) -> tuple[CameraName, dict[int, Summary]]:
    """Write one video. Returns the camera's name, and a summary of each episode's colours."""
    from ..sim.pushing.filming import pictures_of  # an export without videos needs no pybullet

    summaries = {}
    with film_set.stage(camera) as stage, writing_video(file, rate, camera.size) as append:
        for number in episodes:
            episode = dataset.episode(number)
            of_frames = []
            shown = None
            for picture in pictures_of(stage, episode, range(episode.frames)):
                append(picture.colour)
                of_frames.append(of_frames[-1] if picture is shown else _summary_of(picture.colour))
                shown = picture
            summaries[number] = reduce(Summary.joined, of_frames)
    return name, summaries


def _summary_of(colour: np.ndarray) -> Summary:
    """Of one image (height, width, 3), as LeRobot has it: (3, 1, 1), from 0 to 1."""
    pixels = colour[::_SUMMARISED_EVERY, ::_SUMMARISED_EVERY].reshape(-1, 3, 1, 1)
    # With each channel's pixels adjacent in memory, this takes a fraction of the time.
    return Summary.of(np.asfortranarray(pixels) / 255)._replace(count=1)
