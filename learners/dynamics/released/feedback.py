"""Rollouts from LSTMs that look at the scene as they have predicted it so far.

This file translates between episodes, in frames and metres, and the network, in moments and `sensing.UNIT`.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from ....core.episodes import Episodes
from ....core.errors import AffordlabError
from ....core.objects.batches import Shapes
from ....core.objects.finger import BALL_RADIUS
from ....core.objects.parts import Extrusion
from ....core.objects.polyflap import THICKNESS, Polyflap
from ....core.objects.shape import Shape
from ....core.pose import rotation_of, unrotate, vector_from_quaternion
from ....core.resampling import between_frames
from ..contact import first_contact
from ..layers import tensors_for
from ..motion import MOTION, Body, push_axes
from .feedback_network import CELLS, MOMENTS, MOMENTS_PER_STEP, STEPS, FeedbackNetwork, FeedbackOutput
from .rollout import MemberPrediction
from .sensing import UNIT, Geometry

MEMBERS = 2
_PLATE_VERTICES = 10


def _require_sensing(episodes: Episodes) -> None:
    shapes = () if episodes.shapes is None else episodes.shapes.rows_of_each
    has_usual_finger = np.allclose(episodes.ball_radius, BALL_RADIUS)
    if not (shapes and has_usual_finger and all(isinstance(shape, Polyflap) for shape in shapes)):
        raise AffordlabError(
            "This model of version 0.1 knows only polyflaps, and a finger of the usual radius. For these pushes, use "
            "general, or train a new one."
        )


class FeedbackPredictor:
    """An ensemble of feedback networks. It needs each push's polyflap and command."""

    architecture = f"rollouts with feedback from {MEMBERS} LSTMs of {CELLS} cells"

    def __init__(self) -> None:
        self.networks = {f"rollout_{i}": FeedbackNetwork() for i in range(MEMBERS)}

    def anchor(self, episodes: Episodes) -> np.ndarray:
        return episodes.pose[:, :1]

    def predict_view(self, view: Episodes) -> list[MemberPrediction]:
        inputs = _inputs(view)
        moment_of_frame = inputs.clock.moment_of_frame
        step_of_frame = (np.ceil(moment_of_frame).astype(int) - 1) // MOMENTS_PER_STEP

        # Pushes that never come near move nothing, so the networks skip them.
        near = inputs.clock.comes_near
        near_arrays = [array[near] for array in inputs.arrays]
        radius = Body.of(view.shapes).radius[near]

        predictions = []
        for member in self.networks.values():
            output = _run(member, tensors_for(member, *near_arrays))
            by_frame = np.zeros((len(view), view.frames, MOTION + 1))
            by_frame[near] = between_frames(_motion_and_error(output, radius), moment_of_frame[near])
            hidden = np.zeros((len(view), STEPS, CELLS), dtype=np.float32)
            hidden[near] = output.hidden.cpu().numpy()
            predictions.append(
                MemberPrediction(
                    motion=by_frame[..., :MOTION],
                    predicted_error=by_frame[..., MOTION],
                    hidden=hidden,
                    step_of_frame=step_of_frame,
                    clearance=inputs.clearance,
                )
            )
        return predictions


def _run(member: FeedbackNetwork, inputs: list[Tensor]) -> FeedbackOutput:
    tips, constants, *geometry = inputs
    return member(tips, constants, Geometry(*geometry))


def _motion_and_error(output: FeedbackOutput, radius: np.ndarray) -> np.ndarray:
    """(B, MOMENTS + 1, 7), in metres: the motion and then the predicted error, from rest at moment 0."""
    shift = UNIT * output.shift.cpu().numpy()
    scaled_turn = radius * vector_from_quaternion(output.quaternion.cpu().numpy())
    predicted_error = UNIT * np.exp(output.log_error.cpu().numpy()).repeat(MOMENTS_PER_STEP, axis=1)
    from_moment_1 = np.dstack([shift, scaled_turn, predicted_error])
    return np.pad(from_moment_1, ((0, 0), (1, 0), (0, 0)))


