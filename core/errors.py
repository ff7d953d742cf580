"""The errors that a user can cure."""

import math
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin


class AffordlabError(Exception):
    """A mistake in the user's input. The message names the cause and the cure."""


class UnreachableError(AffordlabError):
    """The arm cannot carry out a command."""


class NoSuchEpisodeError(AffordlabError, IndexError):
    """An index lies outside the episodes."""


def require_range(flag: str, value: float, lowest: float, highest: float = math.inf) -> None:
    if not (lowest <= value <= highest and value != math.inf):
        allowed = f"{lowest:,} or more" if highest == math.inf else f"between {lowest:,} and {highest:,}"
        raise AffordlabError(f"{flag} is {value}, but must be {allowed}.")


def require_seed(seed: int) -> None:
    require_range("--seed", seed, 0, 2**32 - 1)


def require_choice(flag: str, value: Any, literal: Any) -> None:
    if value not in get_args(literal):
        raise AffordlabError(f"{flag} is {value!r}, but must be one of {', '.join(get_args(literal))}.")


def require_choices(config: Any) -> None:
    """Python does not enforce a dataclass's Literal fields, and a misspelt one would run another experiment."""
    for field in fields(config):
        value, kinds = getattr(config, field.name), (field.type, *get_args(field.type))
        for kind in kinds:
            if get_origin(kind) is Literal and not (value is None and type(None) in kinds):
                require_choice(f"--{field.name.replace('_', '-')}", value, kind)
