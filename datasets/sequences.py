"""Normalised sequences for torch."""

import torch
from torch.utils.data import Dataset

from ..core.arguments import converted
from ..core.episodes import Episodes
from ..core.errors import AffordlabError
from ..core.validation import checked_episodes
from .features import FeatureSet, Normaliser, control_features, frame_features


class PushSequences(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """Item i is episode i's `frames` (F, features) and `controls` (F, C), as normalised float32.

    For test episodes, pass the training set as `like`, so that only it decides the normalisation.
    """

    def __init__(self, episodes: Episodes, features: FeatureSet = "all", like: "PushSequences | None" = None) -> None:
        episodes = checked_episodes(episodes)
        features = converted("features", features, FeatureSet)
        like = converted("like", like, PushSequences | None)
        frames = frame_features(episodes, features)
        controls = control_features(episodes)
        if like is not None and (frames.shape[2], controls.shape[2]) != (like.frames.shape[2], like.controls.shape[2]):
            raise AffordlabError("`like` has other features. Give both the same `features`, and data of one kind.")
        self.frame_normaliser = Normaliser.fit(frames) if like is None else like.frame_normaliser
        self.control_normaliser = Normaliser.fit(controls) if like is None else like.control_normaliser
        self.frames = torch.from_numpy(self.frame_normaliser.apply(frames)).float()
        self.controls = torch.from_numpy(self.control_normaliser.apply(controls)).float()

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        return self.frames[index], self.controls[index]
