"""A user's picture of a toolkit."""

from pathlib import Path

import numpy as np

from ...core.errors import AffordlabError
from ...core.reaching.task import MOST_TOOLS, longest_chord
from ...core.reaching.tracing import trace_tool
from ...datasets.pictures import read_picture, to_model_size
from .compact import CompactTasMON
from .repainting import repaint, tool_masks


def read_toolkit(path: Path, counter: CompactTasMON) -> tuple[np.ndarray, list[np.ndarray]]:
    """The picture that the model sees, and the outlines of its tools. One under 1.5 cm thick has none."""
    picture, count = repaint(counter, to_model_size(read_picture(path)))
    if not 1 <= count <= MOST_TOOLS:
        found = f"more than {MOST_TOOLS} tools" if count else "no tool"
        raise AffordlabError(f"{path} shows {found}. Draw 1 to {MOST_TOOLS}, each in one bright colour, on black.")
    traced = (trace_tool(mask - 0.5) for mask in tool_masks(counter, picture))
    outlines = [outline - outline.mean(axis=0) for outline in traced if outline is not None]
    return picture, sorted(outlines, key=longest_chord)
