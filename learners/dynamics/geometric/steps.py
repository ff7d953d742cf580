"""Pushes as the network takes them: a row of steps, whatever their path and their frames.

A push's *progress* grows with the pusher's way and with time:

    progress = way / metres_per_step + time / seconds_per_step

It counts from when the finger first comes near. A step is a progress of 1, and has MOMENTS moments. The last step is
cut short where the episode ends, and any after it are void. So a short push is the beginning of a longer one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....core.command import FRAMES
from ....core.episodes import Episodes
from ....core.pose import unit_quaternion, without_sign_flips
from ....core.resampling import between_frames, frames_at
from ..baselines import rigid_with_pusher
from ..contact import first_contact
from ..motion import Body
from ..normalisation import Scales
from . import sensing

MOMENTS = 3
POSE = 7
_MOST_STEPS = 200  # a longer push takes longer steps
_CLEARANCE_SCALE = 0.004  # metres
_STILL = 0.001  # metres in a step, below which the pusher's way says little of its heading
_TURN_SCALE = 0.1  # radians in a step
_PLACE_LIMIT = 4  # deviations from the usual place, beyond which nothing is known of the table

# The columns of a step.
PUSHER = slice(0, 7)  # the last columns of a `sensing` situation: the tip, the stride and the heading
HEADING = 6
SIZES = slice(7, 10)  # the progress of each moment, over that of a whole one
ANCHOR = slice(10, 10 + MOMENTS * POSE)  # how the pose changes in each moment if the network outputs zero
INPUTS = slice(ANCHOR.stop, ANCHOR.stop + 14)  # what the network is told besides what it senses
STEP = INPUTS.stop
# Of those inputs, the last 8 tell the place on the table. These change their sign in a mirrored view:
PLACE = slice(6, 14)
ODD_INPUTS = [5, 11, 12, 13]


class Steps(NamedTuple):
    """N pushes of at most T steps. Positions count from each object's first centre."""

    steps: np.ndarray  # (N, T, STEP)
    counts: np.ndarray  # (N,), of the steps that are not void; 0 for a push that never comes near
    bodies: np.ndarray  # (N, sensing.BODY)
    first_centre: np.ndarray  # (N, 3), in the world
    first_quaternion: np.ndarray  # (N, 4)
    moment_of_frame: np.ndarray  # (N, F), fractional; 0 is before the first step
    frame_of_moment: np.ndarray  # (N, T × MOMENTS + 1), fractional


class Approach(NamedTuple):
    """The pusher's path at K points, and the point from which it may move the object."""

    time: np.ndarray  # (N, K), in seconds
    tip: np.ndarray  # (N, K, 3), in the world
    yaw: np.ndarray  # (N, K), zero where it was not logged
    way: np.ndarray  # (N, K), in metres, which counts the pusher's turning too
    first_point: np.ndarray  # (N, 1), fractional; the last point if it never comes near
    clearance: np.ndarray  # (N,), between the whole path and the object as it lies; zero without a shape

    @staticmethod
    def of(opening: Episodes, near: float) -> "Approach":
        """For a finger that may move the object from `near` metres away."""
        if opening.command is not None:  # whose path does not depend on the frames
            opening = replace(opening, time=opening.time[:, -1:] * np.linspace(0, 1, FRAMES))
        travel = opening.pusher_travel()
        is_turning = opening.command is None and opening.tip_yaw is not None
        yaw = np.asarray(opening.tip_yaw) if is_turning else np.zeros_like(travel)
        turned = np.abs(np.diff(yaw, axis=1, prepend=yaw[:, :1])).cumsum(axis=1)
        way = travel + Body.of(None).radius[0] * turned
        first_point = np.zeros((len(opening), 1))
        clearance = np.zeros(len(opening))
        if opening.shapes is not None and (opening.command is not None or opening.tip is not None):
            contact = first_contact(opening)
            clearance = contact.least_clearance
            travel_before = contact.travel[:, None] - near
            first_point = np.where(travel_before > 0, frames_at(travel_before, travel), 0)
            first_point[clearance >= near] = travel.shape[1] - 1
        return Approach(opening.time, opening.pusher_path(), yaw, way, first_point, clearance)

    def since_first_point(self, values: np.ndarray) -> np.ndarray:
        """Rising values (N, K), less what they are at that point."""
        return values - _between(values, self.first_point)