class _Clock(NamedTuple):
    """How a network's moments lie among an episode's frames: frame = last still frame + moment."""

    frame_of_moment: np.ndarray  # (N, MOMENTS + 1), fractional
    moment_of_frame: np.ndarray  # (N, F), fractional, and clipped to between 0 and MOMENTS

    @staticmethod
    def of(view: Episodes, last_still_frame: np.ndarray) -> "_Clock":
        frame_of_moment = last_still_frame[:, None] + np.arange(MOMENTS + 1.0)
        moment_of_frame = np.arange(view.frames) - last_still_frame[:, None].astype(float)
        return _Clock(frame_of_moment, moment_of_frame.clip(0, MOMENTS))

    @property
    def comes_near(self) -> np.ndarray:
        """(N,), whether the finger comes near the polyflap before the episode ends."""
        return self.moment_of_frame[:, -1] > 0


class _Inputs(NamedTuple):
    clock: _Clock
    clearance: np.ndarray  # (N,), in metres, between the commanded line and the polyflap
    arrays: list[np.ndarray]  # the network's `tips` and `constants`, and then the fields of its `geometry`


def _inputs(view: Episodes) -> _Inputs:
    assert view.shapes is not None and view.command is not None
    _require_sensing(view)
    shapes = view.shapes
    path = view.pusher_path()
    axes = push_axes(view)
    first_pose = view.pose[:, 0]
    first_centre = Body.of(shapes).centre_at(view.pose[:, :1])  # (N, 1, 3)

    contact = first_contact(view)
    travel = np.linalg.norm(path - path[:, :1], axis=-1)
    still_frames = np.maximum((~contact.may_move(travel)).sum(axis=1), 1)
    clock = _Clock.of(view, still_frames - 1)

    tips = between_frames(unrotate(axes, path - first_centre), clock.frame_of_moment) / UNIT
    first_height = first_centre[:, 0, 2]
    constants = np.column_stack([first_height / UNIT, shapes.radius / UNIT, contact.squashed_clearance])
    geometry = _geometry(shapes, axes[:, 0].mT @ rotation_of(first_pose))
    return _Inputs(clock, contact.least_clearance, [tips, constants, *geometry])


def _geometry(shapes: Shapes, rotation: np.ndarray) -> list[np.ndarray]:
    """The fields of `Geometry`. `rotation` (N, 3, 3) leads from each polyflap's own axes to the push's."""
    polygons = shapes.gather(_polygons) / UNIT

    plate_axes = shapes.gather(lambda shape: np.array([plate.axes for plate in _plates(shape)]))
    corner_origins = shapes.gather(lambda shape: np.array([plate.origin for plate in _plates(shape)]))
    mid_plane_origins = corner_origins + THICKNESS / 2 * plate_axes[:, :, 2]
    origins = (mid_plane_origins - shapes.centre_of_mass[:, None]) @ rotation.mT / UNIT
    axes = plate_axes @ rotation.mT[:, None]

    inertia_per_mass = shapes.gather(lambda polyflap: polyflap.inertia / polyflap.mass)
    inertia = rotation @ inertia_per_mass @ rotation.mT / UNIT**2
    return [polygons, origins, axes, inertia]


def _plates(shape: Shape) -> tuple[Extrusion, Extrusion]:
    assert isinstance(shape, Polyflap)
    return shape.plates


def _polygons(shape: Shape) -> np.ndarray:
    return np.array([_polygon_of_fixed_size(plate) for plate in _plates(shape)])


def _polygon_of_fixed_size(plate: Extrusion) -> np.ndarray:
    """(_PLATE_VERTICES, 2). Too few are padded with the last. Of too many, those that add the least area go."""
    polygon = plate.polygon
    while len(polygon) > _PLATE_VERTICES:
        to_previous = np.roll(polygon, 1, axis=0) - polygon
        to_next = np.roll(polygon, -1, axis=0) - polygon
        doubled_area = np.abs(to_previous[:, 0] * to_next[:, 1] - to_previous[:, 1] * to_next[:, 0])
        polygon = np.delete(polygon, doubled_area.argmin(), axis=0)
    return polygon[np.minimum(np.arange(_PLATE_VERTICES), len(polygon) - 1)]
