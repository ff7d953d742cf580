"""The jobs of the `tools` command."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from ...learners.imagination.config import ToolLearnerConfig
from .data import PATHS
from .options import DeviceChoice, Job, NewDataset, NewModel, NewRun, Option, Scheduler, Seed, Workers, local

if TYPE_CHECKING:
    from .python_types import ReachingDataset

_CANDIDATES = 1, 256
_A_MODEL = "A model's folder, or default, practised or tasmon."

ReachingData = Annotated[
    "str | Path | ReachingDataset", Option("A reaching dataset.", "DATA", typed=Path, is_positional=True)
]
Threads = Annotated[int | None, local("Threads to use; one for each core unless given.", "INT", within=(1, 1024))]
Films = Annotated[bool, Option("Whether to make GIFs, which take most of the time.", identifies=False)]


@dataclass(frozen=True)
class GenerateToolsJob(Job):
    """Render reaching tasks and toolkits into a dataset. Repeat the command to resume, or with more to extend.

    Example: affordlab tools generate runs/a-tenth --instances 5200
    """

    command = "tools generate"
    out: NewDataset
    instances: Annotated[
        int,
        Option(
            "How many triplets, rounded up to a multiple of 104 so that the splits and scenarios keep their shares.",
            within=(1, 5_200_000),
            identifies=False,
        ),
    ] = 52_000
    seed: Seed = 0
    workers: Workers = None
    scheduler: Scheduler = None


@dataclass(frozen=True)
class TrainToolsJob(Job):
    """Learn from triplets which tools reach. Repeat the command to resume.

    Example: affordlab tools train runs/reaching --out runs/tool-model
    """

    command = "tools train"
    data: ReachingData
    out: NewModel
    learner: Annotated[ToolLearnerConfig, Option()] = ToolLearnerConfig()
    init: Annotated[
        str | Path | None, Option("Skip pre-training, and take this model's.", "MODEL", typed=Path | None)
    ] = None
    seed: Seed = 0
    workers: Threads = None
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class EvaluateToolsJob(Job):
    """Score tool models as the TasMON paper does, beside its figures and the controls. Repeat the command to resume.

    Example: affordlab tools evaluate runs/reaching default runs/tool-model --out runs/tool-scores
    """

    command = "tools evaluate"
    data: ReachingData
    models: Annotated[
        Sequence[str | Path],
        Option("Model folders, or default, practised or tasmon.", "MODEL...", typed=PATHS, is_positional=True),
    ]
    out: NewRun
    split: Annotated[
        str,
        Option(
            "Choose settings on validation, and score the test split last.",
            typed=Literal["test", "validation"],
            identifies=False,  # the data's fingerprint is of the split
        ),
    ] = "test"
    tasks: Annotated[int, Option("How many tasks of each scenario to imagine tools for.", within=(1, float("inf")))] = (
        250
    )
    candidates: Annotated[
        int,
        Option("1 is one-shot. With more, the geometric check picks among that many proposals.", within=_CANDIDATES),
    ] = 1
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class ImagineToolsJob(Job):
    """Find each task a tool that passes the check: the kit's own, else an imagined one, else one from a plain search.

    It is written as an outline, an STL, a URDF and a GIF.

    Example: affordlab tools imagine --task gap.toml wall.png --toolkit kit.png --out runs/two-tools
    """

    command = "tools imagine"
    tasks: Annotated[
        Sequence[str | Path],
        Option("Tasks, as pictures or TOML.", "FILE...", flag="task", typed=PATHS, identifies=False),
    ]
    toolkits: Annotated[
        Sequence[str | Path],
        Option("A picture for each task, or one for all.", "FILE...", flag="toolkit", typed=PATHS, identifies=False),
    ]
    out: Annotated[str | Path, local("The folder that gets a folder for each task.", "RUN", typed=Path)]
    model: Annotated[str | Path, Option(_A_MODEL, "MODEL", typed=Path)] = "default"
    candidates: Annotated[
        int,
        Option(
            "How many imagined tools the check may try. 1 is the model's one shot, handed over even if it fails.",
            within=_CANDIDATES,
        ),
    ] = 6
    films: Films = True
    seed: Seed = 0
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class ReachWithToolsJob(Job):
    """Put each imagined tool in the arm's hand, lower it into its task, and film what it touches.

    Example: affordlab tools reach runs/imagined
    """

    command = "tools reach"
    run: Annotated[str | Path, Option("What tools imagine wrote.", "RUN", typed=Path, is_positional=True)]
    films: Films = True
    workers: Workers = None


@dataclass(frozen=True)
class PractiseToolsJob(Job):
    """Let a model invent the tools for a new family of tasks, by trying variants out. Repeat the command to resume.

    Example: affordlab tools practise default --scenario H --out runs/claws
    """

    command = "tools practise"
    model: Annotated[str | Path, Option(_A_MODEL, "MODEL", typed=Path, is_positional=True, identifies=False)]
    scenario: Annotated[
        str | Path, Option("One of A to H, or a task's TOML with ranges.", "NAME|FILE.toml", typed=Path)
    ]
    out: Annotated[str | Path, local("The folder for the practised model and its report.", "MODEL2", typed=Path)]
    rounds: Annotated[
        int, Option("The budget. Each round has 12,288 tries, and takes a minute or two.", within=(1, 200))
    ] = 10
    tasks: Annotated[int, Option("How many test tasks the report has.", within=(1, 10_000))] = 250
    seed: Seed = 0
    workers: Threads = None
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class CheckToolJob(Job):
    """Say whether a tool of any shape reaches in a task, and in which pose.

    Example: affordlab tools check gap.toml hook.wkt --out pose.png
    """

    command = "tools check"
    task: Annotated[
        str | Path,
        Option("The target and the obstacles, as a picture or TOML.", "TASK", typed=Path, is_positional=True),
    ]
    tool: Annotated[str | Path, Option("One POLYGON, in metres.", "TOOL.wkt", typed=Path, is_positional=True)]
    out: Annotated[str | Path | None, local("Draw the tool over the task.", "FILE.png", typed=Path | None)] = None
