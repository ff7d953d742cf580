"""Rollouts from LSTMs that never feed on their own output."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ....core.episodes import Episodes
from ....core.pose import rotation_of, unrotate
from ....datasets.features import Normaliser
from ..baselines import no_motion, previous, rigid_with_pusher
from ..contact import first_contact
from ..layers import SequenceNetwork, tensors_for
from ..motion import MOTION, Body, push_axes
from .rollout import MemberPrediction

FRAMES_PER_STEP = 5  # of the LSTM
_LEAST_DEPTH = -0.01  # metres; how much further off the finger is does not matter
_DEPTH_SCALE = 0.02  # metres


class DirectPredictor:
    """Predicts each frame's motion away from an anchor: no motion, or moving rigidly with the pusher."""

    def __init__(self, normalisation: dict[str, Any]) -> None:
        self.normaliser = Normaliser.from_json(normalisation["inputs"])
        self.motion_scale = normalisation["motion_scale"]
        self.is_carried = normalisation["carried"]
        members, cells = normalisation["ensemble"]
        inputs = len(self.normaliser.mean)
        outputs = FRAMES_PER_STEP * MOTION
        self.networks = {f"rollout_{i}": SequenceNetwork(inputs, outputs, cells) for i in range(members)}
        self.architecture = f"direct rollouts from {members} LSTMs of {cells} cells"

    def anchor(self, episodes: Episodes) -> np.ndarray:
        baseline = rigid_with_pusher if self.is_carried else no_motion
        return baseline(episodes).pose

    def predict_view(self, view: Episodes) -> list[MemberPrediction]:
        inputs = _inputs(view)
        normalised_steps = self.normaliser.apply(inputs.steps())
        step_of_frame = np.where(inputs.may_move, np.arange(view.frames) // FRAMES_PER_STEP, -1)
        predictions = []
        for member in self.networks.values():
            steps, may_move = tensors_for(member, normalised_steps, inputs.may_move)
            hidden = member.hidden(steps)
            motion = _motion_by_frame(member.head[-1](hidden), may_move)
            predictions.append(
                MemberPrediction(
                    motion=self.motion_scale * motion.double().cpu().numpy(),
                    predicted_error=np.zeros(inputs.may_move.shape),
                    hidden=hidden.cpu().numpy(),
                    step_of_frame=step_of_frame,
                    clearance=inputs.clearance,
                )
            )
        return predictions


def _motion_by_frame(outputs: Tensor, may_move: Tensor) -> Tensor:
    """(B, F, 6) from a network's outputs (B, steps, FRAMES_PER_STEP × 6); zero where `may_move` (B, F) is."""
    frames = may_move.shape[1]
    return outputs.reshape(len(outputs), -1, MOTION)[:, :frames] * may_move[..., None]


class _Inputs(NamedTuple):
    """The first pose and the pusher's path, in the push's axes and SI units."""

    constant: dict[str, np.ndarray]  # each (N, columns)
    varying: dict[str, np.ndarray]  # each (N, F) or (N, F, columns)
    may_move: np.ndarray  # (N, F)
    clearance: np.ndarray  # (N,), between the commanded line and the object; zero if either is unknown

    def steps(self) -> np.ndarray:
        """(N, steps, I): for each step of the LSTM the constant inputs, and then those of each of its frames."""
        by_frame = np.dstack(list(self.varying.values()))
        missing_frames = -by_frame.shape[1] % FRAMES_PER_STEP
        padded = np.pad(by_frame, ((0, 0), (0, missing_frames), (0, 0)), mode="edge")
        step_count = padded.shape[1] // FRAMES_PER_STEP
        by_step = padded.reshape(len(padded), step_count, -1)
        constant = np.column_stack(list(self.constant.values()))
        return np.concatenate([np.repeat(constant[:, None], step_count, axis=1), by_step], axis=-1)


def _inputs(episodes: Episodes) -> _Inputs:
    opening = episodes.opening()
    axes = push_axes(opening)
    first_axes = axes[:, 0]
    first_pose = opening.pose[:, 0]
    first_rotation = rotation_of(first_pose)
    centre = Body.of(opening.shapes).centre_at(opening.pose[:, :1])[:, 0]
    path = opening.pusher_path()
    stride = path - previous(path)
    travel = opening.pusher_travel()

    constant = {
        "start": unrotate(first_axes, path[:, 0] - centre),
        "rotation": (first_axes.mT @ first_rotation).reshape(-1, 9),
    }
    if opening.shapes is None or opening.command is None:
        yaw = np.zeros_like(travel) if opening.tip_yaw is None else opening.tip_yaw
        varying = {
            "shift": unrotate(first_axes[:, None], path - path[:, :1]),
            "stride": unrotate(axes, stride),
            "turned": yaw - yaw[:, :1],
            "turn": yaw - previous(yaw),
            "travel": travel,
            "time": opening.time,
        }
        may_move = np.ones(travel.shape, dtype=bool)
        clearance = np.zeros(len(travel))
    else:
        contact = first_contact(opening)
        lever_in_world = contact.tip - centre
        lever = unrotate(first_axes, lever_in_world)
        normal = unrotate(first_axes, contact.normal)
        constant["touch"] = np.column_stack(
            [
                lever,
                normal,
                np.cross(lever, normal),  # the torque of a unit force
                unrotate(first_rotation, lever_in_world),  # and both in the object's own axes
                unrotate(first_rotation, contact.normal),
                contact.squashed_clearance,
                contact.travel,
            ]
        )
        constant["command"] = opening.command[:, 4:]  # its length and duration
        depth = travel - contact.travel[:, None]  # past the first contact
        varying = {
            "depth": np.dstack([np.maximum(depth, _LEAST_DEPTH), np.tanh(depth / _DEPTH_SCALE)]),
            "speed": np.linalg.norm(stride, axis=-1),
            "time": opening.time,
        }
        may_move = contact.may_move(travel)
        clearance = contact.least_clearance
    may_move[:, 0] = False  # the first frame is given
    return _Inputs(constant, varying, may_move, clearance)
