"""MONet (Burgess et al. 2019), with the sizes and the leaky ReLUs of the TasMON paper's Appendix C."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import MOST_TOOLS, SIDE
from .network import LATENTS, divergence_from_prior, perceptron

BETA = 0.1  # the weight of the latents' KL divergence
GAMMA = 0.3  # the weight of the masks'
VARIANCES = (0.18, *[0.2] * MOST_TOOLS)  # of a pixel, in the background's slot and the tools'
MASK_FLOOR = 1e-5
_BLOCKS = 5  # each way in the U-Net
_ATTENTION_CHANNELS = 8  # of its first block
_VAE_CHANNELS = 32
_DECODER_MARGIN = 8  # pixels that its four unpadded convolutions take from a side's length


def with_coordinates(pictures: Tensor) -> Tensor:
    """Square pictures (batch, channels, side, side) with two more channels: x and y from -1 to 1."""
    line = torch.linspace(-1, 1, pictures.shape[-1], device=pictures.device)
    grid = torch.stack(torch.meshgrid(line, line, indexing="xy")).expand(len(pictures), -1, -1, -1)
    return torch.cat([pictures, grid], dim=1).contiguous(memory_format=torch.channels_last)


class AttentionUNet(nn.Module):
    """From a picture and the log of what is still unexplained, the logit of what to explain next."""

    def __init__(self, side: int) -> None:
        super().__init__()
        widths = [_ATTENTION_CHANNELS * 2 ** (level // 2) for level in range(_BLOCKS)]
        rising = [*widths[::-1], widths[0]]
        bottom = widths[-1] * (side >> (_BLOCKS - 1)) ** 2
        self.down = nn.ModuleList(_block(before, after) for before, after in pairwise([4, *widths]))
        self.middle = perceptron(bottom, 128, 128, bottom, activation=nn.LeakyReLU).append(nn.LeakyReLU())
        self.up = nn.ModuleList(_block(2 * before, after) for before, after in pairwise(rising))
        self.last = nn.Conv2d(widths[0], 1, 1)

    def forward(self, pictures: Tensor, log_scope: Tensor) -> Tensor:
        """Logits (batch, 1, side, side), from pictures (batch, 3, side, side) and a scope (batch, 1, side, side)."""
        features = torch.cat([pictures, log_scope], dim=1)
        skips = []
        for block in self.down:
            skips.append(block(features))
            features = skips[-1][..., ::2, ::2]
        features = self.middle(skips[-1].flatten(1)).view(skips[-1].shape)
        for block, skip in zip(self.up, reversed(skips), strict=True):
            features = block(torch.cat([functional.interpolate(features, skip.shape[-2:]), skip], dim=1))
        return self.last(features)


class MONet(nn.Module):
    """A recurrent attention and a VAE over four slots, of which the first is the background's."""

    def __init__(self, side: int = SIDE) -> None:
        super().__init__()
        narrow = _VAE_CHANNELS
        wide = 2 * _VAE_CHANNELS
        self.side = side
        self.attention = AttentionUNet(side)
        self.encoder = nn.Sequential(
            *(convolution(*pair, stride=2) for pair in pairwise([4, narrow, narrow, wide, wide])),
            nn.Flatten(),
            perceptron(wide * (side // 16) ** 2, 256, 2 * LATENTS, activation=nn.LeakyReLU),
        )
        self.decoder = nn.Sequential(
            *(convolution(*pair, padding=0) for pair in pairwise([LATENTS + 2, narrow, narrow, narrow, narrow])),
            nn.Conv2d(narrow, 4, 1),
        )
        self.variances = nn.Buffer(torch.tensor(VARIANCES).view(-1, 1, 1, 1), persistent=False)

    def attend(self, pictures: Tensor) -> Tensor:
        """Log masks (batch, 4, 64, 64), by breaking a stick, so that the masks sum to one."""
        log_scope = torch.zeros_like(pictures[:, :1])
        log_masks = []
        for _ in range(MOST_TOOLS):
            logit = self.attention(pictures, log_scope).float()
            log_masks.append(log_scope + functional.logsigmoid(logit))
            log_scope = log_scope + functional.logsigmoid(-logit)
        return torch.cat([*log_masks, log_scope], dim=1)

    def encode(self, pictures: Tensor, log_masks: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance (batch, slots, 16) of the latents under log masks (batch, slots, 64, 64)."""
        slots = log_masks.shape[1]
        inputs = torch.cat([pictures.repeat_interleave(slots, dim=0), _floored(log_masks).flatten(0, 1)[:, None]], 1)
        encoded = self.encoder(inputs.contiguous(memory_format=torch.channels_last))
        encoded = encoded.float().unflatten(0, (-1, slots))
        return encoded[..., :LATENTS], encoded[..., LATENTS:]

    def decode(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """Colours (..., 3, 64, 64) and mask logits (..., 64, 64) of latents (..., 16)."""
        features = self._broadcast(latents.reshape(-1, LATENTS))
        decoded = self.decoder[1:](features).float().contiguous().unflatten(0, latents.shape[:-1])
        return decoded[..., :3, :, :], decoded[..., 3, :, :]

    def _broadcast(self, latents: Tensor) -> Tensor:
        """The decoder's first layer (batch, 32, 70, 70), as if latents (batch, 16) were tiled beside the coordinates.

        A convolution of a constant picture is one matrix product, and that of the coordinates serves the whole batch.
        """
        weight = self.decoder.get_parameter("0.0.weight")
        bias = self.decoder.get_parameter("0.0.bias")
        side = self.side + _DECODER_MARGIN
        coordinates = with_coordinates(latents.new_empty(1, 0, side, side))
        of_place = functional.conv2d(coordinates, weight[:, LATENTS:]).permute(0, 2, 3, 1)
        of_latents = functional.linear(latents, weight[:, :LATENTS].sum(dim=(2, 3)), bias)
        return functional.leaky_relu(of_place + of_latents[:, None, None], inplace=True).permute(0, 3, 1, 2)

    def losses(
        self, pictures: Tensor, log_masks: Tensor, mean: Tensor, log_variance: Tensor, latents: Tensor
    ) -> dict[str, Tensor]:
        """The three terms of MONet's loss for one picture, averaged over the batch.

            -log Σk mask_k N(picture | colours_k, variance_k) + BETA KL(latents ‖ prior) + GAMMA KL(masks ‖ decoded)

        Args:
            pictures: (batch, 3, 64, 64).
            log_masks: the attention's (batch, 4, 64, 64).
            mean: of each slot's posterior, (batch, 4, 16).
            log_variance: likewise.
            latents: a sample of that posterior.
        """
        colours, mask_logits = self.decode(latents)
        log_masks = _floored(log_masks)
        variance = self.variances
        log_density = -((pictures[:, None] - colours).square() / variance + (2 * math.pi * variance).log()) / 2
        log_mixture = (log_masks + log_density.sum(dim=2)).logsumexp(dim=1)
        mask_divergence = log_masks.exp() * (log_masks - _floored(mask_logits.log_softmax(dim=1)))
        return {
            "reconstruction": -log_mixture.sum() / len(pictures),
            "latent_kl": BETA * divergence_from_prior(mean, log_variance).sum() / len(pictures),
            "mask_kl": GAMMA * mask_divergence.sum() / len(pictures),
        }


def convolution(before: int, after: int, stride: int = 1, padding: int = 1) -> nn.Module:
    """A 3 × 3 convolution from `before` channels to `after`, and a leaky ReLU."""
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, padding), nn.LeakyReLU(inplace=True))


def _block(before: int, after: int) -> nn.Module:
    instance_norm = nn.GroupNorm(after, after)
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), instance_norm, nn.LeakyReLU())


def _floored(log_masks: Tensor) -> Tensor:
    return log_masks.clamp(min=math.log(MASK_FLOOR))
