"""The LSTM, and how it rolls a batch of pushes out.

A *pose* here is the shift of the object's centre in metres, and a quaternion x, y, z, w of any length. A *twist* is
a shift and a rotation vector times the object's radius, so that its norm is about the way that the corners move.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ....core.errors import DivergenceError
from ..layers import matrices_of
from ..motion import MOTION
from ..stack import LSTM, network_of_rows
from . import sensing, steps
from .belief import BELIEF, PushReader
from .futures import FuturesHead
from .numerical import with_numerical_gradient
from .quaternions import product_matrix
from .steps import MOMENTS, POSE

_CODE_VECTORS = 3
_CODE_NUMBERS = BELIEF - 3
_SHARP_BEND = 0.5  # the cosine between two steps' headings
_ABSURD = 1e9  # metres, or the length of a quaternion
_INPUTS = steps.INPUTS.stop - steps.INPUTS.start


class Batch(NamedTuple):
    """B pushes, each in one view."""

    steps: Tensor  # (B, T, steps.STEP)
    first_quaternion: Tensor  # (B, 4)
    code: Tensor  # (B,), the number of the object among those that it knows, or 0
    belief: Tensor  # (B, BELIEF), about its hidden physics; zero where nothing is known
    handedness: Tensor  # (B,), 1, or −1 for a mirrored view
    bodies: np.ndarray  # (B, sensing.BODY)
    shapes: np.ndarray  # (U, L), packed
    shape_of: np.ndarray  # (B,)

    @property
    def radius(self) -> Tensor:
        """(B,), of each object, in metres."""
        return self.steps.new_tensor(self.bodies[:, sensing.RADIUS])

    @property
    def step_sizes(self) -> Tensor:
        """(B, T, 1), each step's progress, from 0 for a void one to 1 for a whole one."""
        return self.steps[..., steps.SIZES].mean(dim=2, keepdim=True)

    def to_world(self) -> Tensor:
        """(B, T, 6, 6): a twist in a step's view times this is one in the world's axes. It is orthogonal."""
        cos = self.steps[..., steps.HEADING].cos()
        sin = self.steps[..., steps.HEADING].sin()
        hand = self.handedness[:, None].expand_as(cos)
        zero = torch.zeros_like(cos)
        axes = torch.stack([cos, sin, zero, -hand * sin, hand * cos, zero, zero, zero, zero + 1], dim=2)
        axes = axes.unflatten(2, (3, 3))
        # In a mirror, a rotation vector also changes its sign.
        shifts = nn.functional.pad(axes, (0, 3))
        turns = nn.functional.pad(hand[..., None, None] * axes, (3, 0))
        return torch.cat([shifts, turns], dim=2)


class Rollout(NamedTuple):
    """Of a Batch."""

    poses: Tensor  # (B, T × MOMENTS + 1, 7)
    hidden: Tensor  # (B, T, 2 × cells), the last hidden layer
    twists: Tensor  # (B, T, 6), of each whole step in its view, over `motion_scale`


