"""The LSTM that rolls a push out while it senses the polyflap in the pose that it has predicted so far.

Vectors are in the push's axes, lengths in multiples of `sensing.UNIT`, and quaternions in the order x, y, z, w.
Time counts in moments, which lie about a frame apart. Moment 0 is the last before the finger comes near.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..motion import MOTION
from .sensing import FEATURE_COUNT, Geometry, sense

STEPS = 16  # of the LSTM
MOMENTS_PER_STEP = 3
MOMENTS = STEPS * MOMENTS_PER_STEP
CELLS = 64
_LAYER_WIDTH = 192
_VELOCITY_SCALE = 0.3  # UNIT per moment, for an input or output of 1
_UNTRAINED_LOG_ERROR = -2  # log(error / UNIT), for an output of 0


class FeedbackOutput(NamedTuple):
    """A batch of B rollouts, from moment 1 on."""

    shift: Tensor  # (B, MOMENTS, 3), of the centre of mass since moment 0
    quaternion: Tensor  # (B, MOMENTS, 4), the rotation since moment 0
    log_error: Tensor  # (B, STEPS), log(error / UNIT) that it predicts for the end of each step
    hidden: Tensor  # (B, STEPS, CELLS), the LSTM's hidden state


class FeedbackNetwork(nn.Module):
    """An encoder, an LSTM cell, and a head that sees both."""

    def __init__(self) -> None:
        super().__init__()
        # The geometry; the tip's speeds; its way left, the radius and the clearance; the polyflap's velocity.
        inputs = FEATURE_COUNT + MOMENTS_PER_STEP + 3 + MOTION
        self.encoder = nn.Sequential(
            nn.Linear(inputs, _LAYER_WIDTH), nn.SiLU(), nn.Linear(_LAYER_WIDTH, 2 * CELLS), nn.SiLU()
        )
        self.lstm = nn.LSTMCell(2 * CELLS, CELLS)
        self.head = nn.Sequential(nn.Linear(3 * CELLS, _LAYER_WIDTH), nn.SiLU())
        # A velocity for each moment, and then the log error.
        self.answer = nn.Linear(_LAYER_WIDTH, MOMENTS_PER_STEP * MOTION + 1)

    def forward(self, tips: Tensor, constants: Tensor, geometry: Geometry) -> FeedbackOutput:
        """Roll out a batch of pushes.

        Each step predicts a linear velocity vⱼ and an angular one ωⱼ (times the radius r) for each of its moments.
        With s = _VELOCITY_SCALE, the pose (p, q) at which the step began leads to that of its k-th moment:

            pₖ = p + s Σ vⱼ        qₖ = normalise(q + ½ (s Σ ωⱼ / r) ⊗ q)        summed over j ≤ k

        Args:
            tips: (B, MOMENTS + 1, 3), the finger's tip at each moment, from the first centre of mass, in UNIT.
            constants: (B, 3), the first height of the centre of mass and the radius r, both in UNIT, and the
                commanded line's clearance, squashed to between −1 and 1.
            geometry: The polyflaps as they lie at first.
        """
        batch = len(tips)
        first_height, radius, clearance = constants.split(1, dim=1)

        # The last step's poses, of which the last is the present one.
        shift = tips.new_zeros(batch, 1, 3)
        quaternion = tips.new_tensor([0, 0, 0, 1]).expand(batch, 1, 4)
        velocity = tips.new_zeros(batch, MOTION)
        state = None

        steps: list[FeedbackOutput] = []
        for first_moment in range(0, MOMENTS, MOMENTS_PER_STEP):
            step_tips = tips[:, first_moment : first_moment + MOMENTS_PER_STEP + 1]
            centre = shift[:, -1:]
            sensed = sense(
                geometry,
                rotation=_rotation_matrix(quaternion[:, -1]),
                height=first_height + centre[..., 2],
                tips=step_tips[:, ::MOMENTS_PER_STEP] - centre,
            )
            tip_speeds = step_tips[..., 0].diff(dim=1) / _VELOCITY_SCALE
            way_left = tips[:, -1, :1] - step_tips[:, 0, :1]

            encoded = self.encoder(torch.cat([sensed, tip_speeds, way_left, radius, clearance, velocity], dim=1))
            state = self.lstm(encoded, state)
            hidden = state[0]
            answer = self.answer(self.head(torch.cat([hidden, encoded], dim=1)))

            velocities = answer[:, :-1].unflatten(1, (MOMENTS_PER_STEP, MOTION))
            moved, turned = (_VELOCITY_SCALE * velocities.cumsum(dim=1)).chunk(2, dim=2)
            shift = shift[:, -1:] + moved
            quaternion = _turned(quaternion[:, -1], turned / radius[:, None])
            velocity = velocities[:, -1]
            log_error = answer[:, -1:] + _UNTRAINED_LOG_ERROR
            steps.append(FeedbackOutput(shift, quaternion, log_error, hidden[:, None]))

        return FeedbackOutput(
            shift=torch.cat([step.shift for step in steps], dim=1),
            quaternion=torch.cat([step.quaternion for step in steps], dim=1),
            log_error=torch.cat([step.log_error for step in steps], dim=1),
            hidden=torch.cat([step.hidden for step in steps], dim=1),
        )


def _turned(quaternion: Tensor, turns: Tensor) -> Tensor:
    """Quaternions q (B, 4) after each of several small rotation vectors θ (B, S, 3): normalise(q + ½ θ ⊗ q)."""
    x, y, z, w = quaternion.unbind(dim=1)
    # The quaternion product θ ⊗ q is θ times this matrix.
    product = _matrix([[w, -z, y, -x], [z, w, -x, -y], [-y, x, w, -z]])
    return nn.functional.normalize(quaternion[:, None] + turns @ product / 2, dim=2)


def _rotation_matrix(quaternion: Tensor) -> Tensor:
    """(B, 3, 3) from unit quaternions (B, 4): I + 2 (w C + C²), where C a = (x, y, z) × a."""
    x, y, z, w = quaternion.unbind(dim=1)
    zero = 0 * w
    cross = _matrix([[zero, -z, y], [z, zero, -x], [-y, x, zero]])
    return torch.eye(3, device=quaternion.device) + 2 * (w[:, None, None] * cross + cross @ cross)


def _matrix(rows: list[list[Tensor]]) -> Tensor:
    """(B, rows, columns) from entries (B,)."""
    entries = [entry for row in rows for entry in row]
    return torch.stack(entries, dim=1).unflatten(1, (len(rows), len(rows[0])))
