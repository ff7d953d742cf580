"""Where the package keeps what belongs to no run."""

import os
from pathlib import Path


def cache_folder() -> Path:
    """It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "affordlab"
