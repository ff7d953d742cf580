"""The default predictor of the next frame: an LSTM that corrects constant velocity."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...core.finger import finger_clearance
from ...core.pose import rotation_of, unrotate
from ...datasets.features import FeatureSet, Normaliser, joint_features
from .baselines import constant_velocity, previous
from .layers import SequenceNetwork, mean_distance, names_of, tensors_for
from .motion import MOTION, Body, push_axes
from .training import LossRecord, Schedule, TrainingData, learn

SCHEDULE = Schedule(epochs=50, batch=16, learning_rate=8e-3, weight_decay=0.05)
_JOINT_WEIGHT = 0.1


class NextFramePredictor:
    """Predicts a frame's change as a share of the last change, plus a correction."""

    def __init__(self, normalisation: dict[str, Any], features: FeatureSet) -> None:
        self.features: FeatureSet = features
        self.normaliser = Normaliser.from_json(normalisation["inputs"])
        self.scale = np.array(normalisation["change_scale"])
        self.networks = {"next": SequenceNetwork(len(self.normaliser.mean), 2 * len(self.scale))}

    @staticmethod
    def measure(episodes: Episodes, features: FeatureSet) -> dict[str, Any]:
        change = _change(episodes, features)
        scale = (change - previous(change)).std(axis=(0, 1))
        scale[:MOTION] = np.linalg.norm(scale[:MOTION]) / np.sqrt(MOTION)
        inputs = Normaliser.fit(np.concatenate([_stacked(c, features).astype(np.float32) for c in episodes.chunks()]))
        names = names_of(_inputs(episodes[:1], features), 2)
        return {"inputs": inputs.to_json(), "input_names": names, "change_scale": np.maximum(scale, 1e-6).tolist()}

    def fit(self, name: str, lesson: TrainingData) -> list[LossRecord]:
        return learn(self.networks[name], _loss, self._examples, lesson, SCHEDULE)

    @torch.no_grad()
    def predict_next(self, episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
        """Poses and joint features. Each frame is predicted from those before it; frame 0 is given."""
        inputs, last_change, _ = tensors_for(self.networks["next"], *self._examples(episodes))
        change = self.scale * _next_change(self.networks["next"], inputs, last_change).double().cpu().numpy()
        change[:, 0] = 0
        pose = Body.of(episodes.shapes).moved(previous(episodes.pose), change[..., :MOTION], push_axes(episodes))
        return pose, previous(joint_features(episodes, self.features)) + change[..., MOTION:]

    def _examples(self, episodes: Episodes) -> list[np.ndarray]:
        change = _change(episodes, self.features) / self.scale
        # A fall is a hundred deviations fast, which would saturate the LSTM.
        inputs = np.arcsinh(self.normaliser.apply(_stacked(episodes, self.features)))
        return [inputs, previous(change), change]


def _change(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    """How each frame differs from the one before: its motion, then its joint features."""
    motion = Body.of(episodes.shapes).motion(previous(episodes.pose), episodes.pose, push_axes(episodes))
    joints = joint_features(episodes, features)
    return np.concatenate([motion, joints - previous(joints)], axis=-1)


def _inputs(episodes: Episodes, features: FeatureSet) -> dict[str, np.ndarray]:
    """Row t holds what is known before frame t: earlier frames, and where the pusher is going."""
    last, axes, path = previous(episodes.pose), push_axes(episodes), episodes.pusher_path()
    last_change, joints = previous(_change(episodes, features)), previous(joint_features(episodes, features))
    centre, stride = Body.of(episodes.shapes).centre_at(last), unrotate(axes, path - previous(path))
    gain, arm = last_change - previous(last_change), f"{joints.shape[-1]} joint features"
    known = {
        "change": last_change[..., :MOTION],
        f"change of {arm}": last_change[..., MOTION:],
        "gain": gain[..., :MOTION],
        f"gain of {arm}": gain[..., MOTION:],
        arm: joints,
        "rotation": (axes.mT @ rotation_of(last)).reshape(*episodes.time.shape, 9),
        "height": centre[..., 2],
        "pusher": unrotate(axes, path - centre),
        "stride": stride,
        "gain of stride": stride - previous(stride),
    }
    if episodes.tip_yaw is not None:
        known["pusher's turn"] = episodes.tip_yaw - previous(episodes.tip_yaw)
    if episodes.shapes is not None:
        # Where the polyflap would meet the finger or the table if it kept its speed.
        for when, pose, tip in (("last", last, previous(path)), ("next", constant_velocity(episodes).pose, path)):
            gap, normal = finger_clearance(episodes.shapes, pose, tip)
            corners, real = episodes.shapes.corners_at(pose)
            heights = np.sort(np.where(real, corners[..., 2], np.inf), axis=-1)[..., :3]
            known[f"{when} contact"] = np.dstack(
                [np.tanh(gap / 0.005), unrotate(axes, normal), np.tanh(heights / 0.005)]
            )
    return known


def _stacked(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    return np.dstack(list(_inputs(episodes, features).values()))


def _next_change(network: nn.Module, inputs: Tensor, last_change: Tensor) -> Tensor:
    gain, correction = network(inputs).chunk(2, dim=-1)
    return last_change * (1 + gain) + correction


def _loss(network: nn.Module, inputs: Tensor, last_change: Tensor, change: Tensor) -> Tensor:
    error = (_next_change(network, inputs, last_change) - change)[:, 1:]
    return mean_distance(error[..., :MOTION], 0.01) + _JOINT_WEIGHT * mean_distance(error[..., MOTION:], 0.01)
