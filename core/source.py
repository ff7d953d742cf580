"""Telling two installations of one version apart, as between two commits."""

import hashlib
from functools import cache
from pathlib import Path

_DECIDE_RESULTS = ("core", "datasets", "experiments", "learners", "robots", "sim")


@cache
def source_digest() -> str:
    """A short hash of the source files that can change results."""
    root = Path(__file__).parents[1]
    files = sorted(path for folder in _DECIDE_RESULTS for path in (root / folder).rglob("*.py"))
    return hashlib.sha256("".join(path.read_text("utf-8") for path in files).encode()).hexdigest()[:8]
