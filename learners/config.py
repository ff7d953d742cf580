"""What the settings of all learners share. It imports no torch."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
