"""What the rollout network is told: the first pose and the pusher's path, in the push's axes."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.episodes import Episodes
from ...core.pose import rotation_of, unrotate
from .baselines import previous
from .contact import first_contact
from .motion import Body, push_axes

STRIDE = 5  # frames to a step of the LSTM
# A line that stays further off than this is a miss: the noise on a push rarely closes such a gap.
NEAR = 0.002


class RolloutInputs(NamedTuple):
    steps: np.ndarray  # (N, steps, inputs)
    may_move: np.ndarray  # (N, F); false until the finger has come near


def rollout_inputs(episodes: Episodes) -> RolloutInputs:
    opening = episodes.opening()
    body, axes, path = Body.of(opening.polyflap), push_axes(opening), opening.pusher_path()
    first_axes, first_pose = axes[:, 0], opening.pose[:, 0]
    centre = body.centre_at(first_pose)
    stride = path - previous(path)
    travel = np.linalg.norm(stride, axis=-1).cumsum(axis=1)
    constant = [unrotate(first_axes, path[:, 0] - centre), (first_axes.mT @ rotation_of(first_pose)).reshape(-1, 9)]
    if opening.polyflap is None or opening.command is None:
        yaw = np.zeros_like(travel) if opening.tip_yaw is None else opening.tip_yaw
        shift = unrotate(first_axes[:, None], path - path[:, :1])
        varying = [shift, unrotate(axes, stride), yaw - yaw[:, :1], yaw - previous(yaw), travel, opening.time]
        may_move = np.ones(travel.shape, dtype=bool)
    else:
        contact = first_contact(opening.polyflap, first_pose, opening.command)
        lever, normal = unrotate(first_axes, contact.tip - centre), unrotate(first_axes, contact.normal)
        depth = travel - contact.travel[:, None]
        constant += [
            lever,
            normal,
            np.cross(lever, normal),
            unrotate(rotation_of(first_pose), contact.tip - centre),
            unrotate(rotation_of(first_pose), contact.normal),
            np.tanh(contact.least_clearance / 0.004),
            contact.travel,
            opening.command[:, 4:],
        ]
        varying = [np.maximum(depth, -0.01), np.tanh(depth / 0.02), np.linalg.norm(stride, axis=-1), opening.time]
        may_move = (depth > -NEAR) & (contact.least_clearance[:, None] < NEAR)
    may_move[:, 0] = False

    frames = np.pad(np.dstack(varying), ((0, 0), (0, -opening.frames % STRIDE), (0, 0)), mode="edge")
    steps = frames.reshape(len(frames), frames.shape[1] // STRIDE, -1)
    repeated = np.repeat(np.column_stack(constant)[:, None], steps.shape[1], axis=1)
    return RolloutInputs(np.concatenate([repeated, steps], axis=-1), may_move)


MIRRORED_MOTION = np.array([1, -1, 1, -1, 1, -1])


def can_mirror(episodes: Episodes) -> bool:
    return episodes.command is not None and episodes.polyflap is not None and episodes.polyflap.is_symmetric


def mirrored(episodes: Episodes) -> Episodes:
    """The same pushes with left and right exchanged, which are as true of a symmetric polyflap."""
    assert episodes.command is not None
    pose, command = episodes.pose * [1, -1, 1, -1, 1, -1, 1], episodes.command * [1, -1, 1, -1, 1, 1]
    return replace(episodes, pose=pose, command=command, tip=None, tip_yaw=None, joint_pos=None, joint_vel=None)
