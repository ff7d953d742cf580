"""The errors that a user can cure."""

import math


class AffordlabError(Exception):
    """A mistake in the user's input. The message names the cause and the cure."""


class UnreachableError(AffordlabError):
    """The arm cannot carry out a command."""


class NoSuchEpisodeError(AffordlabError, IndexError):
    """An index lies outside the episodes."""


class DivergenceError(AffordlabError):
    """A training's loss is no longer a number."""


def require_range(flag: str, value: float, lowest: float, highest: float = math.inf) -> None:
    """Refuse a value that is not finite or lies outside the range, ends included. The message names `flag`."""
    if not (lowest <= value <= highest and value != math.inf):
        allowed = f"{lowest:,} or more" if highest == math.inf else f"between {lowest:,} and {highest:,}"
        raise AffordlabError(f"{flag} is {value}, but must be {allowed}.")


def require_seed(seed: int) -> None:
    """Refuse a seed that does not fit 32 bits, which is all that some libraries take."""
    require_range("--seed", seed, 0, 2**32 - 1)
