"""A user's picture, as the 64 × 64 on black that the models see."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..core.errors import AffordlabError
from ..core.reaching import SIDE

LARGEST = 4096
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")


def read_picture(path: Path) -> np.ndarray:
    """Bytes (64, 64, 3). What is transparent is black."""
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
    # Whole pixels of the source rarely fit a pixel of ours, and a box filter would shift the edges.
    fine = on_black.resize([16 * SIDE] * 2, Image.Resampling.BOX)
    picture = np.array(fine.reduce(16))
    if np.median(picture.min(axis=2)) > 40:
        raise AffordlabError(f"{path} has a light background. Draw on black, or on nothing.")
    return picture


def _require_size(path: Path, width: int, height: int) -> None:
    if width != height:
        raise AffordlabError(f"{path} is {width:,} × {height:,} pixels, but must be square.")
    if not SIDE <= width <= LARGEST:
        raise AffordlabError(f"{path} is {width:,} pixels a side, but must be {SIDE} to {LARGEST:,}. Scale it.")
