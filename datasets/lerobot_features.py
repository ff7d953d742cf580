"""Episodes in LeRobot's terms: features at each frame, a task for each episode, and one frame rate."""

from typing import Any, NamedTuple

import numpy as np

from ..core.episodes import COLUMNS, OBJECT_COLUMNS, TIP_COLUMNS, Episodes
from ..core.errors import AffordlabError
from .formats.lerobot import OWN_FEATURE
from .push_dataset import PushDataset

_TIME_TOLERANCE = 1e-4  # seconds, by which LeRobot lets a frame miss its time
_TASK_OF_OUTCOME = {
    "miss": "Move the finger past the object.",
    "slide": "Push the object so that it slides.",
    "tilt": "Push the object so that it tilts.",
    "flip": "Push the object so that it flips.",
}
_PLAIN_TASK = "Push the object."


class Feature(NamedTuple):
    values: np.ndarray  # (N, F, width)
    names: list[str] | None = None  # for a vector, of its entries

    def description(self) -> dict[str, Any]:
        """Its entry in meta/info.json."""
        return {"dtype": self.values.dtype.name, "shape": [self.values.shape[-1]], "names": self.names}


def frame_rate_of(dataset: PushDataset) -> int:
    """The whole number of frames a second that all its episodes keep to. Any other dataset is refused."""
    held = 0
    rates = set()
    for shard in dataset.shards():
        held += len(shard)
        own = np.maximum(np.round(1 / shard.frame_interval), 1)
        rates.update(own.tolist())
        is_off = np.abs(shard.time - np.arange(shard.frames) / own[:, None]).max(axis=1) > _TIME_TOLERANCE
        if is_off.any() or len(rates) > 1:
            row = is_off.argmax()
            found = f"episodes at {min(rates):g} and at {max(rates):g}"
            if is_off.any():
                found = f"its episode {shard.ids[row]} at {1 / shard.frame_interval[row]:.6g}"
            raise AffordlabError(
                f"LeRobot needs one whole number of frames a second, but {dataset.path} has {found}. Collect with one "
                "whole --frame-rate, or export as CSV or NPZ."
            )
    dataset.require_whole(held)
    return int(rates.pop())


def tasks_of(episodes: Episodes) -> list[str]:
    """What each episode achieved, as the instruction that it carries out."""
    if episodes.outcome is None:
        return [_PLAIN_TASK] * len(episodes)
    return [_TASK_OF_OUTCOME[outcome] for outcome in episodes.outcome.tolist()]


def features_of(episodes: Episodes, rate: int, task_indices: list[int]) -> dict[str, Feature]:
    """By name. What was not recorded has none."""
    features = {}
    if episodes.command is not None or episodes.tip is not None:
        path = episodes.pusher_path()
        goals = np.concatenate([path[:, 1:], path[:, -1:]], axis=1)  # where the tip is to be at the next frame
        features["action"] = Feature(goals.astype(np.float32), TIP_COLUMNS)
    if state := _columns(episodes, ("tip", "tip_yaw", "joint_pos"), np.float32):
        features["observation.state"] = state
    features["observation.environment_state"] = Feature(episodes.pose.astype(np.float32), OBJECT_COLUMNS)
    features[OWN_FEATURE] = _columns(episodes, tuple(each.field for each in COLUMNS if each.per_frame), np.float64)
    episode, frame = np.meshgrid(episodes.ids, np.arange(episodes.frames), indexing="ij")
    counters = {
        "frame_index": frame,
        "episode_index": episode,
        "index": episode * episodes.frames + frame,
        "task_index": np.broadcast_to(np.array(task_indices)[:, None], frame.shape),
    }
    features["timestamp"] = Feature((frame / rate).astype(np.float32)[..., None])
    return features | {name: Feature(values.astype(np.int64)[..., None]) for name, values in counters.items()}


def _columns(episodes: Episodes, fields: tuple[str, ...], dtype: type) -> Feature | None:
    """Those of the fields that were recorded, side by side."""
    parts = []
    names = []
    for column in COLUMNS:
        values = getattr(episodes, column.field)
        if column.field in fields and values is not None:
            parts.append(np.atleast_3d(values))
            names += column.names_for(parts[-1].shape[-1])
    return Feature(np.concatenate(parts, axis=-1, dtype=dtype), names) if parts else None
