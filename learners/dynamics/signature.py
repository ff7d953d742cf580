"""The kind of data that a model was made for."""

from typing import Any

import numpy as np

from ...core.command import FRAME_RATE, FRAME_TIMES
from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.features import FeatureSet

_RATE_MARGIN = 1.1
_STRAYS = 0.03  # so many of the episodes may have another rate, and are then unfamiliar


def signature_of(episodes: Episodes, features: FeatureSet) -> dict[str, Any]:
    path = "absent" if episodes.tip is None else "a logged path"
    pusher = path if episodes.command is None else "a command"
    joints = (episodes.joint_pos, episodes.joint_vel)
    positions, velocities = (0 if values is None or features == "object" else values.shape[-1] for values in joints)
    common = None if episodes.shapes is None else episodes.shapes.common
    rates = 1 / episodes.frame_interval
    return {
        "pusher": pusher + ("" if episodes.tip_yaw is None else " with tip_yaw"),
        "polyflap": None if episodes.shapes is None else "various" if common is None else common.to_json(),
        "frames": episodes.frames,
        "frame_rate": [round(float(rates.min()), 6), round(float(rates.max()), 6)],
        "joint_positions": positions,
        "joint_velocities": velocities,
    }


def differences(signature: dict[str, Any], episodes: Episodes, features: FeatureSet) -> dict[str, str]:
    """In what is recorded. Another polyflap is none: the model's certainty says whether it is like those it knows."""
    own, given = (
        each | {"polyflap": "known" if each["polyflap"] else "unknown", "frame_rate": None}
        for each in (signature, signature_of(episodes, features))
    )
    return {name: f"{own[name]} for the model, {it} in the data" for name, it in given.items() if own[name] != it}


def rate_differences(signature: dict[str, Any], episodes: Episodes) -> dict[str, str]:
    """Logs are resampled to so many frames, so where their pushes vary in duration, more of that is allowed."""
    if signature["frame_rate"] is None:
        return {}
    slowest, fastest = signature["frame_rate"]
    rates = 1 / episodes.frame_interval
    margin = _RATE_MARGIN * fastest / slowest
    is_other = (rates < slowest / margin) | (rates > fastest * margin)
    if is_other.mean() <= _STRAYS:
        return {}
    rate = np.median(rates[is_other])
    where = "the data" if is_other.all() else f"{is_other.sum():,} of the episodes"
    own = " to ".join(dict.fromkeys(f"{each:.3g}" for each in (slowest, fastest)))
    return {"frame_rate": f"{own} Hz for the model, {rate:.3g} Hz in {where}"}


def has_known_rate(signature: dict[str, Any], episodes: Episodes) -> np.ndarray:
    """(N,)."""
    slowest, fastest = signature["frame_rate"] or (0, np.inf)
    rates = 1 / episodes.frame_interval
    return (slowest / _RATE_MARGIN <= rates) & (rates <= fastest * _RATE_MARGIN)


def frame_times(signature: dict[str, Any]) -> np.ndarray:
    """(F,), in seconds, for a push yet to be made: the model's frames, over a span as near to ours as it knows."""
    frames = np.arange(signature["frames"])
    usual_rate = FRAME_RATE * frames[-1] / (len(FRAME_TIMES) - 1)
    slowest, fastest = signature["frame_rate"] or (0, np.inf)
    return frames / np.clip(usual_rate, slowest, fastest)


def refuse_any(differing: dict[str, str]) -> None:
    if differing:
        listed = "; ".join(f"{name.replace('_', ' ')}: {how}" for name, how in differing.items())
        raise AffordlabError(
            f"The model does not fit the data ({listed}). Train one on data of this kind; a default network can "
            "start from another with --init."
        )
