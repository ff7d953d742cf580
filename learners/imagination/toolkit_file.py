"""A user's picture of a toolkit."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from ...core.errors import AffordlabError
from ...core.reaching.task import MOST_TOOLS
from ...core.reaching.toolkit_picture import tools_in
from ...datasets.pictures import read_picture, to_model_size
from .compact import CompactTasMON
from .repainting import repaint, tool_masks

_BRIGHT = 178  # the least value of a tool's colour, from 0 to 255
_CURE = f"Draw 1 to {MOST_TOOLS} tools, each at least 1.5 cm thick and in one bright colour, on black."


def read_toolkit(path: Path, network: CompactTasMON) -> tuple[np.ndarray, list[np.ndarray]]:
    """The bytes (64, 64, 3) that a model sees, and the tools' outlines as drawn, in metres, the shortest first.

    Args:
        path: the picture.
        network: its attention counts the tools, and tells apart those that touch.
    """
    drawn = read_picture(path)
    small = to_model_size(drawn)
    picture, count = repaint(network, small)
    outlines = tools_in(drawn, tool_masks(network, small), str(path))
    if min(count, len(outlines)) > MOST_TOOLS:
        raise AffordlabError(f"{path} shows more than {MOST_TOOLS} tools. {_CURE}")
    if outlines and not count:
        # The attention may miss a tool under two of its pixels wide, so it is shown one that is a pixel wider.
        picture, count = repaint(network, np.asarray(ndimage.maximum_filter(picture, (2, 2, 1))))
    if not count:
        found = "only shapes that are too thin or too small for a tool" if drawn.max() >= _BRIGHT else "no tool"
        raise AffordlabError(f"{path} shows {found}. {_CURE}")
    return picture, outlines
