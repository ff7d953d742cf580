"""The jobs that learn from pushes, and those that put a model of pushing to use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from ...core.arguments import check_fields
from ...core.errors import require_range
from ...core.goals import Goal
from ...core.pushing.config import SceneConfig
from ...learners.dynamics.config import MOST_CONTEXT, LearnerConfig
from .data import OwnRobot
from .grids import as_typed
from .options import DeviceChoice, Job, NewModel, NewRun, Option, PushData, PushModel, Scheduler, Seed, Workers, local

if TYPE_CHECKING:
    from .python_types import Drive, Predictor, Teacher

Init = Annotated[
    str | Path | None,
    Option("Start from the weights of this model, of the same --network.", "MODEL", typed=Path | None),
]
Learner = Annotated["LearnerConfig | Predictor", Option(typed=LearnerConfig)]
FoldCount = Annotated[int | None, Option("10 unless given, or fewer for fewer groups.", "INT", within=(2, 1000))]
Repeats = Annotated[
    int,
    Option("How often to train on the same folds, with the seeds from --seed on.", within=(1, 1000), identifies=False),
]
TensorBoard = Annotated[bool, local("Also write the losses for TensorBoard, into the folder tensorboard.")]
ModelsScene = Annotated[
    SceneConfig | Mapping[str, Any] | None,
    Option(
        "What is not given is that of the model's scene or, without a model, collect's default.",
        typed=SceneConfig,
        takes_changes=True,
    ),
]


@dataclass(frozen=True)
class CrossvalJob(Job):
    """Cross-validate an LSTM beside the trivial predictors. Repeat the command to resume.

    Example: affordlab crossval runs/pushes --out runs/paper --network paper --features object
    """

    command = "crossval"
    data: PushData
    out: NewRun
    folds: FoldCount = None
    learner: Learner = LearnerConfig()
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"
    scheduler: Scheduler = None
    init: Init = None
    seeds: Repeats = 1
    tensorboard: TensorBoard = False


@dataclass(frozen=True)
class SweepJob(Job):
    """Cross-validate a grid of settings on the same folds, and compare them. Repeat the command to resume or extend.

    Example: affordlab sweep runs/pushes --out runs/cells --vary hidden=10,32,64 --vary train-size=100,450
    """

    command = "sweep"
    data: PushData
    out: NewRun
    vary: Annotated[
        Mapping[str, Any] | Sequence[str],
        Option(
            "Learner flags and their values. The first setting is the one that the others are tested against.",
            "FLAG=A,B,...",
            typed=tuple[str, ...],
            identifies=False,
        ),
    ] = ()
    learner: LearnerConfig = LearnerConfig()
    predictors: Annotated[
        "Mapping[str, Any] | Sequence[Predictor] | None", Option(is_python_only=True, identifies=False)
    ] = None
    folds: FoldCount = None
    seeds: Repeats = 1
    seed: Seed = 0
    init: Init = None
    workers: Workers = None
    device: DeviceChoice = "auto"
    scheduler: Scheduler = None
    tensorboard: TensorBoard = False

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "vary", as_typed(self.vary))


@dataclass(frozen=True)
class TrainJob(Job):
    """Train one model on a whole dataset. Repeat the command to resume.

    Example: affordlab train runs/pushes --out runs/model
    """

    command = "train"
    data: PushData
    out: NewModel
    learner: Learner = LearnerConfig()
    init: Init = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"
    tensorboard: TensorBoard = False


@dataclass(frozen=True)
class EvaluateJob(Job):
    """Score a trained model on a dataset, beside the trivial predictors.

    Example: affordlab evaluate runs/model runs/test --out runs/evaluation
    """

    command = "evaluate"
    model: PushModel
    data: PushData
    out: NewRun
    device: DeviceChoice = "auto"
    workers: Workers = None
    context: Annotated[
        int | None,
        Option("Each object's first K episodes are shown to the model, and not scored.", "K", within=(0, MOST_CONTEXT)),
    ] = None


@dataclass(frozen=True)
class ExploreConfig:
    """The loop, which is the same for every drive."""

    pushes: int = 500
    """How many pushes each drive may make. More extend a finished run."""
    playground: Literal["plain", "noisy"] = "plain"
    """In the noisy one, pushes from a quarter of the ring also kick the object at random."""
    steps: int | None = None
    """Training steps after each batch of 25 pushes. By default 60 for our network, and 200 for any other."""
    test_pushes: int = 1000
    """The size of the test set."""

    def __post_init__(self) -> None:
        check_fields(self)
        require_range("--pushes", self.pushes, 2, 20_000)
        if self.steps is not None:
            require_range("--steps", self.steps, 1, 100_000)
        require_range("--test-pushes", self.test_pushes, 1, 100_000)


@dataclass(frozen=True)
class ExploreJob(Job):
    """Let drives pick the robot's pushes, and compare how fast it learns. Repeat the command to resume or extend.

    Example: affordlab explore --out runs/plain --drive curiosity progress random touching --seeds 3
    """

    command = "explore"
    out: NewRun
    drives: Annotated[
        "Sequence[str | type[Drive] | Drive]",
        Option(
            "Any of random, progress, curiosity, mastery, novelty, surprise, interactive, rnd and lcmd; your own as "
            "module:Class; and touching, a control that is told which pushes touch.",
            "NAME...",
            flag="drive",
            typed=tuple[str, ...],
            identifies=False,
        ),
    ] = ("curiosity", "random", "touching")
    config: Annotated[ExploreConfig, Option(flag="loop")] = ExploreConfig()
    seeds: Annotated[int, Option("How many seeds to run, from --seed on.", within=(1, 1000), identifies=False)] = 1
    scene: ModelsScene = None
    init: Annotated[
        str | Path | None, Option("Start from this model, and by default in its scene.", "MODEL", typed=Path | None)
    ] = None
    teacher: Annotated["Teacher | None", Option(is_python_only=True, identifies=False, repeats=False)] = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"
    scheduler: Scheduler = None
    robot: OwnRobot = None
    learner: Learner = LearnerConfig()


@dataclass(frozen=True)
class CategoriseJob(Job):
    """Extract a machine from pushes, without their labels. A push's category is the state in which it ends.

    Example: affordlab categorise runs/shape-model runs/shapes --out runs/categories
    """

    command = "categorise"
    model: PushModel
    data: PushData
    out: NewRun
    source: Annotated[
        Literal["hidden", "sensorimotor"], Option("The LSTM's hidden states, or the logged sequences themselves.")
    ] = "hidden"
    states: Annotated[int, Option("The most that the machine may have.", within=(2, 100))] = 12
    episodes: Annotated[
        int,
        Option(
            "The most pushes to use; from a larger dataset they are drawn at random.",
            within=(2, 100_000),
            identifies=False,  # the data's fingerprint is of those that are drawn
        ),
    ] = 5000
    seed: Seed = 0
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class MapJob(Job):
    """Draw where a push makes an object slide, tilt or flip, as the model believes and as the simulator finds.

    The object lies in its usual place and the pushes are a grid, whatever --start and --actions say.

    Example: affordlab map general --object examples/can.toml
    """

    command = "map"
    model: PushModel
    out: NewRun = "runs/map"
    scene: ModelsScene = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"


@dataclass(frozen=True)
class PlanJob(Job):
    """Search the model for pushes that reach a goal, and carry them out. Repeat the command to resume or extend.

    Example: affordlab plan general --goal flip --out runs/flips
    """

    command = "plan"
    model: PushModel
    goal: Annotated[
        Goal,
        Option(
            "An outcome of one push, or a pose to reach in at most six, with a model of pushes from --start random."
        ),
    ] = "pose"
    out: NewRun = "runs/plan"
    trials: Annotated[
        int,
        Option(
            "How many times to try, each from a random position and heading.", within=(1, 100_000), identifies=False
        ),
    ] = 50
    pose: Annotated[
        tuple[float, float, float] | None,
        Option(
            "The goal of the object's frame, in metres and radians. By default each trial draws its own.", "X Y YAW"
        ),
    ] = None
    scene: ModelsScene = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"
    robot: OwnRobot = None


@dataclass(frozen=True)
class ProbeJob(Job):
    """Pick the few pushes that tell most about a new object, and make them. Repeat the command to resume or extend.

    Example: affordlab probe adaptive --out runs/probes --trials 20
    """

    command = "probe"
    model: PushModel
    out: NewRun
    probes: Annotated[int, Option("How many pushes it may learn an object from.", within=(1, MOST_CONTEXT))] = 3
    trials: Annotated[int, Option("How many new objects to probe.", within=(1, 100_000), identifies=False)] = 200
    tests: Annotated[int, Option("Further pushes of each object, which it predicts.", within=(1, 1000))] = 6
    scene: ModelsScene = None
    seed: Seed = 0
    workers: Workers = None
    device: DeviceChoice = "auto"
    robot: OwnRobot = None
