"""The TasMON paper's Appendix A: tool utility (TU), toolkit decomposition (TD) and tool selection (TS)."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from ...core.reaching.task import MOST_TOOLS
from ...datasets.instances import Instances

MATCHING_IOU = 0.8  # from which a slot counts as a tool
_LABELS = MOST_TOOLS + 1  # of a pixel, with the background
_UNSEEN_UTILITY = -1e30  # of a tool that no slot matches; scikit-learn refuses infinity


class Score(NamedTuple):
    """In per cent, of `n` tools, toolkits or tasks."""

    value: float
    n: int


def share(outcomes: np.ndarray) -> Score:
    """The mean of booleans or fractions (n,), in per cent."""
    return Score(100 * float(np.mean(outcomes)), len(outcomes))


def overlaps(masks: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The IoU (rows, 3, 3) of each true tool with each slot, from pictures (rows, 64, 64) of their numbers."""
    return _overlaps(_pixel_counts(masks, slots))


def judging_scores(truth: Instances, slots: np.ndarray, utility: np.ndarray) -> dict[str, Score]:
    """TU, TD, TD-foreground and TS.

    Args:
        truth: the instances that the model saw.
        slots: (rows, 64, 64), each pixel's slot from 1, or 0 for the background.
        utility: (rows, 3), by which the model ranks those slots.
    """
    counts = _pixel_counts(truth.masks, slots)
    exists = truth.kinds != ""
    # Above an IoU of one half a tool has at most one partner, so this is the Hungarian matching.
    matched = _overlaps(counts) >= MATCHING_IOU
    tool_utility = np.nan_to_num(np.where(matched, utility[:, None], -np.inf).max(axis=2), neginf=_UNSEEN_UTILITY)
    precision = average_precision_score(truth.applicable[exists], tool_utility[exists])
    selected = matched[np.arange(len(truth)), truth.applicable.argmax(axis=1), utility.argmax(axis=1)]
    return {
        "TU": Score(100 * float(precision), int(exists.sum())),
        "TD": share(_adjusted_rand_index(counts)),
        "TD-foreground": share(_adjusted_rand_index(counts[:, 1:])),
        "TS": share(selected[truth.feasible]),
    }


def chance_scores(truth: Instances) -> dict[str, Score]:
    """What guessing gives: TU and TS with the true masks, and TD with random ones."""
    exists = truth.kinds != ""
    return {
        "TU": share(truth.applicable[exists]),
        "TD": share(np.zeros(len(truth))),
        "TS": share(1 / exists[truth.feasible].sum(axis=1)),
    }


def _pixel_counts(masks: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Contingency tables (rows, 4, 4): how many pixels have each true label and each slot."""
    pairs = (_LABELS * masks + slots).reshape(len(masks), -1)
    counts = [np.bincount(row, minlength=_LABELS**2) for row in pairs]
    return np.array(counts, float).reshape(-1, _LABELS, _LABELS)


def _overlaps(counts: np.ndarray) -> np.ndarray:
    union = counts.sum(axis=1, keepdims=True) + counts.sum(axis=2, keepdims=True) - counts
    return (counts / np.maximum(union, 1))[:, 1:, 1:]


def _adjusted_rand_index(counts: np.ndarray) -> np.ndarray:
    """For many pictures at once; scikit-learn's takes seconds for each validation."""

    def pairs(pixels: np.ndarray) -> np.ndarray:
        return (pixels * (pixels - 1) / 2).reshape(len(pixels), -1).sum(axis=1)

    true = pairs(counts.sum(axis=2))
    found = pairs(counts.sum(axis=1))
    expected = true * found / pairs(counts.sum(axis=(1, 2)))
    room = (true + found) / 2 - expected
    return np.divide(pairs(counts) - expected, room, out=np.ones_like(room), where=room > 0)
