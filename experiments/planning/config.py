"""What a plan is to achieve."""

from typing import Literal

Goal = Literal["flip", "tilt", "slide", "pose"]
METHODS = ("model", "random", "rule")
MOST_PUSHES = 6  # for a pose; an outcome gets one
MOST_TRIALS = 100_000
