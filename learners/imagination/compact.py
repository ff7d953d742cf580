"""The default network. It has TasMON's parts, in forms that train on a laptop."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.errors import AffordlabError
from ...core.reaching.task import MOST_TOOLS, SIDE
from ...datasets.instances import Triplets
from .collages import Collages
from .config import ToolLearnerConfig
from .network import LATENTS, Stage, ToolNetwork, Tools, sample
from .predictor import Ensemble, TaskView
from .segmentation import SeededAttention
from .shapes import ShapeVAE, patches_of, poses_of

PRETRAINING_STEPS, STEPS = 12_000, 6000
LAMBDA = 10.0
# Of imagination. With more kinds of tool, more ascents end on a lesser one.
STARTS, STARTS_ONCE_PRACTISED = 6, 18
_COLLAGES, _TOOLS, _TASKS, _TOOLKITS_AT_ONCE = 12, 128, 96, 32  # in a batch
# Enlarging a task and its tools alike changes no label, and widens what the predictor has seen.
SCALES = 0.85, 1.15
_ABSENT = -30.0  # the logit of an empty slot


class _Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.shapes = SeededAttention(), ShapeVAE()


class _Segmented(NamedTuple):
    """Every tool that the attention finds in the training toolkits."""

    masks: Tensor  # (tools, 64, 64) bytes
    poses: Tensor
    numbers: Tensor  # (toolkits, 3): each slot's place among those, or -1

    def patches(self, tools: Tensor, scale: Tensor) -> Tensor:
        return patches_of(self.masks[tools] / 255, self.poses[tools], scale)


class CompactTasMON(ToolNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.backbone, self.predictor = _Backbone(), Ensemble()
        self.starts = STARTS

    def encode_tasks(self, pictures: Tensor) -> Tensor:
        ones = pictures.new_ones(len(pictures))
        return self.predictor.encode(TaskView(pictures, ones, ones))

    def encode_toolkits(self, pictures: Tensor) -> Tools:
        masks, present = self.backbone.attention.attend(pictures)
        each = masks.flatten(0, 1)
        latents, _ = self.backbone.shapes.encode(patches_of(each, poses_of(each), each.new_ones(len(each))))
        return Tools(latents.unflatten(0, present.shape), masks, present)

    def score(self, tasks: Tensor, latents: Tensor) -> Tensor:
        return self.predictor(tasks, latents)

    def decode(self, latents: Tensor, origins: Tools) -> Tensor:
        return self.backbone.shapes.decode(latents).sigmoid() - 0.5

    def redraw(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The latents of the decoded tools, encoded again, and each pixel's coverage in between."""
        coverage = self.backbone.shapes.decode(latents).sigmoid()
        return self.backbone.shapes.encode(coverage)[0], coverage

    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        attention, shapes = self.backbone.attention, self.backbone.shapes
        quarter = -(-(config.pretraining_steps or PRETRAINING_STEPS) // 4)
        segmented = cache(partial(self._segment, triplets.toolkits))
        pairs = np.argsort(triplets.task_index, kind="stable").reshape(-1, 2)  # a task's two toolkits
        rates: dict[nn.Module, float] = {self.predictor.grids: 5e-3, self.predictor.polars: 1e-2}
        rates |= {} if config.frozen else {shapes: 4e-4}
        stage = partial(Stage, schedule=_up_and_down, weight_decay=0.02)
        return [
            stage("attention", quarter, {attention: 1e-2}, lambda: partial(self._mask, Collages(triplets.toolkits))),
            stage("VAE", 3 * quarter, {shapes: 2e-3}, lambda: partial(self._reconstruct, segmented())),
            stage(
                "predictor",
                config.steps or STEPS,
                rates,
                lambda: partial(self._predict, triplets, pairs, segmented(), config.frozen),
            ),
        ]

    def _segment(self, toolkits: np.ndarray) -> _Segmented:
        masks = torch.empty(MOST_TOOLS * len(toolkits), SIDE, SIDE, dtype=torch.uint8, device=self.device)
        poses = torch.empty(len(masks), 2, 3, device=self.device)
        numbers, found = torch.full((len(toolkits), MOST_TOOLS), -1, device=self.device), 0
        for first in range(0, len(toolkits), _TOOLKITS_AT_ONCE):
            rows = slice(first, first + _TOOLKITS_AT_ONCE)
            own, present = self.backbone.attention.attend(self.as_input(toolkits[rows]))
            new = found + torch.arange(int(present.sum()), device=self.device)
            masks[new], poses[new] = (255 * own[present]).round().byte(), poses_of(own[present])
            numbers[rows][present], found = new, found + len(new)
        if not found:
            raise AffordlabError(
                "The attention finds no tool yet. Train in a new folder with more --pretraining-steps."
            )
        return _Segmented(masks[:found], poses[:found], numbers)

    def _mask(self, collages: Collages, random: np.random.Generator) -> dict[str, Tensor]:
        pictures, masks = map(np.stack, zip(*(collages.draw(random) for _ in range(_COLLAGES)), strict=True))
        explained = random.random((_COLLAGES, MOST_TOOLS, 1, 1)) < np.array([0, 0.3, 0.3])[:, None, None]
        inputs = self.as_input(pictures)
        return {
            "mask": self.backbone.attention.loss(
                inputs, *(inputs.new_tensor(masks * own) for own in (explained, ~explained))
            )
        }

    def _reconstruct(self, segmented: _Segmented, random: np.random.Generator) -> dict[str, Tensor]:
        tools = segmented.numbers.new_tensor(random.integers(len(segmented.masks), size=_TOOLS))
        patches = segmented.patches(tools, segmented.poses.new_tensor(random.uniform(*SCALES, _TOOLS)))
        mean, log_variance = self.backbone.shapes.encode(patches)
        return self.backbone.shapes.losses(patches, mean, log_variance, sample(mean, log_variance, random))

    def _predict(
        self, triplets: Triplets, pairs: np.ndarray, segmented: _Segmented, frozen: bool, random: np.random.Generator
    ) -> dict[str, Tensor]:
        rows, as_tensor = pairs[random.integers(len(pairs), size=_TASKS)], segmented.poses.new_tensor
        scale, mirror = as_tensor(random.uniform(*SCALES, _TASKS)), as_tensor(random.choice([-1, 1], _TASKS))
        codes = self.predictor.encode(
            TaskView(self.as_input(triplets.tasks[triplets.task_index[rows[:, 0]]]), scale, mirror)
        )
        numbers = segmented.numbers[rows]
        present = numbers >= 0
        patches = segmented.patches(numbers[present], scale[:, None, None].expand_as(present)[present])
        with torch.set_grad_enabled(not frozen):
            mean, log_variance = self.backbone.shapes.encode(patches)
            # On means, the predictor would learn to read latents that the decoder ignores.
            drawn = sample(mean, log_variance, random)
        latents = drawn.new_zeros(*present.shape, LATENTS).index_put((present,), drawn)
        logits = self.score(codes, latents.flatten(1, 2)).unflatten(1, present.shape[1:])
        toolkits = logits.where(present[..., None], _ABSENT).logsumexp(dim=2)
        labels = as_tensor(triplets.feasible[rows])[..., None].expand_as(toolkits)
        losses = {"task": LAMBDA * functional.binary_cross_entropy_with_logits(toolkits, labels)}
        if not frozen:
            losses |= self.backbone.shapes.losses(*(each[:_TOOLS] for each in (patches, mean, log_variance, drawn)))
        return losses


def _up_and_down(progress: float) -> float:
    return min(progress / 0.05, 1 - progress)
