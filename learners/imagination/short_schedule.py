"""TasMON's networks and losses, on a schedule that converges in minutes on a GPU."""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...core.reaching.task import MOST_TOOLS, SIDE
from ...datasets.instances import Triplets
from ..muon import Muon
from .config import ToolLearnerConfig
from .monet import MASK_FLOOR
from .network import LATENTS, Replayable, Stage, batch_slices, initialise_after_he, reparameterise, warm_up_and_decay
from .symmetries import TURNS, slid, turned
from .tasmon import LAMBDA, TasMON
from .warm_start import WarmStart

PRETRAINING_STEPS = 50_000
STEPS = 8000
TOOLKITS = 32  # in a batch, for MONet's loss
TRIPLETS = 128  # in a batch, for the task loss, which needs no decoder
_ATTENTION_SHARE = 0.2  # of pre-training
_MOST_SHIFT = 4  # pixels, of a task along the line
_SEGMENTATION_BATCH = 250  # toolkits

_ATTENTION_LEARNING_RATE = 5e-3
_VAE_LEARNING_RATE = 1.5e-3
_PREDICTOR_LEARNING_RATE = 2e-3
_ATTENTION_FINE_TUNING_RATE = 5e-5  # beside the predictor
_VAE_FINE_TUNING_RATE = 2e-4
_WARM_UP = 0.03  # of a stage's steps
_WEIGHT_DECAY = 0.05

_STARTING_LOG_VARIANCE = -4
_COORDINATE_GAIN = 6  # of the decoder's starting weights
_LAST_LAYER_GAIN = 0.1


class ShortScheduleTasMON(TasMON):
    """It differs in its starting weights and its stages alone, so what it saves opens as a TasMON."""

    def __init__(self) -> None:
        super().__init__()
        self.initialise()

    @torch.no_grad()
    def initialise(self) -> None:
        """Draw the starting weights of the VAE and the predictor."""
        encoder = self.backbone.encoder
        decoder = self.backbone.decoder
        for module in (encoder, decoder, self.tool_attention, self.classifier):
            initialise_after_he(module)
        # The first layer starts as if the log mask ran from 0 to 1.
        of_mask = encoder.get_parameter("0.0.weight")[:, 3]
        encoder.get_parameter("0.0.bias").copy_(of_mask.sum(dim=(1, 2)))
        of_mask /= -math.log(MASK_FLOOR)
        # Narrow posteriors and steep coordinates, or the decoder long draws the same blur for every tool.
        encoder.get_parameter("5.2.bias")[LATENTS:] = _STARTING_LOG_VARIANCE
        decoder.get_parameter("0.0.weight")[:, LATENTS:] *= _COORDINATE_GAIN
        decoder.get_parameter("4.weight").mul_(_LAST_LAYER_GAIN)
        self.tool_attention.get_parameter("4.weight").mul_(_LAST_LAYER_GAIN)

    def stages(self, triplets: Triplets, config: ToolLearnerConfig) -> list[Stage]:
        pretraining = config.pretraining_steps or PRETRAINING_STEPS
        warm_steps = math.ceil(_ATTENTION_SHARE * pretraining)
        attention = self.backbone.attention
        predictor = nn.ModuleList([self.task_encoder, self.tool_attention, self.classifier])
        last_rates: dict[nn.Module, float] = {predictor: _PREDICTOR_LEARNING_RATE}
        if not config.frozen:
            last_rates |= self._vae_rates(_VAE_FINE_TUNING_RATE) | {attention: _ATTENTION_FINE_TUNING_RATE}

        def collages() -> Replayable:
            source = WarmStart(self.backbone, triplets.toolkits, self.device)
            return Replayable(source.draw, source.losses)

        def batches(with_monet: bool, with_task: bool) -> Replayable:
            source = _Batches(self, triplets, with_monet, with_task, fixed_attention=not (with_monet and with_task))
            return Replayable(source.draw, source.losses)

        alone = partial(batches, with_monet=True, with_task=False)
        together = partial(batches, with_monet=not config.frozen, with_task=True)
        stage = partial(
            Stage, schedule=partial(warm_up_and_decay, _WARM_UP), weight_decay=_WEIGHT_DECAY, optimiser=Muon
        )
        return [
            stage("attention", warm_steps, {attention: _ATTENTION_LEARNING_RATE}, collages),
            stage("VAE", max(pretraining - warm_steps, 1), self._vae_rates(_VAE_LEARNING_RATE), alone),
            stage("predictor", config.steps or STEPS, last_rates, together),
        ]

    def _vae_rates(self, rate: float) -> dict[nn.Module, float]:
        """The first layer is slower, since its log masks are ten times the size of any other input."""
        first, *rest = self.backbone.encoder
        return {first: rate / 10, nn.ModuleList([*rest, self.backbone.decoder]): rate}


class _Batches:
    """The triplets, kept on the network's device. Toolkits are turned at random, and tasks mirrored and shifted."""

    def __init__(
        self, network: TasMON, triplets: Triplets, with_monet: bool, with_task: bool, fixed_attention: bool
    ) -> None:
        on_device = partial(torch.as_tensor, device=network.device)
        self._network = network
        self._with_monet = with_monet
        self._with_task = with_task
        self._toolkits = on_device(triplets.toolkits).permute(0, 3, 1, 2)
        self._tasks = on_device(triplets.tasks).permute(0, 3, 1, 2)
        self._task_index = on_device(triplets.task_index)
        self._feasible = on_device(triplets.feasible).float()
        self._log_masks = self._attend_once() if fixed_attention else None

    @torch.no_grad()
    def _attend_once(self) -> Tensor:
        """The log masks (toolkits, 4, 64, 64) of all toolkits."""
        log_masks = self._toolkits.new_empty(len(self._toolkits), MOST_TOOLS + 1, SIDE, SIDE, dtype=torch.half)
        for rows in batch_slices(len(log_masks), _SEGMENTATION_BATCH):
            log_masks[rows] = self._network.backbone.attend(self._toolkits[rows] / 255)
        return log_masks

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, ...]:
        count = TRIPLETS if self._with_task else TOOLKITS
        rows = random.integers(len(self._toolkits), size=count)
        turns = random.integers(TURNS, size=count)
        noise = random.standard_normal((count, MOST_TOOLS + 1, LATENTS), dtype=np.float32)
        mirrors = random.random(count) < 0.5
        shifts = random.integers(-_MOST_SHIFT, _MOST_SHIFT + 1, size=count)
        return rows, turns, noise, mirrors, shifts

    def losses(self, rows: Tensor, turns: Tensor, noise: Tensor, mirrors: Tensor, shifts: Tensor) -> dict[str, Tensor]:
        monet = self._network.backbone
        toolkits = turned(self._toolkits[rows], turns) / 255
        log_masks = monet.attend(toolkits) if self._log_masks is None else turned(self._log_masks[rows], turns).float()
        with torch.set_grad_enabled(self._with_monet):
            mean, log_variance = monet.encode(toolkits, log_masks)
            latents = reparameterise(mean, log_variance, noise)
        losses = {}
        if self._with_monet:
            first = slice(TOOLKITS)
            losses |= monet.losses(toolkits[first], log_masks[first], mean[first], log_variance[first], latents[first])
        if self._with_task:
            tasks = slid(self._tasks[self._task_index[rows]], mirrors, shifts) / 255
            losses["task"] = LAMBDA * self._network.task_loss(tasks, latents[:, 1:], self._feasible[rows])
        return losses
