"""Flags that several commands take."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from ..learners.config import Device

PushData = Annotated[Positional[Path], arg(metavar="DATA", help="A push dataset.")]
PushModel = Annotated[Positional[Path], arg(metavar="MODEL", help="A model's folder.")]
NewData = Annotated[Positional[Path], arg(metavar="OUT", help="The dataset's folder.")]
NewModel = Annotated[Path, arg(metavar="MODEL", help="The model's folder.")]
Seed = Annotated[int, arg(help="Decides everything random.")]
Workers = Annotated[int | None, arg(metavar="INT", help="Processes to use; one for each core unless given.")]
DeviceFlag = Annotated[
    Device, arg(help="Where to compute; auto takes a working GPU for tool models, and the CPU for pushes.")
]
Scheduler = Annotated[
    str | None, arg(metavar="ADDRESS", help="Run on this Dask scheduler's workers, such as tcp://host:8786.")
]
Init = Annotated[Path | None, arg(metavar="MODEL", help="Start from the weights of this model, of the same --network.")]
