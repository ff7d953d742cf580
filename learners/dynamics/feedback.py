"""Rollouts from LSTMs that look at the scene as they have predicted it so far. They carry over to new shapes."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...core.command import FRAME_RATE
from ...core.episodes import Episodes
from ...core.polyflap import THICKNESS, Plate
from ...core.pose import rotation_of, unrotate, vector_from_quaternion
from ...core.resampling import between_frames
from .contact import first_contact
from .layers import tensors_for
from .motion import Body, push_axes
from .rollout import MemberPrediction, RolloutPredictor
from .sensing import SENSES, UNIT, Figure, sense
from .training import Schedule

MEMBERS = 2
STEPS, STRIDE = 16, 3
MOMENTS = STEPS * STRIDE  # that a network writes, from the first touch on
SCHEDULE = Schedule(epochs=140, batch=32, learning_rate=4e-3, weight_decay=0.05)
_VERTICES = 10  # of a plate
_WIDE, _CELLS = 192, 64
_PACE = 0.3  # of an output, in units
_DOUBT_WEIGHT = 0.02


class FeedbackNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = SENSES + STRIDE + 3 + 6
        self.encoder = nn.Sequential(nn.Linear(inputs, _WIDE), nn.SiLU(), nn.Linear(_WIDE, 2 * _CELLS), nn.SiLU())
        self.lstm = nn.LSTMCell(2 * _CELLS, _CELLS)
        self.head = nn.Sequential(nn.Linear(3 * _CELLS, _WIDE), nn.SiLU())
        self.answer = nn.Linear(_WIDE, STRIDE * 6 + 1)
        nn.init.zeros_(self.answer.weight)
        nn.init.zeros_(self.answer.bias)

    def forward(self, tips: Tensor, facts: Tensor, *figure: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each frame's shift and quaternion; and each step's expected log error and hidden state."""
        shift, turn = tips.new_zeros(len(tips), 1, 3), tips.new_tensor([0, 0, 0, 1]).expand(len(tips), 1, 4)
        (height, radius, clearance), speed = facts.split(1, dim=1), tips.new_zeros(len(tips), 6)
        state, results = None, []
        for first in range(0, MOMENTS, STRIDE):
            own, centre = tips[:, first : first + STRIDE + 1], shift[:, -1:].detach()
            seen = sense(
                Figure(*figure), _matrix(turn[:, -1].detach()), height + centre[..., 2], own[:, ::STRIDE] - centre
            )
            ahead = [own[..., 0].diff(dim=1) / _PACE, tips[:, -1, :1] - own[:, 0, :1], radius, clearance]
            encoded = self.encoder(torch.cat([seen, *ahead, speed], dim=1))
            state = self.lstm(encoded, state)
            answer = self.answer(self.head(torch.cat([state[0], encoded], dim=1)))
            strides = answer[:, :-1].unflatten(1, (STRIDE, 6))
            moved, turned = (_PACE * strides.cumsum(dim=1)).chunk(2, dim=2)
            shift, turn = shift[:, -1:] + moved, _turned(turn[:, -1], turned / radius[:, None])
            speed = strides[:, -1].detach()
            results.append((shift, turn, answer[:, -1:] - 2, state[0][:, None]))
        shifts, turns, doubts, states = (torch.cat(each, dim=1) for each in zip(*results, strict=True))
        return shifts, turns, doubts, states


