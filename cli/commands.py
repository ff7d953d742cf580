"""The commands and their flags. Each imports its job only when it runs, so that --help answers at once."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from tyro.conf import OmitArgPrefixes, Positional, arg

from ..datasets.logs.config import LogFormat
from ..experiments.exploration.config import DEFAULT_DRIVES, ExploreConfig
from ..learners.dynamics.config import LearnerConfig
from ..sim.pushing.config import SceneChanges, SceneConfig
from . import output
from .affordances import Categorise, Map, Plan
from .data import Export, Merge
from .flags import DeviceFlag, Init, NewData, NewModel, PushData, PushModel, Scheduler, Seed, Workers

Run = Annotated[Path, arg(metavar="RUN", help="The folder for the metrics, predictions and report.")]


@dataclass(frozen=True)
class Demo:
    """Push a polyflap 500 times and cross-validate an LSTM on the logs; then imagine a tool, and let the arm use it.

    Example: affordlab demo --out runs/demo
    """

    out: Path = Path("runs/demo")
    """The folder for the dataset, the runs and the films."""
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..datasets.folder import METRICS, read_json
        from ..experiments.demonstration import demo

        output.say(f"Pushing, training, imagining and filming into {self.out}. This takes a few minutes.")
        output.show_run(demo(self.out, self.seed, self.workers, self.device), self.out / "crossval")
        output.say(f"Film: {self.out / 'push.gif'}\n")
        output.show_run(read_json(self.out / "tools" / METRICS), self.out / "tools")


@dataclass(frozen=True)
class Collect:
    """Simulate random pushes into a dataset. Repeat the command to resume, or with more episodes to extend.

    Example: affordlab collect runs/discrete --episodes 500 --actions discrete
    """

    out: NewData
    episodes: int = 500
    """How many pushes the dataset is to hold."""
    scene: OmitArgPrefixes[SceneConfig] = field(default_factory=SceneConfig)
    seed: Seed = 0
    workers: Workers = None
    scheduler: Scheduler = None

    def run(self) -> None:
        from ..experiments.collection import collect

        collect(self.out, self.episodes, self.scene, self.seed, self.workers, self.scheduler)
        Inspect(self.out).run()


@dataclass(frozen=True)
class Import:
    """Clean a real robot's recordings, split them into pushes, and store those as a dataset.

    Example: affordlab import runs/logged logs/*.csv --length-unit mm --split-gap 1
    """

    out: NewData
    files: Annotated[
        Positional[tuple[Path, ...]],
        arg(metavar="FILE...", help="Tables, arrays, bags or motion capture.", help_behavior_hint="(required)"),
    ]
    logs: OmitArgPrefixes[LogFormat] = field(default_factory=LogFormat)

    def run(self) -> None:
        from ..experiments.importing import import_logs

        import_logs(self.out, self.files, self.logs)
        Inspect(self.out).run()


@dataclass(frozen=True)
class Inspect:
    """Summarise a dataset, a model or a run; or list what a recording holds, with the command to import it.

    Example: affordlab inspect runs/pushes
    """

    path: Annotated[Positional[Path], arg(metavar="PATH", help="Its folder or file.")]
    out: Annotated[Path | None, arg(metavar="FILE.png")] = None
    """Where to draw a reaching dataset's contact sheet; in its own folder unless given."""

    def run(self) -> None:
        from ..experiments.inspection import inspect

        output.show(inspect(self.path, self.out))


@dataclass(frozen=True)
class Replay:
    """Film one episode as a GIF.

    Example: affordlab replay runs/pushes --episode 7 --out push.gif --model runs/model
    """

    data: PushData
    episode: int
    """The episode's number, from 0."""
    out: Annotated[Path, arg(metavar="FILE.gif", help="Where to write the film.")]
    model: Annotated[Path | None, arg(metavar="MODEL", help="Draw this model's rollout as a ghost.")] = None

    def run(self) -> None:
        from ..experiments.replaying import replay

        replay(self.data, self.episode, self.out, self.model)
        output.say(f"Film: {self.out}")


@dataclass(frozen=True)
class Crossval:
    """Cross-validate an LSTM beside the trivial predictors. Repeat the command to resume.

    Example: affordlab crossval runs/pushes --out runs/paper --network paper --features object
    """

    data: PushData
    out: Run
    folds: Annotated[int | None, arg(metavar="INT", help="10 unless given, or fewer for fewer groups.")] = None
    learner: OmitArgPrefixes[LearnerConfig] = field(default_factory=LearnerConfig)
    init: Init = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"
    scheduler: Scheduler = None

    def run(self) -> None:
        from ..experiments.cross_validation import crossval

        where = self.workers, self.device, self.scheduler
        metrics = crossval(self.data, self.out, self.folds, self.learner, self.seed, *where, self.init)
        output.show_run(metrics, self.out)


@dataclass(frozen=True)
class Train:
    """Train one model on a whole dataset. Repeat the command to resume.

    Example: affordlab train runs/pushes --out runs/model
    """

    data: PushData
    out: NewModel
    learner: OmitArgPrefixes[LearnerConfig] = field(default_factory=LearnerConfig)
    init: Init = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.training import train

        train(self.data, self.out, self.learner, self.init, self.seed, self.workers, self.device)
        Inspect(self.out).run()


@dataclass(frozen=True)
class Evaluate:
    """Score a trained model on a dataset, beside the trivial predictors.

    Example: affordlab evaluate runs/model runs/test --out runs/evaluation
    """

    model: PushModel
    data: PushData
    out: Run
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.evaluation import evaluate

        output.show_run(evaluate(self.model, self.data, self.out, self.device), self.out)


@dataclass(frozen=True)
class Explore:
    """Let drives pick the robot's pushes, and compare how fast it learns. Repeat the command to resume or extend.

    Example: affordlab explore --out runs/plain --drive curiosity progress random touching --seeds 3
    """

    out: Annotated[Path, arg(metavar="RUN", help="The folder for the curves, datasets, models and report.")]
    drive: Annotated[tuple[str, ...], arg(metavar="NAME...")] = DEFAULT_DRIVES
    """Any of random, progress, curiosity, mastery, novelty, surprise and interactive; your own as module:Class;
    and touching, a control that is told which pushes touch."""
    seeds: int = 1
    """How many seeds to run, from --seed on."""
    loop: OmitArgPrefixes[ExploreConfig] = field(default_factory=ExploreConfig)
    init: Annotated[Path | None, arg(metavar="MODEL", help="Start from this model, and by default in its scene.")] = (
        None
    )
    scene: OmitArgPrefixes[SceneChanges] = field(default_factory=SceneChanges)
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"
    scheduler: Scheduler = None

    def run(self) -> None:
        from ..experiments.exploration.run import explore
        from ..experiments.scenes import scene_of

        scene = self.scene.applied_to(scene_of(self.init))
        where = self.workers, self.device, self.scheduler
        metrics = explore(self.out, self.drive, self.loop, self.seeds, scene, self.init, None, self.seed, *where)
        output.show_run(metrics, self.out)


@dataclass(frozen=True)
class Report:
    """Redraw runs side by side. Explorations that differ only in their seeds are pooled.

    Example: affordlab report runs/plain runs/noisy --out runs/both
    """

    runs: Annotated[
        Positional[tuple[Path, ...]], arg(metavar="RUN...", help="Run folders.", help_behavior_hint="(required)")
    ]
    out: Annotated[Path, arg(metavar="DIR", help="The folder for the report.")]

    def run(self) -> None:
        from ..experiments.reporting import report

        output.show_run(report(self.runs, self.out), self.out)


@dataclass(frozen=True)
class Tools:
    """Reaching tasks: learn which tools reach, imagine one that does, and use it.

    Example: affordlab tools generate runs/reaching
    """


COMMANDS = (
    Demo,
    Collect,
    Import,
    Merge,
    Export,
    Inspect,
    Replay,
    Crossval,
    Train,
    Evaluate,
    Explore,
    Categorise,
    Map,
    Plan,
    Report,
    Tools,
)
