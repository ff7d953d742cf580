"""A user's picture, on black."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from ..core.errors import AffordlabError
from ..core.reaching.ink import COARSE
from ..core.reaching.task import SIDE

LARGEST = 4096
_LIGHT = 40  # a background whose weakest channel is brighter is no dark one
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")


def read_picture(path: Path, is_task: bool = False) -> np.ndarray:
    """Bytes (side, side, 3), at the file's own size. What is transparent is black.

    Nothing may be lost from the picture of a task. If it `is_task`, it is therefore refused for black drawn on a
    transparent background, and for compression that can erase a dark wall without a trace.
    """
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            _require_size(path, *image.size)
            colours = ImageOps.exif_transpose(image).convert("RGBA")
        except Image.DecompressionBombError:
            raise AffordlabError(f"{path} is over {LARGEST:,} pixels a side. Scale it down.") from None
        except Image.UnidentifiedImageError:
            raise AffordlabError(f"{path} is not a picture. Give one of {', '.join(_FORMATS)}.") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise AffordlabError(f"{path} is a damaged picture ({error}). Save it again.") from error
    on_black = Image.new("RGB", colours.size)
    on_black.paste(colours, mask=colours)
    picture = np.array(on_black)
    # Pale obstacles may fill most of a task, but hardly the robot's side of the line too.
    paleness = np.minimum.reduce(np.moveaxis(picture, 2, 0))
    if min(np.median(paleness), np.median(paleness[-len(picture) // 10 :])) > _LIGHT:
        raise AffordlabError(f"{path} has a light background. Draw on black, or on nothing.")
    if is_task:
        _require_no_small_lossy_webp(path, image)
        _require_no_black_ink(path, picture, np.array(colours.getchannel("A")))
    return picture


def to_model_size(picture: np.ndarray) -> np.ndarray:
    """The bytes (64, 64, 3) that the models see, from a square picture."""
    # Whole pixels of the source rarely fit a pixel of ours, and a box filter would shift the edges.
    fine = Image.fromarray(picture).resize([16 * SIDE] * 2, Image.Resampling.BOX)
    return np.array(fine.reduce(16))


def _require_no_small_lossy_webp(path: Path, image: Image.Image) -> None:
    """Unlike JPEG, it smooths away what it drops. A lossless WebP holds its pixels in a chunk named VP8L."""
    if image.format == "WEBP" and image.width <= COARSE and b"VP8L" not in path.read_bytes():
        raise AffordlabError(
            f"{path} is a lossy WebP of {image.width} pixels a side, which may open gaps in walls. "
            f"Save the drawing as PNG, or with over {COARSE} pixels a side."
        )


def _require_no_black_ink(path: Path, picture: np.ndarray, opacity: np.ndarray) -> None:
    """A black outline of a coloured shape hides nothing, and may stay."""
    coloured = np.maximum.reduce(np.moveaxis(picture, 2, 0)) > 2
    black = ~coloured & (opacity > 64)
    if not black.any() or black.sum() > (opacity == 0).sum():  # then black is the background
        return
    beside_colour = ndimage.maximum_filter(coloured, 2 * max(len(picture) // (2 * SIDE), 1) + 1) > 0
    if (black & ~beside_colour).any():
        raise AffordlabError(f"{path} has black drawn on a transparent background. Draw obstacles in blue.")


def _require_size(path: Path, width: int, height: int) -> None:
    if width != height:
        raise AffordlabError(f"{path} is {width:,} × {height:,} pixels, but must be square.")
    if not SIDE <= width <= LARGEST:
        raise AffordlabError(f"{path} is {width:,} pixels a side, but must be {SIDE} to {LARGEST:,}. Scale it.")
