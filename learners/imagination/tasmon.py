"""TasMON as published in "Imagine That!": MONet, a task encoder, soft attention and a classifier."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...datasets.instances import Triplets
from .config import ToolLearnerConfig
from .monet import MONet, convolution, with_coordinates
from .network import LATENTS, Stage, ToolNetwork, Tools, beside, initialise_after_he, perceptron, sample

BATCH = 32
LEARNING_RATE = 1e-4
LAMBDA = 1.0  # the weight of the task loss
PRETRAINING_STEPS = 1_000_000
STEPS = 200_000
_ATTENDED = 0.2  # Appendix E: a pixel with more of a slot's attention is its tool's


class TasMON(ToolNetwork):
    """The paper's networks, with the sizes of its Appendix C, on the paper's schedule."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = MONet()
        layers = []
        for before, after in pairwise([5, 16, 32, 64]):
            layers += [convolution(before, after, stride=2), convolution(after, after)]
        self.task_encoder = nn.Sequential(
            *layers,
            convolution(64, 128, stride=2),
            nn.Flatten(),
            perceptron(2048, 128, LATENTS, activation=nn.LeakyReLU),
        )
        self.tool_attention = perceptron(2 * LATENTS, 128, 16, 1, activation=nn.LeakyReLU)
        self.classifier = perceptron(2 * LATENTS, 128, 16, 2, activation=nn.LeakyReLU)
        # The paper names no starting weights. From torch's own, the target's seven pixels fade out on their way up.
        initialise_after_he(self.task_encoder)

    def encode_tasks(self, pictures: Tensor) -> Tensor:
        return self.task_encoder(with_coordinates(pictures))

    def encode_toolkits(self, pictures: Tensor) -> Tools:
        log_masks = self.backbone.attend(pictures)[:, 1:]
        latents, _ = self.backbone.encode(pictures, log_masks)
        return Tools(latents, log_masks.exp(), torch.ones_like(latents[..., 0], dtype=torch.bool))

    def score(self, tasks: Tensor, latents: Tensor) -> Tensor:
        return self.classifier(beside(tasks, latents)).diff(dim=-1)

    def decode(self, latents: Tensor, origins: Tools) -> Tensor:
        """Appendix E: a pixel is the tool's if its logit tops the least that an attended pixel had at the start."""
        _, at_start = self.backbone.decode(origins.latents)
        threshold = at_start.where(origins.masks > _ATTENDED, torch.inf).amin(dim=(1, 2), keepdim=True)
        _, logits = self.backbone.decode(latents)
        return (logits - threshold).nan_to_num(neginf=-1.0)

    def task_loss(self, tasks: Tensor, latents: Tensor, feasible: Tensor) -> Tensor:
        """Equations 2 to 4, from task pictures, their toolkits' latents (batch, 3, 16) and labels (batch,)."""
        codes = self.encode_tasks(tasks)
        weights = self.tool_attention(beside(codes, latents)).softmax(dim=1)
        context = (weights * latents).sum(dim=1, keepdim=True)
        return functional.binary_cross_entropy_with_logits(self.score(codes, context).flatten(), feasible)

    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        predictor: list[nn.Module] = [self.task_encoder, self.tool_attention, self.classifier]
        alone = partial(self.losses, triplets, with_monet=True, with_task=False)
        together = partial(self.losses, triplets, with_monet=not config.frozen, with_task=True)
        trained = predictor if config.frozen else [self.backbone, *predictor]
        return [
            Stage(
                "MONet", config.pretraining_steps or PRETRAINING_STEPS, {self.backbone: LEARNING_RATE}, lambda: alone
            ),
            Stage("predictor", config.steps or STEPS, dict.fromkeys(trained, LEARNING_RATE), lambda: together),
        ]

    def losses(
        self, triplets: Triplets, random: np.random.Generator, *, with_monet: bool, with_task: bool
    ) -> dict[str, Tensor]:
        """MONet's losses, the task loss or both, on a random batch."""
        rows = random.choice(len(triplets), min(BATCH, len(triplets)), replace=False)
        toolkits = self.as_input(triplets.toolkits[rows])
        with torch.set_grad_enabled(with_monet):
            log_masks = self.backbone.attend(toolkits)
            mean, log_variance = self.backbone.encode(toolkits, log_masks)
            latents = sample(mean, log_variance, random)
        losses = self.backbone.losses(toolkits, log_masks, mean, log_variance, latents) if with_monet else {}
        if with_task:
            tasks = self.as_input(triplets.tasks[triplets.task_index[rows]])
            losses["task"] = LAMBDA * self.task_loss(tasks, latents[:, 1:], tasks.new_tensor(triplets.feasible[rows]))
        return losses
