"""The training loop of every tool model. It resumes from a checkpoint to the very same weights."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ...core.errors import AffordlabError
from ...core.seeds import make_rng
from ..weights import WEIGHTS, read_tensors, write_tensors
from .descent import descent, total_of
from .network import Stage, ToolNetwork
from .storage import CHECKPOINT, PRETRAINED

_VALIDATIONS, _MOST_STEPS_BETWEEN = 10, 5000
_SECONDS_BETWEEN_CHECKPOINTS = 60

Validate = Callable[[ToolNetwork, bool], dict[str, float]]


@dataclass
class Training:
    """`validate` is told whether its "TU" will choose the weights that are kept, as it does in the last stage."""

    network: ToolNetwork
    stages: list[Stage]
    folder: Path
    seed: int
    validate: Validate
    taken: int = 0  # steps, over all stages
    log: list[dict[str, Any]] = field(default_factory=list)
    _best: dict[str, Tensor] = field(default_factory=dict)
    _moments: dict[str, Tensor] = field(default_factory=dict)

    def resume(self) -> None:
        tensors, notes = read_tensors(self.folder / CHECKPOINT)
        parts = defaultdict[str, dict[str, Tensor]](dict)
        for key, tensor in tensors.items():
            part, name = key.split("/", 1)
            parts[part][name] = tensor
        self.network.load_state_dict(parts["now"])
        self.taken, self.log, self._best, self._moments = notes["taken"], notes["log"], parts["best"], parts["adam"]

    @property
    def remaining(self) -> int:
        return sum(stage.steps for stage in self.stages) - self.taken

    def steps(self) -> Iterator[None]:
        """Train, yielding after each step."""
        before = 0
        for stage in self.stages:
            if self.taken < before + stage.steps:
                yield from self._run(stage, self.taken - before)
            before += stage.steps

    def _run(self, stage: Stage, first: int) -> Iterator[None]:
        is_last, every = stage is self.stages[-1], min(-(-stage.steps // _VALIDATIONS), _MOST_STEPS_BETWEEN)
        if is_last and not first:
            write_tensors(self.folder / PRETRAINED, self.network.backbone.state_dict())
        optimiser = self._optimiser(stage, resumed=first > 0)
        descend = descent(stage.prepare(), optimiser, self.network.device)
        saved_at = time.monotonic()
        if not self.taken:
            self._save(optimiser)
        for step in range(first + 1, stage.steps + 1):
            pace = stage.schedule((step - 0.5) / stage.steps)
            losses = descend([rate * pace for rate in stage.rates.values()], make_rng(self.seed, stage.name, step))
            self.taken += 1
            validates = step % every == 0 or step == stage.steps
            saves = validates or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            # To read the loss is to wait for the GPU, which would then idle while the next batch is drawn.
            if (saves or self.network.device.type == "cpu") and not (total := total_of(losses)).isfinite():
                raise self._diverged(f"The loss turned {total.item()}", stage, step)
            if saves:
                if not all(weights.isfinite().all() for weights in self.network.parameters()):
                    raise self._diverged("The weights turned nan", stage, step)
                if validates:
                    self._record({"stage": stage.name, "step": step}, losses, is_last)
                self._save(optimiser)
                saved_at = time.monotonic()
            yield

    def _optimiser(self, stage: Stage, resumed: bool) -> torch.optim.Optimizer:
        groups = [{"params": module.parameters()} for module in stage.rates]
        optimiser = stage.optimiser(groups, weight_decay=stage.weight_decay)
        state = defaultdict[int, dict[str, Tensor]](dict)
        for key, tensor in self._moments.items() if resumed else ():
            number, name = key.split("/")
            state[int(number)][name] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
        return optimiser

    def _record(self, place: dict[str, Any], losses: dict[str, Tensor], chooses: bool) -> None:
        scores = self.validate(self.network, chooses)
        rivals = [entry["TU"] for entry in self.log if entry["stage"] == place["stage"] and chooses]
        if chooses and scores["TU"] >= max(rivals, default=0):
            self._best = {name: tensor.clone() for name, tensor in self.network.state_dict().items()}
        self.log.append(place | scores | {"losses": {name: loss.item() for name, loss in losses.items()}})

    def _save(self, optimiser: torch.optim.Optimizer) -> None:
        now, state = self.network.state_dict(), optimiser.state_dict()["state"]
        moments = {f"{number}/{name}": tensor for number, own in state.items() for name, tensor in own.items()}
        parts = {"now": now, "best": self._best, "adam": moments}
        tensors = {f"{part}/{name}": tensor for part, own in parts.items() for name, tensor in own.items()}
        write_tensors(self.folder / WEIGHTS, self._best or now)
        write_tensors(self.folder / CHECKPOINT, tensors, taken=self.taken, log=self.log)

    def _diverged(self, what: str, stage: Stage, step: int) -> AffordlabError:
        return AffordlabError(
            f"{what} at step {step:,} of training the {stage.name}, so training stopped. {self.folder} keeps the "
            "last good checkpoint, and opens as a model. Try another --seed in a new folder."
        )
