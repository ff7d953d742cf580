"""Small pictures side by side, with captions."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...datasets.instances import Instances

_CELL, _GAP, _CAPTION = 128, 4, 18
_SLOT_COLOURS = np.array([(0, 0, 0), (230, 159, 0), (86, 180, 233), (0, 158, 115)], dtype=np.uint8)

Cell = tuple[str, np.ndarray | Image.Image]


def sheet(rows: Sequence[Sequence[Cell]]) -> Image.Image:
    across, down = _CELL + _GAP, _CELL + _GAP + _CAPTION
    page = Image.new("RGB", (across * max(map(len, rows)) + _GAP, down * len(rows) + _GAP), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(12)
    for row, cells in enumerate(rows):
        for column, (caption, picture) in enumerate(cells):
            left, top = _GAP + column * across, _GAP + row * down
            image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
            resampling = Image.Resampling.NEAREST if image.width <= _CELL else Image.Resampling.BOX
            page.paste(image.resize((_CELL, _CELL), resampling), (left, top + _CAPTION))
            pen.text((left, top + 2), caption, fill="black", font=font)
    return page


def coloured(slots: np.ndarray) -> np.ndarray:
    return _SLOT_COLOURS[slots]


def contact_sheet(scenarios: Sequence[Instances]) -> Image.Image:
    """A row for each scenario: tasks, each with its feasible toolkit, that one's masks, and its infeasible one."""
    rows = []
    for own in scenarios:
        cells: list[Cell] = []
        for yes, no in zip(np.flatnonzero(own.feasible), np.flatnonzero(~own.feasible), strict=True):
            working = own.masks[yes] == 1 + own.applicable[yes].argmax()
            cells += [
                (f"task of {own.scenario[yes]}", own.tasks[yes]),
                ("feasible", own.toolkits[yes]),
                ("the tool that works", np.where(working, 255, 70 * (own.masks[yes] > 0)).astype(np.uint8)),
                ("infeasible", own.toolkits[no]),
            ]
        rows.append(cells)
    return sheet(rows)
