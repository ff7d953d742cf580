"""The jobs that make, move and show push datasets, and those that serve both halves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from ...core.errors import AffordlabError
from ...core.pushing.config import CameraName, SceneConfig
from ...datasets.logs.config import LogFormat
from .options import DeviceChoice, Job, NewDataset, Option, Scheduler, Seed, StoredPushData, Workers, local

if TYPE_CHECKING:
    from .python_types import PushDataset, Robot

PATHS = tuple[Path, ...]
OwnRobot = Annotated["Robot | None", Option(is_python_only=True, identifies=False)]


@dataclass(frozen=True)
class DemoJob(Job):
    """Learn 500 pushes of a polyflap, predict those of a duck, and imagine a tool for the arm to use.

    Example: affordlab demo --out runs/demo
    """

    command = "demo"
    out: Annotated[str | Path, local("The folder for the dataset, the runs and the films.", typed=Path)] = "runs/demo"
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class CollectJob(Job):
    """Simulate random pushes into a dataset. Repeat the command to resume, or with more episodes to extend.

    Example: affordlab collect runs/discrete --episodes 500 --actions discrete
    """

    command = "collect"
    out: NewDataset
    episodes: Annotated[
        int, Option("How many pushes the dataset is to hold.", within=(1, 10_000_000), identifies=False)
    ] = 500
    scene: Annotated[SceneConfig, Option()] = SceneConfig()
    seed: Seed = 0
    workers: Workers = None
    scheduler: Scheduler = None
    robot: OwnRobot = None


@dataclass(frozen=True)
class ImportJob(Job):
    """Clean a real robot's recordings, split them into pushes, and store those as a dataset.

    Example: affordlab import runs/logged logs/*.csv --length-unit mm --split-gap 1
    """

    command = "import"
    out: NewDataset
    files: Annotated[
        Iterable[str | Path],
        Option(
            "Tables, arrays, bags, motion capture or LeRobot folders.",
            "FILE...",
            typed=PATHS,
            is_positional=True,
            identifies=False,
        ),
    ]
    log_format: Annotated[LogFormat, Option(flag="logs")] = LogFormat()
    objects: Annotated[
        str | Path | None,
        Option(
            "The objects' shapes: a folder whose files the column 'object' names, or one file for all pushes.",
            "FOLDER",
            typed=Path | None,
            identifies=False,
        ),
    ] = None


@dataclass(frozen=True)
class MergeJob(Job):
    """Join push datasets of one kind into a new one. Named groups stay whole, and copies are left out.

    Example: affordlab merge runs/all runs/monday runs/tuesday
    """

    command = "merge"
    out: NewDataset
    datasets: Annotated[
        "Iterable[str | Path | PushDataset]",
        Option("Push datasets.", "DATA...", flag="data", typed=PATHS, is_positional=True, identifies=False),
    ]


@dataclass(frozen=True)
class ExportJob(Job):
    """Write a push dataset as one file, or as a LeRobot folder. import reads it back with the same values and groups.

    Example: affordlab export runs/pushes pushes.csv --format csv
    """

    command = "export"
    data: StoredPushData
    out: Annotated[
        str | Path, local("The file to write, or for LeRobot the folder.", "OUT", typed=Path, is_positional=True)
    ]
    format: Annotated[
        Literal["csv", "npz", "lerobot"] | None,
        Option("A row for each frame, an array for each column, or a LeRobot v3.0 dataset. By default, as OUT ends."),
    ] = None
    camera: Annotated[
        tuple[CameraName, ...], Option("For LeRobot, add a video from each of these: top, side.", "NAME [NAME]")
    ] = ()
    size: Annotated[tuple[int, int], Option("The videos' size in pixels.", "WIDTH HEIGHT")] = (320, 240)
    workers: Workers = None

    def __post_init__(self) -> None:
        super().__post_init__()
        ending = Path(self.out).suffix.lower()
        if self.camera and self.format != "lerobot":
            raise AffordlabError("--camera adds videos to a LeRobot dataset. Pass --format lerobot, or leave it out.")
        if self.format == "lerobot" and ending in (".csv", ".npz"):
            raise AffordlabError(f"{self.out} ends in {ending}, but --format is lerobot. Change one of them.")


@dataclass(frozen=True)
class InspectJob(Job):
    """Summarise a dataset, a model or a run; or list what a recording holds, with the command to import it.

    Example: affordlab inspect runs/pushes
    """

    command = "inspect"
    path: Annotated[str | Path, Option("Its folder or file.", "PATH", typed=Path, is_positional=True)]
    out: Annotated[
        str | Path | None,
        local(
            "Where to draw a reaching dataset's contact sheet; in its own folder unless given.",
            "FILE.png",
            typed=Path | None,
        ),
    ] = None


@dataclass(frozen=True)
class ReplayJob(Job):
    """Film one episode as a GIF.

    Example: affordlab replay runs/pushes --episode 7 --out push.gif --model runs/model
    """

    command = "replay"
    data: StoredPushData
    episode: Annotated[int, Option("The episode's number, from 0.")]
    out: Annotated[str | Path, local("Where to write the film.", "FILE.gif", typed=Path)]
    model: Annotated[str | Path | None, Option("Draw this model's rollout as a ghost.", "MODEL", typed=Path | None)] = (
        None
    )


@dataclass(frozen=True)
class ReportJob(Job):
    """Redraw runs side by side. Explorations that differ only in their seeds are pooled.

    Example: affordlab report runs/plain runs/noisy --out runs/both
    """

    command = "report"
    runs: Annotated[Sequence[str | Path], Option("Run folders.", "RUN...", typed=PATHS, is_positional=True)]
    out: Annotated[str | Path, local("The folder for the report.", "DIR", typed=Path)]
