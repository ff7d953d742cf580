"""The training loop of every tool model. It resumes from a checkpoint to the very same weights."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor
from torch.optim import Optimizer

from ...core.errors import AffordlabError
from ...core.seeds import make_rng
from ..weights import WEIGHTS, read_tensors, write_tensors
from .descent import make_training_step, total_loss
from .network import Stage, ToolNetwork
from .storage import CHECKPOINT, PRETRAINED

_VALIDATIONS = 10  # in a stage, unless that leaves too many steps between them
_MOST_STEPS_BETWEEN_VALIDATIONS = 5000
_SECONDS_BETWEEN_CHECKPOINTS = 60

# Scores by name. It is told whether its "TU" will choose the weights that are kept, as it does in the last stage.
Validate = Callable[[ToolNetwork, bool], dict[str, float]]
LogEntry = dict[str, Any]  # its "stage", "step" and "losses", beside whichever scores the validation gives


@dataclass
class Training:
    """Takes a network through its stages, and keeps the best weights and a checkpoint in `folder`."""

    network: ToolNetwork
    stages: list[Stage]
    folder: Path
    seed: int
    validate: Validate
    taken: int = 0  # steps, over all stages
    log: list[LogEntry] = field(default_factory=list)
    _best_weights: dict[str, Tensor] = field(default_factory=dict)
    _optimiser_state: dict[str, Tensor] = field(default_factory=dict)  # of the checkpoint that was resumed

    def resume(self) -> None:
        """Take up the state of the folder's checkpoint."""
        tensors, notes = read_tensors(self.folder / CHECKPOINT)
        parts = _nested(tensors)
        self.network.load_state_dict(parts["now"])
        self._best_weights = parts["best"]
        self._optimiser_state = parts["adam"]
        self.taken = notes["taken"]
        self.log = notes["log"]

    @property
    def remaining(self) -> int:
        """The steps that are still to be taken."""
        return sum(stage.steps for stage in self.stages) - self.taken

    def steps(self) -> Iterator[None]:
        """Train, yielding after each step."""
        steps_before = 0
        for stage in self.stages:
            if self.taken < steps_before + stage.steps:
                yield from self._run(stage, done=self.taken - steps_before)
            steps_before += stage.steps

    def _run(self, stage: Stage, done: int) -> Iterator[None]:
        is_last = stage is self.stages[-1]
        if is_last and not done:
            write_tensors(self.folder / PRETRAINED, self.network.backbone.state_dict())
        optimiser = self._optimiser(stage, resumed=done > 0)
        training_step = make_training_step(stage.prepare(), optimiser, self.network.device)
        validation_interval = min(math.ceil(stage.steps / _VALIDATIONS), _MOST_STEPS_BETWEEN_VALIDATIONS)
        saved_at = time.monotonic()
        if not self.taken:
            self._save(optimiser)
        for step in range(done + 1, stage.steps + 1):
            share = stage.schedule((step - 0.5) / stage.steps)
            learning_rates = [peak * share for peak in stage.learning_rates.values()]
            losses = training_step(learning_rates, make_rng(self.seed, stage.name, step))
            self.taken += 1
            validates = step % validation_interval == 0 or step == stage.steps
            saves = validates or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            # To read the loss is to wait for the GPU, which would then idle while the next batch is drawn.
            if saves or self.network.device.type == "cpu":
                loss = total_loss(losses)
                if not loss.isfinite():
                    raise self._diverged(f"The loss turned {loss.item()}", stage, step)
            if saves:
                if not all(weights.isfinite().all() for weights in self.network.parameters()):
                    raise self._diverged("The weights turned nan", stage, step)
                if validates:
                    self._record(stage, step, losses, keeps_best=is_last)
                self._save(optimiser)
                saved_at = time.monotonic()
            yield

    def _optimiser(self, stage: Stage, resumed: bool) -> Optimizer:
        groups = [{"params": module.parameters()} for module in stage.learning_rates]
        optimiser = stage.optimiser(groups, weight_decay=stage.weight_decay)
        if resumed:
            state = {int(number): moments for number, moments in _nested(self._optimiser_state).items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return optimiser

    def _record(self, stage: Stage, step: int, losses: dict[str, Tensor], keeps_best: bool) -> None:
        scores = self.validate(self.network, keeps_best)
        if keeps_best:
            best_so_far = max((entry["TU"] for entry in self.log if entry["stage"] == stage.name), default=0)
            if scores["TU"] >= best_so_far:
                self._best_weights = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
        loss_values = {name: loss.item() for name, loss in losses.items()}
        self.log.append({"stage": stage.name, "step": step, **scores, "losses": loss_values})

    def _save(self, optimiser: Optimizer) -> None:
        weights = self.network.state_dict()
        optimiser_state = _flattened(optimiser.state_dict()["state"])
        tensors = _flattened({"now": weights, "best": self._best_weights, "adam": optimiser_state})
        write_tensors(self.folder / WEIGHTS, self._best_weights or weights)
        write_tensors(self.folder / CHECKPOINT, tensors, taken=self.taken, log=self.log)

    def _diverged(self, what: str, stage: Stage, step: int) -> AffordlabError:
        return AffordlabError(
            f"{what} at step {step:,} of training the {stage.name}, so training stopped. {self.folder} keeps the "
            "last good checkpoint, and opens as a model. Try another --seed in a new folder."
        )


def _flattened(parts: Mapping[Any, Mapping[str, Tensor]]) -> dict[str, Tensor]:
    """Each tensor under the key "part/name"."""
    tensors = {}
    for part, named in parts.items():
        for name, tensor in named.items():
            tensors[f"{part}/{name}"] = tensor
    return tensors


def _nested(tensors: Mapping[str, Tensor]) -> dict[str, dict[str, Tensor]]:
    """The inverse of `_flattened`. A part without tensors reads as empty."""
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, tensor in tensors.items():
        part, name = key.split("/", 1)
        parts[part][name] = tensor
    return parts
