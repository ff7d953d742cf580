"""Frames into a GIF that loops."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image


def to_gif(frames: Sequence[Image.Image], milliseconds: Sequence[float]) -> bytes:
    # One palette for all frames, so that the GIF stores only what changes.
    sample = Image.fromarray(np.vstack([np.asarray(frame) for frame in frames[:: -max(len(frames) // 6, 1)]]))
    palette = sample.quantize(128, Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in frames)
    content = io.BytesIO()
    first.save(content, "GIF", save_all=True, append_images=rest, duration=list(milliseconds), loop=0)
    return content.getvalue()
