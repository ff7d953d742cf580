"""Colour, depth and masks for a dataset's frames, by setting the bodies to what was logged."""

import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from ..core.arguments import checked
from ..core.errors import AffordlabError
from ..core.pictures import Picture
from ..core.pushing.config import CameraName
from ..datasets.push_dataset import PushDataset
from ..sim.pushing.filming import pictures_of
from .film_sets import FilmSet


class DatasetCamera:
    """A fixed camera on the scene of a push dataset.

    Attributes:
        intrinsics: (3, 3), from the camera's frame to pixels, as in OpenCV. The top left pixel's centre is (0, 0).
        extrinsics: (4, 4), from the world to the camera's frame, in metres. Its x points right, y down and z ahead.
        shows_arm: Whether the dataset's arm is known and at hand. Otherwise the finger is shown alone.
    """

    @checked
    def __init__(
        self, data: str | Path | PushDataset, camera: CameraName = "top", size: tuple[int, int] = (320, 240)
    ) -> None:
        """`size` is the pictures' width and height in pixels."""
        self._dataset = PushDataset(data)
        film_set = FilmSet.of(self._dataset)
        view = film_set.region.camera(camera, size)
        self.intrinsics: np.ndarray = view.intrinsics
        self.extrinsics: np.ndarray = view.extrinsics
        self.shows_arm = film_set.arm is not None
        self._stage = film_set.stage(view)
        self._closing = weakref.finalize(self, self._stage.close)
        self._episode = self._dataset.episode(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing()

    @checked
    def picture(self, episode: int, frame: int) -> Picture:
        """One frame of an episode. Both count from 0, and frame −1 is the last."""
        if not self._closing.alive:
            raise AffordlabError("This DatasetCamera is closed. Take its pictures inside its `with` block.")
        frames = self._episode.frames
        if not -frames <= frame < frames:
            raise AffordlabError(f"An episode has no frame {frame}; its frames run from 0 to {frames - 1}.")
        if self._episode.ids[0] != episode:
            self._episode = self._dataset.episode(episode)
        return next(pictures_of(self._stage, self._episode, [frame])).copy()

    def pictures(self, episode: int) -> Iterator[Picture]:
        """Every frame of an episode, in turn."""
        return (self.picture(episode, frame) for frame in range(self._episode.frames))
