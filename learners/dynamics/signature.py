"""The kind of data that a model was made for."""

from typing import Any

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from ...datasets.features import FeatureSet


def signature_of(episodes: Episodes, features: FeatureSet) -> dict[str, Any]:
    path = "absent" if episodes.tip is None else "a logged path"
    pusher = path if episodes.command is None else "a command"
    joints = (episodes.joint_pos, episodes.joint_vel)
    positions, velocities = (0 if values is None or features == "object" else values.shape[-1] for values in joints)
    common = None if episodes.shapes is None else episodes.shapes.common
    return {
        "pusher": pusher + ("" if episodes.tip_yaw is None else " with tip_yaw"),
        "polyflap": None if episodes.shapes is None else "various" if common is None else common.to_json(),
        "frames": episodes.frames,
        "joint_positions": positions,
        "joint_velocities": velocities,
    }


def differences(signature: dict[str, Any], episodes: Episodes, features: FeatureSet) -> dict[str, str]:
    """Another polyflap is none. The model's certainty then says whether it is like those that it knows."""
    own, given = (
        each | {"polyflap": "known" if each["polyflap"] else "unknown"}
        for each in (signature, signature_of(episodes, features))
    )
    return {name: f"{own[name]} for the model, {it} in the data" for name, it in given.items() if own[name] != it}


def require_fit(signature: dict[str, Any], episodes: Episodes, features: FeatureSet) -> None:
    if differing := differences(signature, episodes, features):
        listed = "; ".join(f"{name.replace('_', ' ')}: {how}" for name, how in differing.items())
        raise AffordlabError(
            f"The model does not fit the data ({listed}). Train one on data of this kind; a default network can "
            "start from another with --init."
        )
