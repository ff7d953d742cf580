"""A push's streams as episodes."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.command import FRAME_RATE
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...core.objects.batches import Shapes
from ...core.objects.descriptions import require_solid, shape_from_json
from ...core.origin import Origin
from ...core.outcome import OUTCOMES
from ...core.resampling import poses_at, values_at
from ..columns import COMMAND_COLUMNS, OTHER_COLUMNS, SHAPE_COLUMNS, count_joints
from ..fingerprints import checksums
from . import faults
from .cleaning import Push
from .names import LABELS, PHYSICS
from .rows import Rows
from .streams import Recording

_LONG = 7.0  # seconds; a shorter push is never cut
_SAME_RADIUS = 1e-6  # metres
_CHOICES = {
    "outcome": {name: name for name in OUTCOMES},
    "jammed": {"true": True, "false": False, "1": True, "0": False},
}


def resampled(push: Push, frames: int, recording: Recording) -> list[Episodes]:
    """One episode at evenly spaced times or, where so few frames would lose the motion, several that follow on."""
    start, end = push["object"].time[[0, -1]]
    parts = math.ceil((end - start) * FRAME_RATE / (frames - 1)) if needs_cutting(push, frames, recording) else 1
    labels = _labels(push, recording)
    spans = pairwise(np.linspace(0, end - start, parts + 1).tolist()) if parts > 1 else [(0.0, end - start)]
    episodes = []
    for first, last in spans:
        time = first + np.arange(frames) * ((last - first) / (frames - 1))
        episodes.append(_episode({"time": time - first, **_measured_at(time, push, recording)}, labels))
    return episodes


def as_exported(push: Push, recording: Recording) -> Episodes | None:
    """The rows as they stand, if their checksum shows that `export` wrote them so."""
    if len({len(rows) for rows in push.values()}) > 1:
        return None
    rows = push["object"]
    arrays = {"time": rows.time, "pose": rows.measurements, **_of_the_arm(push, recording)}
    arrays |= _other_fields(rows, recording, rows.time)
    labels = _labels(push, recording)
    episode = _episode(arrays, labels)
    return episode if checksums(episode)[0] == labels["checksum"] else None


def with_finger_radius(episode: Episodes, rows: Rows, recording: Recording) -> Episodes:
    """One episode with the radius of --finger-radius, if that is given. Its push's `rows` must not state another."""
    radius = recording.format.finger_radius
    if radius is None:
        return episode
    stream = recording.streams["object"]
    if "finger_radius" in stream.extras:
        stated = rows.extras[:, stream.extras.index("finger_radius")]
        others = stated[np.abs(stated - radius) > _SAME_RADIUS]
        if len(others):
            raise AffordlabError(
                f"{stream.table.where}, line {rows.lines[0]}, starts a push whose finger_radius is {others[0]:g} m, "
                f"but --finger-radius is {radius:g}. Leave out the flag, or the column with --map skip=finger_radius."
            )
    return replace(episode, finger_radius=np.array([radius]))


def needs_cutting(push: Push, frames: int, recording: Recording) -> bool:
    """Whether it would lose motion in so few frames. A command and an outcome belong to a whole push."""
    if {COMMAND_COLUMNS[0], "outcome"} & set(recording.streams["object"].extras):
        return False
    rows = push["object"]
    time = rows.time - rows.time[0]
    if time[-1] <= _LONG or len(rows) <= frames:
        return False
    coarse = np.linspace(0, time[-1], frames)
    for own in (push[name] for name in ("object", "tip") if name in push):
        logged = own.time - rows.time[0]
        track = faults.track_of(own.measurements)
        within = (logged >= 0) & (logged <= time[-1])
        lost = values_at(logged[within], coarse, values_at(coarse, logged, track)) - track[within]
        if within.sum() > 2 and np.linalg.norm(lost, axis=1).max() > faults.smallest_fault(track):
            return True
    return False


def _measured_at(time: np.ndarray, push: Push, recording: Recording) -> dict[str, np.ndarray]:
    """`time` counts from the object's first row. Holes are bridged, and beyond its ends a stream stands still."""
    start = push["object"].time[0]
    near = {}
    for name, rows in push.items():
        first, last = rows.time.searchsorted(start + time[[0, -1]])
        near[name] = rows.take(slice(max(first - 1, 0), last + 1))
    arrays = {"pose": poses_at(time, near["object"].time - start, near["object"].measurements)}
    for name, values in _of_the_arm(near, recording).items():
        logged = near["tip" if name.startswith("tip") else "joints"].time - start
        values = np.unwrap(values, axis=0) if name in ("tip_yaw", "joint_pos") else values
        arrays[name] = values_at(time, logged, values.reshape(len(logged), -1)).reshape(len(time), *values.shape[1:])
    return arrays | _other_fields(push["object"], recording, start + time)


