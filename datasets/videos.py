"""MP4 files, written a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import AffordlabError

CODEC = "h264"
PIXEL_FORMAT = "yuv420p"  # which every decoder reads; it halves the colours' resolution, so sides must be even
# Training reads frames in random order, so every second one is a key frame, as in LeRobot's own videos.
# With one thread the bytes are the same on any number of cores.
_OPTIONS = {"g": "2", "bf": "0", "crf": "20", "preset": "veryfast", "threads": "1"}


def require_encodable(size: tuple[int, int]) -> None:
    """Refuse a width and a height in pixels that no video can have, or a missing extra."""
    _pyav()
    if size[0] % 2 or size[1] % 2:
        raise AffordlabError(f"--size is {size[0]} {size[1]}, but a video's width and height must be even.")


@contextmanager
def writing_video(path: Path, rate: int, size: tuple[int, int]) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB image (height, width, 3). `rate` is in frames a second."""
    av = _pyav()
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, options=_OPTIONS)
        stream.width, stream.height = size
        stream.pix_fmt = PIXEL_FORMAT

        def append(image: np.ndarray) -> None:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))

        yield append
        container.mux(stream.encode())


def _pyav() -> Any:
    try:
        import av
    except ImportError as error:
        raise AffordlabError(
            "--camera writes video, which needs the extra 'video'. Install it: pip install av"
        ) from error
    return av
