"""The `tools` commands and their flags. Each imports its job only when it runs, so that --help answers at once."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import FlagCreatePairsOff, OmitArgPrefixes, Positional, arg

from ..learners.imagination.config import ROUNDS, ToolLearnerConfig
from . import output
from .commands import Inspect
from .flags import DeviceFlag, NewData, NewModel, Scheduler, Seed, Workers

Data = Annotated[Positional[Path], arg(metavar="DATA", help="A reaching dataset.")]
Threads = Annotated[int | None, arg(metavar="INT", help="Threads to use; one for each core unless given.")]
Films = Annotated[bool, arg(help="Whether to make GIFs, which take most of the time.")]


@dataclass(frozen=True)
class Generate:
    """Render reaching tasks and toolkits into a dataset. Repeat the command to resume, or with more to extend.

    Example: affordlab tools generate runs/a-tenth --instances 5200
    """

    out: NewData
    instances: int = 52_000
    """How many triplets, rounded up to a multiple of 104 so that the splits and scenarios keep their shares."""
    seed: Seed = 0
    workers: Workers = None
    scheduler: Scheduler = None

    def run(self) -> None:
        from ..experiments.tools.generation import generate_tools

        generate_tools(self.out, self.instances, self.seed, self.workers, self.scheduler)
        Inspect(self.out).run()


@dataclass(frozen=True)
class Train:
    """Learn from triplets which tools reach. Repeat the command to resume.

    Example: affordlab tools train runs/reaching --out runs/tool-model
    """

    data: Data
    out: NewModel
    learner: OmitArgPrefixes[ToolLearnerConfig] = field(default_factory=ToolLearnerConfig)
    init: Annotated[Path | None, arg(metavar="MODEL", help="Skip pre-training, and take this model's.")] = None
    seed: Seed = 0
    workers: Threads = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.tools.training import train_tools

        train_tools(self.data, self.out, self.learner, self.init, self.seed, self.workers, self.device)
        Inspect(self.out).run()


@dataclass(frozen=True)
class Evaluate:
    """Score tool models as the TasMON paper does, beside its figures and the controls. Repeat the command to resume.

    Example: affordlab tools evaluate runs/reaching default runs/tool-model --out runs/tool-scores
    """

    data: Data
    models: Annotated[
        Positional[tuple[Path, ...]],
        arg(metavar="MODEL...", help="Model folders, or default or practised.", help_behavior_hint="(required)"),
    ]
    out: Annotated[Path, arg(metavar="RUN", help="The folder for the table and the report.")]
    split: Literal["test", "validation"] = "test"
    """Choose settings on validation, and score the test split last."""
    tasks: int = 250
    """How many tasks of each scenario to imagine tools for."""
    candidates: int = 1
    """1 is one-shot. With more, the geometric check picks among that many proposals."""
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.tools.evaluation import evaluate_tools

        settings = self.split, self.tasks, self.candidates, self.seed, self.workers, self.device
        output.show_run(evaluate_tools(self.data, self.models, self.out, *settings), self.out)


@dataclass(frozen=True)
class Imagine:
    """Find each task a tool that passes the check: the kit's own, else an imagined one, else one from a plain search.

    It is written as an outline, an STL, a URDF and a GIF.

    Example: affordlab tools imagine --task gap.toml wall.png --toolkit kit.png --out runs/two-tools
    """

    task: Annotated[tuple[Path, ...], arg(metavar="FILE...", help="Tasks, as pictures or TOML.")]
    toolkit: Annotated[tuple[Path, ...], arg(metavar="FILE...", help="A picture for each task, or one for all.")]
    out: Annotated[Path, arg(metavar="RUN", help="The folder that gets a folder for each task.")]
    model: Annotated[Path, arg(metavar="MODEL", help="A model's folder, or default or practised.")] = Path("default")
    candidates: int = 6
    """How many imagined tools the check may try. 1 is the model's one shot, handed over even if it fails."""
    films: Films = True
    seed: Seed = 0
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.tools.imagining import RefusedTasksError, imagine_tools

        settings = self.model, self.candidates, self.films, self.seed, self.device
        try:
            output.show_run(imagine_tools(self.task, self.toolkit, self.out, *settings), self.out)
        except RefusedTasksError as error:
            output.show_run(error.metrics, self.out)
            raise


@dataclass(frozen=True)
class Reach:
    """Put each imagined tool in the arm's hand, lower it into its task, and film what it touches.

    Example: affordlab tools reach runs/imagined
    """

    folder: Annotated[Positional[Path], arg(metavar="RUN", help="What tools imagine wrote.")]
    films: Films = True
    workers: Workers = None

    def run(self) -> None:
        from ..experiments.tools.reaching import reach_with_tools

        output.show_run(reach_with_tools(self.folder, self.films, self.workers), self.folder)


@dataclass(frozen=True)
class Practise:
    """Let a model invent the tools for a new family of tasks, by trying variants out. Repeat the command to resume.

    Example: affordlab tools practise default --scenario H --out runs/claws
    """

    model: Annotated[Positional[Path], arg(metavar="MODEL", help="A model's folder, or default or practised.")]
    scenario: Annotated[str, arg(metavar="NAME|FILE.toml", help="One of A to H, or a task's TOML with ranges.")]
    out: Annotated[Path, arg(metavar="MODEL2", help="The folder for the practised model and its report.")]
    rounds: int = ROUNDS
    """The budget. Each round has 12,288 tries, and takes a minute or two."""
    tasks: int = 250
    """How many test tasks the report has."""
    seed: Seed = 0
    workers: Threads = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.tools.practice.run import practise_tools

        settings = self.rounds, self.tasks, self.seed, self.workers, self.device
        output.show_run(practise_tools(self.model, self.scenario, self.out, *settings), self.out)


@dataclass(frozen=True)
class Check:
    """Say whether a tool of any shape reaches in a task, and in which pose.

    Example: affordlab tools check gap.toml hook.wkt --out pose.png
    """

    task: Annotated[Positional[Path], arg(metavar="TASK", help="The target and the obstacles, as a picture or TOML.")]
    tool: Annotated[Positional[Path], arg(metavar="TOOL.wkt", help="One POLYGON, in metres.")]
    out: Annotated[Path | None, arg(metavar="FILE.png", help="Draw the tool over the task.")] = None
    json: Annotated[bool, FlagCreatePairsOff] = False
    """Print one JSON object: works, and the pose's mirrored, angle (radians), x and y (metres)."""

    def run(self) -> None:
        from ..experiments.tools.checking import check_tool

        pose = check_tool(self.task, self.tool, self.out)
        if self.json:
            output.say(json.dumps({"works": pose is not None, "pose": None if pose is None else pose._asdict()}))
        elif pose is None:
            output.say("The tool does not reach.")
        else:
            output.say(
                f"The tool reaches: {'mirror its x, ' * pose.mirrored}turn it {math.degrees(pose.angle):.1f}° "
                f"anticlockwise about its origin, and move it by ({pose.x:.4f}, {pose.y:.4f}) m."
            )


TOOL_COMMANDS = (Generate, Train, Evaluate, Imagine, Reach, Practise, Check)
