"""Recognising episodes and datasets by their content, wherever they lie."""

import hashlib

import numpy as np

from ..core.episodes import Episodes


def episode_fingerprints(episodes: Episodes) -> np.ndarray:
    """One int64 for each episode, whatever its number or group."""
    measured = (episodes.time, episodes.pose, episodes.tip, episodes.tip_yaw, episodes.command)
    arrays = [v for v in (*measured, episodes.joint_pos, episodes.joint_vel) if v is not None]
    digests = (hashlib.sha256(b"".join(part.tobytes() for part in parts)) for parts in zip(*arrays, strict=True))
    return np.array([int.from_bytes(digest.digest()[:8], signed=True) for digest in digests], dtype=np.int64)


def checksums(episodes: Episodes) -> list[str]:
    """The same as text, which no spreadsheet takes for a number."""
    return [f"x{number:016x}" for number in episode_fingerprints(episodes).view(np.uint64).tolist()]


def fingerprint(episodes: Episodes) -> str:
    return fingerprint_of_all(episode_fingerprints(episodes), episodes.group)


def fingerprint_of_all(fingerprints: np.ndarray, groups: np.ndarray) -> str:
    content = fingerprints.tobytes() + repr(groups.tolist()).encode()
    return f"{len(groups)} episodes ({hashlib.sha256(content).hexdigest()[:16]})"
