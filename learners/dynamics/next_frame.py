"""The default predictor of the next frame: an LSTM that corrects constant velocity."""

import numpy as np
import torch
from torch import Tensor, nn

from ...core.episodes import Episodes
from ...core.objects.finger import finger_clearance
from ...core.pose import rotation_of, unrotate
from ...datasets.features import FeatureSet, Normaliser, joint_features
from ..devices import in_bfloat16
from .baselines import constant_velocity, previous
from .dynamics import NextFrames
from .layers import SequenceNetwork, column_names, mean_distance, tensors_for
from .motion import MOTION, Body, push_axes
from .normalisation import Ensemble, NextFrameNormalisation
from .optimiser import Circumstances
from .schedule import Schedule
from .training import Trainee, TrainingData, one_for_each_episode

_JOINT_WEIGHT = 0.1  # in the loss, beside 1 for the object
_LOSS_SOFTNESS = 0.01
_LEAST_CHANGE_SCALE = 1e-6
_GAP_SCALE = 0.005  # metres
_LOWEST_CORNERS = 3  # whose heights it reads


class NextFramePredictor:
    """Predicts a frame's change as last change × (1 + gain) + correction, where the network outputs those two."""

    def __init__(self, normalisation: NextFrameNormalisation, features: FeatureSet) -> None:
        self.features: FeatureSet = features
        self.normaliser = Normaliser.from_json(normalisation["inputs"])
        self.change_scale = np.array(normalisation["change_scale"])
        self.network = SequenceNetwork(
            len(self.normaliser.mean), 2 * len(self.change_scale), normalisation["hidden"], normalisation["layers"]
        )

    @staticmethod
    def measure(episodes: Episodes, features: FeatureSet, size: Ensemble) -> NextFrameNormalisation:
        """The normalisation for these training episodes. A change's scale is the deviation of constant velocity."""
        change = _change(episodes, features)
        scale = (change - previous(change)).std(axis=(0, 1))
        # One scale for all six, so that the loss stays a distance.
        scale[:MOTION] = np.linalg.norm(scale[:MOTION]) / np.sqrt(MOTION)
        inputs = np.concatenate([_input_array(chunk, features).astype(np.float32) for chunk in episodes.chunks()])
        return NextFrameNormalisation(
            inputs=Normaliser.fit(inputs).to_json(),
            input_names=column_names(_inputs(episodes[:1], features), leading_axes=2),
            change_scale=np.maximum(scale, _LEAST_CHANGE_SCALE).tolist(),
            hidden=size["hidden"],
            layers=size["layers"],
        )

    def trainee(self, schedule: Schedule, data: TrainingData) -> Trainee:
        examples = one_for_each_episode(self._examples, data)
        return Trainee(self.network, _loss, schedule, [data.seed], examples, data.held_out)

    @torch.no_grad()
    def predict_next(self, episodes: Episodes) -> NextFrames:
        network = self.network
        inputs, last_change, _ = tensors_for(network, *self._examples(episodes))
        change = self.change_scale * _next_change(network, inputs, last_change).double().cpu().numpy()
        change[:, 0] = 0
        pose = Body.of(episodes.shapes).moved(previous(episodes.pose), change[..., :MOTION], push_axes(episodes))
        joints = previous(joint_features(episodes, self.features)) + change[..., MOTION:]
        return NextFrames(pose, joints)

    def _examples(self, episodes: Episodes) -> list[np.ndarray]:
        """A batch for `_loss`, normalised."""
        change = _change(episodes, self.features) / self.change_scale
        # A fall is a hundred deviations fast, which would saturate the LSTM.
        inputs = np.arcsinh(self.normaliser.apply(_input_array(episodes, self.features)))
        return [inputs, previous(change), change]


def _change(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    """(N, F, 6 + J), how each frame differs from the one before: its motion, then its joint features."""
    motion = Body.of(episodes.shapes).motion(previous(episodes.pose), episodes.pose, push_axes(episodes))
    joints = joint_features(episodes, features)
    return np.concatenate([motion, joints - previous(joints)], axis=-1)


def _inputs(episodes: Episodes, features: FeatureSet) -> dict[str, np.ndarray]:
    """Arrays (N, F, ...) whose frame t holds what is known before it: earlier frames, and where the pusher is going.

    The keys are stored with a model. In them, a "gain" is a second difference.
    """
    axes = push_axes(episodes)
    last_pose = previous(episodes.pose)
    last_centre = Body.of(episodes.shapes).centre_at(last_pose)
    last_joints = previous(joint_features(episodes, features))
    last_change = previous(_change(episodes, features))
    acceleration = last_change - previous(last_change)
    path = episodes.pusher_path()
    stride = unrotate(axes, path - previous(path))

    # With the count in their names, the joints of one arm are not taken for another's.
    joints_name = f"{last_joints.shape[-1]} joint features"
    inputs = {
        "change": last_change[..., :MOTION],
        f"change of {joints_name}": last_change[..., MOTION:],
        "gain": acceleration[..., :MOTION],
        f"gain of {joints_name}": acceleration[..., MOTION:],
        joints_name: last_joints,
        "rotation": (axes.mT @ rotation_of(last_pose)).reshape(*episodes.time.shape, 9),
        "height": last_centre[..., 2],
        "pusher": unrotate(axes, path - last_centre),
        "stride": stride,
        "gain of stride": stride - previous(stride),
    }
    if episodes.tip_yaw is not None:
        inputs["pusher's turn"] = episodes.tip_yaw - previous(episodes.tip_yaw)
    if episodes.shapes is not None:
        inputs["last contact"] = _contact_features(episodes, last_pose, previous(path), axes)
        # Where the object would meet the finger or the table if it kept its speed.
        inputs["next contact"] = _contact_features(episodes, constant_velocity(episodes).pose, path, axes)
    return inputs


def _contact_features(episodes: Episodes, pose: np.ndarray, tip: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(N, F, 7): the gap to the finger, its direction in the push's `axes`, and the heights of the lowest corners."""
    shapes = episodes.shapes
    assert shapes is not None
    gap, normal = finger_clearance(shapes, pose, tip, episodes.ball_radius)
    corners, is_real = shapes.corners_at(pose)
    heights = np.sort(np.where(is_real, corners[..., 2], np.inf), axis=-1)[..., :_LOWEST_CORNERS]
    return np.dstack([np.tanh(gap / _GAP_SCALE), unrotate(axes, normal), np.tanh(heights / _GAP_SCALE)])


def _input_array(episodes: Episodes, features: FeatureSet) -> np.ndarray:
    return np.dstack(list(_inputs(episodes, features).values()))


def _next_change(network: nn.Module, inputs: Tensor, last_change: Tensor) -> Tensor:
    gain, correction = network(inputs).chunk(2, dim=-1)
    return last_change * (1 + gain) + correction


def _loss(network: nn.Module, batch: list[Tensor], circumstances: Circumstances) -> Tensor:
    inputs, last_change, change = batch
    with in_bfloat16(inputs.device, circumstances.bfloat16):
        error = (_next_change(network, inputs, last_change) - change)[:, 1:]
    object_loss = mean_distance(error[..., :MOTION], _LOSS_SOFTNESS)
    joint_loss = mean_distance(error[..., MOTION:], _LOSS_SOFTNESS)
    return object_loss + _JOINT_WEIGHT * joint_loss
