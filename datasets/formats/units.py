"""Units in their usual spellings."""

import math
import re
from typing import Literal

Kind = Literal["length", "angle", "time"]

# What each is in SI, under the name that its flag takes.
FACTORS: dict[Kind, dict[str, float]] = {
    "length": {"m": 1.0, "dm": 0.1, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048},
    "angle": {"rad": 1.0, "deg": math.pi / 180, "mrad": 0.001},
    "time": {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0},
}
_PREFIXES = {"deci": "d", "centi": "c", "milli": "m", "micro": "u", "µ": "u", "μ": "u", "nano": "n"}
_SPELLINGS = {
    r"met(er|re)s?$": "m",
    r"sec(ond)?s?$": "s",
    r"rad(ian)?s?$": "rad",
    r"^(deg(ree)?s?|°|º)$": "deg",
    r'^(inch(es)?|")$': "in",
    r"^(foot|feet)$": "ft",
    r"^min(ute)?s?$": "min",
}


def unit_name(spelling: str) -> str:
    """'Millimetres' is mm, and a joint's 'deg/s' is deg. What is unknown stays as it is."""
    name = re.sub(r"^in ", "", spelling.strip(" ()[].").lower())
    for prefix, letter in _PREFIXES.items():
        name = re.sub(f"^{prefix}", letter, name)
    name = re.sub(r"(?<=rad|deg)(ians?|rees?|s)? ?(/ ?s(ec)?|s\^-1)$|(?<=°)/s$", "", name)
    for pattern, short in _SPELLINGS.items():
        name = re.sub(pattern, short, name)
    return name


def is_unit(spelling: str) -> bool:
    return any(unit_name(spelling) in factors for factors in FACTORS.values())


def units_in(text: str) -> tuple[str, ...]:
    """Those that a remark such as 'units: cm, deg' names. Its 'in' is seldom the inch."""
    words = re.findall(r"[^\W\d_]+|°", text)
    return tuple(unit_name(word) for word in words if is_unit(word) and (word.lower() != "in" or word == words[-1]))
