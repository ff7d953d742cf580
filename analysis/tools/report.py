"""The report of `tools evaluate`."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ...datasets.folder import Metrics
from ..report import Section
from .tables import IMAGINATION, JUDGEMENT, direction_tables, score_tables

_DOTS_PER_INCH = 100


class ModelPictures(NamedTuple):
    """One model's strips of pictures. Those of a kind are stacked into one figure."""

    slots: list[Image.Image]
    changing: list[Image.Image]
    sweeps: list[Image.Image]


def evaluation_sections(metrics: Metrics, pictures: dict[str, ModelPictures]) -> list[Section]:
    """The tables of an evaluation, and then the pictures of each model, by its name."""
    sections = [
        Section(
            "Table 1: imagination, from the same tool",
            "Every method starts from the same true tool, and none calls the check unless it says 'best of'. "
            "'Unchanged' is that tool, encoded and decoded. 'Swapped' is the tool imagined for another task of the "
            "scenario. The best constant tool is one of 1,000 from the catalogue, chosen in hindsight.",
            score_tables(metrics["table"], IMAGINATION),
        ),
        Section(
            "Table 2: seeing, judging and choosing tools",
            "A slot counts as a tool where their IoU is at least 0.8. Without practice, a model has seen A to D only.",
            score_tables(metrics["table"], JUDGEMENT),
        ),
        Section(
            "Affordances as directions",
            "Each direction is a linear fit from latents to a property of true tools in the validation split, and "
            "its R² is measured on others. Moves are from the infeasible starts of Table 1.",
            direction_tables(metrics["directions"]),
        ),
    ]
    texts = {
        "changing": "Tools changing: the first task of each scenario, with every stage in the pose of the last.",
        "slots": "Decompositions: the first toolkits of each scenario, and the slot that each pixel went to.",
        "sweeps": "Sweeps: the mean tool, moved along each direction and decoded.",
    }
    for number, (model, model_pictures) in enumerate(pictures.items(), start=1):
        for kind, text in texts.items():
            strips = getattr(model_pictures, kind)
            if strips:
                sections.append(Section(f"{model}: {kind}", text, plots=[(f"{kind}_{number}", _stacked(strips))]))
    return sections


def _stacked(strips: list[Image.Image]) -> Figure:
    picture = np.vstack([np.asarray(strip) for strip in strips])
    figure = Figure((picture.shape[1] / _DOTS_PER_INCH, picture.shape[0] / _DOTS_PER_INCH))
    panel = figure.add_axes((0, 0, 1, 1))
    panel.imshow(picture, interpolation="none")
    panel.set_axis_off()
    return figure
