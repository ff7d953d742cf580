"""The kind of data that a model was made for, and how other data differs from it."""

from typing import NotRequired, TypedDict

import numpy as np

from ...core.command import FRAME_RATE, FRAME_TIMES
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.features import FeatureSet

VARIOUS = "various"  # stands for the shape of a model that has met several

_SETTLING = 0.5  # seconds
_RATE_MARGIN = 1.1  # the factor by which a frame rate may lie outside the known ones
_STRAY_SHARE = 0.03  # of the episodes may have another rate


class Signature(TypedDict):
    """The `signature` in a model's `config.json`."""

    pusher: str  # "a command", "a logged path" or "absent", perhaps followed by " with tip_yaw"
    polyflap: str | None  # the JSON of its shape, of whatever kind, or VARIOUS; None if that is unknown
    frames: int
    frame_rate: list[float] | None  # the slowest and the fastest, in Hz; None for logs in format version 1
    joint_positions: int  # how many of each it reads
    joint_velocities: int
    finger_radius: NotRequired[float]  # the mean, in metres; in format version 1 it is the usual one


def signature_of(episodes: Episodes, features: FeatureSet) -> Signature:
    """That of a model which trains on these episodes, and reads these features of them."""

    def joints_read(values: np.ndarray | None) -> int:
        return 0 if values is None or features == "object" else values.shape[-1]

    rates = 1 / episodes.frame_interval
    return Signature(
        pusher=_pusher_of(episodes),
        polyflap=_shape_of(episodes),
        frames=episodes.frames,
        frame_rate=[round(float(rates.min()), 6), round(float(rates.max()), 6)],
        joint_positions=joints_read(episodes.joint_pos),
        joint_velocities=joints_read(episodes.joint_vel),
        finger_radius=round(float(np.mean(episodes.ball_radius)), 6),
    )


def differences(signature: Signature, episodes: Episodes, features: FeatureSet) -> dict[str, str]:
    """A phrase for each way in which the episodes record other things than the model needs, by the field's name.

    Another shape is no such difference: a prediction says whether it is familiar.
    """
    needed = _what_is_recorded(signature)
    given = _what_is_recorded(signature_of(episodes, features))
    return {
        name: f"{needed[name]} for the model, {given[name]} in the data"
        for name in given
        if needed[name] != given[name]
    }


def rate_differences(signature: Signature, episodes: Episodes) -> dict[str, str]:
    """Like `differences`, for the frame rate.

    Logs are resampled to a fixed number of frames. Where their pushes vary in duration, the margin is wider.
    """
    if signature["frame_rate"] is None:
        return {}
    slowest, fastest = signature["frame_rate"]
    rates = 1 / episodes.frame_interval
    margin = _RATE_MARGIN * fastest / slowest
    has_other_rate = (rates < slowest / margin) | (rates > fastest * margin)
    if has_other_rate.mean() <= _STRAY_SHARE:
        return {}

    known_rates = f"{slowest:.3g}"
    if f"{fastest:.3g}" != known_rates:
        known_rates += f" to {fastest:.3g}"
    other_rate = np.median(rates[has_other_rate])
    where = "the data" if has_other_rate.all() else f"{has_other_rate.sum():,} of the episodes"
    return {"frame_rate": f"{known_rates} Hz for the model, {other_rate:.3g} Hz in {where}"}


def frame_times(signature: Signature, durations: np.ndarray | None) -> np.ndarray:
    """(F,) or (N, F), in seconds, for pushes yet to be made.

    A model that takes any frames is told the pushes' `durations` (N,). It gets its own simulated frames, or else the
    usual ones, drawn out where the object would have no time to settle. Any other gets as many frames as it
    knows, which span a simulated episode as nearly as its rates allow.
    """
    frames = np.arange(signature["frames"])
    slowest, fastest = signature["frame_rate"] or [0, np.inf]
    if durations is None:
        rate_to_span_an_episode = FRAME_RATE * frames[-1] / (len(FRAME_TIMES) - 1)
        return frames / np.clip(rate_to_span_an_episode, slowest, fastest)
    is_simulated = signature["pusher"].startswith("a command") and slowest == fastest and len(frames) > 2
    times = frames / slowest if is_simulated else FRAME_TIMES
    return times * np.where(durations <= times[-1], 1, (durations + _SETTLING) / times[-1])[:, None]


def in_words(differing: dict[str, str]) -> str:
    return "; ".join(f"{name.replace('_', ' ')}: {how}" for name, how in differing.items())


def refuse_any(differing: dict[str, str]) -> None:
    """Raise an AffordlabError that lists the differences, if there are any."""
    if differing:
        cure = "Train one on data of this kind; a default network can start from another with --init."
        if differing.get("shape", "").startswith("known"):
            cure = "Give the data their objects' shapes with import --objects, or train a model without shapes."
        raise AffordlabError(f"The model does not fit the data ({in_words(differing)}). {cure}")


def _pusher_of(episodes: Episodes) -> str:
    if episodes.command is not None:
        pusher = "a command"
    elif episodes.tip is not None:
        pusher = "a logged path"
    else:
        pusher = "absent"
    return pusher if episodes.tip_yaw is None else f"{pusher} with tip_yaw"


def _shape_of(episodes: Episodes) -> str | None:
    if episodes.shapes is None:
        return None
    common = episodes.shapes.common
    return VARIOUS if common is None else common.to_json()


def _what_is_recorded(signature: Signature) -> dict[str, str | int]:
    return {
        "pusher": signature["pusher"],
        "shape": "known" if signature["polyflap"] else "unknown",
        "frames": signature["frames"],
        "joint_positions": signature["joint_positions"],
        "joint_velocities": signature["joint_velocities"],
    }
