"""The TasMON paper's Appendix A: tool utility (TU), toolkit decomposition (TD) and tool selection (TS)."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score

from ...core.reaching.task import MOST_TOOLS
from ...datasets.instances import Instances

MATCHING_IOU = 0.8
_LABELS = MOST_TOOLS + 1


class Score(NamedTuple):
    """In per cent, of `n` tools, toolkits or tasks."""

    value: float
    n: int


def share(outcomes: np.ndarray) -> Score:
    return Score(100 * float(np.mean(outcomes)), len(outcomes))


def overlaps(masks: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """The IoU (rows, 3, 3) of each true tool with each slot, from pictures (rows, 64, 64) of their numbers."""
    return _overlaps(_pixel_counts(masks, slots))


def judging_scores(truth: Instances, slots: np.ndarray, utility: np.ndarray) -> dict[str, Score]:
    """`slots` (rows, 64, 64) numbers each pixel's slot from 1, and `utility` (rows, 3) ranks those slots."""
    counts, exists = _pixel_counts(truth.masks, slots), truth.kinds != ""
    # Above an IoU of one half a tool has at most one partner, so this is the Hungarian matching.
    matched = _overlaps(counts) >= MATCHING_IOU
    tool_utility = np.nan_to_num(np.where(matched, utility[:, None], -np.inf).max(axis=2), neginf=-1e30)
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
    pairs = (_LABELS * masks + slots).reshape(len(masks), -1)
    return np.array([np.bincount(row, minlength=_LABELS**2) for row in pairs], float).reshape(-1, _LABELS, _LABELS)


def _overlaps(counts: np.ndarray) -> np.ndarray:
    union = counts.sum(axis=1, keepdims=True) + counts.sum(axis=2, keepdims=True) - counts
    return (counts / np.maximum(union, 1))[:, 1:, 1:]


def _adjusted_rand_index(counts: np.ndarray) -> np.ndarray:
    """For many pictures at once; scikit-learn's takes seconds for each validation."""

    def pairs(pixels: np.ndarray) -> np.ndarray:
        return (pixels * (pixels - 1) / 2).reshape(len(pixels), -1).sum(axis=1)

    true, found = pairs(counts.sum(axis=2)), pairs(counts.sum(axis=1))
    expected = true * found / pairs(counts.sum(axis=(1, 2)))
    room = (true + found) / 2 - expected
    return np.divide(pairs(counts) - expected, room, out=np.ones_like(room), where=room > 0)