class GeometricNetwork(nn.Module):
    """An encoder, an LSTM, and a head that sees both. Untrained, it predicts that the object follows its anchor."""

    motion_scale: Tensor  # (1,)

    def __init__(
        self, cells: int, layers: int, objects: int, motion_scale: float, knows_bends: bool, reads_context: bool
    ) -> None:
        """
        Args:
            cells: Of the LSTM. The layers before and after it are twice as wide.
            layers: Of the LSTM.
            objects: How many get a code of their own, which stands for what their shapes do not show.
            motion_scale: The metres that the object moves in a step, for an output of 1.
            knows_bends: Whether its training had any. If not, it takes each leg of a path for a push of its own.
            reads_context: Whether it has a reader of earlier pushes.
        """
        super().__init__()
        self.register_buffer("motion_scale", torch.tensor([motion_scale]), persistent=False)
        self._knows_bends = knows_bends
        width = 2 * cells
        # A code's vectors lie in the object's frame, and so turn with it. At first they are that frame's axes.
        self.code_vectors = nn.Parameter(torch.eye(3, _CODE_VECTORS).repeat(objects, 1, 1))
        self.code_numbers = nn.Parameter(torch.randn(objects, _CODE_NUMBERS) / 2)
        inputs = sensing.FEATURES + 3 * _CODE_VECTORS + _CODE_NUMBERS + _INPUTS + MOTION
        self.encoder = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.lstm = LSTM(width, cells, layers)
        self.head = nn.Sequential(nn.Linear(width + cells, width), nn.SiLU())
        self.output = nn.Linear(width, MOMENTS * MOTION)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.futures = FuturesHead(width)
        self.reader = PushReader(width) if reads_context else None

    def inner_matrices(self) -> list[nn.Parameter]:
        """Those that Muon trains."""
        of_reader = [] if self.reader is None else self.reader.inner_matrices()
        return matrices_of(self.encoder, self.lstm, self.head) + of_reader

    def motion_scales(self, rows: Tensor) -> Tensor:
        """(B,), for each of B `rows`. In a stack, each network has its own."""
        return self.motion_scale.flatten()[network_of_rows(self.motion_scale.numel(), rows)]

    def forward(self, batch: Batch) -> Rollout:
        """Roll out, with gradients to the batch's steps if those ask for them."""
        return self._step_by_step(batch)[0]

    def for_training(self, batch: Batch) -> Rollout:
        """The same rollout, with gradients to the weights through all but what it senses.

        Once that is known, all steps can be computed again at once, which is quicker to differentiate.
        """
        with torch.no_grad():
            rollout, sensed = self._step_by_step(batch)
        last_twists = nn.functional.pad(rollout.twists[:, :-1], (0, 0, 1, 0))
        encoded = self.encoder(self._inputs(sensed, last_twists, self._told(batch), self._code_vectors(batch)))
        recurrent, _ = self.lstm(encoded)
        hidden = self.head(torch.cat([encoded, recurrent], dim=2))
        twists = self.output(hidden).to(sensed.dtype).unflatten(2, (MOMENTS, MOTION))
        with torch.autocast(sensed.device.type, enabled=False):
            quaternions = rollout.poses[:, :-1:MOMENTS, 3:]
            changes = _changes(twists, self._to_rates(batch), quaternions, batch.steps)
        poses = torch.cat([rollout.poses[:, :1], changes.flatten(1, 2)], dim=1).cumsum(dim=1)
        return Rollout(poses, hidden, rollout.twists)

    def _step_by_step(self, batch: Batch) -> tuple[Rollout, Tensor]:
        """Also returns all that was sensed (B, T, columns)."""
        handedness = batch.handedness.double().cpu().numpy()

        def sense(situations: np.ndarray) -> np.ndarray:
            if not np.abs(situations).max() < _ABSURD:
                raise DivergenceError("The network has diverged. Train it with a lower --learning-rate.")
            return sensing.sense(situations, handedness, batch.bodies, batch.shapes, batch.shape_of)

        told = self._told(batch)
        code_vectors = self._code_vectors(batch)
        to_rates = self._to_rates(batch)

        pose = nn.functional.pad(batch.first_quaternion, (3, 0))[:, None]
        twist = pose.new_zeros(len(pose), 1, MOTION)
        at_rest = pose.new_zeros(len(pose), self.lstm.hidden_size)
        states = [(at_rest, at_rest)] * self.lstm.num_layers
        headings = batch.steps[..., steps.HEADING]
        goes_on = headings.diff(dim=1, prepend=headings[:, :1]).cos() > _SHARP_BEND
        goes_on |= batch.step_sizes[..., 0] == 0
        has_bends = not self._knows_bends and not goes_on.all()
        poses = [pose]
        records = []
        for number, step in enumerate(batch.steps.split(1, dim=1)):
            now = slice(number, number + 1)
            if has_bends:
                keeps = goes_on[:, number, None]
                states = [(keeps * hidden, keeps * cell) for hidden, cell in states]
                twist = keeps[..., None] * twist
            situation = torch.cat([pose, step[..., steps.PUSHER]], dim=2)[:, 0]
            sensed = with_numerical_gradient(sense, situation)[:, None]
            encoded = self.encoder(self._inputs(sensed, twist, told[:, now], code_vectors))
            recurrent = self.lstm.step(encoded[:, 0], states)
            hidden = self.head(torch.cat([encoded, recurrent[:, None]], dim=2))
            twists = self.output(hidden).to(pose.dtype).unflatten(2, (MOMENTS, MOTION))
            with torch.autocast(pose.device.type, enabled=False):
                changes = _changes(twists, to_rates[:, now], pose[..., 3:], step)
            poses.append(pose + changes[:, 0].cumsum(dim=1))
            pose = poses[-1][:, -1:]
            twist = twists.mean(dim=2)
            records.append((sensed, hidden, twist))
        all_sensed, all_hidden, all_twists = (torch.cat(parts, dim=1) for parts in zip(*records, strict=True))
        return Rollout(torch.cat(poses, dim=1), all_hidden, all_twists), all_sensed

    def _told(self, batch: Batch) -> Tensor:
        """(B, T, columns): the steps' own inputs in the view, and the numbers of the object's code and belief."""
        signs = batch.steps.new_ones(len(batch.steps), 1, _INPUTS)
        signs[..., steps.ODD_INPUTS] = batch.handedness[:, None, None]
        numbers = _of_objects(self.code_numbers[..., None], batch.code).mT + batch.belief[:, None, 3:]
        return torch.cat([signs * batch.steps[..., steps.INPUTS], numbers.expand(-1, batch.steps.shape[1], -1)], dim=2)

    def _code_vectors(self, batch: Batch) -> Tensor:
        """(B, 3, _CODE_VECTORS). The belief's vector adds to the first."""
        believed = nn.functional.pad(batch.belief[:, :3, None], (0, _CODE_VECTORS - 1))
        return _of_objects(self.code_vectors, batch.code) + believed

    @staticmethod
    def _inputs(sensed: Tensor, last_twists: Tensor, told: Tensor, code_vectors: Tensor) -> Tensor:
        own_axes = sensed[..., : sensing.OWN_AXES].reshape(len(sensed), -1, 3)
        vectors_in_view = (own_axes @ code_vectors).reshape(*sensed.shape[:2], -1).to(sensed.dtype)
        return torch.cat([sensed[..., sensing.OWN_AXES :], vectors_in_view, last_twists.clamp(-5, 5), told], dim=2)

    def _to_rates(self, batch: Batch) -> Tensor:
        """(B, T, 6, 6), from a moment's output to its shift in metres and its rotation vector, in the world's axes."""
        per_radius = (1 / batch.radius)[:, None].expand(-1, 3)
        units = torch.cat([torch.ones_like(per_radius), per_radius], dim=1)
        return batch.to_world() * (self.motion_scales(units)[:, None] / MOMENTS * units)[:, None, None]


def _of_objects(codes: Tensor, numbers: Tensor) -> Tensor:
    """(B, rows, columns), from the `codes` (objects, rows, columns) of one network or a stack. Number 0 gets zeros."""
    padded = nn.functional.pad(codes, (0, 0, 0, 0, 1, 0))
    by_network = padded.reshape(-1, *padded.shape[-3:])
    return by_network[network_of_rows(len(by_network), numbers), numbers]


def _changes(twists: Tensor, to_rates: Tensor, quaternions: Tensor, own_steps: Tensor) -> Tensor:
    """How the pose changes in each moment (B, T, MOMENTS, 7): by the anchor's change, the shift, and ½ θ ⊗ q.

    Args:
        twists: (B, T, MOMENTS, 6), the network's outputs.
        to_rates: (B, T, 6, 6).
        quaternions: (B, T, 4), q as each step begins.
        own_steps: (B, T, steps.STEP).
    """
    shifts, turns = (twists @ to_rates * own_steps[..., steps.SIZES, None]).chunk(2, dim=3)
    changes = torch.cat([shifts, turns @ product_matrix(quaternions)[..., :3, :] / 2], dim=3)
    return changes + own_steps[..., steps.ANCHOR].unflatten(2, (MOMENTS, POSE))
