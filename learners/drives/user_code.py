"""Calling a user's code, a drive or a teacher, so that its mistakes are reported as its own."""

import math
import reprlib
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

import numpy as np

from ...core.episodes import Episodes
from ...core.errors import AffordlabError
from .drive import Drive, Forecaster, History

Teacher = Callable[[Episodes], float]


def ask_drive(
    name: str,
    drive: Drive,
    candidates: np.ndarray,
    count: int,
    history: History,
    forecast: Forecaster,
    rng: np.random.Generator,
) -> np.ndarray:
    """The commands that it chooses."""
    with blaming(f"The drive {name}", len(history)):
        # A plain function, so that the learner behind it, which knows the shape, is not handed over too.
        answer = drive.choose(candidates.copy(), count, history, lambda commands: forecast(commands), rng)
        picks = np.asarray(answer)
    is_indices = picks.ndim == 1 and picks.dtype.kind in "iu" and 1 <= len(picks) <= count
    if not is_indices or picks.min() < 0 or picks.max() >= len(candidates):
        wanted = f"1 to {count} whole numbers from 0 to {len(candidates) - 1}"
        raise _stop(f"The drive {name} returned {reprlib.repr(answer)}, where {wanted} belong", len(history))
    return candidates[picks]


def ask_teacher(teacher: Teacher, episode: Episodes) -> float:
    with blaming("The teacher", int(episode.ids[0])):
        reward = teacher(episode)
    if not isinstance(reward, Real | np.bool_) or not math.isfinite(reward):
        raise _stop(f"The teacher returned {reprlib.repr(reward)}, where a number belongs", int(episode.ids[0]))
    return float(np.clip(float(reward), -1, 1))


@contextmanager
def blaming(who: str, pushes: int) -> Iterator[None]:
    try:
        yield
    except AffordlabError:
        raise
    except (Exception, SystemExit) as error:
        # The first two frames are this function and its caller.
        where = "".join(
            f" ({Path(frame.filename).name}, line {frame.lineno})"
            for frame in traceback.extract_tb(error.__traceback__)[2:3]
        )
        raise _stop(f"{who} raised {type(error).__name__}: {error}{where}", pushes) from error


def _stop(cause: str, pushes: int) -> AffordlabError:
    return AffordlabError(
        f"{' '.join(cause.split())}. Its {pushes} pushes so far are kept; mend it and repeat the command."
    )
