"""The scores that training watches. They need no geometry, so that a model trains without shapely."""

import numpy as np

from ...datasets.instances import Instances
from ...learners.imagination.judging import judge
from ...learners.imagination.network import ToolNetwork
from .metrics import MATCHING_IOU, judging_scores, overlaps, share

_QUICK_VALIDATION = 64  # instances of each scenario


def validation_scores(scenarios: list[Instances], network: ToolNetwork, chooses: bool) -> dict[str, float]:
    """Means over the scenarios, in per cent. "matched" is the share of true tools that a slot covers.

    Unless the scores are to choose a checkpoint, only the attention is scored, on a few instances of each scenario.
    """
    by_scenario = []
    for instances in scenarios:
        truth = instances if chooses else instances[:_QUICK_VALIDATION]
        judgement = judge(network, truth.tasks, truth.toolkits)
        best_overlap = overlaps(truth.masks, judgement.slots).max(axis=2)[truth.kinds != ""]
        scores = judging_scores(truth, judgement.slots, judgement.utility)
        scores["matched"] = share(best_overlap >= MATCHING_IOU)
        by_scenario.append(scores)
    names = list(by_scenario[0]) if chooses else ["TD", "TD-foreground", "matched"]
    return {name: float(np.mean([scores[name].value for scores in by_scenario])) for name in names}
