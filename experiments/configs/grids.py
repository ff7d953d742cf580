"""`--vary`: from flags and their values as users type them, to the grid of learners."""

import difflib
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import product
from typing import Any, get_args

from ...core.arguments import converted
from ...core.errors import AffordlabError
from ...learners.dynamics.config import LearnerConfig

MOST_RUNS = 10_000
_TYPES = {field.name: field.type for field in fields(LearnerConfig)}


def as_typed(vary: Sequence[str] | Mapping[str, Any]) -> tuple[str, ...]:
    """Each as FLAG=A,B,... A mapping's values are lists, or single values."""
    if not isinstance(vary, Mapping):
        return tuple(vary)
    lists = {
        flag: converted(f"The values of {flag}", values, Sequence[str | float | bool | None])
        for flag, values in vary.items()
    }
    return tuple(f"{flag}={','.join(map(str, values))}" for flag, values in lists.items())


def values_by_flag(vary: Sequence[str]) -> dict[str, list[Any]]:
    """By the field of LearnerConfig, in the order given and without repeats."""
    grid: dict[str, list[Any]] = {}
    for entry in vary:
        flag, _, listed = entry.partition("=")
        name = flag.strip().lower().lstrip("-").replace("-", "_")
        if name not in _TYPES:
            raise AffordlabError(f"--vary has '{entry}', but {flag.strip()} is no flag of the learner. {_cure(name)}")
        texts = [text.strip().lower() for text in listed.split(",") if text.strip()]
        if not texts:
            raise AffordlabError(f"--vary has '{entry}', but takes FLAG=A,B,... without spaces, such as hidden=10,32.")
        grid[name] = list(dict.fromkeys([*grid.get(name, []), *(_value(name, text) for text in texts)]))
    return grid


def learners_of(base: LearnerConfig, grid: Mapping[str, list[Any]], seeds: int) -> list[LearnerConfig]:
    """Every combination, with the last flag changing fastest. Any that is out of range is refused."""
    runs = seeds * math.prod(map(len, grid.values()))
    if runs > MOST_RUNS:
        raise AffordlabError(f"This grid has {runs:,} runs with its seeds, and the most is {MOST_RUNS:,}. Vary less.")
    return [replace(base, **dict(zip(grid, values, strict=True))) for values in product(*grid.values())]


def _value(name: str, text: str) -> Any:
    kind = _TYPES[name]
    value: Any = text
    if text == "default":
        value = getattr(LearnerConfig(), name)
    elif kind is bool:
        value = {"true": True, "false": False, "1": True, "0": False}.get(text, text)
    elif type(None) in get_args(kind) and text == "none":
        value = None
    else:
        with suppress(ValueError):
            value = float(text)
    return converted(f"In --vary, {name.replace('_', '-')}", value, kind)


def _cure(name: str) -> str:
    if name in ("seed", "seeds"):
        return "To repeat the training, give --seeds."
    flags = [known.replace("_", "-") for known in difflib.get_close_matches(name, _TYPES, 1) or _TYPES]
    return (
        f"Is it {flags[0]}?" if len(flags) == 1 else f"Give FLAG=A,B,... without spaces, for any of {', '.join(flags)}."
    )