class FeedbackPredictor(RolloutPredictor):
    architecture = f"rollouts with feedback from {MEMBERS} LSTMs of {_CELLS} cells"

    def __init__(self, is_paced: bool) -> None:
        """Models of format version 1 are not paced: their moments are the frames, however close those lie."""
        self.networks = {f"rollout_{i}": FeedbackNetwork() for i in range(MEMBERS)}
        self._is_paced = is_paced

    def schedule(self, episodes: int) -> Schedule:
        return SCHEDULE._replace(batch=int(np.clip(episodes // 100, SCHEDULE.batch, 128)))

    def examples_of(self, view: Episodes) -> list[np.ndarray]:
        clock, _, inputs = _inputs(view, self._is_paced)
        body = Body.of(view.shapes)
        motion = body.motion(view.pose[:, :1], view.pose, push_axes(view))
        frames = clock.frames[:, 1:].copy()
        frames[:, -1] = view.frames - 1
        shift, turn = np.split(between_frames(motion, frames), 2, axis=2)
        half = np.linalg.norm(turn / body.radius, axis=2, keepdims=True) / 2
        quaternion = np.dstack([turn / body.radius / 2 * np.sinc(half / np.pi), np.cos(half)])
        return [clock.moments[:, -1:] > 0, shift / UNIT, quaternion, *inputs]

    def loss(self, member: Any, *example: Tensor) -> Tensor:
        _, true_shift, true_turn, tips, facts, *figure = example
        shift, turn, doubt, _ = member(tips, facts, *figure)
        apart = torch.cat([shift - true_shift, 2 * facts[:, 1, None, None] * (turn - true_turn)], dim=2)
        error = (apart.square().sum(dim=2) + 1e-5).sqrt()
        misjudged = doubt - (error[:, STRIDE - 1 :: STRIDE].detach() + 0.004).log()
        return error.mean() + _DOUBT_WEIGHT * misjudged.square().mean()

    def opinions_of(self, view: Episodes) -> list[MemberPrediction]:
        clock, clearance, inputs = _inputs(view, self._is_paced)
        near, opinions = clock.moments[:, -1] > 0, []
        radius = Body.of(view.shapes).radius[near]
        step_of = (np.ceil(clock.moments).astype(int) - 1) // STRIDE
        for member in self.networks.values():
            answers = member(*tensors_for(member, *(each[near] for each in inputs)))
            shift, turn, doubts, states = (each.cpu().numpy() for each in answers)
            vector = vector_from_quaternion(turn)
            both = np.dstack([UNIT * shift, radius * vector, UNIT * np.exp(doubts).repeat(STRIDE, axis=1)])
            frames, hidden = np.zeros((*view.time.shape, 7)), np.zeros((len(view), STEPS, _CELLS), dtype=np.float32)
            from_rest = np.pad(both, ((0, 0), (1, 0), (0, 0)))
            frames[near] = between_frames(from_rest, clock.moments[near])
            hidden[near] = states
            opinions.append(MemberPrediction(frames[..., :6], frames[..., 6], hidden, step_of, clearance))
        return opinions


class _Clock(NamedTuple):
    """How a network's moments lie among an episode's frames. Moment 0 is the last frame before the finger is near."""

    frames: np.ndarray  # (N, MOMENTS + 1), the fractional frame of each moment
    moments: np.ndarray  # (N, F), the fractional moment of each frame; later frames repeat the last

    @staticmethod
    def of(view: Episodes, last_still: np.ndarray, is_paced: bool) -> "_Clock":
        """Moments lie a frame or 1/30 s apart, whichever is longer, and further if the push would outlast them."""
        assert view.command is not None
        pace = np.ones(len(view))
        if is_paced:
            end_of_push = np.minimum(view.command[:, 5] / view.frame_interval, view.frames - 1)
            paces = [pace, 1 / (FRAME_RATE * view.frame_interval), (end_of_push - last_still) / MOMENTS]
            pace = np.max(paces, axis=0).round(6)
        frames = last_still[:, None] + pace[:, None] * np.arange(MOMENTS + 1)
        moments = (np.arange(view.frames) - last_still[:, None]) / pace[:, None]
        return _Clock(frames, moments.clip(0, MOMENTS))


def _inputs(view: Episodes, is_paced: bool) -> tuple[_Clock, np.ndarray, list[np.ndarray]]:
    """The clock, the line's clearance (N,), and the network's arguments."""
    assert view.shapes is not None and view.command is not None
    shapes, path, axes, first_pose = view.shapes, view.pusher_path(), push_axes(view), view.pose[:, :1]
    contact, centre = first_contact(shapes, first_pose[:, 0], view.command), Body.of(shapes).centre_at(first_pose)
    still = np.maximum((~contact.may_move(np.linalg.norm(path - path[:, :1], axis=-1))).sum(axis=1), 1)
    clock = _Clock.of(view, still - 1, is_paced)
    tips = between_frames(unrotate(axes, path - centre), clock.frames)

    rotation = axes[:, 0].mT @ rotation_of(first_pose[:, 0])
    origins = np.stack([own.origin + THICKNESS / 2 * own.axes[:, 2] for own in shapes.plates], axis=1)
    figure = [
        shapes.gather(lambda polyflap: np.array([_with_fixed_count(plate) for plate in polyflap.plates])) / UNIT,
        (origins - shapes.centre_of_mass[:, None]) @ rotation.mT / UNIT,
        np.stack([own.axes for own in shapes.plates], axis=1) @ rotation.mT[:, None],
        rotation @ shapes.gather(lambda polyflap: polyflap.inertia / polyflap.mass) @ rotation.mT / UNIT**2,
    ]
    facts = np.column_stack([centre[:, 0, 2] / UNIT, shapes.radius / UNIT, np.tanh(contact.least_clearance / 0.004)])
    return clock, contact.least_clearance, [tips / UNIT, facts, *figure]


def _with_fixed_count(plate: Plate) -> np.ndarray:
    """Its polygon with the last vertex repeated or, if it has too many, without those that add the least area."""
    polygon = plate.polygon
    while len(polygon) > _VERTICES:
        back, on = np.roll(polygon, 1, axis=0) - polygon, np.roll(polygon, -1, axis=0) - polygon
        polygon = np.delete(polygon, np.abs(back[:, 0] * on[:, 1] - back[:, 1] * on[:, 0]).argmin(), axis=0)
    return polygon[np.minimum(np.arange(_VERTICES), len(polygon) - 1)]


def _turned(turn: Tensor, by: Tensor) -> Tensor:
    """A quaternion (B, 4) after each of several turns (B, S, 3), which are rotation vectors while they are small."""
    x, y, z, w = turn.unbind(dim=1)
    product = torch.stack([w, -z, y, -x, z, w, -x, -y, -y, x, w, -z], dim=1).unflatten(1, (3, 4))
    return nn.functional.normalize(turn[:, None] + by @ product / 2, dim=2)


def _matrix(turn: Tensor) -> Tensor:
    x, y, z, w = turn.unbind(dim=1)
    cross = torch.stack([0 * w, -z, y, z, 0 * w, -x, -y, x, 0 * w], dim=1).unflatten(1, (3, 3))
    return torch.eye(3, device=turn.device) + 2 * (w[:, None, None] * cross + cross @ cross)
