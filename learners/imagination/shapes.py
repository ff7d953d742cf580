"""The default network's component VAE, which sees a tool's shape without its pose or colour."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.reaching.task import SIDE
from .network import LATENTS, divergence_from_prior, perceptron, sample

PATCH = (40, 64)  # pixels across the tool and along it
BETA = 0.2  # the weight of the latents' KL divergence
_HIDDEN = 256
_FAINTEST = 0.05  # coverage that counts towards a pose; faint specks far away would swing the third moments
_EMPTY_LOGIT = -4  # the decoder's starting bias, since most pixels are empty
_LARGEST_LOGIT = 15  # pixels far outside the tool would give denormal gradients, which slow a CPU


def poses_of(masks: Tensor) -> Tensor:
    """For masks (batch, 64, 64), frames (batch, 2, 3): each one's long axis, short axis and centroid, in pixels.

    The axes' signs follow the mask's skew, so a tool and its mirror image give the same patch.
    """
    weights = (masks * (masks > _FAINTEST)).flatten(1)
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)
    line = torch.arange(SIDE, device=masks.device) + 0.5
    pixels = torch.cartesian_prod(line, line).flip(1)
    centroid = weights @ pixels
    x = pixels[:, 0] - centroid[:, :1]
    y = pixels[:, 1] - centroid[:, 1:]
    angle = torch.atan2((2 * weights * x * y).sum(dim=1), (weights * (x * x - y * y)).sum(dim=1))[:, None] / 2
    cosine = angle.cos()
    sine = angle.sin()
    along = cosine * x + sine * y
    across = cosine * y - sine * x

    def against_skew(coordinate: Tensor) -> Tensor:
        third_moment = (weights * along * along * coordinate).sum(dim=1, keepdim=True)
        return torch.where(third_moment > 0, -1.0, 1.0)

    long_axis = against_skew(along) * torch.cat([cosine, sine], dim=1)
    short_axis = against_skew(across) * torch.cat([-sine, cosine], dim=1)
    return torch.stack([long_axis, short_axis, centroid], dim=2)


def patches_of(masks: Tensor, poses: Tensor, scale: Tensor) -> Tensor:
    """Masks (batch, 64, 64) resampled (batch, 40, 64) in their `poses_of`, `scale` (batch,) times as large."""
    across, along = (torch.arange(count, device=masks.device) - (count - 1) / 2 for count in PATCH)
    long_axis, short_axis, centroid = (poses[:, None, None] * (2 / SIDE)).unbind(dim=-1)
    step = 1 / scale[:, None, None, None]
    grid = along[:, None] * (step * long_axis) + (across[:, None, None] * (step * short_axis) + centroid - 1)
    return functional.grid_sample(masks[:, None], grid, align_corners=False)[:, 0].clamp(max=1)


class ShapeVAE(nn.Module):
    """A VAE of patches, each pixel of which is the share that the tool covers."""

    def __init__(self) -> None:
        super().__init__()
        pixels = PATCH[0] * PATCH[1]
        self.encoder = perceptron(pixels, _HIDDEN, _HIDDEN, 2 * LATENTS, activation=nn.SiLU)
        self.decoder = perceptron(LATENTS, _HIDDEN, _HIDDEN, _HIDDEN, pixels, activation=nn.SiLU)
        nn.init.constant_(self.decoder.get_parameter("6.bias"), _EMPTY_LOGIT)

    def encode(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log variance (..., 16) of patches (..., 40, 64)."""
        encoded = self.encoder(patches.flatten(-2))
        return encoded[..., :LATENTS], encoded[..., LATENTS:]

    def decode(self, latents: Tensor) -> Tensor:
        """The logit (..., 40, 64) of each pixel's coverage, from latents (..., 16)."""
        return self.decoder(latents).clamp(-_LARGEST_LOGIT, _LARGEST_LOGIT).unflatten(-1, PATCH)

    def losses(self, patches: Tensor, mean: Tensor, log_variance: Tensor, latents: Tensor) -> dict[str, Tensor]:
        """The β-VAE's two terms for patches (batch, 40, 64), from their posteriors and a sample (batch, 16)."""
        error = functional.binary_cross_entropy_with_logits(self.decode(latents), patches, reduction="sum")
        return {
            "reconstruction": error / len(patches),
            "latent_kl": BETA * divergence_from_prior(mean, log_variance).mean(),
        }

    def sampled_losses(self, patches: Tensor, random: np.random.Generator) -> dict[str, Tensor]:
        """Encode patches (batch, 40, 64), draw their latents, and give the `losses`."""
        mean, log_variance = self.encode(patches)
        return self.losses(patches, mean, log_variance, sample(mean, log_variance, random))