def steps_of(opening: Episodes, scales: Scales, least_steps: int = 1) -> Steps:
    """The steps of N pushes, of which there are at least `least_steps`, void or not."""
    opening = delayed(at_known_height(opening, scales), scales["delay"])
    if not scales["turning"]:
        opening = replace(opening, tip_yaw=None)
    approach = Approach.of(opening, scales["near"])
    way = approach.way / scales["metres_per_step"]
    progress = approach.since_first_point(way + approach.time * scales["steps_per_second"])
    progress *= _MOST_STEPS / np.maximum(progress[:, -1:], _MOST_STEPS)
    total = progress[:, -1:]
    counts = np.ceil(total[:, 0].round(9)).astype(int)

    moments = np.arange(MOMENTS * max(counts.max(), least_steps) + 1)
    progress_of_moment = np.minimum(moments / MOMENTS, total)
    point_of_moment = frames_at(progress_of_moment, progress)
    frame_of_moment = point_of_moment
    progress_of_frame = progress
    if opening.command is not None:
        frame_of_moment = frames_at(_between(approach.time, point_of_moment), opening.time)
        progress_of_frame = _between(progress, frames_at(opening.time, approach.time))
    # The last moment that is not void stands for the last frame, however short it is.
    whole = np.floor(MOMENTS * total - 1e-9)
    moment_of_frame = MOMENTS * np.maximum(progress_of_frame, 0)
    in_last_moment = whole + (moment_of_frame - whole) / (MOMENTS * total - whole)
    moment_of_frame = np.where(moment_of_frame > whole, in_last_moment, moment_of_frame) * (counts[:, None] > 0)

    first_centre = Body.of(opening.shapes).centre_at(opening.pose[:, :1])[:, 0]
    sizes = _by_step(MOMENTS * np.diff(progress_of_moment, axis=1))
    # A step that is cut short is described as the whole one would be.
    to_whole_step = 1 / np.maximum(sizes.mean(axis=2, keepdims=True), 1e-6)
    tips = _between(approach.tip, point_of_moment[:, ::MOMENTS])
    strides = np.diff(tips, axis=1) * to_whole_step
    yaws = _between(approach.yaw, point_of_moment[:, ::MOMENTS])
    headings = _headings(opening, strides, yaws)

    steps = np.zeros((*sizes.shape[:2], STEP))
    steps[..., PUSHER] = np.dstack([tips[:, :-1] - first_centre[:, None], strides, headings])
    steps[..., SIZES] = sizes
    if scales["carried"]:
        carried = centred_poses(rigid_with_pusher(opening), frame_of_moment, first_centre)
        steps[..., ANCHOR] = np.diff(carried, axis=1).reshape(*sizes.shape[:2], -1)
    ways = MOMENTS * _by_step(np.diff(_between(way, point_of_moment), axis=1))
    way_shares = ways.sum(axis=2, keepdims=True) / MOMENTS * to_whole_step
    steps[..., INPUTS] = np.dstack(
        [
            2 * (ways - way_shares * sizes),  # whether the pusher gains or loses speed
            2 * way_shares - 1,
            np.broadcast_to(np.tanh(approach.clearance / _CLEARANCE_SCALE)[:, None], headings.shape),
            np.diff(yaws, axis=1)[..., None] * to_whole_step / _TURN_SCALE,
            _place_features(tips[:, :-1], headings, scales),
        ]
    )
    bodies = _bodies(opening, first_centre)
    first_quaternion = unit_quaternion(without_sign_flips(opening.pose[:, :1])[:, 0])
    return Steps(steps, counts, bodies, first_centre, first_quaternion, moment_of_frame, frame_of_moment)


def centred_poses(episodes: Episodes, frames: np.ndarray, first_centre: np.ndarray) -> np.ndarray:
    """(N, K, 7) at fractional `frames` (N, K): the shift of the centre from `first_centre` (N, 3), and a quaternion."""
    shift = Body.of(episodes.shapes).centre_at(episodes.pose) - first_centre[:, None]
    quaternion = unit_quaternion(without_sign_flips(episodes.pose))
    return between_frames(np.dstack([shift, quaternion]), frames)


def packed_shapes(episodes: Episodes) -> tuple[np.ndarray, np.ndarray]:
    """The `shapes` (U, L) and `shape_of` (N,) that `sensing` takes."""
    if episodes.shapes is None:
        return np.zeros((1, 0)), np.zeros(len(episodes), dtype=int)
    return episodes.shapes.packed, episodes.shapes.shape_of


