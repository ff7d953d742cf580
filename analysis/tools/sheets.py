"""Small pictures side by side, with captions."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...datasets.instances import Instances

# In pixels.
_CELL = 128
_GAP = 4
_CAPTION = 18
_FONT_SIZE = 12

_OTHER_TOOLS_GREY = 70  # of 255
_SLOT_COLOURS = np.array([(0, 0, 0), (230, 159, 0), (86, 180, 233), (0, 158, 115)], dtype=np.uint8)

Cell = tuple[str, np.ndarray | Image.Image]  # a caption and a square picture


def sheet(rows: Sequence[Sequence[Cell]]) -> Image.Image:
    """A grid of captioned pictures, all scaled to one size."""
    across = _CELL + _GAP
    down = _CELL + _GAP + _CAPTION
    page = Image.new("RGB", (across * max(map(len, rows)) + _GAP, down * len(rows) + _GAP), "white")
    pen = ImageDraw.Draw(page)
    font = ImageFont.load_default(_FONT_SIZE)
    for row, cells in enumerate(rows):
        for column, (caption, picture) in enumerate(cells):
            left = _GAP + column * across
            top = _GAP + row * down
            image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
            resampling = Image.Resampling.NEAREST if image.width <= _CELL else Image.Resampling.BOX
            page.paste(image.resize((_CELL, _CELL), resampling), (left, top + _CAPTION))
            pen.text((left, top + 2), caption, fill="black", font=font)
    return page


def coloured(slots: np.ndarray) -> np.ndarray:
    """Colours (..., 3) in bytes for the numbers of slots, of which the background's is 0."""
    return _SLOT_COLOURS[slots]


def contact_sheet(scenarios: Sequence[Instances]) -> Image.Image:
    """A row for each scenario: tasks, each with its feasible toolkit, that one's masks, and its infeasible one."""
    return sheet([_contact_row(instances) for instances in scenarios])


def _contact_row(truth: Instances) -> list[Cell]:
    cells: list[Cell] = []
    for feasible, infeasible in zip(np.flatnonzero(truth.feasible), np.flatnonzero(~truth.feasible), strict=True):
        masks = truth.masks[feasible]
        is_working = masks == 1 + truth.applicable[feasible].argmax()
        highlighted = np.where(is_working, 255, _OTHER_TOOLS_GREY * (masks > 0)).astype(np.uint8)
        cells += [
            (f"task of {truth.scenario[feasible]}", truth.tasks[feasible]),
            ("feasible", truth.toolkits[feasible]),
            ("the tool that works", highlighted),
            ("infeasible", truth.toolkits[infeasible]),
        ]
    return cells
