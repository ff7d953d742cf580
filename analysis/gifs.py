"""Frames into a GIF that loops."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

_PALETTE_COLOURS = 128
_PALETTE_FRAMES = 6  # about so many are sampled for it, from the last one back


def to_gif(frames: Sequence[Image.Image], milliseconds: Sequence[float]) -> bytes:
    """A GIF of RGB frames of one size, each shown for its number of milliseconds."""
    # One palette for all frames, so that the GIF stores only what changes.
    stride = max(len(frames) // _PALETTE_FRAMES, 1)
    sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[::-stride]]))
    palette = sample.quantize(_PALETTE_COLOURS, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in frames)
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=list(milliseconds), loop=0)
    return content.getvalue()
