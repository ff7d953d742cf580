"""What one drive and seed keep on disk as they go, so that a killed trial resumes."""

import shutil
from pathlib import Path

import numpy as np
import torch
from torch import nn

from ...core.episodes import Episodes
from ...datasets.folder import PUSH_DATASET, Identity
from ...datasets.push_dataset import SHARD_EPISODES, PushDataset
from ...learners.weights import read_tensors, write_tensors
from ...sim.pushing.scene import Scene
from ..collection import describe_pushes


class Journal:
    """The pushes as a dataset, and the learner after every batch.

    A drive may keep any state. So on resuming it is asked everything again, with the learner as it then was,
    while the pushes and the training come from here.
    """

    def __init__(self, folder: Path, config: Identity, scene: Scene, version: str | None) -> None:
        self._pushes = folder / "pushes"
        self._checkpoints = folder / "checkpoints"
        self._config = config
        self._scene = scene
        self._version = version
        self.episodes: Episodes | None = None
        self.rewards: list[float] = []
        self.setups: list[int] = []  # of each push, in a varied scene
        self.drive_has_changed = False
        if (self._pushes / PUSH_DATASET.file).exists():
            dataset = PushDataset(self._pushes)
            self.drive_has_changed = dataset.manifest["drive_version"] != version
            if shards := list(dataset.shards()):
                stored = Episodes.concatenate(shards)
                unbroken = min(int((stored.ids == np.arange(len(stored))).sum()), len(dataset))
                self.episodes = stored[:unbroken]
                self.rewards = dataset.manifest["rewards"][:unbroken]
                self.setups = dataset.manifest.get("setups", [])[:unbroken]
        else:
            self._describe()

    def __len__(self) -> int:
        return len(self.rewards)

    def add(self, episodes: Episodes, rewards: list[float], setups: list[int]) -> None:
        first = len(self) // SHARD_EPISODES * SHARD_EPISODES
        self.episodes = episodes if self.episodes is None else Episodes.concatenate([self.episodes, episodes])
        self.rewards += rewards
        self.setups += setups
        for shard in self.episodes[first:].chunks(SHARD_EPISODES):
            PushDataset(self._pushes).write(shard)
        self._describe()

    def save_learner(self, pushes: int, networks: nn.Module, error: float) -> None:
        tensors = networks.state_dict() | {"error": torch.tensor(error, dtype=torch.float64)}
        write_tensors(self._checkpoints / f"{pushes}.safetensors", tensors)

    def has_learner(self, pushes: int) -> bool:
        return (self._checkpoints / f"{pushes}.safetensors").exists()

    def restore_learner(self, pushes: int, networks: nn.Module) -> float:
        """Load the weights after so many pushes, and return their test error."""
        tensors = read_tensors(self._checkpoints / f"{pushes}.safetensors").tensors
        test_error = tensors.pop("error").item()
        networks.load_state_dict(tensors)
        return test_error

    def drop_checkpoints(self) -> None:
        shutil.rmtree(self._checkpoints)

    def _describe(self) -> None:
        facts = {"drive_version": self._version, "rewards": self.rewards, "setups": self.setups}
        describe_pushes(self._pushes, self._config, self._scene, len(self), **facts)
