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

Teacher = Callable[[Episodes], float]  # from one push to its reward


def ask_drive(
    name: str,
    drive: Drive,
    candidates: np.ndarray,
    count: int,
    history: History,
    forecast: Forecaster,
    rng: np.random.Generator,
) -> np.ndarray:
    """The commands (1 to `count`, 6) that the drive `name` chooses. The other arguments are those of Drive.choose."""
    with blaming(f"The drive {name}", len(history)):
        # A plain function, so that the learner behind it, which knows the shape, is not handed over too.
        answer = drive.choose(candidates.copy(), count, history, lambda commands: forecast(commands), rng)
        picks = np.asarray(answer)
    are_indices = picks.ndim == 1 and picks.dtype.kind in "iu" and 1 <= len(picks) <= count
    if not are_indices or picks.min() < 0 or picks.max() >= len(candidates):
        wanted = f"1 to {count} whole numbers from 0 to {len(candidates) - 1}"
        raise _user_error(f"The drive {name} returned {reprlib.repr(answer)}, where {wanted} belong", len(history))
    return candidates[picks]


def ask_teacher(teacher: Teacher, episode: Episodes) -> float:
    """The teacher's reward for one push, clipped to −1 to 1."""
    earlier_pushes = int(episode.ids[0])
    with blaming("The teacher", earlier_pushes):
        reward = teacher(episode)
    if not isinstance(reward, Real | np.bool_) or not math.isfinite(reward):
        raise _user_error(f"The teacher returned {reprlib.repr(reward)}, where a number belongs", earlier_pushes)
    return float(np.clip(float(reward), -1, 1))


@contextmanager
def blaming(who: str, pushes: int) -> Iterator[None]:
    """Turn whatever a user's code raises into an AffordlabError that names its file and line.

    Args:
        who: the subject of the message, such as "The teacher".
        pushes: how many have been made, and are kept.
    """
    try:
        yield
    except AffordlabError:
        raise
    except (Exception, SystemExit) as error:
        cause = f"{who} raised {type(error).__name__}: {error}"
        user_frames = traceback.extract_tb(error.__traceback__)[2:]  # after this function and its caller
        if user_frames:
            cause += f" ({Path(user_frames[0].filename).name}, line {user_frames[0].lineno})"
        raise _user_error(cause, pushes) from error


def _user_error(cause: str, pushes: int) -> AffordlabError:
    one_line = " ".join(cause.split())
    return AffordlabError(f"{one_line}. Its {pushes} pushes so far are kept; mend it and repeat the command.")
