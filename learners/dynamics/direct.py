"""Rollouts from LSTMs that never feed on their own output. They are the most exact on one setup."""

from typing import Any

import numpy as np
from torch import Tensor

from ...core.episodes import Episodes
from ...core.pose import rotation_of, unrotate
from ...datasets.features import Normaliser
from .baselines import no_motion, previous, rigid_with_pusher
from .contact import first_contact
from .layers import SequenceNetwork, mean_distance, names_of, tensors_for
from .motion import MOTION, Body, push_axes, views_of
from .rollout import MemberPrediction, RolloutPredictor
from .training import Schedule

STRIDE = 5  # frames to a step of the LSTM
SCHEDULE = Schedule(epochs=120, batch=32, learning_rate=8e-3, weight_decay=0.05)
AMPLE = 2000  # episodes; past it, more and wider networks pay
AMPLE_SCHEDULE = Schedule(epochs=230, batch=128, learning_rate=6e-3, weight_decay=0.1)


class DirectPredictor(RolloutPredictor):
    """Predicts each frame's motion away from an anchor: no motion, or moving rigidly with the pusher."""

    def __init__(self, normalisation: dict[str, Any]) -> None:
        self.normaliser = Normaliser.from_json(normalisation["inputs"])
        self.scale: float = normalisation["motion_scale"]
        self.carried: bool = normalisation["carried"]
        inputs, (members, cells) = len(self.normaliser.mean), normalisation["ensemble"]
        self.networks = {f"rollout_{i}": SequenceNetwork(inputs, STRIDE * MOTION, cells) for i in range(members)}
        self.architecture = f"direct rollouts from {members} LSTMs of {cells} cells"

    @staticmethod
    def measure(episodes: Episodes, count: int) -> dict[str, Any]:
        """The normalisation, with the anchor that lies nearer to this sample of `count` training episodes."""
        body, axes = Body.of(episodes.shapes), push_axes(episodes)
        still, carried = (
            np.linalg.norm(body.motion(anchor(episodes).pose, episodes.pose, axes), axis=-1).mean()
            for anchor in (no_motion, rigid_with_pusher)
        )
        is_carried = bool(episodes.shapes is None and carried < still)
        return {
            "inputs": Normaliser.fit(np.concatenate([_inputs(view)[0] for view in views_of(episodes)])).to_json(),
            "input_names": _input_names(episodes),
            "motion_scale": max(float(carried if is_carried else still), 1e-4),
            "carried": is_carried,
            "ensemble": [4, 128] if count > AMPLE else [3, 64],
        }

    def schedule(self, episodes: int) -> Schedule:
        return AMPLE_SCHEDULE if episodes > AMPLE else SCHEDULE

    def anchor(self, episodes: Episodes) -> np.ndarray:
        return (rigid_with_pusher if self.carried else no_motion)(episodes).pose

    def examples_of(self, view: Episodes) -> list[np.ndarray]:
        steps, may_move, _ = _inputs(view)
        target = Body.of(view.shapes).motion(self.anchor(view), view.pose, push_axes(view))
        return [may_move, self.normaliser.apply(steps), target / self.scale]

    def loss(self, member: Any, *example: Tensor) -> Tensor:
        may_move, steps, target = example
        return mean_distance(_frames(member(steps), may_move) - target)

    def opinions_of(self, view: Episodes) -> list[MemberPrediction]:
        steps, may_move, clearance = _inputs(view)
        inputs, opinions = self.normaliser.apply(steps), []
        for member in self.networks.values():
            hidden = member.hidden(*tensors_for(member, inputs))
            frames = _frames(member.head[-1](hidden), *tensors_for(member, may_move)).double().cpu().numpy()
            step_of = np.where(may_move, np.arange(view.frames) // STRIDE, -1)
            opinions.append(
                MemberPrediction(
                    self.scale * frames, np.zeros(may_move.shape), hidden.cpu().numpy(), step_of, clearance
                )
            )
        return opinions


def _frames(answers: Tensor, may_move: Tensor) -> Tensor:
    return answers.reshape(len(answers), -1, MOTION)[:, : may_move.shape[1]] * may_move[..., None]


def _inputs(episodes: Episodes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first pose and the pusher's path in the push's axes (N, steps, inputs), `may_move`, and the clearance."""
    constant, varying, may_move, clearance = _parts(episodes.opening())
    may_move[:, 0] = False
    frames = np.pad(np.dstack(list(varying.values())), ((0, 0), (0, -episodes.frames % STRIDE), (0, 0)), mode="edge")
    steps = frames.reshape(len(frames), frames.shape[1] // STRIDE, -1)
    repeated = np.repeat(np.column_stack(list(constant.values()))[:, None], steps.shape[1], axis=1)
    return np.concatenate([repeated, steps], axis=-1), may_move, clearance


def _input_names(episodes: Episodes) -> list[str]:
    constant, varying, *_ = _parts(episodes[:1].opening())
    return names_of(constant, 1) + [f"{name}, frame {n}" for n in range(STRIDE) for name in names_of(varying, 2)]


def _parts(opening: Episodes) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray], np.ndarray, np.ndarray]:
    axes, path, first_pose = push_axes(opening), opening.pusher_path(), opening.pose[:, 0]
    first_axes, centre = axes[:, 0], Body.of(opening.shapes).centre_at(opening.pose[:, :1])[:, 0]
    stride, travel = path - previous(path), opening.pusher_travel()
    constant = {
        "start": unrotate(first_axes, path[:, 0] - centre),
        "rotation": (first_axes.mT @ rotation_of(first_pose)).reshape(-1, 9),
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
        return constant, varying, np.ones(travel.shape, dtype=bool), np.zeros(len(travel))
    contact = first_contact(opening.shapes, first_pose, opening.command)
    lever, normal = unrotate(first_axes, contact.tip - centre), unrotate(first_axes, contact.normal)
    on_the_object = [unrotate(rotation_of(first_pose), each) for each in (contact.tip - centre, contact.normal)]
    touch = [lever, normal, np.cross(lever, normal), *on_the_object, np.tanh(contact.least_clearance / 0.004)]
    constant |= {"touch": np.column_stack([*touch, contact.travel]), "command": opening.command[:, 4:]}
    depth = travel - contact.travel[:, None]
    varying = {
        "depth": np.dstack([np.maximum(depth, -0.01), np.tanh(depth / 0.02)]),
        "speed": np.linalg.norm(stride, axis=-1),
        "time": opening.time,
    }
    return constant, varying, contact.may_move(travel), contact.least_clearance
