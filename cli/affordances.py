"""The commands that put a trained model of pushing to use."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from tyro.conf import OmitArgPrefixes, arg

from ..core.goals import Goal
from ..sim.pushing.config import SceneChanges
from . import output
from .flags import DeviceFlag, PushData, PushModel, Seed, Workers

Run = Annotated[Path, arg(metavar="RUN", help="The folder for the results and the report.")]


@dataclass(frozen=True)
class Categorise:
    """Extract a machine from pushes, without their labels. A push's category is the state in which it ends.

    Example: affordlab categorise runs/shape-model runs/shapes --out runs/categories
    """

    model: PushModel
    data: PushData
    out: Run
    source: Literal["hidden", "sensorimotor"] = "hidden"
    """The LSTM's hidden states, or the logged sequences themselves."""
    states: int = 12
    """The most that the machine may have."""
    episodes: int = 5000
    """The most pushes to use; from a larger dataset they are drawn at random."""
    seed: Seed = 0
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.categorising import categorise

        settings = self.source, self.states, self.episodes, self.seed, self.device
        output.show_run(categorise(self.model, self.data, self.out, *settings), self.out)


@dataclass(frozen=True)
class Map:
    """Draw where a push makes a polyflap slide, tilt or flip, as the model believes and as the simulator finds.

    The polyflap lies in its usual place and the pushes are a grid, whatever --start and --actions say.

    Example: affordlab map runs/shape-model --out runs/map --polyflap examples/kite.toml
    """

    model: PushModel
    out: Run
    scene: OmitArgPrefixes[SceneChanges] = field(default_factory=SceneChanges)
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.mapping import map_outcomes
        from ..experiments.scenes import scene_of

        scene = self.scene.applied_to(scene_of(self.model))
        output.show_run(map_outcomes(self.model, self.out, scene, self.seed, self.workers, self.device), self.out)


@dataclass(frozen=True)
class Plan:
    """Search the model for pushes that reach a goal, and carry them out. Repeat the command to resume or extend.

    Example: affordlab plan runs/shape-model --goal flip --out runs/flips
    """

    model: PushModel
    goal: Goal
    """An outcome of one push, or a pose to reach in at most six, with a model of pushes from --start random."""
    out: Run
    trials: int = 50
    """How many times to try, each from a random position and heading."""
    pose: Annotated[tuple[float, float, float] | None, arg(metavar="X Y YAW")] = None
    """The goal of the polyflap's frame, in metres and radians. By default each trial draws its own."""
    scene: OmitArgPrefixes[SceneChanges] = field(default_factory=SceneChanges)
    seed: Seed = 0
    workers: Workers = None
    device: DeviceFlag = "auto"

    def run(self) -> None:
        from ..experiments.planning.run import plan
        from ..experiments.scenes import scene_of

        settings = self.trials, self.pose, self.scene.applied_to(scene_of(self.model)), self.seed
        output.show_run(plan(self.model, self.goal, self.out, *settings, self.workers, self.device), self.out)
