"""The commands that move push datasets about."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import Positional, arg

from . import output
from .flags import NewData, PushData


@dataclass(frozen=True)
class Merge:
    """Join push datasets of one kind into a new one. Named groups stay whole, and copies are left out.

    Example: affordlab merge runs/all runs/monday runs/tuesday
    """

    out: NewData
    data: Annotated[
        Positional[tuple[Path, ...]], arg(metavar="DATA...", help="Push datasets.", help_behavior_hint="(required)")
    ]

    def run(self) -> None:
        from ..experiments.inspection import inspect
        from ..experiments.merging import merge

        output.show(inspect(merge(self.out, self.data).path))


@dataclass(frozen=True)
class Export:
    """Write a push dataset as one file, which import reads back with the same values and groups.

    Example: affordlab export runs/pushes pushes.csv --format csv
    """

    data: PushData
    out: Annotated[Positional[Path], arg(metavar="OUT", help="The file to write.")]
    format: Literal["csv", "npz"] | None = None
    """A row for each frame, or an array for each column. By default, as OUT ends."""

    def run(self) -> None:
        from ..experiments.exporting import export

        output.say(f"Wrote {export(self.data, self.out, self.format)}")