def at_known_height(opening: Episodes, scales: Scales) -> Episodes:
    """A model of logs in the plane knows one height of the tip, and takes every push to be at that."""
    if scales["tip_height"] is None or (opening.command is None and opening.tip is None):
        return opening
    height = opening.pose[:, 0, 2] + scales["tip_height"]
    if opening.command is not None:
        return replace(opening, command=np.column_stack([opening.command[:, :2], height, opening.command[:, 3:]]))
    tip = opening.pusher_path().copy()
    tip[..., 2] = height[:, None]
    return replace(opening, tip=tip)


def delayed(opening: Episodes, seconds: float) -> Episodes:
    """With the logged pusher where it was so much earlier. Before the log begins, it moves as it does just after."""
    if not seconds or opening.command is not None or opening.tip is None:
        return opening
    earlier = opening.time - seconds
    frames = frames_at(np.abs(earlier), opening.time)

    def at_earlier(values: np.ndarray) -> np.ndarray:
        found = _between(values, frames)
        found[earlier < 0] = (2 * values[:, :1] - found)[earlier < 0]
        return found

    yaw = None if opening.tip_yaw is None else at_earlier(opening.tip_yaw)
    return replace(opening, tip=at_earlier(opening.tip), tip_yaw=yaw)


def _headings(opening: Episodes, strides: np.ndarray, yaws: np.ndarray) -> np.ndarray:
    """(N, T), of each step's view: as commanded, as the pusher faces, or else as it goes or last went."""
    if opening.command is not None:
        return np.broadcast_to(opening.command[:, 3:4], strides.shape[:2])
    if opening.tip_yaw is not None:
        return yaws[:, :-1]
    towards_object = opening.pose[:, 0, :2] - opening.pusher_path()[:, 0, :2]
    heading = np.arctan2(towards_object[:, 1], towards_object[:, 0])
    headings = []
    for x, y, _ in strides.transpose(1, 2, 0):
        heading = np.where(np.hypot(x, y) > _STILL, np.arctan2(y, x), heading)
        headings.append(heading)
    return np.column_stack(headings)


def _place_features(tips: np.ndarray, headings: np.ndarray, scales: Scales) -> np.ndarray:
    """(N, T, 8): the tip's place in the table's axes; then along and across the view, that and the table's axes.

    A real table is uneven, and has a grain. They are zero for a simulated one, and far from where the logs were made.
    A pusher that turns may have unlike sides, so without a place the last still tells a mirrored view from a plain one.
    """
    if scales["place"] is None:
        return np.broadcast_to(np.eye(8)[-1] * scales["turning"], (*headings.shape, 8))
    centre_x, centre_y, deviation = scales["place"]
    x = (tips[..., 0] - centre_x) / deviation
    y = (tips[..., 1] - centre_y) / deviation
    cos = np.cos(headings)
    sin = np.sin(headings)
    is_known = np.hypot(x, y)[:, :1, None] < _PLACE_LIMIT
    return is_known * np.dstack([x, y, cos * x + sin * y, cos, sin, cos * y - sin * x, -sin, cos])


def _bodies(opening: Episodes, first_centre: np.ndarray) -> np.ndarray:
    """An object of known shape is taken to rest on the table at first. For any other, that is at z = 0."""
    shapes = opening.shapes
    bodies = np.zeros((len(opening), sensing.BODY))
    bodies[:, sensing.RADIUS] = Body.of(shapes).radius[:, 0, 0]
    bodies[:, sensing.BALL_RADIUS] = opening.ball_radius
    bodies[:, sensing.TABLE] = -first_centre[:, 2]
    if shapes is not None:
        bodies[:, : sensing.COVARIANCE] = shapes.centre_of_mass
        bodies[:, sensing.COVARIANCE : sensing.RADIUS] = shapes.gather(lambda shape: shape.moments.covariance.ravel())
        bodies[:, sensing.TABLE] += shapes.lowest_at(opening.pose[:, 0])
    return bodies


def _between(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """`between_frames`, also for values (N, K) without a last axis."""
    return between_frames(values, points) if values.ndim == 3 else between_frames(values[..., None], points)[..., 0]


def _by_step(by_moment: np.ndarray) -> np.ndarray:
    return by_moment.reshape(len(by_moment), -1, MOMENTS)
