"""The default network. It has TasMON's parts, in forms that train on a laptop."""

import math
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
from .network import LATENTS, Losses, Stage, ToolNetwork, Tools, batch_slices, sample, warm_up_and_decay
from .predictor import Ensemble, TaskView
from .segmentation import SeededAttention
from .shapes import ShapeVAE, patches_of, poses_of

PRETRAINING_STEPS = 12_000  # a quarter for the attention, and the rest for the VAE
STEPS = 6000
TASK_LOSS_WEIGHT = 10.0  # the paper's λ
WEIGHT_DECAY = 0.02
# Enlarging a task and its tools alike changes no label, and widens what the predictor has seen.
SCALES = (0.85, 1.15)
STARTS = 6  # of imagination
STARTS_ONCE_PRACTISED = 18  # with more kinds of tool, more ascents end on a lesser one

_ATTENTION_LEARNING_RATE = 1e-2
_VAE_LEARNING_RATE = 2e-3
_VAE_FINE_TUNING_RATE = 4e-4  # beside the predictor
_GRID_LEARNING_RATE = 5e-3
_POLAR_LEARNING_RATE = 1e-2
_WARM_UP = 0.05  # of a stage's steps

_COLLAGE_BATCH = 12
_TOOL_BATCH = 128
_TASK_BATCH = 96
_SEGMENTATION_BATCH = 32  # toolkits
_ALREADY_EXPLAINED = np.array([0, 0.3, 0.3])  # the probability that an earlier step took each patch of a collage
_EMPTY_SLOT_LOGIT = -30.0


class _Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention = SeededAttention()
        self.shapes = ShapeVAE()


class _SegmentedTools(NamedTuple):
    """Every tool that the attention finds in the training toolkits."""

    masks: Tensor  # (tools, 64, 64) bytes
    poses: Tensor  # (tools, 2, 3)
    indices: Tensor  # (toolkits, 3): each slot's tool, or -1

    def patches(self, tools: Tensor, scale: Tensor) -> Tensor:
        return patches_of(self.masks[tools] / 255, self.poses[tools], scale)