def _other_fields(rows: Rows, recording: Recording, time: np.ndarray) -> dict[str, np.ndarray]:
    """The declared columns that need no rules of their own, at those times of the object's clock."""
    stream = recording.streams["object"]
    arrays = {}
    for column in (column for column in OTHER_COLUMNS if set(column.names) <= set(stream.extras)):
        values = rows.extras[:, [stream.extras.index(name) for name in column.names]]
        is_filled = np.isfinite(values).all(axis=1)
        if not is_filled.any() and column.if_absent is not None:
            arrays[column.field] = np.full(len(column.names) if column.has_last_axis else (), column.if_absent)
            continue
        if not is_filled.any():
            raise AffordlabError(f"{stream.table.where}, line {rows.lines[0]}, starts a push without {column.field}.")
        values = values[is_filled]
        values = values_at(time, rows.time[is_filled], values) if column.per_frame else values[0]
        if column.names[0] in PHYSICS and not column.has_last_axis and values.min() < 0:
            raise AffordlabError(f"{stream.table.where}, line {rows.lines[0]}, has a negative {column.field}. Mend it.")
        arrays[column.field] = values if column.has_last_axis else values[..., 0]
    return arrays


def _of_the_arm(push: Push, recording: Recording) -> dict[str, np.ndarray]:
    arrays = {}
    if "tip" in push:
        arrays["tip"] = push["tip"].measurements[:, :3]
        if recording.streams["tip"].extras:
            arrays["tip_yaw"] = push["tip"].extras[:, 0]
    if "joints" in push:
        positions, velocities = np.hsplit(
            push["joints"].measurements, [count_joints(recording.streams["joints"].names)]
        )
        arrays |= {"joint_pos": positions} | ({"joint_vel": velocities} if velocities.size else {})
    return arrays


def _episode(arrays: dict[str, Any], labels: dict[str, Any]) -> Episodes:
    arrays = arrays | {
        name: labels[name] for name in ("group", "object", "command", "outcome", "jammed") if name in labels
    }
    each = {name: np.asarray(values)[None] for name, values in arrays.items()}
    return Episodes(ids=np.zeros(1, int), shapes=labels.get("shapes"), origin=labels.get("origin"), **each)


def _labels(push: Push, recording: Recording) -> dict[str, Any]:
    """What holds throughout a push."""
    stream = recording.streams["object"]
    rows = push["object"]
    labels: dict[str, Any] = {"group": ""}
    if not stream.extras:
        return labels
    where = f"{stream.table.where}, line {rows.lines[0]},"
    columns = dict(zip(stream.extras, rows.extras.T, strict=True))
    if COMMAND_COLUMNS[0] in columns:
        labels["command"] = _command(np.column_stack([columns.pop(name) for name in COMMAND_COLUMNS]), where)
    texts = {name: recording.labels.written_in(codes) for name, codes in columns.items() if name in LABELS}
    labels |= {name: texts[name][0] for name in ("group", "object", "checksum") if name in texts}
    for name in _CHOICES.keys() & texts.keys():
        choices = _CHOICES[name]
        written = [text.lower() for text in texts[name]]
        if unknown := [text for text in written if text not in choices]:
            raise AffordlabError(f"{where} has {unknown[0]!r} for {name}, which must be one of {', '.join(choices)}.")
        # A label may be written as the push goes on.
        labels[name] = any(map(choices.get, written)) if name == "jammed" else choices[written[-1]]
    described = [texts[name][0] for name in SHAPE_COLUMNS if name in texts]
    # A user's own column called shape may hold mere names.
    if "polyflap" in texts or any(text.startswith("{") for text in described):
        labels["shapes"] = _shapes(next(filter(None, described), ""), where)
    if "collected_with" in texts:
        # It stands on each episode's first row, which an edit may have removed. The file's first then serves.
        text = texts["collected_with"][0] or next((t for t in recording.labels.texts if t.startswith('{"arm"')), "")
        joints = count_joints(recording.streams["joints"].names) if "joints" in push else 0
        labels["origin"] = _origin(text, joints, where) if text else None
    return labels


def _command(commands: np.ndarray, where: str) -> np.ndarray:
    commands = commands[~np.isnan(commands).any(axis=1)]
    if not len(commands) or (commands != commands[0]).any() or commands[0, -1] <= 0:
        raise AffordlabError(
            f"{where} starts a push whose command changes or has no duration. "
            "Each push needs one command; tell pushes apart with an episode column."
        )
    return commands[0]


def _shapes(text: str, where: str) -> Shapes:
    try:
        shape = shape_from_json(text)
        require_solid(shape)
    except ValueError as error:
        raise AffordlabError(
            f"{where} has no valid polyflap or shape ({error}). It needs JSON as export writes it, on each push's "
            "first row."
        ) from error
    return Shapes.of(shape)


def _origin(text: str, joints: int, where: str) -> Origin:
    try:
        origin = Origin.from_json(text)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise AffordlabError(
            f"{where} has a damaged collected_with ({error!r}). Restore it as export wrote it, or delete that column."
        ) from error
    if origin.joint_speed_limits is not None and origin.joint_speed_limits.shape != (joints,):
        return origin.without_joints()
    return origin