class CompactTasMON(ToolNetwork):
    """An attention that cuts tools out, a VAE of their shapes, and an ensemble that predicts whether they reach."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = _Backbone()
        self.predictor = Ensemble()
        self.starts = STARTS

    def encode_tasks(self, pictures: Tensor) -> Tensor:
        unchanged = pictures.new_ones(len(pictures))
        return self.predictor.encode(TaskView(pictures, scale=unchanged, mirror=unchanged))

    def encode_toolkits(self, pictures: Tensor) -> Tools:
        masks, present = self.backbone.attention.attend(pictures)
        flat_masks = masks.flatten(0, 1)
        patches = patches_of(flat_masks, poses_of(flat_masks), scale=flat_masks.new_ones(len(flat_masks)))
        latents, _ = self.backbone.shapes.encode(patches)
        return Tools(latents.unflatten(0, present.shape), masks, present)

    def score(self, tasks: Tensor, latents: Tensor) -> Tensor:
        return self.predictor(tasks, latents)

    def decode(self, latents: Tensor, origins: Tools) -> Tensor:
        return self.backbone.shapes.decode(latents).sigmoid() - 0.5

    def redraw(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Decode latents (..., 16) and encode them again: the new latents, and the coverage (..., 40, 64) between."""
        coverage = self.backbone.shapes.decode(latents).sigmoid()
        redrawn, _ = self.backbone.shapes.encode(coverage)
        return redrawn, coverage

    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        attention_steps = math.ceil((config.pretraining_steps or PRETRAINING_STEPS) / 4)
        toolkit_pairs = np.argsort(triplets.task_index, kind="stable").reshape(-1, 2)  # each task's two rows
        # Computed when a stage first asks for it, which is after the attention has learned.
        segmented = cache(partial(self._segment, triplets.toolkits))

        def attention_losses() -> Losses:
            return partial(self._attention_losses, Collages(triplets.toolkits))

        def vae_losses() -> Losses:
            return partial(self._vae_losses, segmented())

        def predictor_losses() -> Losses:
            return partial(self._predictor_losses, triplets, toolkit_pairs, segmented(), config.frozen)

        predictor_rates: dict[nn.Module, float] = {
            self.predictor.grids: _GRID_LEARNING_RATE,
            self.predictor.polars: _POLAR_LEARNING_RATE,
        }
        if not config.frozen:
            predictor_rates[self.backbone.shapes] = _VAE_FINE_TUNING_RATE
        stage = partial(Stage, schedule=partial(warm_up_and_decay, _WARM_UP), weight_decay=WEIGHT_DECAY)
        return [
            stage("attention", attention_steps, {self.backbone.attention: _ATTENTION_LEARNING_RATE}, attention_losses),
            stage("VAE", 3 * attention_steps, {self.backbone.shapes: _VAE_LEARNING_RATE}, vae_losses),
            stage("predictor", config.steps or STEPS, predictor_rates, predictor_losses),
        ]

    def _segment(self, toolkits: np.ndarray) -> _SegmentedTools:
        masks = torch.empty(MOST_TOOLS * len(toolkits), SIDE, SIDE, dtype=torch.uint8, device=self.device)
        poses = torch.empty(len(masks), 2, 3, device=self.device)
        indices = torch.full((len(toolkits), MOST_TOOLS), -1, device=self.device)
        count = 0
        for rows in batch_slices(len(toolkits), _SEGMENTATION_BATCH):
            slot_masks, present = self.backbone.attention.attend(self.as_input(toolkits[rows]))
            found = slot_masks[present]
            new_indices = count + torch.arange(len(found), device=self.device)
            masks[new_indices] = (255 * found).round().byte()
            poses[new_indices] = poses_of(found)
            indices[rows][present] = new_indices
            count += len(found)
        if not count:
            raise AffordlabError(
                "The attention finds no tool yet. Train in a new folder with more --pretraining-steps."
            )
        return _SegmentedTools(masks[:count], poses[:count], indices)

    def _attention_losses(self, collages: Collages, random: np.random.Generator) -> dict[str, Tensor]:
        batch = [collages.draw(random) for _ in range(_COLLAGE_BATCH)]
        pictures = self.as_input(np.stack([collage.picture for collage in batch]))
        masks = np.stack([collage.masks for collage in batch])
        is_explained = random.random((_COLLAGE_BATCH, MOST_TOOLS, 1, 1)) < _ALREADY_EXPLAINED[:, None, None]
        explained = pictures.new_tensor(masks * is_explained)
        remaining = pictures.new_tensor(masks * ~is_explained)
        return {"mask": self.backbone.attention.loss(pictures, explained, remaining)}

    def _vae_losses(self, segmented: _SegmentedTools, random: np.random.Generator) -> dict[str, Tensor]:
        tools = segmented.indices.new_tensor(random.integers(len(segmented.masks), size=_TOOL_BATCH))
        scale = segmented.poses.new_tensor(random.uniform(*SCALES, _TOOL_BATCH))
        return self.backbone.shapes.sampled_losses(segmented.patches(tools, scale), random)

    def _predictor_losses(
        self,
        triplets: Triplets,
        toolkit_pairs: np.ndarray,
        segmented: _SegmentedTools,
        frozen: bool,
        random: np.random.Generator,
    ) -> dict[str, Tensor]:
        """On a batch of tasks, each with both its toolkits. A toolkit's logit is the soft maximum of its tools'."""
        as_tensor = segmented.poses.new_tensor
        rows = toolkit_pairs[random.integers(len(toolkit_pairs), size=_TASK_BATCH)]  # (tasks, 2)
        scale = as_tensor(random.uniform(*SCALES, _TASK_BATCH))
        mirror = as_tensor(random.choice([-1, 1], _TASK_BATCH))
        task_pictures = self.as_input(triplets.tasks[triplets.task_index[rows[:, 0]]])
        codes = self.predictor.encode(TaskView(task_pictures, scale, mirror))

        tools = segmented.indices[rows]  # (tasks, 2, slots)
        present = tools >= 0
        patches = segmented.patches(tools[present], scale[:, None, None].expand_as(present)[present])
        with torch.set_grad_enabled(not frozen):
            mean, log_variance = self.backbone.shapes.encode(patches)
            # On means, the predictor would learn to read latents that the decoder ignores.
            sampled = sample(mean, log_variance, random)
        latents = sampled.new_zeros(*present.shape, LATENTS).index_put((present,), sampled)

        tool_logits = self.score(codes, latents.flatten(1, 2)).unflatten(1, present.shape[1:])
        toolkit_logits = tool_logits.where(present[..., None], _EMPTY_SLOT_LOGIT).logsumexp(dim=2)
        labels = as_tensor(triplets.feasible[rows])[..., None].expand_as(toolkit_logits)  # (tasks, 2, members)
        losses = {"task": TASK_LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(toolkit_logits, labels)}
        if not frozen:
            first = slice(_TOOL_BATCH)
            losses |= self.backbone.shapes.losses(patches[first], mean[first], log_variance[first], sampled[first])
        return losses
